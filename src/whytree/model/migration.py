"""The contents of an older model file, rewritten in place as the next format would hold them."""

from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from whytree.marks.marks import CLASS_KEY
from whytree.model.card import remove_paths
from whytree.model.node import Node
from whytree.model.packing import validated
from whytree.model.provenance import locked_groups
from whytree.model.sources import FILE
from whytree.model.tree import Tree
from whytree.settings import NOT_FILES

Document: TypeAlias = dict[str, Any]
"""A file's header, with its tensors in their places."""


def from_format_1(document: Document, tree: Tree) -> None:
    """Each node held its own directions, which now go into one bank."""
    nodes, centroids = document["nodes"], document.get("centroids")
    named: dict[str, Any] = {}
    unnamed = nodes[0]["directions"][:0]
    for entry, branch_of in zip(nodes, tree.branch_of, strict=True):
        directions, count, first = entry["directions"], len(entry["concepts"]), len(unnamed)
        named = dict(zip(entry["concepts"], directions, strict=False)) | named
        unnamed = np.vstack([unnamed, directions[count:]])
        entry["unnamed"] = list(range(first, len(unnamed)))
        entry["penalties"] = np.full_like(entry["weights"], -1)  # Unknown: see `Node.penalties`.
        entry["usual"] = np.zeros(count, dtype=np.float32)
        if centroids is not None and entry["spread"].all():
            scores = validated(Node, entry).scaled(centroids[branch_of >= 0] @ directions.T)
            entry["usual"] = scores[:, :count].mean(axis=0)
    kind = "detectors" if any(entry["scaler"] == "sigmoid" for entry in nodes) else "phrases"
    block = {"kind": kind, "names": list(named), "directions": np.array([*named.values()])}
    parts, card = [block] if named else [], document["card"]
    document["bank"] = {"parts": parts, "unnamed": unnamed, "erased": document.get("erased")}
    document["temperature"] = (card.get("held_out") or {}).get("temperature", 1)
    if centroids is not None:
        document["familiarity"] = {key: document[key] for key in ("centroids", "familiar_above")}

    # Zero was the default, which each method read in its own way. Now None means that.
    training = card.get("settings", {}).get("training", {})
    if training.get("hierarchical_loss") == 0:
        training["hierarchical_loss"] = None
    # An edit named its node as it was called then. To be replayed, it needs the node's classes.
    names = list(tree.names)
    for edit in reversed(card.get("edits", [])):
        if edit.get("action") == "rename" and edit.get("name") in names:
            names[names.index(edit["name"])] = edit.get("node")
        if known := next((one for one in (names, tree.names) if edit.get("node") in one), None):
            under = tree.classes_at(known.index(edit["node"]))
            edit["classes"] = [document["classes"][label] for label in under]


def from_format_2(document: Document, folder: Path) -> None:
    """It named its owner's files and groups, and had other names for some fields."""
    bank, card = document["bank"], document["card"]
    settings = card.get("settings", {})
    bank["blocks"] = bank.pop("parts")
    for block in bank["blocks"]:
        if block["kind"] == "taught":
            block["kind"] = "taught_format2"
    if near := (document.get("familiarity") or {}).get("neighbours"):
        near |= {"outliers": near["strangers"], "outlier_bar": near["stranger_bar"]}
    if record := document.get("provenance"):
        record["groups"], record["key_check"] = locked_groups(record["groups"], record["centre"])
    if card.get("teaching"):  # Its truth came from the marks that `ask` chose, and flattered it.
        card["teaching"] = {"concepts": card["teaching"]["concepts"], "leans_on_class": True}
    document["sources"] = [
        {"name": one["source"] if one["source"] in NOT_FILES else FILE, "sha256": one["sha256"]}
        for one in card.get("sources", [])
    ]
    if "concept_labels" in settings:
        settings["marks"] = settings.pop("concept_labels")
    card["files"] = {key: _found(path, folder) for key, path in remove_paths(settings).items()}
    if document.get("marks"):
        card["files"].pop("marks", None)
        document["marks"] = _marks_by_content(document["marks"])


def _found(path: Any, folder: Path) -> Any:
    """A file that is no longer where it was may have moved with the model."""
    if isinstance(path, list):
        return [_found(one, folder) for one in path]
    beside = folder / path.replace("\\", "/").rpartition("/")[2]
    return path if path in NOT_FILES or Path(path).exists() or not beside.is_file() else str(beside)


def _marks_by_content(record: Document) -> Document:
    """One table in the place of two, without the images' names. Copies come to share a row."""
    keys = [*record["hashes"], *(CLASS_KEY + name for name in record["classes"])]
    arrays = {
        name: np.vstack([record["of_images"][name], record["of_classes"][name]])
        for name in ("values", "by_model", "by_class", "unsure")
    }
    row_of: dict[str, int] = {}
    is_answered = ~np.isnan(arrays["values"]) | arrays["unsure"]
    for row in np.flatnonzero(is_answered.any(axis=1)).tolist():
        first = row_of.setdefault(keys[row], row)
        for array in arrays.values():
            array[first, is_answered[row]] = array[row, is_answered[row]]
    kept = {name: array[list(row_of.values())] for name, array in arrays.items()}
    return {"concepts": record["of_images"]["concepts"], "keys": list(row_of), **kept}
