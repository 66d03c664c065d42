"""Both stages of Res-CBM, from a base bank that cannot tell some classes apart."""

from dataclasses import replace

import numpy as np
import pytest
import toy

from whytree import WhytreeError, WhytreeWarning
from whytree.concepts.candidates import Candidates
from whytree.learn.recipes import run_recipe
from whytree.research.baselines.autograd import batches
from whytree.settings import Settings

BASE = ("fur", "feathers", "wheels", "unrelated thing 0")
TEST = toy.images(per_class=20, seed=2)


def candidates(texts):
    return Candidates(texts, toy.phrases(texts).vectors)


def fit(words=toy.PHRASES, budget=None, **options):
    task = replace(toy.task(100), candidates=candidates(BASE), bank=lambda: candidates(words))
    return run_recipe(task, Settings(method="res-cbm", budget=budget, res_cbm=options))


def accuracy(model):
    return (model.predict(TEST.vectors) == TEST.labels).mean()


@pytest.mark.parametrize("mode", ["in-process", "post-hoc", "direct"])
def test_stage_one_keeps_unnamed_vectors_that_learn_what_the_bank_lacks(mode):
    model = fit(residuals=6, rounds=0, mode=mode)
    (node,) = model.nodes
    assert (node.concepts, len(node.weights), node.scaler) == (BASE, 10, "per_image")
    assert accuracy(model) > 0.55  # the base bank tells three groups apart: 3 classes in 8


def test_stage_two_ends_with_the_words_own_vectors_and_nothing_unnamed():
    model = fit(residuals=4, noise=0.001, round_epochs=8)
    found = model.concepts[len(BASE) :]
    assert len(found) == len(set(found) - set(BASE)) == 4
    np.testing.assert_array_equal(model.bank.directions, toy.phrases(model.concepts).vectors)


def test_words_from_a_fitting_bank_add_accuracy():
    telling = tuple(traits[-1] for traits in toy.TRAITS.values())
    assert accuracy(fit(telling, residuals=6, round_epochs=2)) > 0.8


def test_vectors_without_a_word_stay_unnamed():
    with pytest.warns(WhytreeWarning, match="2 residual vector.s. stay unnamed"):
        model = fit(("fur", "hooves"), residuals=3, round_epochs=2)
    assert model.concepts == (*BASE, "hooves")
    assert len(model.nodes[0].weights) == len(BASE) + 3
    assert accuracy(model) > 0.55


def test_impossible_sizes_are_refused():
    with pytest.raises(WhytreeError, match="raise res_cbm.residuals"):
        fit(residuals=2, rounds=3)
    with pytest.raises(WhytreeError, match="Raise --budget"):
        fit(budget=3)


def test_a_few_shot_batch_is_as_large_as_the_class_count():
    task, random = toy.task(4), np.random.default_rng(0)
    assert [len(rows) for _, rows in batches(task, Settings(shots=4), random, 1)] == [8] * 4
    assert [len(rows) for _, rows in batches(task, Settings(), random, 1, least=2)] == [32] * 2
