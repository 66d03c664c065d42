"""Adam, which the recipes of Concept Flow, Res-CBM, LaBo and Label-free CBM prescribe."""

import numpy as np

from whytree.arrays import Floats


class Adam:
    """Adam with torch's defaults, plus the proximal step that gives an L1 penalty exact zeros."""

    def __init__(self, position: Floats, rates: float | Floats) -> None:
        self.position = position
        """Moved in place."""
        self.rates = rates
        self._mean, self._square, self._reach = np.zeros((3, *position.shape), dtype=np.float32)
        self._steps = 0

    def step(self, gradient: Floats) -> None:
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.001 * (gradient * gradient - self._square)
        self._reach = self.rates / (np.sqrt(self._square / (1 - 0.999**self._steps)) + 1e-8)
        self.position -= self._reach * self._mean / (1 - 0.9**self._steps)

    def shrink(self, part: slice, strengths: Floats) -> None:
        """Move towards zero by each coordinate's own step size, and stop there."""
        limit = self._reach[part] * strengths
        self.position[part] -= np.clip(self.position[part], -limit, limit)
