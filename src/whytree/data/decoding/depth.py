"""Scale values of any depth to 8 bits."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Cameras and scanners store 10, 12 or 14 bits in a 16-bit file without saying so.
_WHITE_LEVELS = (255, 1023, 4095, 16383, 65535)
# Fractional values that stay below this are measurements or overshoot, not grey levels of 0-255.
_LEAST_FLOAT_WHITE = 16
_MOST_OUTLIERS = 0.01
# A scale bar or a caption is drawn in the highest value of the type, whatever the picture's depth.
_MOST_SATURATED = 0.1
_FEWEST_PIXELS_FOR_OUTLIERS = 16


class Scale(NamedTuple):
    """What a file's tags say of its values."""

    levels: tuple[float, float] | None = None
    """The values of black and of white."""
    inverted: bool = False
    no_data: float | None = None
    """The value that stands for a missing pixel."""
    exponent: float = 1
    """The power that takes values from 0 to 1 to a screen's gamma."""


UNSTATED = Scale()
FindLevels: TypeAlias = Callable[[NDArray[Any]], tuple[float, float]]
"""Gives black and white for values whose tags do not."""


def to_eight_bits(values: NDArray[Any], scale: Scale, find: FindLevels) -> NDArray[np.uint8]:
    """Map black and white to 0 and 255."""
    if values.dtype == np.uint8 and scale == UNSTATED:
        return values
    with np.errstate(over="ignore", invalid="ignore"):
        missing = None if scale.no_data is None else values == scale.no_data
        black, white = scale.levels or find(values if missing is None else values[~missing])
        scaled = values.astype(np.float32)
        scaled -= black
        scaled *= 255 / (white - black)
    if scale.exponent != 1:
        scaled = 255 * (scaled.clip(0) / 255) ** scale.exponent
    if scale.inverted:
        np.subtract(255, scaled, out=scaled)
    if missing is not None:
        scaled[missing] = 0
    np.nan_to_num(scaled, copy=False)
    return np.rint(scaled.clip(0, 255, out=scaled), out=scaled).astype(np.uint8)


def extremes(values: NDArray[Any]) -> tuple[float, float]:
    """Return the lowest and highest value, leaving out hot pixels and other outliers.

    Those are the few values that lie beyond a gap half as wide as all the values before it.
    """
    values = values[np.isfinite(values)] if values.dtype.kind == "f" else values.ravel()
    if not values.size:
        raise ValueError("none of its pixels is a finite number")
    if values.dtype.kind in "iu":
        rest = values[values < np.iinfo(values.dtype).max]
        if (1 - _MOST_SATURATED) * values.size <= rest.size and rest.min() < rest.max():
            values = rest
    if values.size < _FEWEST_PIXELS_FOR_OUTLIERS:
        return float(values.min()), float(values.max())
    tail = max(3, int(_MOST_OUTLIERS * values.size)) + 1
    parted = np.partition(values, [tail - 1, -tail])
    lowest, highest = (np.sort(end.astype(np.float64)) for end in (parted[:tail], parted[-tail:]))
    if lowest[-1] == highest[0]:  # On a flat background, the few other pixels are the picture.
        return lowest[0], highest[-1]
    return -_before_gap(-lowest[::-1], -highest[0]), _before_gap(highest, lowest[-1])


def _before_gap(rising: NDArray[np.float64], start: float) -> float:
    gaps = np.flatnonzero(np.diff(rising) > (rising[:-1] - start) / 2)
    return float(rising[gaps[0] if gaps.size else -1])


def own_levels(values: NDArray[Any]) -> tuple[float, float]:
    return usual_levels(*extremes(values), fractional=values.dtype.kind in "fb")


def usual_levels(low: float, high: float, *, fractional: bool) -> tuple[float, float]:
    """Pick the smallest usual range that holds the values, or else the values' own range."""
    if low >= 0:
        if fractional and high <= 1:
            return 0, 1
        if high <= _WHITE_LEVELS[-1] and not (fractional and high < _LEAST_FLOAT_WHITE):
            return 0, next(white for white in _WHITE_LEVELS if high <= white)
    return (low, high) if high > low else (low, low + max(1, abs(low)))
