"""Measuring reasons against marks."""

from types import SimpleNamespace

import marked_world as world
import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

import whytree
from whytree.marks.marks import Marks
from whytree.measure.truth import auc_within_class, truth


def citing(*concepts):
    return SimpleNamespace(main_reasons=lambda: [SimpleNamespace(concept=c) for c in concepts])


def test_only_marked_main_reasons_count():
    marks = Marks(("A", "b", "c"), np.array([[1, 0, 0], [1, np.nan, 1]], dtype=np.float32))
    found = truth([citing("a", "b"), citing("a", "b", "unmarked")], marks, np.zeros(2, int))
    assert (found.truth, found.truth_reasons, found.truth_coverage) == (2 / 3, 3, 3 / 5)
    assert found.truth_by_concept["A"] == {"truth": 1, "reasons": 2}


def test_reasons_that_fail_together_do_not_narrow_the_interval():
    values = np.repeat((np.arange(100) < 80)[:, None], 3, axis=1).astype(np.float32)
    marks, wilson = (
        Marks(("a", "b", "c"), values),
        binomtest(80, 100).proportion_ci(method="wilson"),
    )
    for explanation in (citing("a"), citing("a", "b", "c")):
        found = truth([explanation] * 100, marks, np.zeros(100, int))
        assert found.truth_interval == pytest.approx(wilson, abs=0.001)


def test_recognising_the_class_earns_nothing_within_it():
    random, labels = np.random.default_rng(0), np.repeat([0, 1], 50)
    marks, scores = (random.random(100) < 0.2 + 0.6 * labels).astype(float), random.random(100)
    assert auc_within_class(labels, marks, labels) == 0.5
    assert auc_within_class(scores, marks, 0 * labels) == pytest.approx(
        roc_auc_score(marks, scores)
    )
    assert auc_within_class(scores, labels, labels) is None


def test_evaluate_measures_truth(files, cli):
    arguments = files / "test.npz", "--marks", files / "test.csv"
    plain, taught = (
        cli("evaluate", files / f"{name}.whytree", *arguments, "--json").json
        for name in ("plain", "taught")
    )
    assert plain["truth_interval"][1] < 0.7 < taught["truth_interval"][0] < taught["truth"]
    assert taught["concept_auc"]["acorns"] == 1
    assert taught["concept_auc_within_class"]["acorns"] is None
    text = cli("evaluate", files / "taught.whytree", *arguments).out
    assert f"Truth: {taught['truth']:.2f} on {taught['truth_reasons']} marked main reasons" in text


def test_a_mark_that_taught_the_model_is_no_proof(files, cli):
    model, marks = files / "taught.whytree", files / "train.csv"
    outcome = cli("evaluate", model, files / "train.npz", "--marks", marks, "--json")
    assert outcome.json["truth"] is outcome.json["truth_interval"] is None
    assert "that taught this model" in outcome.err


def test_a_blank_beside_only_yes_is_not_a_no(files, cli, tmp_path):
    world.add_answers(tmp_path / "m.csv", [("ash/1-0.jpg", "black buds", "yes")])
    world.add_answers(tmp_path / "m.csv", [("oak/1-159.jpg", "acorns", "yes (model)")])
    arguments = files / "taught.whytree", files / "test.npz", "--marks", tmp_path / "m.csv"
    outcome = cli("evaluate", *arguments)
    assert "Truth: 1.00 on 2 marked main reasons, 1 model-labelled" in outcome.out
    assert "never says no" in outcome.err


def test_marks_on_held_out_images_do_not_teach_the_model_measured_on_them(files):
    """Were they learned, these random marks on so few images would confirm their own reasons."""
    data, _ = world.images(per_class=12)
    names = tuple(f"whim {number}" for number in range(60))
    whims = Marks(names, (np.random.default_rng(0).random((48, 60)) < 0.5).astype(np.float32))
    phrases = dict(zip(world.CONCEPTS, world.phrases().vectors[:, :700], strict=True))
    columns = dict(zip(names, whims.values.T, strict=True))
    model = whytree.ConceptFlowClassifier(phrases=phrases)
    model.fit(data.vectors[:, :700], data.labels, marks=columns)
    own = truth(model.explain(data.vectors[:, :700]), whims, data.labels)
    assert model.to_dict()["card"]["teaching"]["truth"] < 0.62 < own.truth


def test_the_model_says_how_each_marked_concept_stands(files, cli):
    found = cli("show", files / "taught.whytree", "--json").json["card"]["teaching"]
    states = {name: one["verdict"] for name, one in found["concepts"].items()}
    assert (states["moss"], states["planted on a Monday"]) == ("sound", "unlearned")
    assert found["enough"]
    assert found["truth_interval"][0] > 0.7
    shown = cli("show", files / "taught.whytree").out
    assert "Held-out truth" in shown
    assert "More marks would add little" in shown
    assert "Taught" not in cli("show", files / "plain.whytree").out
