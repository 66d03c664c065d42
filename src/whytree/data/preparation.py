"""The choices in reading pictures and phrases that a model must keep to."""

from dataclasses import dataclass
from typing import TypeAlias

Range: TypeAlias = tuple[str, float, float]
"""A kind of value, `integers` or `floats`, with its black and its white."""


@dataclass(frozen=True)
class Preparation:
    """How files become pixels, and phrases their spelling."""

    version: int = 2
    """Version 1 lays every picture on white, and lets a tokenizer join words across a hyphen."""
    levels: tuple[Range, ...] = ()
    """For deep pictures whose tags give none. For any other kind, a picture's own values decide."""


CURRENT, FIRST = Preparation(), Preparation(version=1)
