"""Model files read and written by hand, as the reference describes them."""

import hashlib
import json
import tempfile
from pathlib import Path

import numpy as np
import safetensors.numpy

import whytree

IMAGE = np.array([[2.0, 1.0, 0.0]], dtype=np.float32)


def read(path):
    """A file's header and its tensors."""
    with safetensors.safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["whytree"]), file.get_tensors()


def write(path, header, tensors):
    """With a checksum that is right."""
    header = {key: value for key, value in header.items() if key != "checksum"}
    digest = hashlib.sha256(json.dumps(header).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.name} {tensor.shape}".encode() + tensor.tobytes())
    text = json.dumps(header | {"checksum": digest.hexdigest()})
    safetensors.numpy.save_file(tensors, path, {"whytree": text})
    return path


def floats(values):
    return np.array(values, dtype=np.float32)


def node(name, concepts, weights, bias, **entries):
    """Rows of `weights` beyond the concepts are for the first unnamed directions."""
    inputs, named = len(weights), len(concepts)
    return {
        "name": name,
        "concepts": list(concepts),
        "unnamed": list(range(inputs - named)),
        "weights": floats(weights),
        "penalties": 0 * floats(weights),
        "bias": floats(bias),
        "centre": floats([0] * inputs),
        "spread": floats([1] * inputs),
        "absent": floats([0] * named),
        "present": floats([1] * named),
        "usual": floats([0] * named),
    } | entries


def bank(names, width, kind="phrases", unnamed=(), rivals=()):
    """Each concept scores one number of the image, and `unnamed` lists the look's numbers."""
    eye = np.eye(width, dtype=np.float32)
    block = {"kind": kind, "names": list(names), "directions": eye[: len(names)]}
    return {"blocks": [block] if names else [], "unnamed": eye[list(unnamed)], "rivals": rivals}


def pets(combine="summed", *, kind="phrases", rivals=(), look=None, of_nodes=None, **entries):
    """A model to work out on paper: (cat, dog) against car, over fur, whiskers and wheels.

    For IMAGE the root scores pets 2 and car 0.5, and the pets node cat 1 and dog 0. The numbers
    are probabilities to the kind `detectors`. With `look`, the third is also that much for dog.
    """
    weights = [[1, 0], [0, 0.25]] + [[0, look]] * bool(look)
    return {
        "classes": ["cat", "dog", "car"],
        "tree": [[0, 1], 2],
        "bank": bank(["fur", "whiskers", "wheels"], 3, kind, [2] * bool(look), rivals),
        "nodes": [
            node("things", ["fur", "wheels"], [[1, 0], [0, 1]], [0, 0.5], **of_nodes or {}),
            node("pets", ["whiskers", "fur"], weights, [0, -0.5], **of_nodes or {}),
        ],
        "combine": combine,
        **entries,
    }


def identity(classes, **entries):
    """A model whose image is the scores of its classes."""
    count = len(classes)
    return {
        "classes": list(classes),
        "tree": list(range(count)),
        "bank": bank([], count, unnamed=range(count)),
        "nodes": [node("all", [], np.eye(count), [0] * count)],
        **entries,
    }


def held_out(labels, true_probability):
    """The entry from which class sets are sized."""
    numbers, shares = np.array(labels, dtype=np.int32), floats(true_probability)
    return {
        "labels": numbers,
        "predicted": numbers,
        "confidence": shares,
        "true_probability": shares,
    }


def saved(path, model):
    tensors = {}

    def as_json(value, name):
        if isinstance(value, np.ndarray):
            tensors[name[1:]] = value.copy()
            return "tensor"
        if isinstance(value, dict):
            return {key: as_json(item, f"{name}.{key}") for key, item in value.items()}
        if isinstance(value, list):
            return [as_json(item, f"{name}.{at}") for at, item in enumerate(value)]
        return value

    no_bias = floats([0] * len(model["classes"]))
    usual = {"format": 3, "method": "tree", "combine": "summed", "class_bias": no_bias}
    return write(path, as_json(usual | model, ""), tensors)


def loaded(model, **inference):
    """As a classifier, with these `inference` settings."""
    with tempfile.TemporaryDirectory() as folder:
        classifier = whytree.load(saved(Path(folder, "model.whytree"), model))
    return classifier.set_params(settings={f"inference.{k}": v for k, v in inference.items()})
