"""The model file: safetensors, with JSON in its header. `docs/reference.md` gives the format."""

import json
import os
from dataclasses import asdict
from typing import Any, get_args

import numpy as np
import safetensors
import safetensors.numpy

from whytree.arrays import Floats
from whytree.errors import WhytreeError
from whytree.files import PathLike, write_atomically
from whytree.limits import MAX_CLASSES, MAX_CONCEPTS, MAX_MODEL_BYTES, MAX_MODEL_HEADER_BYTES
from whytree.model.model import Combine, Model
from whytree.model.node import Node, Scaler
from whytree.model.record import EncoderRecord
from whytree.model.tree import Tree

FORMAT = 1

_HEADER_KEY = "whytree"
_NODE_ARRAYS = ("directions", "weights", "bias", "centre", "spread", "absent", "present")
_CARD_TYPES: dict[str, Any] = {
    "settings": dict,
    "sources": list,
    "data": dict,
    "held_out": dict | None,
    "edits": list,
}
_HELD_OUT_TYPES: dict[str, Any] = {
    "scheme": str,
    "images": int,
    "accuracy": float,
    "balanced_accuracy": float,
    "probe": float | None,
}


def save_model(model: Model, path: PathLike) -> None:
    """Write a model; the same model gives the same bytes."""
    header = {
        "format": FORMAT,
        "method": model.method,
        "encoder": asdict(model.encoder),
        "classes": model.classes,
        "tree": model.tree.to_nested(),
        "nodes": [
            {"name": name, "concepts": node.concepts, "scaler": node.scaler}
            for name, node in zip(model.tree.names, model.nodes, strict=True)
        ],
        "combine": model.combine,
        "beam": model.beam,
        "familiar_above": model.familiar_above,
        "card": dict(model.card),
    }
    arrays = {"class_bias": model.class_bias, "centroids": model.centroids, "erased": model.erased}
    for index, node in enumerate(model.nodes):
        arrays |= {f"nodes.{index}.{name}": getattr(node, name) for name in _NODE_ARRAYS}
    tensors = {
        name: np.ascontiguousarray(array, dtype=np.float32)
        for name, array in arrays.items()
        if array is not None
    }
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise WhytreeError(
            f"{path}: not written, as the fit diverged. Lower the learning rate and fit again."
        )
    metadata = {_HEADER_KEY: json.dumps(header, allow_nan=False)}
    write_atomically(path, safetensors.numpy.save(tensors, metadata))


def load_model(path: PathLike) -> Model:
    """Read a model, checking every part of it."""
    _check_envelope(path)
    try:
        with safetensors.safe_open(os.fspath(path), framework="numpy") as file:
            text = (file.metadata() or {}).get(_HEADER_KEY)
            if text is None:
                raise _not_a_model(path)
            header = json.loads(text, parse_constant=lambda name: _require(False, f"a {name}"))
            _check_format(path, header["format"])
            names = file.keys()
            _require(all(file.get_slice(n).get_dtype() == "F32" for n in names), "not float32")
            return _assembled(header, {name: file.get_tensor(name) for name in names})
    except _DamageError as error:
        cause = str(error)
    except WhytreeError:
        raise
    except safetensors.SafetensorError:
        cause = "cut short or overwritten"
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        cause = "its header is malformed"
    raise WhytreeError(f"{path}: the model is damaged ({cause}). Restore it, or fit it again.")


class _DamageError(Exception):
    pass


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise _DamageError(otherwise)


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


def _check_format(path: PathLike, version: object) -> None:
    if type(version) is not int or version < 1:
        raise _DamageError("no format version")
    if version > FORMAT:
        raise WhytreeError(
            f"{path}: written by a newer whytree (format {version}; this one reads up to "
            f"{FORMAT}). Upgrade whytree to open it."
        )


def _assembled(header: dict[str, Any], tensors: dict[str, Floats]) -> Model:
    _require(all(np.isfinite(t).all() for t in tensors.values()), "it holds NaN or infinity")
    classes = _texts(header["classes"], MAX_CLASSES, "classes")
    try:
        tree = Tree.from_nested(header["tree"])
    except WhytreeError:
        raise _DamageError("its tree does not lead to each class once") from None
    _require(tree.n_classes == len(classes), "its tree and its classes disagree")
    _require(len(tree) == len(header["nodes"]), "its tree and its nodes disagree")
    names = [entry["name"] for entry in header["nodes"]]
    _require(all(isinstance(name, str) for name in names), "a node's name is no text")

    width = tensors["nodes.0.directions"].shape[1]
    nodes = tuple(
        _node(entry, tensors, f"nodes.{index}.", width, len(tree.branches[index]))
        for index, entry in enumerate(header["nodes"])
    )
    beam, centroids, erased = header["beam"], tensors.get("centroids"), tensors.get("erased")
    _require(header["combine"] in get_args(Combine), "an unknown way to combine steps")
    _require(beam is None or (type(beam) is int and beam > 0), "a wrong beam")
    _require(beam is None or header["combine"] == "routed", "a beam on summed steps")
    _require(tensors["class_bias"].shape == (len(classes),), "class_bias has the wrong shape")
    _require(centroids is None or centroids.shape == (len(classes), width), "wrong centroids")
    _require(erased is None or erased.shape[1:] == (width,), "erased has the wrong shape")
    return Model(
        classes=classes,
        tree=tree.named(names),
        nodes=nodes,
        combine=header["combine"],
        class_bias=tensors["class_bias"],
        beam=beam,
        method=str(header["method"]),
        encoder=_encoder(header["encoder"]),
        centroids=centroids,
        familiar_above=float(header["familiar_above"]),
        erased=erased,
        card=_card(header["card"], classes),
    )


def _node(
    entry: dict[str, Any], tensors: dict[str, Floats], prefix: str, width: int, n_branches: int
) -> Node:
    concepts = _texts(entry["concepts"], MAX_CONCEPTS, "concepts")
    arrays = {name: tensors[prefix + name] for name in _NODE_ARRAYS}
    rows, named = max(len(arrays["directions"]), len(concepts)), (len(concepts),)
    shapes = [(rows, width), (rows, n_branches), (n_branches,), (rows,), (rows,), named, named]
    for name, shape in zip(_NODE_ARRAYS, shapes, strict=True):
        _require(arrays[name].shape == shape, f"{prefix}{name} has the wrong shape")
    _require((arrays["spread"] > 0).all(), f"{prefix}spread is not positive")
    _require(entry["scaler"] in get_args(Scaler), "an unknown scaler")
    _require(entry["scaler"] != "per_image" or rows > 1, "too few directions to standardise")
    return Node(concepts=concepts, scaler=entry["scaler"], **arrays)


def _texts(values: Any, most: int, what: str) -> tuple[str, ...]:
    _require(isinstance(values, list) and len(values) <= most, f"no list of up to {most:,} {what}")
    _require(all(isinstance(value, str) for value in values), f"its {what} are not text")
    _require(len(set(values)) == len(values), f"one of its {what} stands twice")
    return tuple(values)


def _encoder(fields: dict[str, Any]) -> EncoderRecord:
    record = EncoderRecord(**{key: fields[key] for key in asdict(EncoderRecord(""))})
    optional = (record.revision, record.precision, record.calibration)
    _require(
        isinstance(record.name, str)
        and isinstance(record.preprocessing, dict)
        and all(isinstance(value, str | None) for value in optional),
        "its encoder is not recorded",
    )
    return record


def _card(card: dict[str, Any], classes: tuple[str, ...]) -> dict[str, Any]:
    _require(isinstance(card, dict), "no card")
    for key, kind in _CARD_TYPES.items():
        _require(key not in card or isinstance(card[key], kind), f"wrong {key} in its card")
    held_out: Any = card.get("held_out")
    for key, kind in _HELD_OUT_TYPES.items() if held_out else ():
        _require(key in held_out and isinstance(held_out[key], kind), "wrong held_out in its card")
    for key in ("sources", "edits"):
        _require(
            all(isinstance(one, dict) for one in card.get(key, [])), f"wrong {key} in its card"
        )
    labels = card.get("labels")
    _require(labels is None or [str(label) for label in labels] == list(classes), "wrong labels")
    return card
