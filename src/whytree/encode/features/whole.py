"""The features of a whole picture at the encoder's own size: `embedding`, `patches`, `regions`."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from whytree.arrays import Floats, unit_rows
from whytree.data.features import EMBEDDING, PATCHES, REGIONS
from whytree.data.images import ImageSource
from whytree.encode.cache import VectorCache
from whytree.encode.features.base import Computed, Pass, read_each
from whytree.encode.features.patches import pack_patches, patches_as_kept, unpack_patches
from whytree.encode.features.regions import pack_regions, unpack_regions
from whytree.encode.networks.graph import Tensor
from whytree.encode.networks.images import GRID, PATCH_RECIPE, ImageNetwork, picture_graph
from whytree.encode.runtimes.int8 import int8_network
from whytree.encode.runtimes.loading import load_network
from whytree.encode.runtimes.network import Network, stream_through

WHOLE_FEATURES = {
    # What its cache is called, the type of its values there, and how the network's become those.
    EMBEDDING: ("images", "<f4", unit_rows),
    PATCHES: ("patches", "u1", pack_patches),
    REGIONS: ("regions", "i1", pack_regions),
}


class WholePicture(Pass):
    def read(self, source: ImageSource) -> Floats:
        return self.checkpoint.preprocessing(source, self.preparation)

    def compute(self, sources: Iterable[ImageSource]) -> Computed:
        network = partial(self.networks.giving, self.names, self._load)
        packers = {name: WHOLE_FEATURES[name][2] for name in self.names}
        for result in stream_through(network, read_each(self.read, sources)):
            is_read = isinstance(result, dict)
            yield (
                {name: pack(result[name]) for name, pack in packers.items()} if is_read else result
            )

    def cache(self, name: str) -> VectorCache:
        kind, dtype, _ = WHOLE_FEATURES[name]
        return VectorCache(self._cache_file(kind, PATCH_RECIPE if name == PATCHES else None), dtype)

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

    def _load(self) -> Network:
        with self.checkpoint.reading():
            if self.runtime.precision == "int8":
                return int8_network(self.checkpoint, self.names, self.runtime)
            return load_network(partial(picture_graph, self.checkpoint, self.names), self.runtime)
