"""One half of an encoder, loaded and ready: pixels or tokens in, vectors out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from whytree.arrays import Floats, unit_rows
from whytree.encode.streams import batched, threaded_map
from whytree.errors import WhytreeError

Side: TypeAlias = Literal["images", "texts"]
Failure = TypeVar("Failure", bound=Exception)


@dataclass(frozen=True)
class Tower:
    """A network that is always given batches of one shape.

    Kernels differ by shape, and so does their rounding. One shape makes a vector the same, to
    the last bit, whatever it was encoded with.
    """

    forward: Callable[[NDArray[Any]], NDArray[Any]]
    batch_size: int
    lanes: int
    """How many batches may run at once."""

    def stream(self, inputs: Iterable[NDArray[Any] | Failure]) -> Iterator[Floats | Failure]:
        """Yield a unit vector for each input, in order. A failure keeps its place."""
        for results in threaded_map(self._run, batched(inputs, self.batch_size), self.lanes):
            yield from results

    def _run(self, batch: list[NDArray[Any] | Failure]) -> list[Floats | Failure]:
        rows = [row for row in batch if isinstance(row, np.ndarray)]
        vectors = iter(self._vectors(rows) if rows else ())
        return [next(vectors) if isinstance(row, np.ndarray) else row for row in batch]

    def _vectors(self, rows: list[NDArray[Any]]) -> Floats:
        padding = rows[:1] * (self.batch_size - len(rows))
        vectors = self.forward(np.stack(rows + padding))
        if not np.isfinite(vectors).all():
            raise WhytreeError(
                "The encoder gave values that are not numbers. Try --precision float32; "
                "if that fails too, its weights are damaged."
            )
        return unit_rows(vectors)
