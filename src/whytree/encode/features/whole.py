"""The features of a whole picture at the encoder's own size: `embedding`, `patches`, `regions`."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from whytree.arrays import Floats, unit_rows
from whytree.data.cache import VectorCache
from whytree.data.features import EMBEDDING, PATCHES, REGIONS
from whytree.data.images import ImageSource
from whytree.encode.features.base import Computed, Pass, read_each
from whytree.encode.features.patches import pack_patches, patches_as_kept, unpack_patches
from whytree.encode.features.regions import pack_regions, unpack_regions
from whytree.encode.networks.graph import Tensor
from whytree.encode.networks.images import GRID, PATCH_RECIPE, ImageNetwork, picture_graph


class Storage(NamedTuple):
    kind: str
    """What its cache is called."""
    dtype: str
    pack: Callable[[Floats], Any]
    recipe: str | None = None


WHOLE_FEATURES = {
    EMBEDDING: Storage("images", "<f4", unit_rows),
    PATCHES: Storage("patches", "u1", pack_patches, PATCH_RECIPE),
    REGIONS: Storage("regions", "i1", pack_regions),
}


class WholePicture(Pass):
    def read(self, source: ImageSource) -> Floats:
        return self.checkpoint.preprocessing(source, self.preparation)

    def compute(self, sources: Iterable[ImageSource]) -> Computed:
        build = partial(picture_graph, names=self.names)
        for result in self.runner.stream(self.names, build, read_each(self.read, sources)):
            if isinstance(result, dict):
                result = {name: WHOLE_FEATURES[name].pack(result[name]) for name in self.names}
            yield result

    def cache(self, name: str) -> VectorCache:
        kind, dtype, _, recipe = WHOLE_FEATURES[name]
        return VectorCache(self._cache_file(kind, recipe), dtype)

    def stacked(self, name: str, kept: Sequence[Any]) -> Any:
        checkpoint = self.checkpoint
        if name == PATCHES:
            return unpack_patches(kept, 2 * checkpoint.token_width)
        if name == REGIONS:
            codes = np.array(kept, np.int8)
            return unpack_regions(codes.reshape(-1, *checkpoint.grid, checkpoint.width))
        return np.array(kept, np.float32).reshape(-1, checkpoint.width)

    def to_onnx(self, pixels: Tensor) -> None:
        """No score reads `regions`."""
        graph, depth = pixels.graph, 2 * self.checkpoint.token_width
        results = ImageNetwork(graph, self.checkpoint).whole_picture(pixels, self.names)
        unit = results[EMBEDDING] / graph.add("ReduceL2", results[EMBEDDING], axes=[1])
        graph.output(EMBEDDING, unit, self.checkpoint.width)
        if PATCHES in results:
            graph.output(PATCHES, patches_as_kept(results[PATCHES], depth), GRID, GRID, depth)
