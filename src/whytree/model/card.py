"""A model's card: how it was made, and what was measured then. It names no file or folder."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from whytree.data.preparation import FIRST, Preparation
from whytree.model.edits import Edit
from whytree.model.teaching import Teaching
from whytree.settings import FILE_SETTINGS, HELD, NOT_FILES, Settings
from whytree.settings.parsing import flattened

# These say how this machine runs a model, not what the model is.
_NOT_RECORDED: dict[str, Any] = {
    "encoder": True,
    "inference": True,
    "strict": True,
    "selection": {"cache"},
}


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


@dataclass(frozen=True)
class DataCounts:
    """What a model of format 1 did not count is None."""

    images: int | None = None
    per_class: Mapping[str, int] = field(default_factory=dict)
    candidates: int | None = None
    skipped: int | None = None
    copies: int | None = None
    named_groups: int | None = None
    groups: int | None = None
    group_column: str | None = None


@dataclass(frozen=True)
class HeldOutFigures:
    """How the method did on images that it was fitted without."""

    scheme: str
    images: int
    accuracy: float
    balanced_accuracy: float
    probe: float | None
    """A linear probe's accuracy on the same images."""
    interval: list[float] | None = None
    temperature: float = 1.0
    calibration_error: float | None = None
    untested: list[str] = field(default_factory=list)
    """The classes that had no image to hold out."""
    explained: float | None = None
    right_and_explained: float | None = None
    """These two are None in a model of format 1 or 2."""


@dataclass(frozen=True)
class Card:
    whytree: str | None = None
    """The version that fitted the model."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    data: DataCounts = DataCounts()
    held_out: HeldOutFigures | None = None
    teaching: Teaching | None = None
    unfound: Mapping[str, str] = field(default_factory=dict)
    """For each class or clicked concept that has no part, why."""
    converged: bool | None = None
    edits: tuple[Edit, ...] = ()
    labels: list[Any] | None = None
    """The classes as the numbers that Python gave."""
    files: Mapping[str, Any] = field(default_factory=dict, metadata={"stored": False})
    """The paths in the settings of a format 1 or 2 model, which does not hold its lists."""

    def changed_settings(self, *, with_files: bool = False) -> dict[str, Any]:
        """Those that differ from the defaults, by dotted key."""
        defaults = dict(flattened(recorded(Settings())))
        stored = dict(flattened(self.settings))
        for key, paths in self.files.items() if with_files else ():
            if all(one in NOT_FILES or os.path.exists(one) for one in _as_list(paths)):
                stored[key] = paths
        return {key: value for key, value in stored.items() if value != defaults.get(key, value)}


def recorded(settings: Settings) -> dict[str, Any]:
    """The settings for a card, with defaults, as those may change in a later version."""
    values = settings.model_dump(mode="json", exclude=_NOT_RECORDED)
    remove_paths(values)
    return values


def remove_paths(settings: dict[str, Any]) -> dict[str, Any]:
    """Take the paths out of nested settings, and return them by dotted key."""
    paths = {}
    for key, is_held in FILE_SETTINGS.items():
        group, _, name = key.rpartition(".")
        holder = settings.get(group, {}) if group else settings
        given = holder.get(name)
        if all(one in NOT_FILES for one in _as_list(given)):
            continue
        paths[key] = given
        if isinstance(given, list):
            holder[name] = list(dict.fromkeys(one if one in NOT_FILES else HELD for one in given))
        else:
            holder[name] = HELD if is_held else None
    return paths


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
