"""What one cell of a marks table says."""

import functools
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from whytree.errors import WhytreeError
from whytree.names import folded

Answer: TypeAlias = Literal["yes", "no", "?", ""]
"""The question mark stands for "cannot tell", and the empty answer clears a mark."""

Place: TypeAlias = tuple[int, int, int, int]
"""Left, top, right and bottom, in the upright picture's pixels. A click is a box of no size."""

_PRESENT = ("true", "yes", "y", "x", "present", "\u2713", "\u2714")
_ABSENT = ("false", "no", "n", "absent")
_CANNOT_TELL = ("?", "unsure", "can't tell", "can\u2019t tell", "cannot tell")
_BLANK = ("", "na", "n/a", "#n/a", "nan")
_REMARK = re.compile(r"\s*\((model|check)\)")
_FARTHEST = 2**31


class Cell(NamedTuple):
    value: float = np.nan
    answered: bool = False
    by_model: bool = False
    checked: bool = False
    places: tuple[Place, ...] = ()

    @property
    def by_person(self) -> bool:
        return self.answered and not self.by_model

    @property
    def authority(self) -> tuple[bool, bool, bool]:
        """A person overrules a model, and a value overrules "cannot tell" from the same side."""
        return self.by_person, self.answered, not np.isnan(self.value)

    def __str__(self) -> str:
        if not self.answered:
            return ""
        word = "?" if np.isnan(self.value) else {0.0: "no", 1.0: "yes"}.get(self.value)
        places = (box[:2] if box[:2] == box[2:] else box for box in self.places)
        said = [word or f"{self.value:g}", *(" ".join(map(str, place)) for place in places)]
        return " @ ".join(said) + " (check)" * self.checked + " (model)" * self.by_model


def read_cell(text: str, where: str, concept: str) -> Cell:
    """Read a share or a mark, and refuse anything else."""
    if (cell := as_cell(text)) is None:
        advice = "Write yes, no or ?, a number from 0 to 1, or a percentage"
        if "@" in text:
            advice = "Write whole pixels, as in 'yes @ X Y' or 'yes @ LEFT TOP RIGHT BOTTOM'"
        raise WhytreeError(f"{where}: {concept!r} is {text!r}. {advice}.")
    return cell


@functools.lru_cache(maxsize=4096)
def as_cell(text: str) -> Cell | None:
    """None for text that is no mark."""
    remarks = _REMARK.findall(text := folded(text))
    said, *written = map(str.strip, _REMARK.sub("", text).split("@"))
    if said in _BLANK and not written:
        return Cell()
    try:
        value, places = _value(said), tuple(map(_place, written))
    except ValueError:
        return None
    if places and value != 1:
        return None
    return Cell(value, True, "model" in remarks, "check" in remarks, places)


def _value(said: str) -> float:
    if said in _CANNOT_TELL:
        return np.nan
    if said in _PRESENT or said in _ABSENT:
        return float(said in _PRESENT)
    value = float(said.removesuffix("%").replace(",", ".")) / (100 if "%" in said else 1)
    if not 0 <= value <= 1:
        raise ValueError(said)
    return value


def _place(written: str) -> Place:
    """A comma parts two numbers, or is a decimal comma. It is refused if both would fit."""
    written = written.strip("()[] ")
    readings = set()
    for texts in (re.split(r"[,;]?\s+|;", written), re.split(r"[,;\s]+", written)):
        with suppress(ValueError):
            readings.add(as_place([float(text.replace(",", ".")) for text in texts]))
    (place,) = readings
    return place


def as_place(numbers: Sequence[float]) -> Place:
    """From a point or a box in pixels. Shares of the picture's sides raise a ValueError."""
    left, top, right, bottom = [*numbers] * 2 if len(numbers) == 2 else numbers
    are_shares = max(numbers) <= 1 and any(0 < number < 1 for number in numbers)
    if are_shares or left > right or top > bottom or not all(abs(n) < _FARTHEST for n in numbers):
        raise ValueError(numbers)
    return round(left), round(top), round(right), round(bottom)


def text_of(places: Any) -> str:
    """The cell for a point or a box from Python, or for a list of them. An empty list is no."""
    places = [places] if len(places) and np.ndim(places[0]) == 0 else places
    return " @ ".join(["yes", *(" ".join(map(str, p)) for p in places)]) if len(places) else "no"
