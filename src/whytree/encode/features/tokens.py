"""Every patch's token, for a picture in its own shape and at any scale."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from whytree.data.cache import VectorCache
from whytree.data.features import TOKENS
from whytree.data.grid_cache import Bytes, GridCache, Layout, codes_of
from whytree.data.grids import Grid, TokenGrids
from whytree.data.images import ImageSource, UnreadableImageError, prepare, unreadable
from whytree.encode.checkpoints.preprocessing import DECODING_MARGIN
from whytree.encode.features.base import Computed, Pass, read_each
from whytree.encode.features.names import Tokens
from whytree.encode.features.tiles import spans, tokens_in_tiles
from whytree.encode.networks.graph import Tensor
from whytree.encode.networks.images import tile_graph
from whytree.encode.runtimes.network import Outputs

_KNEE, _STEPS = 0.25, 22.0
"""A value is kept as round(STEPS * asinh(value / KNEE)), since a few channels dwarf the rest."""
_VALUES = (_KNEE * np.sinh((np.arange(256) - 128) / _STEPS)).astype(np.float32)
_MOST_VALUES = 950_000_000  # SQLite keeps no value of a gigabyte.


@dataclass
class PatchTokens(Pass):
    tokens: Tokens

    def read(self, source: ImageSource) -> tuple[Image.Image, Layout]:
        """With a `size`, the picture is made small at once, so that many may wait their turn."""
        size, patch = self.tokens.size, self.checkpoint.patch_size
        image, own_size, _ = prepare(source, self.preparation, size and DECODING_MARGIN * size)
        rows, columns = self.tokens.grid(*own_size, patch)
        if rows * columns * self.checkpoint.token_width > _MOST_VALUES:
            raise unreadable(source, "it has too many patches at this scale; cut it up")
        if size:
            small = columns * patch, rows * patch
            image = image.resize(small, self.checkpoint.preprocessing.filter)
        return image, Layout(*own_size, rows, columns)

    def compute(self, sources: Iterable[ImageSource]) -> Computed:
        """The tiles of all the pictures share the cores."""
        # At their own scale pictures may be huge, so they are decoded one at a time.
        pictures = read_each(self.read, sources, ahead=bool(self.tokens.size))
        tiles = chain.from_iterable(map(self._tiles, pictures))
        build = partial(tile_graph, depth=self.tokens.layer)
        results = self.runner.stream(self.names, build, tiles)
        for first in results:
            is_read = isinstance(first, Layout)
            yield {self.names[0]: self._joined(first, results)} if is_read else first

    def cache(self, name: str) -> VectorCache:
        return GridCache(self._grid_file("tokens"), "u1")

    def stacked(self, name: str, kept: Sequence[Any]) -> TokenGrids:
        return TokenGrids([Grid(size, read, _VALUES.__getitem__) for size, read in kept])

    def to_onnx(self, pixels: Tensor) -> None:
        add, tokens = pixels.graph.add, tokens_in_tiles(pixels, self.checkpoint, self.tokens.layer)
        codes = add("Clip", add("Round", add("Asinh", tokens / _KNEE) * _STEPS), -127.0, 127.0)
        pixels.graph.output(self.names[0], add("Sinh", codes / _STEPS) * _KNEE, None, None, None)

    def _tiles(self, picture: tuple[Image.Image, Layout] | UnreadableImageError) -> Iterator[Any]:
        """Its layout and then each tile's pixels, or else its error."""
        if isinstance(picture, UnreadableImageError):
            yield picture
            return
        image, layout = picture
        yield layout
        down, across = image.height / layout.rows, image.width / layout.columns
        patch = self.checkpoint.patch_size
        for (rows, _), (columns, _) in product(spans(layout.rows), spans(layout.columns)):
            right = min(columns.stop * across, image.width)
            bottom = min(rows.stop * down, image.height)
            box = columns.start * across, rows.start * down, right, bottom
            # Resizing no more than a tile at a time spares memory.
            size = len(columns) * patch, len(rows) * patch
            yield self.checkpoint.preprocessing.pixels(image, size, box)

    def _joined(self, layout: Layout, tiles: Iterator[Outputs]) -> Bytes:
        """It takes one picture's tiles from the stream."""
        packed = layout.blank(self.checkpoint.token_width)
        for (rows, own_rows), (columns, own_columns) in product(*map(spans, layout[2:])):
            own = next(tiles)[TOKENS][np.ix_(own_rows - rows.start, own_columns - columns.start)]
            codes = np.rint(_STEPS * np.arcsinh(own / _KNEE)).clip(-127, 127) + 128
            codes_of(packed)[np.ix_(own_rows, own_columns)] = codes
        return packed

    def _grid_file(self, kind: str) -> Path | None:
        return self._cache_file(kind, str(replace(self.tokens, backbone=None)))
