"""From a graph to a network that is ready to run, once for each encoder."""

import threading
from collections.abc import Callable, Iterable

from whytree.encode.networks.graph import Graph, Style
from whytree.encode.runtimes.choice import Runtime
from whytree.encode.runtimes.cpu import onnxruntime_network, openvino_model, openvino_network
from whytree.encode.runtimes.network import Network


def load_network(build: Callable[[Style], Graph], runtime: Runtime) -> Network:
    if runtime.engine == "torch":
        from whytree.encode.runtimes.gpu import torch_network

        return torch_network(build("fused"), runtime)
    if runtime.engine == "onnxruntime":
        return onnxruntime_network(build("standard"))
    graph = build("apart" if runtime.precision == "float32" else "standard")
    return openvino_network(openvino_model(graph), list(graph.outputs), runtime)


class LoadedNetworks:
    """An encoder's networks, by the names of what they give. Threads may share them."""

    def __init__(self) -> None:
        self._networks: dict[frozenset[str], Network] = {}
        self._loading = threading.Lock()

    def giving(self, names: Iterable[str], load: Callable[[], Network]) -> Network:
        """One that gives more will do: it is slower by a little, and a second would be as large."""
        wanted = frozenset(names)
        with self._loading:
            if not any(wanted <= given for given in self._networks):
                self._networks[wanted] = load()
            return self._networks[min(filter(wanted.issubset, self._networks), key=len)]
