"""Parts as candidates for the default method: those that marks teach, and those that it finds."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from whytree.arrays import Bools, Floats, are_equal, class_means
from whytree.errors import note
from whytree.learn.detectors import DetectorCandidates, Preference
from whytree.learn.parts.checking import Found
from whytree.learn.parts.finding import search, settled
from whytree.learn.parts.pointing import labels_shown, taught
from whytree.learn.parts.sample import Labelled, part_feature
from whytree.learn.task import Task
from whytree.marks.marks import Marks
from whytree.model.decoding import Decoding, decode
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.kinds.parts import Parts, class_of_part
from whytree.model.model import Model
from whytree.names import folded, listed, match_names
from whytree.settings import Settings

_NO_PATCHES = "places need pictures, and the setting parts.enabled"


class _Sign(NamedTuple):
    part: Parts
    scores: Floats
    """(images, 1)"""
    classes: Bools
    """Those that it is a sign of."""


def part_columns(task: Task) -> Bools:
    """Which columns of the marks teach parts: those with a place, and those that name a part."""
    marks = task.marks or Marks.none()
    found = {folded(one.names[0]) for one in task.previous_parts.parts if one.basis == "part"}
    is_part = np.array(
        [folded(name) in found or class_of_part(name) in task.classes for name in marks.concepts],
        dtype=bool,
    )
    is_part[marks.places[:, 1]] = True
    return is_part


def offered_parts(
    task: Task, words: Model, settings: Settings
) -> tuple[list[DetectorCandidates], dict[str, str]]:
    """The candidates, and for each class or column of marks that gets none, why.

    `words` is the model that the task gives without parts.
    """
    marks, previous = task.marks or Marks.none(len(task.labels)), task.previous_parts
    columns = [marks.concepts[at] for at in np.flatnonzero(part_columns(task))]
    lessons = {name: marks.of_concepts([name]) for name in (*sorted(previous.rescaled), *columns)}
    pointed = [name for name in columns if len(lessons[name].places)]
    if not (settings.parts.enabled and (feature := part_feature(task.named_features))):
        return [], dict.fromkeys(pointed, _NO_PATCHES)
    grids = task.named_features[feature]
    data = Labelled.of(grids, task.present, groups=task.groups, keys=task.keys, seed=settings.seed)
    signs, causes = _found(task, data, _unexplained(task, words, settings), pointed)
    for name, own in lessons.items():
        start = signs.get(folded(name))
        if not (name in pointed or (start and (own.known.any() or name in previous.rescaled))):
            continue
        classes = start.classes if start else labels_shown(task.present, own, task.classes)
        found = _taught(task, data, own, classes, start)
        signs.pop(folded(name), None)
        if found.causes:
            causes[name] = found.causes[0]
        else:
            names, basis = (start.part.names, start.part.basis) if start else ((name,), "taught")
            part = replace(found.parts, names=names, basis=basis)
            signs[folded(name)] = _Sign(part, found.scores, classes)
            for label in np.flatnonzero(classes):
                causes.pop(task.classes[label], None)
    for cause in dict.fromkeys(causes.values()):
        which = [repr(name) for name in causes if causes[name] == cause]
        note(f"No part is cited for {listed(which)}: {cause}.")
    return _offers(list(signs.values()), task, words), causes


def _unexplained(task: Task, words: Model, settings: Settings) -> list[int]:
    decoded = decode(words.reasons_only, task.features, Decoding())
    is_explained = decoded.explained & are_equal(decoded.answers, task.targets)
    shares = class_means(is_explained[:, None] * 1.0, task.targets, task.n_classes)[:, 0]
    is_wanted = (shares < settings.parts.unless_explained) & task.present.any(axis=0)
    return np.flatnonzero(is_wanted).tolist()


def _found(
    task: Task, data: Labelled, wanted: list[int], pointed: list[str]
) -> tuple[dict[str, _Sign], dict[str, str]]:
    """The parts that labels alone give, by folded name, and the causes by class."""
    feature = part_feature(task.named_features)
    # A column with a class's name says what that class's sign is. The search is made for such a
    # class all the same, unless it is for no other, so that a click need not repeat it.
    left = set(wanted) - set(match_names(pointed, task.classes))
    searched, previous = tuple(wanted if left else ()), task.previous_parts
    if (key := (task.keys, feature, searched, data.seed)) not in task.searches:
        task.searches[key] = search(data, searched, feature, task.covered)
    found = task.searches[key]
    found = found.keeping(np.isin(found.labels, list(left)), "")
    found, each = settled(data, found, task.classes, previous), np.eye(task.n_classes, dtype=bool)
    signs = {
        folded(name): _Sign(found.parts.keeping(np.array([at])), found.scores[:, [at]], each[label])
        for at, (name, label) in enumerate(zip(found.parts.names, found.labels, strict=True))
    }
    # A fold does without these, since they were trained on its held-out pictures.
    for part in previous.parts if task.is_whole else ():
        if part.names[0] in previous.named - previous.struck and folded(*part.names) not in signs:
            scores = part.scores(task.features)
            signs[folded(*part.names)] = _Sign(part, scores, each[_rates(scores, task).argmax()])
    return signs, {task.classes[at]: why for at, why in found.causes.items() if at in left}


def _taught(task: Task, data: Labelled, marks: Marks, classes: Bools, start: _Sign | None) -> Found:
    feature = part_feature(task.named_features)
    weights = start.part.weights[:, 0] if start else None
    given = marks.values, marks.places, classes, np.asarray(weights, float)
    in_all = start is not None or match_names(marks.concepts, task.classes)[0] >= 0
    key = task.keys, feature, data.seed, in_all, *(one.tobytes() for one in given)
    if key not in task.searches:
        data = data.of_labels(classes[None])
        task.searches[key] = taught(data, marks, weights, feature, task.covered, in_all=in_all)
    return task.searches[key]


def _rates(scores: Floats, task: Task) -> Floats:
    return class_means((scores > SEEN_ABOVE).astype(np.float32), task.targets, task.n_classes)


def _offers(signs: list[_Sign], task: Task, words: Model) -> list[DetectorCandidates]:
    """A part serves its class, and a group of its class if most of the group's classes show it."""
    offers, averaging = [], words.tree.averaging
    for basis, preference in ("taught", Preference.TAUGHT), ("part", Preference.UNNAMED):
        if own := [one for one in signs if one.part.basis == basis]:
            scores = np.hstack([one.scores for one in own])
            rates, share = _rates(scores, task), averaging @ np.transpose([s.classes for s in own])
            holds = (averaging @ (rates > 0.5) > 0.5001) | (share > 0.9999)
            factor = -np.log(np.maximum(averaging @ rates, 0.01))
            parts = Parts.joined([one.part for one in own])
            offers.append(
                DetectorCandidates(parts, scores, (share > 0) & holds, factor, preference)
            )
    return offers
