"""Every patch token of a picture of any size: its name, its tiles, and its 8 bits."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import product, tee
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from whytree.arrays import Floats, Ints
from whytree.data.features import TOKENS
from whytree.data.images import ImageSource, UnreadableImageError, prepare, unreadable
from whytree.data.preparation import Preparation
from whytree.encode.checkpoint import Checkpoint
from whytree.encode.preprocessing import DECODING_MARGIN
from whytree.encode.tower import Outputs, Tower
from whytree.errors import WhytreeError

# Stored models depend on these numbers. Features with others would need another name.
TILE, OVERLAP = 32, 2
"""In patches: the longest side of a tile, and the least overlap.

Smaller tiles lose more to their overlap, and larger ones to their attention. A tile's edge harms
the tokens of its outermost patches, and hardly those of the next.
"""
KNEE, STEPS = 0.25, 22.0
"""A value is kept as round(STEPS * asinh(value / KNEE)), since a few channels dwarf the rest."""

_LEVELS = (KNEE * np.sinh((np.arange(256) - 128) / STEPS)).astype(np.float32)
_HEADER = 16
_MOST_VALUES = 950_000_000  # SQLite keeps no value of a gigabyte.
_NAME = re.compile(
    rf"{TOKENS}(?::(.+)@([^@]+))?:layer=([1-9]\d?):(?:size=([1-9]\d{{0,3}})|scale=(\d\.\d+))"
)


@dataclass(frozen=True)
class Tokens:
    """What a name such as `tokens:OWNER/NAME@REVISION:layer=6:size=224` stands for."""

    backbone: str | None
    """None for the model's own encoder."""
    revision: str | None
    layer: int
    size: int | None = None
    """The picture is given about this area, squared."""
    scale: float | None = None
    """Or its own sides are multiplied by this."""

    @classmethod
    def named(cls, name: str) -> Self:
        if not (match := _NAME.fullmatch(name)):
            raise WhytreeError(f"This version of whytree knows no feature {name!r}. Upgrade it.")
        backbone, revision, layer, size, scale = match.groups()
        zoom = (int(size), None) if size else (None, float(scale))
        return cls(backbone, revision, int(layer), *zoom)

    def __str__(self) -> str:
        encoder = f":{self.backbone}@{self.revision}" if self.backbone else ""
        zoom = f"size={self.size}" if self.scale is None else f"scale={float(self.scale)}"
        return f"{TOKENS}{encoder}:layer={self.layer}:{zoom}"

    def grid(self, width: int, height: int, patch: int) -> tuple[int, int]:
        """How many rows and columns of patches a picture gets."""
        scale = self.size / (width * height) ** 0.5 if self.size else self.scale or 0
        return max(round(height * scale / patch), 1), max(round(width * scale / patch), 1)


class Picture(NamedTuple):
    """A picture on its way to its tokens."""

    image: Image.Image
    header: tuple[int, int, int, int]
    """Its own width and height, and the rows and columns of its grid."""

    def pixels(self, checkpoint: Checkpoint, rows: range, columns: range) -> Floats:
        """The network's input for those patches. Resizing no more than them spares memory."""
        down, across = self.image.height / self.header[2], self.image.width / self.header[3]
        right = min(columns.stop * across, self.image.width)
        bottom = min(rows.stop * down, self.image.height)
        size = len(columns) * checkpoint.patch_size, len(rows) * checkpoint.patch_size
        box = columns.start * across, rows.start * down, right, bottom
        return checkpoint.preprocessing.pixels(self.image, size, box)


def read_picture(
    tokens: Tokens, checkpoint: Checkpoint, preparation: Preparation, source: ImageSource
) -> Picture:
    """With a `size`, the picture is made small at once, so that many may wait their turn."""
    at_least = tokens.size and DECODING_MARGIN * tokens.size
    image, size, _ = prepare(source, preparation, at_least)
    rows, columns = tokens.grid(*size, checkpoint.patch_size)
    if rows * columns * checkpoint.token_width > _MOST_VALUES:
        raise unreadable(source, "it has too many patches at this scale; cut it up")
    if tokens.size:
        small = columns * checkpoint.patch_size, rows * checkpoint.patch_size
        image = image.resize(small, checkpoint.preprocessing.filter)
    return Picture(image, (*size, rows, columns))


def spans(length: int) -> list[tuple[range, Ints]]:
    """Along one side: each tile's patches, and those of them that are most central in it."""
    gaps = max(length - OVERLAP - 1, 0) // (TILE - OVERLAP)
    size = (length + gaps * (OVERLAP + 1)) // (gaps + 1)  # The least that covers the side.
    starts = np.arange(gaps + 1) * (length - size) // max(gaps, 1)
    owners = abs(2 * (np.arange(length)[:, None] - starts) + 1 - size).argmin(axis=1)
    return [(range(at, at + size), np.flatnonzero(owners == n)) for n, at in enumerate(starts)]


def stream_tokens(
    pictures: Iterable[Picture | UnreadableImageError],
    checkpoint: Checkpoint,
    tower: Callable[[], Tower],
) -> Iterator[NDArray[np.uint8] | UnreadableImageError]:
    """Each picture's packed grid. The tiles of all the pictures share the cores."""

    def tiles() -> Iterator[tuple[Any, Any]]:
        for picture in pictures:
            if isinstance(picture, UnreadableImageError):
                yield picture, None
                continue
            for down, across in product(*map(spans, picture.header[2:])):
                yield picture.pixels(checkpoint, down[0], across[0]), (picture.header, down, across)
            del picture  # Before the next is decoded.

    ahead, behind = tee(tiles())
    results: Iterator[Outputs | UnreadableImageError] = Tower.lazily(tower, (t[0] for t in ahead))
    for result, (_, place) in zip(results, behind, strict=True):
        if isinstance(result, UnreadableImageError):
            yield result
            continue
        header, (rows, own_rows), (columns, own_columns) = place
        if rows.start == columns.start == 0:
            packed = np.empty(_HEADER + header[2] * header[3] * checkpoint.token_width, np.uint8)
            packed[:_HEADER].view("<u4")[:] = header
        own = result[TOKENS][np.ix_(own_rows - rows.start, own_columns - columns.start)]
        codes = np.rint(STEPS * np.arcsinh(own / KNEE)).clip(-127, 127) + 128
        codes_of(packed)[np.ix_(own_rows, own_columns)] = codes
        if (rows.stop, columns.stop) == header[2:]:
            yield packed


def picture_size(packed: NDArray[Any]) -> tuple[int, int]:
    width, height = packed[:8].view("<u4").tolist()
    return width, height


def values_of(codes: NDArray[np.uint8]) -> Floats:
    return _LEVELS[codes]


def codes_of(packed: NDArray[Any]) -> NDArray[np.uint8]:
    return packed[_HEADER:].reshape(*packed[8:_HEADER].view("<u4").tolist(), -1)
