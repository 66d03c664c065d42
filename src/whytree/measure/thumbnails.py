"""Comparing pictures by their pixels.

An encoder says what a picture is of, so to it two blood cells can be closer than one cell and
its mirror image. Thumbnails tell the two cases apart.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from whytree.arrays import Floats, unit_rows
from whytree.data.images import ImageSource, UnreadableImageError, prepare
from whytree.data.preparation import CURRENT
from whytree.measure.signatures import SIGNATURE_SIDE, SIGNATURE_WIDTH, signature_of

Thumbnails: TypeAlias = NDArray[np.uint8]
"""(images, 32, 32, 3), in RGB."""

_SIDE = 32
_MARGIN = 3  # cropping and turning change the edges
_OUTLINE_SIDE = 16
_SHIFT = 0.14
_LOSSLESS = (".png", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".dcm")
_BATCH = 256
_GREY = np.array([0.3, 0.59, 0.11], dtype=np.float32)


def read_pictures(sources: Sequence[ImageSource]) -> tuple[Thumbnails, Floats]:
    """Each picture's thumbnail and signature. One that can no longer be read matches nothing."""
    thumbnails = np.zeros((len(sources), _SIDE, _SIDE, 3), dtype=np.uint8)
    signatures = np.zeros((len(sources), SIGNATURE_WIDTH), dtype=np.float32)

    def read(row: int) -> None:
        try:
            image, size, _ = prepare(sources[row], CURRENT, at_least=8 * _SIDE)
        except UnreadableImageError:
            return
        small = image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, reducing_gap=3)
        thumbnails[row] = np.asarray(small)
        scale = round(size[0] / image.width)  # A JPEG that is decoded small is rounded up.
        box = (0, 0, size[0] / scale, size[1] / scale)
        grey = image.convert("F").resize((SIGNATURE_SIDE,) * 2, Image.Resampling.BILINEAR, box)
        is_lossless = str(sources[row]).lower().endswith(_LOSSLESS)
        signatures[row] = signature_of(np.asarray(grey), size, is_lossless)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(read, range(len(sources))))
    return thumbnails, signatures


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
    detail = np.empty((_SIDE, _SIDE, len(thumbnails)), dtype=np.float32)
    for start in range(0, len(thumbnails), _BATCH):
        grey = thumbnails[start : start + _BATCH] @ _GREY
        patches = _blurred(grey, 1) - _blurred(grey, 2)
        detail[..., start : start + _BATCH] = np.moveaxis(patches, 0, -1)
    # Rows and columns run from -1 to 1 over the picture.
    line = np.linspace(-1, 1, _OUTLINE_SIDE) * (_SIDE - 1 - 2 * _MARGIN) / _SIDE
    points = np.array([(row, column, 1) for row in line for column in line], np.float32).T
    for view in maps:
        rows = _interpolated(detail, view @ points * (_SIDE / 2) + (_SIDE - 1) / 2).T
        # A plain picture has only rounding errors for detail, and they must not count.
        yield unit_rows(rows) * (rows.std(axis=1, keepdims=True) > 0.05)


def tints(thumbnails: Thumbnails) -> Floats:
    """The shares of red, green and blue in the middle, which brightening leaves nearly alone."""
    middle = slice(_SIDE // 4, -_SIDE // 4)
    colour = thumbnails[:, middle, middle].mean(axis=(1, 2)) + 10
    return np.asarray(colour / colour.sum(axis=1, keepdims=True))


def _blurred(pictures: Floats, blur: float) -> Floats:
    weights = np.exp(-0.5 * ((np.arange(_SIDE)[:, None] - np.arange(_SIDE)) / blur) ** 2)
    weights[weights < 1e-6] = 0  # Denormal numbers are slow to multiply.
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return np.asarray(weights @ pictures @ weights.T)


def _interpolated(pixels: Floats, points: Floats) -> Floats:
    """Bilinearly, at (2, points) rows and columns. SciPy's would slow the start of `evaluate`."""
    (down, right), corners = np.modf(points.clip(0, _SIDE - 1.001)[..., None])
    row, column = corners[..., 0].astype(int)
    upper, lower = (
        (1 - right) * pixels[at, column] + right * pixels[at, column + 1] for at in (row, row + 1)
    )
    return np.asarray((1 - down) * upper + down * lower)
