"""A graph that is loaded and ready."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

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
        """Replace each array by its outputs, in at most a batch of items."""
        if not (rows := [one for one in items if isinstance(one, np.ndarray)]):
            return items
        outputs = self.forward(np.stack(rows + rows[:1] * (self.batch_size - len(rows))))
        if not all(np.isfinite(array).all() for array in outputs.values()):
            raise WhytreeError(
                "The encoder gave values that are not numbers. Try --precision float32; "
                "if that fails too, its weights are damaged."
            )
        results = ({name: one[at] for name, one in outputs.items()} for at in range(len(rows)))
        return [next(results) if isinstance(one, np.ndarray) else one for one in items]
