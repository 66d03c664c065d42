"""What every method owes: honesty about its settings and its solver, and care with threads."""

import pytest
import toy
from threadpoolctl import threadpool_info, threadpool_limits

import whytree
from whytree import WhytreeWarning


def fitted(method="tree", **settings):
    images, settings = toy.images(per_class=8), {"holdout.enabled": False, **settings}
    model = whytree.ConceptFlowClassifier(method, phrases=toy.VECTORS, settings=settings)
    return model.fit(images.vectors, [toy.CLASSES[label] for label in images.labels])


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
        fitted(method, **{key: 3})


def test_a_solver_that_runs_out_of_steps_says_so():
    assert fitted().to_dict()["card"]["converged"] is True
    assert fitted("cfm", **{"training.epochs": 2}).to_dict()["card"]["converged"] is False


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_fits_use_one_thread_each_and_leave_the_programs_own_setting():
    during = {}

    def look(stage, *_):
        during.setdefault(stage, set()).update(blas_threads())

    with threadpool_limits(2), whytree.on_progress(look):
        fitted(**{"holdout.enabled": True, "holdout.enough": 20})
        assert during["Choosing concepts"] == during["Measuring on held-out images"] == {1}
        assert blas_threads() == {2}
