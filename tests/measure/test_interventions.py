"""`evaluate --marks`: whether the concepts are seen, and whether correcting them helps."""

from functools import cache

import numpy as np
import pytest
import toy

import whytree

CONCEPTS = tuple(toy.TRUE_PHRASES)
TRUTH = np.array([[p in toy.TRAITS[c] for p in CONCEPTS] for c in toy.CLASSES])
NOISY = toy.images(per_class=15, seed=2, noise=0.7)
VALUES = TRUTH[NOISY.labels]
MARKS = dict(zip(CONCEPTS, VALUES.T, strict=True))

pytestmark = pytest.mark.filterwarnings("ignore::whytree.WhytreeWarning")


@cache
def fitted(method):
    train, settings = toy.images(), {"holdout.enabled": False}
    marks = dict(zip(CONCEPTS, TRUTH[train.labels].T, strict=True)) if method != "cbm" else None
    model = whytree.ConceptFlowClassifier(method, phrases=toy.VECTORS, settings=settings)
    return model.fit(train.vectors, train.labels, marks=marks)


def evaluated(method, marks=MARKS, vectors=NOISY.vectors):
    return fitted(method).evaluate(vectors, NOISY.labels, marks=marks)


def test_the_curve_runs_from_plain_accuracy_to_that_of_true_concepts():
    curve, plain = (result := evaluated("independent"))["interventions"], result["accuracy"]
    assert curve[0] == {"concepts": 0, "accuracy": plain}
    assert curve[-1] == {"concepts": len(CONCEPTS), "accuracy": 1}
    assert plain < curve[len(curve) // 2]["accuracy"]


def test_the_curve_ends_where_assuming_every_concept_does():
    model, right = fitted("tree"), []
    used = set(model.get_feature_names_out())
    for label, traits in enumerate(TRUTH.tolist()):
        assume = {name: has for name, has in zip(CONCEPTS, traits, strict=True) if name in used}
        found = model.explain(NOISY.vectors[NOISY.labels == label], assume=assume)
        right += [one.label == str(label) for one in found]
    assert evaluated("tree")["interventions"][-1]["accuracy"] == np.mean(right)


def test_an_image_without_a_mark_is_left_as_it_is():
    is_right = fitted("cbm").predict(NOISY.vectors) == NOISY.labels
    marks = {name: np.where(is_right, own, None) for name, own in MARKS.items()}
    result = evaluated("cbm", marks)
    assert max(point["accuracy"] for point in result["interventions"]) == result["accuracy"]
    assert evaluated("cbm")["interventions"][-1]["accuracy"] > result["accuracy"]


def test_aucs_match_names_loosely_and_skip_what_cannot_be_measured():
    fur, beak = MARKS["fur"], MARKS["beak"]
    marks = {"Fur": [None, *fur[1:]], "beak": ~beak, "wheels": fur | True, "other": fur}
    clear = toy.images(per_class=15, seed=2, noise=0.01).vectors
    assert evaluated("cbm", marks, clear)["concept_auc"] == {"fur": 1, "beak": 0, "wheels": None}


def test_marks_of_other_concepts_are_refused():
    with pytest.raises(whytree.WhytreeError, match=r"none of its concepts \(other\)"):
        evaluated("cbm", {"other": MARKS["fur"]})
