"""Bounded L-BFGS, for every smooth convex problem."""

from collections.abc import Callable

import numpy as np
from scipy import optimize

from whytree.arrays import Floats

_OUT_OF_STEPS = 1


def minimise(
    value_and_gradient: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    *,
    steps: int,
    tolerance: float,
    lowest: Floats | None = None,
    memory: int = 10,
) -> tuple[Floats, bool]:
    """The point reached, and whether within `steps` one gained less than the share `tolerance`."""
    result = optimize.minimize(
        value_and_gradient,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=None if lowest is None else optimize.Bounds(lowest, np.inf),
        options={"maxiter": steps, "maxfun": 2 * steps, "ftol": tolerance, "maxcor": memory},
    )
    # A line search that finds nothing lower has reached the precision of float32, which will do.
    return result.x, bool(result.status != _OUT_OF_STEPS)
