"""Scale values of any depth to 8 bits."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from whytree.data.preparation import Range

# Cameras and scanners store 10, 12 or 14 bits in a 16-bit file without saying so.
_WHITE_LEVELS = (255, 1023, 4095, 16383, 65535)
# Fractional values that stay below this are measurements or overshoot, not grey levels of 0-255.
_LEAST_FLOAT_WHITE = 16
_MOST_OUTLIERS = 0.01
# A scale bar or a caption is drawn in the highest value of the type, whatever the picture's depth.
_MOST_SATURATED = 0.1
_FEWEST_PIXELS_FOR_OUTLIERS = 16
_KINDS = {"i": "integers", "u": "integers", "f": "floats"}


@dataclass(frozen=True, eq=False)
class DeepImage:
    """Grey or RGB values of any depth, with what the file's tags say of them."""

    values: NDArray[Any]
    levels: tuple[float, float] | None = None
    """The values of black and of white."""
    inverted: bool = False
    no_data: float | None = None
    """The value that stands for a missing pixel."""
    exponent: float = 1
    """The power that takes values from 0 to 1 to a screen's gamma."""
    alpha: NDArray[np.uint8] | None = None
    info: Mapping[Any, Any] = field(default_factory=dict)
    """Pillow's metadata, with the colour profile and the orientation."""

    def value_range(self) -> Range:
        """The kind of the values, with the lowest and the highest."""
        known = self.values if self.no_data is None else self.values[~self._missing()]
        return _KINDS[known.dtype.kind], *extremes(known)

    def reduced(self, common: Iterable[Range] = ()) -> Image.Image:
        """Black and white go by the tags, or else by the `common` levels, or else by the values."""
        with np.errstate(over="ignore", invalid="ignore"):
            black, white = self.levels or self._levels_among(common)
            scaled = self.values.astype(np.float32)
            scaled -= black
            scaled *= 255 / (white - black)
        if self.exponent != 1:
            scaled = 255 * (scaled.clip(0) / 255) ** self.exponent
        if self.inverted:
            np.subtract(255, scaled, out=scaled)
        if self.no_data is not None:
            scaled[self._missing()] = 0
        np.nan_to_num(scaled, copy=False)
        pixels = np.rint(scaled.clip(0, 255, out=scaled), out=scaled).astype(np.uint8)
        image = Image.fromarray(pixels if self.alpha is None else np.dstack([pixels, self.alpha]))
        image.info = dict(self.info)
        return image

    def _missing(self) -> NDArray[np.bool_]:
        with np.errstate(over="ignore"):
            return np.asarray(self.values == self.no_data)

    def _levels_among(self, common: Iterable[Range]) -> tuple[float, float]:
        for kind, black, white in common:
            if kind == _KINDS[self.values.dtype.kind]:
                return black, white
        return _usual_levels(*self.value_range())


def common_levels(ranges: Iterable[Range]) -> tuple[Range, ...]:
    """Return one black and white for each kind among the value ranges of a data set."""
    ends: dict[str, list[float]] = {}
    for kind, low, high in ranges:
        ends.setdefault(kind, []).extend((low, high))
    levels = []
    for kind, values in sorted(ends.items()):
        black, white = _usual_levels(kind, min(values), max(values))
        if black or white != round(white):  # Round, so that one more picture seldom moves them.
            step = 2.0 ** math.floor(math.log2(white - black) - 3)
            black, white = math.floor(black / step) * step, math.ceil(white / step) * step
        levels.append((kind, float(black), float(white)))
    return tuple(levels)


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


def _usual_levels(kind: str, low: float, high: float) -> tuple[float, float]:
    """Pick the smallest usual range that holds the values, or else the values' own range."""
    if low >= 0:
        if kind == "floats" and high <= 1:
            return 0, 1
        if high <= _WHITE_LEVELS[-1] and not (kind == "floats" and high < _LEAST_FLOAT_WHITE):
            return 0, next(white for white in _WHITE_LEVELS if high <= white)
    return (low, high) if high > low else (low, low + max(1, abs(low)))
