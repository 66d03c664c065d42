"""Every baseline on the toy world, and what is peculiar to each."""

from dataclasses import replace

import numpy as np
import pytest
import toy

from whytree import WhytreeError
from whytree.arrays import log_softmax, unit_rows
from whytree.concepts.candidates import Candidates
from whytree.learn.recipes import run_recipe
from whytree.marks.marks import Marks
from whytree.model.file import load_model, save_model
from whytree.research.baselines.flat import choose_bank
from whytree.settings import Settings

WITH_CONCEPTS = ["cbm", "pcbm", "pcbm-h", "labo", "lf-cbm", "res-cbm", "independent"]
METHODS = ["probe", "nbdt", *WITH_CONCEPTS]
TEST = toy.images(per_class=10, seed=2)
TRUTH = np.array([[p in toy.TRAITS[c] for p in toy.TRUE_PHRASES] for c in toy.CLASSES], np.float32)


def labelled_task(per_class=20):
    task = toy.task(per_class)
    return marked(task, TRUTH[task.labels])


def marked(task, values):
    return replace(task, marks=None if values is None else Marks(tuple(toy.TRUE_PHRASES), values))


def fit(method, task=None, **settings):
    settings.setdefault("res_cbm", {"residuals": 2, "round_epochs": 3})
    return run_recipe(task or labelled_task(), Settings(method=method, **settings))


def accuracy(model, vectors=TEST.vectors):
    return (model.predict(vectors) == TEST.labels).mean()


@pytest.mark.parametrize("method", METHODS)
def test_it_learns_repeats_itself_and_survives_a_file(method, tmp_path):
    model = fit(method)
    assert accuracy(model) > 0.8
    save_model(model, tmp_path / "model")
    scores = load_model(tmp_path / "model").class_scores(TEST.vectors)
    np.testing.assert_array_equal(scores, fit(method).class_scores(TEST.vectors))


@pytest.mark.parametrize("method", METHODS)
def test_one_image_a_class_is_enough_to_beat_chance(method):
    assert accuracy(fit(method, labelled_task(1), shots=1)) > 0.3


@pytest.mark.parametrize("method", WITH_CONCEPTS)
def test_budget_and_nec_are_caps(method):
    model = fit(method, budget=12, nec=2)
    assert len(model.concepts) <= 12
    assert 1 <= model.nec <= 2
    assert len(fit(method, budget=5).concepts) <= 5


def test_less_than_a_concept_a_class_is_refused():
    with pytest.raises(WhytreeError, match="--nec 0.5 .* 1 or more"):
        fit("pcbm", nec=0.5)


def test_a_bank_takes_what_sets_the_classes_apart():
    task = toy.task()
    assert set(choose_bank(task.candidates, task.centroids, 12).texts) <= set(toy.TRUE_PHRASES)


def test_a_bank_follows_the_sources_lists_and_ranking():
    task = toy.task()
    texts = ("hooves", "unrelated thing 0", "whiskers", "unrelated thing 1")
    lists = dict(zip(texts, map(frozenset, [{0}, {0}, {1}, {1}]), strict=True))
    pool = Candidates(texts, toy.phrases(texts).vectors, lists)
    cat_and_horse = task.centroids[[0, 2]]
    assert choose_bank(pool, cat_and_horse, 2).texts == (texts[1], texts[3])
    ranked = replace(pool, priorities={"hooves": 2.0})
    assert choose_bank(ranked, cat_and_horse, 2).texts == (texts[0], texts[3])


def test_the_hybrid_keeps_pcbms_weights_and_makes_up_for_them():
    plain, hybrid = fit("pcbm", budget=2), fit("pcbm-h", budget=2)
    np.testing.assert_array_equal(hybrid.nodes[0].concept_weights, plain.nodes[0].weights)
    assert accuracy(hybrid) > accuracy(plain) + 0.2


def test_too_strong_a_penalty_is_an_error():
    with pytest.raises(WhytreeError, match="No concept got a weight"):
        fit("pcbm", pcbm={"strength": 10})


def test_labos_weights_are_a_scaled_softmax_without_bias():
    (node,) = fit("labo", labo={"scale": 200}).nodes
    assert (node.weights > 0).all()
    assert not node.bias.any()
    np.testing.assert_allclose(node.weights.sum(axis=0), 200, rtol=1e-3)


def test_nbdt_is_binary_and_hard_inference_is_greedy():
    soft, hard = fit("nbdt"), fit("nbdt", nbdt={"inference": "hard"})
    assert [len(branches) for branches in soft.tree.branches] == [2] * 7
    assert (soft.beam, hard.beam, soft.concepts) == (None, 1, ())
    assert len(fit("nbdt", nodes=3).tree) == 3
    smooth = fit("nbdt", nbdt={"penalty": 100}).tree
    assert (0, 1, 2) in [smooth.classes_at(node) for node in range(7)]


def test_nbdts_tree_loss_raises_the_true_paths_probability():
    task = labelled_task()

    def log_probability(weight):
        scores = fit("nbdt", nbdt={"tree_loss": weight}).class_scores(task.vectors)
        return log_softmax(scores)[np.arange(len(scores)), task.labels].mean()

    assert log_probability(0) < log_probability(1) < log_probability(10)


def test_label_free_filters_drop_long_phrases_and_class_lookalikes():
    task = toy.task()
    vectors = np.vstack([task.candidates.vectors, task.class_vectors()[:1], toy.VECTORS["fur"]])
    task = replace(task, candidates=Candidates((*toy.PHRASES, "feline", "fur " * 10), vectors))
    dense = {"strength": 0, "inactive_share": 0}
    assert fit("lf-cbm", task, lf_cbm=dense).concepts == toy.PHRASES
    active = fit("lf-cbm", task, lf_cbm=dense | {"inactive_share": 0.5}).concepts
    assert set(toy.TRUE_PHRASES) < set(active)
    assert len(active) < 30
    with pytest.raises(WhytreeError, match="lf_cbm.max_length. Raise it"):
        fit("lf-cbm", task, lf_cbm={"max_length": 1})


def test_label_free_keeps_the_concepts_that_other_features_can_imitate():
    seen = toy.phrases(toy.TRUE_PHRASES).vectors
    mixing = np.random.default_rng(0).normal(size=(len(seen), 24))
    task = toy.task(60)
    task = replace(
        task, vectors=unit_rows(task.vectors @ seen.T @ mixing), concept_space=task.vectors
    )
    model = fit("lf-cbm", task, lf_cbm={"strength": 0})
    assert set(model.concepts) >= set(toy.TRUE_PHRASES)
    assert len(model.concepts) < len(toy.TRUE_PHRASES) + 5  # a few of 40 others pass by luck
    assert accuracy(model, unit_rows(TEST.vectors @ seen.T @ mixing)) > 0.9
    with pytest.raises(WhytreeError, match="lf_cbm.min_fidelity. Lower it"):
        fit("lf-cbm", task, lf_cbm={"min_fidelity": 0.99999})


def test_independent_detects_concepts_from_a_few_patchy_labels():
    task = labelled_task(40)
    values = task.marks.values.copy()
    values[::2] = np.nan
    values[np.random.default_rng(0).random(values.shape) < 0.2] = np.nan
    model = fit("independent", marked(task, values))
    detected = model.node_scores(TEST.vectors)[0] > 0.5
    assert (detected == TRUTH[TEST.labels]).mean() > 0.93


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda values: None, "learns from labelled concepts"),
        (np.ones_like, "no concept that is present in some images and absent"),
        (lambda values: np.vstack([values[:20] * np.nan, values[20:]]), "training images of cat"),
    ],
)
def test_independent_refuses_labels_that_cannot_teach(change, message):
    task = labelled_task()
    with pytest.raises(WhytreeError, match=message):
        fit("independent", marked(task, change(task.marks.values)))
