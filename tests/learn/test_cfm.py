import numpy as np
import pytest
import toy

from whytree import WhytreeError
from whytree.concepts.cleaning import clean
from whytree.concepts.merging import candidates_from
from whytree.data.embeddings import read_embeddings
from whytree.learn.task import Task
from whytree.model.sources import Source
from whytree.research.methods.cfm import RECIPE
from whytree.settings import Settings
from whytree.settings.parsing import updated

TEST = toy.images(seed=2)


def fitted(changes, task=None):
    return RECIPE.fit(task or toy.task(), updated(Settings(), {"training.epochs": 60} | changes))


def accuracy(model, test=TEST):
    return (model.predict(test.vectors) == test.labels).mean()


@pytest.mark.parametrize(
    "changes", [{}, {"nodes": 1}, {"hierarchy.quantile": 0}, {"training.hierarchical_loss": 1}]
)
def test_it_learns_the_toy_world_within_its_budget(changes):
    model = fitted({"budget": 20} | changes)
    assert sum(len(node.concepts) for node in model.nodes) == 20
    assert model.combine == "routed"
    assert accuracy(model) > 0.95


def test_the_same_seed_gives_the_same_model():
    first, again, other = (fitted({"seed": seed}).nodes[0].weights for seed in (3, 3, 4))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(("nodes", "nec"), [(4, 4), (4, 6), (1, 3)])
def test_a_target_nec_is_reached(nodes, nec):
    model = fitted({"nodes": nodes, "nec": nec})
    assert nec - 0.7 <= model.nec <= nec
    assert accuracy(model) > 0.9
    assert all(node.weights.any(axis=1).all() for node in model.nodes)


@pytest.mark.parametrize(
    "changes", [{"nec": 0.01}, {"training.penalty": 1e4}, {"training.learning_rate": 1e4}]
)
def test_a_model_without_weights_is_refused(changes):
    with pytest.raises(WhytreeError, match="No concept got a weight"):
        fitted(changes)


def test_without_a_concept_matrix_the_nodes_read_the_embedding():
    model = fitted({"training.concept_matrix": False, "training.epochs": 20})
    assert (model.concepts, len(model.nodes)) == ((), 4)
    assert accuracy(model) > 0.7


@pytest.mark.parametrize(
    ("name", "budget", "floor"),
    [
        ("cifar10", 60, 0.925),
        pytest.param("birds", 200, 0.89, marks=pytest.mark.manual),
        pytest.param("cifar100", 200, 0.72, marks=pytest.mark.manual),
    ],
)
def test_accuracy_on_real_embeddings(shared, name, budget, floor):
    train, test, phrases = (
        read_embeddings(shared / "embeddings" / f"{name}-{part}.npz")
        for part in ("train", "test", "concepts")
    )
    settings = Settings(budget=budget, nodes=4)
    source = Source(
        "file", "", phrases.names, phrases.labels, phrases.classes, vectors=phrases.vectors
    )
    candidates, _ = clean(
        candidates_from(source, train.classes, None, ""), train.classes, settings.cleaning
    )
    task = Task(train.vectors, train.labels, train.classes, candidates, None)
    assert accuracy(RECIPE.fit(task, settings), test) >= floor
