"""What whytree makes of a path, asked through its Python face with a tiny encoder."""

import json
import tempfile
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pictures import scene
from safetensors import safe_open
from tiny_encoders import tiny_siglip

import whytree

EXACT, ROUNDED, LOSSY = 1e-4, 0.04, 0.15
"""Bounds on `distance`."""
_MARK_ARRAYS = ("values", "unsure", "checked", "by_model", "places")
_QUICK = {"encoder.precision": "float32", "holdout.enabled": False}


@cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="whytree-tests-")


@cache
def encoder():
    return tiny_siglip(Path(_scratch().name, "encoder"))


class Row(NamedTuple):
    id: str
    label: str | tuple[str, ...] | None
    split: str
    group: str | None

    @property
    def name(self):
        return Path(self.id).name


def embedded(*inputs, **settings):
    """The arrays of the file that `embed` writes."""
    output = Path(_scratch().name, "embedded.npz")
    backbone = encoder() if any(Path(one).suffix != ".npz" for one in inputs) else None
    whytree.embed(inputs, output=output, backbone=backbone, settings=_QUICK | settings)
    with np.load(output) as arrays:
        return dict(arrays)


def rows_of(*inputs, **settings):
    """Every readable image, with a label or without."""
    arrays = embedded(*inputs, **settings)
    ids, classes = arrays["ids"].tolist(), arrays["classes"]
    if "label_sets" in arrays:
        sets = arrays["label_sets"]
        labels = [None if -1 in own else tuple(classes[own == 1].tolist()) for own in sets]
    else:
        labels = [None if at < 0 else str(classes[at]) for at in arrays["labels"]]
    splits = map(str, arrays.get("splits", ["train"] * len(ids)))
    groups = [str(group) or None for group in arrays.get("groups", [""] * len(ids))]
    return list(map(Row, ids, labels, splits, groups))


def labels_of(path, **settings):
    """Each file's label or labels, by the file's name."""
    return {row.name: row.label for row in rows_of(path, **settings)}


def by_split(path):
    """The name and the label of each labelled image, by its split."""
    found = {}
    for row in rows_of(path):
        if row.label is not None:
            found.setdefault(row.split, []).append((row.name, row.label))
    return found


def fit(data, method="probe", marks=None, **settings):
    backbone = None if Path(data).suffix == ".npz" else encoder()
    settings = _QUICK | settings
    classifier = whytree.ConceptFlowClassifier(method, backbone=backbone, settings=settings)
    return classifier.fit(data, marks=marks)


def learned(data, **settings):
    """How many images of each class a fit learns from."""
    return fit(data, **settings).to_dict()["card"]["data"]["per_class"]


def taxonomy_of(data):
    """The branches of each node of the tree that the data's own nesting gives."""
    nodes = fit(data, "nbdt", **{"hierarchy.taxonomy": "folders"}).to_dict()["nodes"]
    return [[branch["name"] for branch in node["branches"]] for node in nodes]


def refusal_or_name(read, path):
    """The one line that refuses a file, or else its name if it is read."""
    with warnings.catch_warnings(action="ignore"):
        try:
            read(path)
        except whytree.WhytreeError as error:
            return str(error)
    return path.name


@cache
def model():
    """It tells eight scenes apart, and encodes every picture anew."""
    settings = _QUICK | {"encoder.cache": False}
    classifier = whytree.ConceptFlowClassifier("probe", backbone=encoder(), settings=settings)
    return classifier.fit([scene(seed) for seed in range(8)], list("abcdefgh"))


def inputs_of(path):
    """The ids of the images that `predict` answers."""
    return [one["id"] for one in model().answer(path)]


def answer(picture):
    (only,) = model().answer([picture])
    return only


def is_partly_read(path):
    with warnings.catch_warnings(record=True, action="always") as caught:
        answer(path)
    return any("more pages, frames or channels" in str(one.message) for one in caught)


def distance(first, second):
    """How far apart two pictures are to a model, if two unlike scenes are 1 apart.

    One level more gives 0.001 in one pixel of a scene, and 0.03 in all of them. Lossy compression
    gives 0.06, and a turn or a wrong colour 0.3 or more.
    """
    scores = np.log(model().predict_proba([first, second, scene(0), scene(1)]))
    return np.linalg.norm(scores[0] - scores[1]) / np.linalg.norm(scores[2] - scores[3])


def marks_of(data, marks):
    """The marks in the file of a model fitted with them, spelled as the cells of a table.

    They are given by image or class, and then by concept. An image is named from `data` on.
    """
    path = Path(_scratch().name, "marked.whytree")
    path.unlink(missing_ok=True)
    fit(data, marks=marks).save(path)
    with safe_open(path, "np") as file:
        kept = json.loads(file.metadata()["whytree"])["marks"]
        arrays = {name: file.get_tensor(f"marks.{name}") for name in _MARK_ARRAYS if kept}
    if not kept:
        return {}
    images = embedded(data)
    names = dict(zip(images["sha256"].astype(str), images["ids"].tolist(), strict=True))
    found = {}
    for at in zip(*np.nonzero(~np.isnan(arrays["values"]) | arrays["unsure"]), strict=True):
        key, value = kept["keys"][at[0]], arrays["values"][at]
        name = names.get(key, key).removeprefix("class:").removeprefix(f"{data}/")
        cell = "?" if np.isnan(value) else {0: "no", 1: "yes"}.get(value, f"{value:g}")
        for place in arrays["places"].tolist():
            cell += " @ {} {} {} {}".format(*place[2:]) if tuple(place[:2]) == at else ""
        cell += " (check)" * int(arrays["checked"][at]) + " (model)" * int(arrays["by_model"][at])
        found.setdefault(name, {})[kept["concepts"][at[1]]] = cell
    return found
