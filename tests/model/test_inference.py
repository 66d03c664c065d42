from dataclasses import replace

import by_hand
import numpy as np
import pytest
import toy
from by_hand import IMAGE
from scipy.special import expit, softmax

from whytree import WhytreeError
from whytree.model.bank import Bank
from whytree.model.decoding import Decoding, decode
from whytree.model.levels import with_levels
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.tree import Tree


def test_summed_scores_add_along_the_path():
    model = by_hand.model(class_bias=[0, 0, 1])
    assert model.class_scores(IMAGE)[0] == pytest.approx([3, 2, 1.5])
    assert model.probabilities(IMAGE)[0] == pytest.approx(softmax([3, 2, 1.5]))


def test_routed_probabilities_multiply_along_the_path():
    pets, cat = expit(1.5), expit(1)
    expected = [pets * cat, pets * (1 - cat), 1 - pets]
    assert by_hand.model("routed").probabilities(IMAGE)[0] == pytest.approx(expected)


def test_one_matrix_gives_the_scores_of_the_whole_tree():
    model = by_hand.model()
    scaled = [replace(n, centre=n.centre + 0.3, spread=n.spread * [2, 5]) for n in model.nodes]
    model = replace(model, nodes=tuple(scaled))
    images = np.random.default_rng(0).normal(size=(5, 3))
    by_nodes = model.combined(model.branch_scores(images))
    assert model.collapsed is not None
    assert model.class_scores(images) == pytest.approx(by_nodes, abs=1e-6)


@pytest.mark.parametrize(
    ("scaler", "expected"),
    [("linear", [2, 1, 0]), ("per_image", [1, 0, -1]), ("sigmoid", expit([2, 1, 0]))],
)
def test_scalers(scaler, expected):
    node = Node.build("abc", np.ones((3, 2)), scaler=scaler)
    assert node.scaled(IMAGE)[0] == pytest.approx(expected)


def test_nec_counts_distinct_concepts_on_a_path():
    model = by_hand.model()
    assert model.nec == pytest.approx((2 + 1 + 1) / 3)
    assert model.nec_weights == pytest.approx(4 / 3)


def test_an_assumption_moves_a_score_to_its_level_and_never_the_wrong_way():
    model = by_hand.model()
    assert model.node_scores(IMAGE, {"fur": False, "wheels": True})[0][0].tolist() == [0, 1]
    assert model.node_scores(IMAGE, {"fur": True, "wheels": False})[0][0].tolist() == [2, 0]


def test_greedy_decoding_can_differ_from_the_best_leaf():
    image = np.array([[0.6, -0.35, 0.0]])  # pets 52%, shared equally, against car 48%
    assert by_hand.model("routed").predict(image).tolist() == [2]
    assert by_hand.model("routed", beam=1).predict(image)[0] in (0, 1)


@pytest.mark.parametrize("how", [Decoding(beam=1), Decoding(threshold=0.9)])
def test_pruned_nodes_never_see_the_image(how, monkeypatch):
    model, seen = by_hand.model("routed"), []
    scores = Bank.scores
    monkeypatch.setattr(Bank, "scores", lambda bank, x: seen.append(len(x)) or scores(bank, x))
    model.pruned_scores(
        images := np.array([[9.0, 9, 0], [0, 0, 9], [0, 0, 8]]), how.beam, how.threshold
    )
    assert seen == [3, 1]
    decoded = decode(model, images, how)
    assert decoded.labels.tolist() == [0, 2, 2]
    assert decoded.nodes_evaluated.tolist() == [2, 1, 1]


@pytest.mark.parametrize("how", [Decoding(beam=2), Decoding(threshold=0.99)])
def test_a_walk_that_prunes_nothing_equals_the_whole_tree(how):
    model = by_hand.model("routed", class_bias=[0.1, 0.2, 0])
    assert decode(model, IMAGE, how).probabilities == pytest.approx(model.probabilities(IMAGE))


def test_a_summed_model_has_no_beam():
    with pytest.raises(WhytreeError, match="routed"):
        decode(by_hand.model(), IMAGE, Decoding(beam=1))


@pytest.mark.parametrize(("least", "node"), [(0.5, -1), (0.9, 1), (0.99, 0)])
def test_an_unsure_answer_stops_at_the_deepest_sure_node(least, node):
    decoded = decode(by_hand.model(), IMAGE, Decoding(stop_below=least))
    assert decoded.stopped_at.tolist() == [node]
    assert decoded.confidence[0] >= least


def test_levels_come_from_the_training_images():
    train, hooves = toy.images(), toy.VECTORS["hooves"]
    bank, node = Bank.of_phrases(["hooves"], [hooves]), Node.build(["hooves"], np.ones((1, 8)))
    model = Model.build(toy.CLASSES, Tree.flat(8), bank, [node])
    model = with_levels(model, train.vectors, train.labels)
    horses = train.vectors[train.labels == toy.CLASSES.index("horse")]
    assert model.nodes[0].present[0] == pytest.approx((horses @ hooves).mean(), abs=1e-5)
    assert model.nodes[0].absent[0] < model.nodes[0].present[0] / 3
