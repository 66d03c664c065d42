"""Which encoder a model's vectors come from."""

from dataclasses import dataclass, field
from typing import Any

from whytree.data.preparation import FIRST, Preparation


@dataclass(frozen=True)
class EncoderRecord:
    """All that is needed to encode a new image as the training images were."""

    name: str
    """A hub name or a folder; empty for a model fitted on a plain table of numbers."""
    revision: str | None = None
    preprocessing: dict[str, Any] = field(default_factory=dict)
    precision: str | None = None
    """None where it is unknown, as for vectors from an embedding file."""
    calibration: str | None = None
    """What an int8 encoder was calibrated on."""
    preparation: Preparation = FIRST
