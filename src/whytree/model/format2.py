"""Reading format 2, which named its owner's files, and had other names for some fields."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whytree.marks.marks import CLASS_KEY
from whytree.model.card import remove_paths
from whytree.model.provenance import locked_groups
from whytree.model.sources import FILE
from whytree.settings import NOT_FILES

_NEW_NAMES = {
    "bank.parts": "blocks",
    "familiarity.neighbours.strangers": "outliers",
    "familiarity.neighbours.stranger_bar": "outlier_bar",
    "card.settings.concept_labels": "marks",
}


def migrate(header: dict[str, Any], tensors: dict[str, NDArray[Any]], folder: Path) -> None:
    """Rewrite the contents of a file in place, as format 3 would hold them."""
    for path, new_name in _NEW_NAMES.items():
        *parents, name = path.split(".")
        holder = header
        for parent in parents:
            holder = holder.get(parent) or {}
        if name in holder:
            holder[new_name] = holder.pop(name)
        for key in [key for key in tensors if f"{key}.".startswith(f"{path}.")]:
            tensors[".".join([*parents, new_name]) + key.removeprefix(path)] = tensors.pop(key)
    for block in header.get("bank", {}).get("blocks", []):
        block["kind"] = "leaning" if block["kind"] == "taught" else block["kind"]
    if header.get("provenance"):
        tensors["provenance.groups"], header["provenance"]["key_check"] = locked_groups(
            tensors["provenance.groups"], tensors["provenance.centre"]
        )
    card = header.get("card", {})
    if card.get("teaching"):  # Its truth came from the marks that `ask` chose, and flattered it.
        card["teaching"] = {"concepts": card["teaching"]["concepts"], "leans_on_class": True}
    header["sources"] = [
        {"name": one["source"] if one["source"] in NOT_FILES else FILE, "sha256": one["sha256"]}
        for one in card.pop("sources", [])
    ]
    paths = remove_paths(card.get("settings", {}))
    card["files"] = {key: _found(value, folder) for key, value in paths.items()}
    if header.get("marks"):
        card["files"].pop("marks", None)
        header["marks"] = _marks_by_content(header["marks"], tensors)


def _found(path: Any, folder: Path) -> Any:
    """A file that is no longer where it was may have moved with the model."""
    if isinstance(path, list):
        return [_found(one, folder) for one in path]
    beside = folder / path.replace("\\", "/").rpartition("/")[2]
    return path if path in NOT_FILES or Path(path).exists() or not beside.is_file() else str(beside)


def _marks_by_content(record: dict[str, Any], tensors: dict[str, NDArray[Any]]) -> dict[str, Any]:
    """One table in the place of two, without the images' names. Copies come to share a row."""
    keys = [*record["hashes"], *(CLASS_KEY + name for name in record["classes"])]
    arrays = {
        name: np.vstack([tensors[f"marks.of_{part}.{name}"] for part in ("images", "classes")])
        for name in ("values", "by_model", "by_class", "unsure")
    }
    row_of: dict[str, int] = {}
    is_answered = ~np.isnan(arrays["values"]) | arrays["unsure"]
    for row in np.flatnonzero(is_answered.any(axis=1)).tolist():
        first = row_of.setdefault(keys[row], row)
        for array in arrays.values():
            array[first, is_answered[row]] = array[row, is_answered[row]]
    tensors |= {f"marks.{name}": array[list(row_of.values())] for name, array in arrays.items()}
    return {**record["of_images"], "keys": list(row_of)}
