"""What every recipe owes: a refit under its own objective, and honesty about its settings."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import toy
from threadpoolctl import threadpool_info, threadpool_limits

from whytree import WhytreeWarning
from whytree.learn.editing import weights_in_use
from whytree.learn.recipes import recipe_for, run_recipe, warn_about_unused
from whytree.learn.threads import in_background, one_thread_each
from whytree.marks.marks import Marks
from whytree.settings import Method, Settings
from whytree.settings.parsing import updated

TRUTH = np.array([[p in toy.TRAITS[c] for p in toy.TRUE_PHRASES] for c in toy.CLASSES], np.float32)
HARD = toy.images(per_class=25, seed=2, noise=0.45)


def unequal_task():
    """Three classes have few images, which is where two objectives differ most."""
    task = toy.task(per_class=40, noise=0.4)
    return task.take((task.labels % 3 > 0) | (np.arange(len(task.labels)) % 40 < 5))


@pytest.mark.parametrize("method", get_args(Method))
def test_a_refit_that_changes_nothing_leaves_the_answers(method):
    task, settings = unequal_task(), Settings(method=method, res_cbm={"residuals": 2})
    if method == "independent":
        task = replace(task, marks=Marks(tuple(toy.TRUE_PHRASES), TRUTH[task.labels]))
    model = run_recipe(task, settings)
    again = recipe_for(settings).refit(model, weights_in_use(model), task, settings)
    assert (again.predict(HARD.vectors) == model.predict(HARD.vectors)).mean() >= 0.99


@pytest.mark.parametrize(
    ("method", "key", "named"),
    [
        ("tree", "training.epochs", "training.epochs"),
        ("tree", "selection.images", "selection.images"),
        ("cfm", "tree.caution", "tree.caution"),
        ("probe", "nec", "--nec"),
        ("nbdt", "budget", "--budget"),
        ("labo", "nodes", "--nodes"),
    ],
)
def test_a_setting_that_the_method_does_not_use_is_named(method, key, named):
    with pytest.warns(WhytreeWarning, match=f"--method {method} has no use for {named}"):
        warn_about_unused(updated(Settings(method=method), {key: 3}))


@pytest.mark.filterwarnings("error")
def test_the_default_method_takes_a_hierarchical_loss_of_zero():
    without = updated(Settings(), {"training.hierarchical_loss": 0})
    warn_about_unused(without)
    task = unequal_task()
    assert run_recipe(task, without).fingerprint != run_recipe(task, Settings()).fingerprint


def test_a_solver_that_runs_out_of_steps_says_so():
    task = toy.task()
    assert run_recipe(task, Settings()).converged
    assert not run_recipe(task, updated(Settings(method="cfm"), {"training.epochs": 2})).converged


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_fits_use_one_thread_each_and_leave_the_programs_own_setting():
    with threadpool_limits(2):
        with one_thread_each(), in_background([blas_threads] * 3) as results:
            assert list(results) == [{1}] * 3
        assert blas_threads() == {2}
