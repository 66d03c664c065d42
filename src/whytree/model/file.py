"""The model file: safetensors, with JSON in its header. `docs/reference.md` gives the format."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from whytree.data.features import Features
from whytree.errors import WhytreeError
from whytree.files import PathLike, write_atomically
from whytree.limits import MAX_CLASSES, MAX_CONCEPTS, MAX_MODEL_BYTES, MAX_MODEL_HEADER_BYTES
from whytree.model import migration
from whytree.model.model import Model
from whytree.model.packing import concepts_from, packed, put, validated
from whytree.model.redaction import redact, remember_redacted, restore_redacted
from whytree.model.tree import Tree

FORMAT = 3

_HEADER_KEY = "whytree"
_STORED_AS_THEY_ARE = [field.name for field in fields(Model) if field.name != "tree"]
_FAULTS_OF_A_HEADER = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)


def save_model(model: Model, path: PathLike) -> None:
    """Write a model; the same model gives the same bytes."""
    tensors: dict[str, NDArray[Any]] = {}
    header: dict[str, Any] = {"format": FORMAT, "tree": model.tree.to_nested()}
    header |= {name: packed(getattr(model, name), name, tensors) for name in _STORED_AS_THEY_ARE}
    for entry, name in zip(header["nodes"], model.tree.names, strict=True):
        entry["name"] = name
    if not _are_finite(tensors):
        raise WhytreeError(
            f"{path}: not written, as the fit diverged. Lower the learning rate and fit again."
        )
    hidden = redact(header)
    header["checksum"] = checksum(header, tensors)
    remember_redacted(header["checksum"], hidden)
    metadata = {_HEADER_KEY: json.dumps(header, allow_nan=False)}
    write_atomically(path, safetensors.numpy.save(tensors, metadata))


def load_model(path: PathLike) -> Model:
    """Read a model of any format so far, checking every part of it."""
    _check_envelope(path)
    try:
        with safetensors.safe_open(os.fspath(path), framework="numpy") as file:
            if (text := (file.metadata() or {}).get(_HEADER_KEY)) is None:
                raise _not_a_model(path)
            header = json.loads(text, parse_constant=lambda name: _require(False, f"a {name}"))
            _require(type(header["format"]) is int and header["format"] > 0, "no format version")
            if header["format"] > FORMAT:
                raise WhytreeError(
                    f"{path}: written by a newer whytree (format {header['format']}; this one "
                    f"reads up to {FORMAT}). Upgrade whytree to open it."
                )
            tensors = file.get_tensors()
        model = _assembled(header, tensors, Path(path).parent)
        _check_consistency(model)
        return model
    except WhytreeError:
        raise
    except safetensors.SafetensorError:
        cause = "cut short or overwritten"
    except _FAULTS_OF_A_HEADER as error:
        is_ours = type(error) is ValueError and "\n" not in str(error)
        cause = str(error) if is_ours else "its header is malformed"
    raise WhytreeError(f"{path}: the model is damaged ({cause}). Restore it, or fit it again.")


def checksum(header: Mapping[str, Any], tensors: Mapping[str, NDArray[Any]]) -> str:
    """SHA-256 of the rest of the header, and of each tensor's name, type, shape and bytes."""
    rest = {key: value for key, value in header.items() if key != "checksum"}
    digest = hashlib.sha256(json.dumps(rest).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.name} {tensor.shape}".encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def _not_a_model(path: PathLike) -> WhytreeError:
    return WhytreeError(f"{path}: not a whytree model. Give a file written by `whytree fit -o`.")


def _check_envelope(path: PathLike) -> None:
    """Refuse other files, and oversized ones, from their first bytes."""
    if not os.path.exists(path):
        raise WhytreeError(f"{path}: no such file. Check the path, or make one with `whytree fit`.")
    if not os.path.isfile(path):
        raise _not_a_model(path)
    try:
        with open(path, "rb") as stream:
            start = stream.read(9)
    except OSError as error:
        raise WhytreeError(f"{path}: {error.strerror}. Check its permissions.") from error
    if start[5:] != b"\0\0\0{":
        raise _not_a_model(path)
    header_bytes = int.from_bytes(start[:8], "little")
    if os.path.getsize(path) > MAX_MODEL_BYTES or header_bytes > MAX_MODEL_HEADER_BYTES:
        raise WhytreeError(
            f"{path}: over the limit for a model ({MAX_MODEL_BYTES >> 30} GB, of which "
            f"{MAX_MODEL_HEADER_BYTES >> 20} MB of header). Check that it is the right file."
        )


def _assembled(header: dict[str, Any], tensors: dict[str, NDArray[Any]], folder: Path) -> Model:
    # Damage to the format's own number must not switch the check off.
    if header["format"] > 1 or "checksum" in header:
        _require(header.get("checksum") == checksum(header, tensors), "its checksum is wrong")
        restore_redacted(header)
    else:
        _require(all(tensor.dtype == np.float32 for tensor in tensors.values()), "not float32")
    _require(_are_finite(tensors), "it holds NaN or infinity")
    for name, tensor in tensors.items():
        put(header, name, tensor)
    try:
        tree = Tree.from_nested(header["tree"]).named([node["name"] for node in header["nodes"]])
    except WhytreeError:
        raise ValueError("its tree does not lead to each class once") from None
    _require(len(tree) == len(tree.names), "its tree and its nodes disagree")
    if header["format"] == 1:
        migration.from_format_1(header, tree)
    if header["format"] <= 2:
        migration.from_format_2(header, folder)
    header["bank"]["blocks"] = [concepts_from(block) for block in header["bank"]["blocks"]]
    model: Model = validated(Model, header | {"tree": vars(tree)})
    return model


def _are_finite(tensors: Mapping[str, NDArray[Any]]) -> bool:
    """Among the marks NaN means that there is none, and they check their own values."""
    numbers = (tensor for name, tensor in tensors.items() if not name.startswith("marks."))
    return all(np.isfinite(tensor).all() for tensor in numbers)


def _check_consistency(model: Model) -> None:
    """Each piece has checked itself, and this checks that they fit together."""
    bank, n_classes = model.bank, len(model.classes)
    for names, most, what in (
        (model.classes, MAX_CLASSES, "classes"),
        (bank.names, MAX_CONCEPTS, "concepts"),
    ):
        _require(len(names) <= most, f"over {most:,} {what}")
        _require(len(set(names)) == len(names), f"one of its {what} stands twice")
    _require(model.tree.n_classes == n_classes, "its tree and its classes disagree")
    _require(model.class_bias.shape == (n_classes,), "class_bias has the wrong shape")
    _require(model.beam is None or (model.beam > 0 and model.combine == "routed"), "a wrong beam")
    _require(model.normal in (None, *range(n_classes)), "a wrong normal class")
    is_flat = (len(model.tree), model.normal) == (1, n_classes - 1)
    _require(is_flat or not model.is_multilabel, "its labels are not side by side")
    _require(tuple(map(str, model.card.labels or model.labels)) == model.labels, "wrong labels")
    _require(not model.seen_rates or len(model.seen_rates.shares) == n_classes, "wrong rates")
    for erased in bank.erased, bank.erased_concepts:
        _require(erased is None or erased.shape[1:] == (bank.width,), "wrong erased directions")
    if model.familiarity:  # With several labels, there may be no image without one.
        _require(len(model.familiarity.centroids) in (n_classes, len(model.labels)), "wrong means")
    for node, branches in zip(model.nodes, model.tree.branches, strict=True):
        _require(node.bias.shape == (len(branches),), "a node's bias has the wrong shape")
        _require((node.spread > 0).all(), "a node's spread is not positive")
        _require(node.scaler != "per_image" or len(node.weights) > 1, "a node has too few scores")
        _require(set(node.concepts) <= bank.column_of.keys(), "its bank lacks a node's concept")
        _require(all(0 <= row < len(bank.unnamed) for row in node.unnamed), "a missing direction")
    # Whatever reads an embedding is tried on one, which fails if its arrays differ in width.
    blank = Features(np.zeros((1, bank.width), dtype=np.float32))
    model.unfamiliar(blank)
    for block in bank.blocks:
        if not block.needs:
            _require(block.scores(blank).shape == (1, len(block.names)), "a misshapen bank")
