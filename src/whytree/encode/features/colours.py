"""The colours in each patch of a picture, on the same grid as its tokens."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from whytree.data.cache import VectorCache
from whytree.data.grid_cache import Layout, codes_of
from whytree.data.grids import TokenGrids
from whytree.data.images import ImageSource
from whytree.encode.features.base import Computed, read_each
from whytree.encode.features.tokens import PatchTokens
from whytree.encode.networks.graph import Tensor
from whytree.encode.runtimes.network import Outputs
from whytree.model.subject import LEVELS

_SIDE = 4
"""So many pixels are read along each side of a patch. Stored models depend on it."""


class PatchColours(PatchTokens):
    """A byte for each pixel that is read: its cell of the colour cube. It needs no network."""

    def compute(self, sources: Iterable[ImageSource]) -> Computed:
        return read_each(self._colours, sources)

    def cache(self, name: str) -> VectorCache:
        return VectorCache(self._grid_file("colours"), "u1")

    def stacked(self, name: str, kept: Sequence[Any]) -> TokenGrids:
        return TokenGrids.of(map(codes_of, kept), [Layout.of(one)[:2] for one in kept])

    def to_onnx(self, pixels: Tensor) -> None:
        add, how, patch = (
            pixels.graph.add,
            self.checkpoint.preprocessing,
            self.checkpoint.patch_size,
        )
        rows, columns = pixels.length(2) // patch, pixels.length(3) // patch
        read = pixels.reshape(0, 3, rows, patch, columns, patch)
        read = read.take(_offsets(patch), 3).take(_offsets(patch), 5).transpose(0, 2, 4, 3, 5, 1)
        values = add(
            "Clip", add("Round", (read * how.std + how.mean) / float(how.rescale)), 0.0, 255.0
        )
        cells = add("Floor", values * (LEVELS / 256)) @ [LEVELS**2, LEVELS, 1.0]
        pixels.graph.output(self.names[0], cells.reshape(0, 0, 0, -1), None, None, None)

    def _colours(self, source: ImageSource) -> Outputs:
        (image, layout), patch = self.read(source), self.checkpoint.patch_size
        pixels = np.asarray(image).reshape(layout.rows, patch, layout.columns, patch, 3)
        read = pixels[:, _offsets(patch)][:, :, :, _offsets(patch)].swapaxes(1, 2).astype(np.intp)
        packed, cells = layout.blank(_SIDE**2), read * LEVELS // 256 @ (LEVELS**2, LEVELS, 1)
        codes_of(packed)[:] = cells.reshape(layout.rows, layout.columns, -1)
        return {self.names[0]: packed}


def _offsets(patch: int) -> list[int]:
    return [(2 * at + 1) * patch // (2 * _SIDE) for at in range(_SIDE)]
