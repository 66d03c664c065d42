"""A refit minimises what the fit did, on the same images, be they copies or a sample."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import toy
from toy_mathematics import toy_task

from whytree.arrays import unit_rows
from whytree.concepts.candidates import Candidates
from whytree.learn.recipes import recipe_for, run_recipe
from whytree.learn.task import Task
from whytree.learn.tree import problem
from whytree.learn.tree.problem import Problem
from whytree.marks.marks import Marks
from whytree.settings import Method, Settings

WIDTH = 64
TRUTH = np.array([[p in toy.TRAITS[c] for p in toy.TRUE_PHRASES] for c in toy.CLASSES], np.float32)
HARD = toy.images(per_class=25, seed=2, noise=0.45)


def unequal_task():
    """Three classes have few images, which is where two objectives differ most."""
    task = toy_task(per_class=40, noise=0.4)
    return task.take((task.labels % 3 > 0) | (np.arange(len(task.labels)) % 40 < 5))


@pytest.mark.parametrize("method", get_args(Method))
def test_a_refit_that_changes_nothing_leaves_the_answers(method):
    task, settings = unequal_task(), Settings(method=method, res_cbm={"residuals": 2})
    if method == "independent":
        task = replace(task, marks=Marks(tuple(toy.TRUE_PHRASES), TRUTH[task.labels]))
    model = run_recipe(task, settings)
    again = recipe_for(settings).refit(model, task, settings)
    assert (again.predict(HARD.vectors) == model.predict(HARD.vectors)).mean() >= 0.99


def world(n_classes=30, per_class=12, n_phrases=150, seed=0, noise=0.12):
    """Each class is the sum of eight phrases, so that there is more to say than `nec` allows."""
    random = np.random.default_rng(0)
    phrases = unit_rows(random.normal(size=(n_phrases, WIDTH)))
    means = np.array([random.permutation(phrases)[:8].sum(axis=0) for _ in range(n_classes)])
    labels = np.repeat(np.arange(n_classes), per_class)
    jitter = np.random.default_rng(seed).normal(scale=noise, size=(len(labels), WIDTH))
    candidates = Candidates(tuple(f"phrase {row}" for row in range(n_phrases)), phrases)
    names = tuple(f"class {label}" for label in range(n_classes))
    return Task(unit_rows(unit_rows(means)[labels] + jitter), labels, names, candidates, None)


def accuracy(model, task):
    """Of the reasons alone, since the overall look would hide their faults."""
    return (model.reasons_only.predict(task.vectors) == task.labels).mean()


def named(task, names):
    return replace(task, class_vectors=lambda: unit_rows(names), reads_class_names=True)


def test_class_names_help_with_one_image_each_and_meaningless_ones_do_no_harm():
    task, test = world(per_class=1, noise=0.15), world(seed=1, noise=0.15)
    true_names, no_names = (
        world(noise=0).centroids,
        np.random.default_rng(3).normal(size=(30, WIDTH)),
    )
    alone = accuracy(run_recipe(task, Settings()), test)
    assert accuracy(run_recipe(named(task, true_names), Settings()), test) > alone + 0.05
    assert accuracy(run_recipe(named(task, no_names), Settings()), test) > alone - 0.04


@pytest.mark.parametrize(("per_class", "class_names"), [(4, True), (1, False)])
def test_class_names_are_not_encoded_with_enough_images_or_when_turned_off(per_class, class_names):
    encoded = []
    task = replace(
        toy_task(per_class), class_vectors=lambda: encoded.append(1), reads_class_names=True
    )
    run_recipe(task, Settings(tree={"class_names": class_names}))
    assert not encoded


@pytest.mark.parametrize("per_class", [1, 3, 20])
def test_a_refit_that_changes_nothing_keeps_the_answers_of_few_images(per_class):
    task, settings = named(world(per_class=per_class), world(noise=0).centroids), Settings()
    model, test = run_recipe(task, settings), world(seed=1).vectors
    again = recipe_for(settings).refit(model, task, settings)
    assert np.array_equal(again.predict(test), model.predict(test))
    assert again.probabilities(test) == pytest.approx(model.probabilities(test), abs=0.03)


def test_choosing_on_a_sample_loses_little(monkeypatch):
    task, test = world(per_class=40), world(seed=1)
    whole = accuracy(run_recipe(task, Settings()), test)
    monkeypatch.setattr(problem, "_MOST_SCORES", 5 * 30 * 42)
    assert accuracy(run_recipe(task, Settings()), test) > whole - 0.04


def test_only_a_small_class_is_filled_out():
    task = toy_task(noise=0.02)
    small = task.take((task.labels > 0) | (np.arange(len(task.labels)) < 3))
    found = Problem(small, Settings())
    filled, sources = found.balanced, found.sources
    assert np.bincount(filled.labels).tolist() == [33] + [30] * (task.n_classes - 1)
    np.testing.assert_array_equal(filled.labels, small.labels[sources])
    cosines = np.einsum("ij,ij->i", filled.vectors, small.vectors[sources])
    assert cosines[filled.labels > 0] == pytest.approx(1, abs=1e-6)
    assert len(np.unique(filled.vectors[filled.labels == 0], axis=0)) == 33
    assert cosines[filled.labels == 0].min() > 0.9
    assert Problem(task, Settings()).balanced is task
