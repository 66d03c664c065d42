"""One half of an encoder, loaded and ready: pixels or tokens in, vectors out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from whytree.encode.streams import batched, threaded_map
from whytree.errors import WhytreeError

Side: TypeAlias = Literal["images", "texts"]
Outputs: TypeAlias = dict[str, Any]
"""One input's features, by name."""
Failure = TypeVar("Failure", bound=Exception)


@dataclass(frozen=True)
class Tower:
    """A network that is always given batches of one size.

    Kernels differ by shape, and so does their rounding. One size makes a vector the same, to
    the last bit, whatever it was encoded with.
    """

    forward: Callable[[NDArray[Any]], Outputs]
    batch_size: int
    lanes: int
    """How many batches may run at once."""
    memory: object = None
    """What owns the weights that `forward` reads."""

    @staticmethod
    def lazily(
        load: Callable[[], "Tower"], inputs: Iterable[NDArray[Any] | Failure]
    ) -> Iterator[Outputs | Failure]:
        """As `stream`. Damaged files alone are no reason to load the network."""
        remaining = iter(inputs)
        for first in remaining:
            if isinstance(first, np.ndarray):
                yield from load().stream(chain([first], remaining))
            else:
                yield first

    def stream(self, inputs: Iterable[NDArray[Any] | Failure]) -> Iterator[Outputs | Failure]:
        """Yield each input's outputs, in order. A failure keeps its place."""
        run: Callable[[list[Any]], list[Outputs | Failure]] = self._run
        for results in threaded_map(run, batched(inputs, self.batch_size), self.lanes):
            yield from results

    def _run(self, batch: list[NDArray[Any] | Failure]) -> list[Outputs | Failure]:
        rows = [row for row in batch if isinstance(row, np.ndarray)]
        results = iter(self._outputs(rows) if rows else ())
        return [next(results) if isinstance(row, np.ndarray) else row for row in batch]

    def _outputs(self, rows: list[NDArray[Any]]) -> list[Outputs]:
        padding = rows[:1] * (self.batch_size - len(rows))
        outputs = self.forward(np.stack(rows + padding))
        if not all(np.isfinite(array).all() for array in outputs.values()):
            raise WhytreeError(
                "The encoder gave values that are not numbers. Try --precision float32; "
                "if that fails too, its weights are damaged."
            )
        return [{name: array[row] for name, array in outputs.items()} for row in range(len(rows))]
