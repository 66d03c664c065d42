"""A graph that is loaded and ready, and a stream of inputs through it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from whytree.encode.streams import batched, threaded_map
from whytree.errors import WhytreeError

Outputs: TypeAlias = dict[str, Any]
"""Features by name."""


@dataclass(frozen=True)
class Network:
    """It is always given batches of one size.

    Kernels differ by shape, and so does their rounding. One size makes a vector the same, to
    the last bit, whatever it was encoded with.
    """

    forward: Callable[[NDArray[Any]], Outputs]
    batch_size: int
    lanes: int
    """How many batches may run at once."""
    memory: object = None
    """What owns the weights that `forward` reads."""

    def run(self, items: list[Any]) -> list[Any]:
        """As `stream_through`, for at most a batch of items."""
        if not (rows := [one for one in items if isinstance(one, np.ndarray)]):
            return items
        outputs = self.forward(np.stack(rows + rows[:1] * (self.batch_size - len(rows))))
        if not all(np.isfinite(array).all() for array in outputs.values()):
            raise WhytreeError(
                "The encoder gave values that are not numbers. Try --precision float32; "
                "if that fails too, its weights are damaged."
            )
        results = (
            {name: array[row] for name, array in outputs.items()} for row in range(len(rows))
        )
        return [next(results) if isinstance(one, np.ndarray) else one for one in items]


def stream_through(load: Callable[[], Network], items: Iterable[Any]) -> Iterator[Any]:
    """Replace each array by the network's outputs for it. Any other item keeps its place.

    The network is loaded at the first array, so damaged files alone do not load it.
    """
    remaining = iter(items)
    for first in remaining:
        if isinstance(first, np.ndarray):
            network = load()
            batches = batched(chain([first], remaining), network.batch_size)
            for results in threaded_map(network.run, batches, network.lanes):
                yield from results
        else:
            yield first
