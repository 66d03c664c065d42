"""Settings from a user's file, and from a model's card."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from whytree.data.documents import read_document
from whytree.errors import WhytreeError
from whytree.files import PathLike
from whytree.model.model import Model
from whytree.settings import FILE_SETTINGS, NOT_FILES, SERVER_SETTINGS, Settings
from whytree.settings.parsing import flattened, setting_named, updated


def read_config(path: PathLike) -> Settings:
    """The settings in a YAML or JSON file. Its paths may be relative to the file."""
    document = read_document(Path(path))
    if not isinstance(document, Mapping | None):
        raise WhytreeError(f"{path}: holds no settings. Write one a line, such as `nec: 5`.")
    changes = {setting_named(key): value for key, value in flattened(document or {})}
    if "concept_labels" in changes:  # This is what configs of format 1 and 2 call it.
        changes["marks"] = changes.pop("concept_labels")
    for key in changes.keys() & {*FILE_SETTINGS, "encoder.backbone"}:
        changes[key] = _beside(Path(path).parent, changes[key])
    return updated(Settings(), changes, origin=str(path))


def settings_of(model: Model, given: Settings | None = None) -> Settings:
    """The settings that made a model, under those that the user has set now."""
    stored = {"method": model.method} | model.card.changed_settings(with_files=True)
    explicit = (given or Settings()).model_dump(exclude_unset=True)
    # Where data is sent is never a file's choice. The addresses only find replies that were saved.
    if stored.get("naming.source") == "llm":
        del stored["naming.source"]
    if explicit.keys() & {"concepts", "naming"}:
        stored = {key: value for key, value in stored.items() if key not in SERVER_SETTINGS}
    return updated(updated(Settings(), stored, origin="The model's settings"), explicit)


def _beside(folder: Path, value: Any) -> Any:
    """The full path of each name that is a file in `folder`; anything else as it is."""
    if isinstance(value, list):
        return [_beside(folder, item) for item in value]
    if isinstance(value, str) and value not in NOT_FILES and os.path.exists(folder / value):
        return str((folder / value).absolute())
    return value
