"""What one cell of a marks table says."""

import functools
import re
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from whytree.errors import WhytreeError

Answer: TypeAlias = Literal["yes", "no", "?", ""]
"""The question mark stands for "cannot tell", and the empty answer clears a mark."""

_PRESENT = ("true", "yes", "y", "x", "present", "\u2713", "\u2714")
_ABSENT = ("false", "no", "n", "absent")
_CANNOT_TELL = ("?", "unsure", "can't tell", "can\u2019t tell", "cannot tell")
_BLANK = ("", "na", "n/a", "#n/a", "nan")
_BY_MODEL = re.compile(r"\s*\(model\)$")


class Cell(NamedTuple):
    value: float = np.nan
    answered: bool = False
    by_model: bool = False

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
        return (word or f"{self.value:g}") + " (model)" * self.by_model


def read_cell(text: str, where: str, concept: str) -> Cell:
    """Read a share or a mark, and refuse anything else."""
    cell = as_cell(text)
    if cell is None:
        raise WhytreeError(
            f"{where}: {concept!r} is {text!r}. "
            "Write yes, no or ?, a number from 0 to 1, or a percentage."
        )
    return cell


@functools.lru_cache(maxsize=4096)
def as_cell(text: str) -> Cell | None:
    """None for text that is no mark."""
    text, by_model = _BY_MODEL.subn("", text.strip().casefold())
    if text in _BLANK:
        return Cell()
    if text in _CANNOT_TELL:
        return Cell(np.nan, True, bool(by_model))
    if text in _PRESENT or text in _ABSENT:
        return Cell(float(text in _PRESENT), True, bool(by_model))
    try:
        value = float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        return None
    return Cell(value, True, bool(by_model)) if 0 <= value <= 1 else None
