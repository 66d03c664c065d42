"""A model's concepts against marks: does it see them, and does correcting them help?"""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from whytree.arrays import Floats, Targets, are_equal, strata
from whytree.data.features import Features
from whytree.learn.teaching.checks import is_sound
from whytree.marks.marks import PRESENT_FROM
from whytree.measure.accuracy import auc
from whytree.model.model import Model

Marked: TypeAlias = Mapping[str, Floats]
"""For some of a model's concepts, the mark of each image, which is NaN where there is none."""

_STEPS = 10
_MANY_CONCEPTS = 1.25
"""Among dozens one would pass by luck, so the bar for being sound is higher by this."""


def concept_aucs(model: Model, images: Features, marked: Marked) -> dict[str, float | None]:
    """Of the scores as the model weighs them, but before any gate."""
    if model.is_gated:
        scores = dict(zip(model.concepts, model.concept_scores(images).T, strict=True))
    else:
        scaled = model.node_scores(images)
        scores = {name: scaled[node][:, row] for name, ((node, row), *_) in model.positions.items()}
    return {name: auc(scores[name], marks) for name, marks in marked.items()}


def aucs_within_class(
    model: Model, images: Features, targets: Targets, marked: Marked
) -> dict[str, float | None]:
    scores = dict(zip(model.concepts, model.concept_scores(images).T, strict=True))
    classes = strata(targets)
    return {name: auc(scores[name], marks, classes) for name, marks in marked.items()}


def sound_concepts(model: Model, images: Features, targets: Targets, marked: Marked) -> list[str]:
    """The model's concepts that their own checks show to be sound, or that these marks do."""
    teaching, classes = model.card.teaching, strata(targets)
    checks = teaching.concepts if teaching and not teaching.leans_on_class else {}
    sound = [name for name in model.concepts if name in checks and checks[name].verdict == "sound"]
    for name, area in aucs_within_class(model, images, targets, marked).items():
        yes = np.bincount(classes, marked[name] >= PRESENT_FROM)
        no = np.bincount(classes, marked[name] < PRESENT_FROM)
        if name not in sound and is_sound(area or 0, yes, no, _MANY_CONCEPTS):
            sound.append(name)
    return sound


def intervention_curve(
    model: Model, images: Features, targets: Targets, marked: Marked
) -> list[dict[str, float]]:
    """Accuracy as more of the concepts, from none to all, are assumed to be as they are marked.

    Each image has its own random order of concepts.
    """
    marks, scores = np.array([*marked.values()]), model.node_scores(images)
    turns = np.random.default_rng(0).random(marks.T.shape).argsort(axis=1).T
    curve = []
    for count in np.unique(np.linspace(0, len(marks), _STEPS + 1).round().astype(int)).tolist():
        told = np.where((turns < count) & ~np.isnan(marks), marks >= PRESENT_FROM, np.nan)
        assume = dict(zip(marked, told, strict=True))
        changed = [
            node.assuming(own, assume) for node, own in zip(model.nodes, scores, strict=True)
        ]
        correct = are_equal(model.as_answers(model.weighed(changed)), targets)
        curve.append({"concepts": count, "accuracy": float(correct.mean())})
    return curve
