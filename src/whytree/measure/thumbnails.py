"""Comparing pictures by their pixels.

An encoder says what a picture is of, so to it two blood cells can be closer than one cell and
its mirror image. Thumbnails tell the two cases apart.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from whytree.arrays import Floats, Ints, unit_rows
from whytree.data.images import ImageSource, UnreadableImageError, prepare
from whytree.data.preparation import CURRENT
from whytree.model.prints import PRINT_SIDE, WIDTH, print_of

Thumbnails: TypeAlias = NDArray[np.uint8]
"""(images, 32, 32, 3), in RGB."""

_SIDE = 32
_MARGIN = 3  # cropping and turning change the edges
_OUTLINE_SIDE = 16
_SHIFT = 0.14
_LOSSLESS = (".png", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".dcm")
_BATCH = 256
_GREY = np.array([0.3, 0.59, 0.11], dtype=np.float32)
_CORNERS = (0, 1, _SIDE, _SIDE + 1)


class Looks(NamedTuple):
    """What is read of each picture. One that can no longer be read matches nothing."""

    thumbnails: Thumbnails
    prints: Floats


def read_looks(sources: Sequence[ImageSource]) -> Looks:
    thumbnails = np.zeros((len(sources), _SIDE, _SIDE, 3), dtype=np.uint8)
    prints = np.zeros((len(sources), WIDTH), dtype=np.float32)

    def read(row: int) -> None:
        try:
            image, size, _ = prepare(sources[row], CURRENT, at_least=8 * _SIDE)
        except UnreadableImageError:
            return
        small = image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, reducing_gap=3)
        thumbnails[row] = np.asarray(small)
        scale = round(size[0] / image.width)  # A JPEG that is decoded small is rounded up.
        box = (0, 0, size[0] / scale, size[1] / scale)
        grey = image.convert("F").resize((PRINT_SIDE, PRINT_SIDE), Image.Resampling.BILINEAR, box)
        prints[row] = print_of(
            np.asarray(grey), size, str(sources[row]).lower().endswith(_LOSSLESS)
        )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(read, range(len(sources))))
    return Looks(thumbnails, prints)


def views(thorough: bool) -> Floats:
    """(views, 2, 3): affine maps, the identity first. Each is also flipped in three ways."""
    framings = [(1.0, 0.0, 0.0, 0.0)]  # zoom, turn in radians, shift down, shift right
    if thorough:
        corners = [(down, right) for down in (-_SHIFT, _SHIFT) for right in (-_SHIFT, _SHIFT)]
        framings += [(zoom, 0, 0, 0) for zoom in (0.8, 0.9)]
        framings += [(1, turn, 0, 0) for turn in (-0.09, 0.09)]
        framings += [(0.88, 0, *corner) for corner in corners]
        framings += [(1, 0, *shift) for shift in (*corners[2:], (0, _SHIFT), (_SHIFT, 0))]
    return np.array(
        [
            [[zoom * down, -turn * right, y], [turn * down, zoom * right, x]]
            for zoom, turn, y, x in framings
            for down, right in ((1, 1), (1, -1), (-1, 1), (-1, -1))
        ],
        dtype=np.float32,
    )


def with_inverses(maps: Floats) -> Floats:
    """The maps, and those that undo them."""
    linear = np.linalg.inv(maps[:, :, :2])
    inverses = np.concatenate([linear, -linear @ maps[:, :, 2:]], axis=2)
    return np.unique(np.concatenate([maps, inverses]).round(2), axis=0)


def outlines(thumbnails: Thumbnails, maps: Floats) -> Iterator[Floats]:
    """For each view, (images, 256) unit vectors of its light and dark patches."""
    patches = np.empty(thumbnails.shape[:3], dtype=np.float32)
    for start in range(0, len(patches), _BATCH):
        grey = thumbnails[start : start + _BATCH].astype(np.float32) @ _GREY
        patches[start : start + _BATCH] = _blurred(grey, 1) - _blurred(grey, 2)
    for view in maps:
        corner, down, right = _places(view @ _grid())
        a, b, c, d = (patches.reshape(-1, _SIDE**2)[:, corner + step] for step in _CORNERS)
        rows = _between(_between(a, b, right), _between(c, d, right), down)
        # A plain picture has only rounding errors for detail, and they must not count.
        yield unit_rows(rows) * (rows.std(axis=1, keepdims=True) > 0.05)


def tints(thumbnails: Thumbnails) -> Floats:
    """The shares of red, green and blue in the middle, which brightening leaves nearly alone."""
    middle = slice(_SIDE // 4, -_SIDE // 4)
    colour = thumbnails[:, middle, middle].mean(axis=(1, 2)) + 10
    return np.asarray(colour / colour.sum(axis=1, keepdims=True))


def _places(points: Floats) -> tuple[Ints, Floats, Floats]:
    """The pixel above and to the left of each point, and how far down and right of it that is."""
    places = np.clip(points * (_SIDE / 2) + (_SIDE - 1) / 2, 0, _SIDE - 1.001)
    whole = np.floor(places)
    (row, column), (down, right) = np.moveaxis(whole, -2, 0), np.moveaxis(places - whole, -2, 0)
    return (row * _SIDE + column).astype(np.intp), down, right


def _between(start: Floats, end: Floats, share: Floats) -> Floats:
    return start + (end - start) * share


@cache
def _grid() -> Floats:
    """(3, points within the margin): row and column, from -1 to 1 over the picture, and a 1."""
    line = np.linspace(-1, 1, _OUTLINE_SIDE) * (_SIDE - 1 - 2 * _MARGIN) / _SIDE
    rows, columns = np.meshgrid(line, line, indexing="ij")
    return np.array([rows.ravel(), columns.ravel(), np.ones(rows.size)], dtype=np.float32)


@cache
def _blurring(blur: float) -> Floats:
    """The matrix that blurs a line of pixels with a Gaussian."""
    weights = np.exp(-0.5 * ((np.arange(_SIDE)[:, None] - np.arange(_SIDE)) / blur) ** 2)
    weights[weights < 1e-6] = 0  # denormal numbers are slow to multiply
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), dtype=np.float32)


def _blurred(pictures: Floats, blur: float) -> Floats:
    return _blurring(blur) @ pictures @ _blurring(blur).T
