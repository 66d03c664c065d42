"""A checkpoint on a runtime: its networks, each loaded once, and the caches of what they give."""

import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from whytree.data.cache import entry_name
from whytree.encode.checkpoints.checkpoint import Checkpoint
from whytree.encode.networks.graph import Graph, Style
from whytree.encode.runtimes.choice import Runtime
from whytree.encode.runtimes.cpu import onnxruntime_network, openvino_model, openvino_network
from whytree.encode.runtimes.int8 import int8_network
from whytree.encode.runtimes.network import Network
from whytree.encode.streams import batched, threaded_map
from whytree.files import cache_folder

Build: TypeAlias = Callable[[Checkpoint, Style], Graph]


class Runner:
    """Threads may share it."""

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime, *, uses_cache: bool) -> None:
        self.checkpoint, self.runtime, self._uses_cache = checkpoint, runtime, uses_cache
        self._networks: dict[frozenset[str], Network] = {}
        self._loading = threading.Lock()

    def stream(self, names: Collection[str], build: Build, items: Iterable[Any]) -> Iterator[Any]:
        """Replace each array by the outputs of the network for those features. Other items stay.

        The network is loaded at the first array, so damaged files alone do not load it.
        """
        remaining = iter(items)
        for first in remaining:
            if isinstance(first, np.ndarray):
                network = self._network(frozenset(names), build)
                batches = batched(chain([first], remaining), network.batch_size)
                for results in threaded_map(network.run, batches, network.lanes):
                    yield from results
            else:
                yield first

    def cache_file(self, kind: str, **identity: Any) -> Path | None:
        """Its name changes with the checkpoint, the runtime and anything in `identity`."""
        identity |= {"revision": self.checkpoint.revision, **self.runtime.identity()}
        name = entry_name(f"{self.checkpoint.label}-{kind}", identity)
        return cache_folder() / "vectors" / f"{name}.sqlite" if self._uses_cache else None

    def _network(self, names: frozenset[str], build: Build) -> Network:
        """One that gives more will do: it is slower by a little, and a second would be as large."""
        with self._loading, self.checkpoint.reading():
            if not any(names <= given for given in self._networks):
                self._networks[names] = self._load(names, build)
            return self._networks[min(filter(names.issubset, self._networks), key=len)]

    def _load(self, names: Collection[str], build: Build) -> Network:
        checkpoint, runtime = self.checkpoint, self.runtime
        if runtime.precision == "int8":  # Only the whole picture's features are asked of it.
            return int8_network(checkpoint, names, runtime)
        if runtime.engine == "torch":
            from whytree.encode.runtimes.gpu import torch_network

            return torch_network(build(checkpoint, "fused"), runtime)
        if runtime.engine == "onnxruntime":
            return onnxruntime_network(build(checkpoint, "standard"))
        graph = build(checkpoint, "apart" if runtime.precision == "float32" else "standard")
        return openvino_network(openvino_model(graph), list(graph.outputs), runtime)
