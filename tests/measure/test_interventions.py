from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import toy

from whytree import WhytreeError
from whytree.learn.recipes import run_recipe
from whytree.marks.marks import Marks
from whytree.measure.interventions import concept_aucs, intervention_curve
from whytree.model.levels import with_levels
from whytree.settings import Settings

CONCEPTS = tuple(toy.TRUE_PHRASES)
TRUTH = np.array([[p in toy.TRAITS[c] for p in CONCEPTS] for c in toy.CLASSES], np.float32)
NOISY = toy.images(per_class=15, seed=2, noise=0.7)
VALUES = TRUTH[NOISY.labels]


@cache
def fitted(method):
    task = toy.task()
    task = replace(task, marks=Marks(CONCEPTS, TRUTH[task.labels]))
    return with_levels(run_recipe(task, Settings(method=method)), task.features, task.labels)


def curve_of(model, values=VALUES):
    return intervention_curve(model, NOISY.vectors, NOISY.labels, CONCEPTS, values)


def test_the_curve_runs_from_plain_accuracy_to_that_of_true_concepts():
    model = fitted("independent")
    curve = curve_of(model)
    plain = (model.predict(NOISY.vectors) == NOISY.labels).mean()
    assert curve[0] == {"concepts": 0, "accuracy": plain}
    assert curve[-1] == {"concepts": len(CONCEPTS), "accuracy": 1}
    assert plain < curve[len(curve) // 2]["accuracy"]


def test_the_curve_ends_where_assuming_every_concept_does():
    model = fitted("tree")
    answers = [
        model.class_scores(vector[None], dict(zip(CONCEPTS, row > 0, strict=True))).argmax()
        for vector, row in zip(NOISY.vectors, VALUES, strict=True)
    ]
    assert curve_of(model)[-1]["accuracy"] == (answers == NOISY.labels).mean()


def test_unknown_labels_change_nothing():
    assert len({point["accuracy"] for point in curve_of(fitted("cbm"), VALUES * np.nan)}) == 1


def test_aucs_match_names_loosely_and_skip_what_cannot_be_measured():
    fur = VALUES[:, CONCEPTS.index("fur")]
    beak = VALUES[:, CONCEPTS.index("beak")]
    values = np.column_stack([fur, 1 - beak, np.ones_like(fur), fur])
    values[0] = np.nan
    clear = toy.images(per_class=15, seed=2, noise=0.01).vectors
    aucs = concept_aucs(fitted("cbm"), clear, ["Fur", "beak", "wheels", "other"], values)
    assert aucs == {"fur": 1, "beak": 0, "wheels": None}


def test_labels_for_other_concepts_are_refused():
    with pytest.raises(WhytreeError, match=r"none of its concepts \(other\)"):
        concept_aucs(fitted("cbm"), NOISY.vectors, ["other"], VALUES[:, :1])
