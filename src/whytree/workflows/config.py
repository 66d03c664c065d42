"""Settings from a user's file, and from a model's card."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from whytree.concepts.gather import NAMED_SOURCES
from whytree.data.documents import read_document
from whytree.errors import WhytreeError
from whytree.files import PathLike
from whytree.model.model import Model
from whytree.settings import FILE_SETTINGS, Settings
from whytree.settings.parsing import flattened, setting_named, updated

NOT_FILES = (*NAMED_SOURCES, "folders")
"""Values of `FILE_SETTINGS` that never name a file."""

SERVER_SETTINGS = ("llm.base_url", "conceptnet.api")

# These say how this machine runs a model, not what the model is.
_NOT_RECORDED: dict[str, Any] = {
    "encoder": True,
    "inference": True,
    "strict": True,
    "selection": {"cache"},
}


def with_config(settings: Settings, path: PathLike) -> Settings:
    """Lay a YAML or JSON file over the settings. Its paths may be relative to the file."""
    document = read_document(path)  # As text, like --set, so that a class `no` stays a name.
    if not isinstance(document, Mapping | None):
        raise WhytreeError(f"{path}: holds no settings. Write one a line, such as `nec: 5`.")
    changes = {setting_named(key): value for key, value in flattened(document or {})}
    if "concept_labels" in changes:  # This is what configs of format 1 and 2 call it.
        changes["marks"] = changes.pop("concept_labels")
    for key in changes.keys() & {*FILE_SETTINGS, "encoder.backbone"}:
        changes[key] = _beside(Path(path).parent, changes[key])
    return updated(settings, changes, origin=str(path))


def recorded(settings: Settings) -> dict[str, Any]:
    """The settings for a model's card, with defaults, as those may change in a later version."""
    values = settings.model_dump(mode="json", exclude=_NOT_RECORDED)
    for key in FILE_SETTINGS:
        group, _, name = key.rpartition(".")
        holder = values[group] if group else values
        holder[name] = _beside(Path.cwd(), holder[name])
    return values


def settings_of(model: Model, base: Settings | None = None) -> Settings:
    """The settings that made a model, laid over `base`, which says how to run it."""
    return updated(base or Settings(), changes_in(model), origin="The model's settings")


def settings_after(model: Model, given: Settings) -> Settings:
    """The settings that made a model, under those that the user has set now."""
    stored, explicit = changes_in(model), given.model_dump(exclude_unset=True)
    # Where data is sent is never a file's choice. The addresses only find replies that were saved.
    if stored.get("naming.source") == "llm":
        del stored["naming.source"]
    # The model holds its marks and what it learned from these files, so they may be gone.
    for key in ("marks", "none_of_these"):
        if not os.path.exists(str(stored.get(key))):
            stored.pop(key, None)
    if explicit.keys() & {"concepts", "naming"}:
        stored = {key: value for key, value in stored.items() if key not in SERVER_SETTINGS}
    return updated(updated(Settings(), stored, origin="The model's settings"), explicit)


def changes_in(model: Model) -> dict[str, Any]:
    """Those of a model's settings that differ from the defaults, by dotted key."""
    defaults = dict(flattened(recorded(Settings())))
    stored = flattened(model.card.get("settings") or {"method": model.method})
    return {key: value for key, value in stored if key in defaults and value != defaults[key]}


def _beside(folder: Path, value: Any) -> Any:
    """The full path of each name that is a file in `folder`; anything else as it is."""
    if isinstance(value, list):
        return [_beside(folder, item) for item in value]
    if isinstance(value, str) and value not in NOT_FILES and os.path.exists(folder / value):
        return str((folder / value).absolute())
    return value
