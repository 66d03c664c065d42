"""From an image to its class, on a model that is small enough to work out on paper."""

import numpy as np
import pytest
from by_hand import IMAGE, bank, floats, loaded, node, pets
from scipy.special import expit, softmax

from whytree import WhytreeError


def test_summed_scores_add_along_the_path():
    model = loaded(pets(class_bias=floats([0, 0, 1])))
    assert model.predict_proba(IMAGE)[0] == pytest.approx(softmax([3, 2, 1.5]))


def test_routed_probabilities_multiply_along_the_path():
    pet, cat = expit(1.5), expit(1)
    expected = [pet * cat, pet * (1 - cat), 1 - pet]
    assert loaded(pets("routed")).predict_proba(IMAGE)[0] == pytest.approx(expected)


def test_the_quick_answer_of_a_linear_model_is_that_of_the_whole_tree():
    model = loaded(pets(of_nodes={"centre": floats([0.3, 0.3]), "spread": floats([2, 5])}))
    images = 5 * np.random.default_rng(0).normal(size=(500, 3))
    by_nodes = model.classes_[model.predict_proba(images).argmax(axis=1)]
    assert model.predict(images).tolist() == by_nodes.tolist()
    assert len(set(by_nodes)) == 3


@pytest.mark.parametrize(
    ("scaler", "expected"),
    [("linear", [2, 1, 0]), ("per_image", [1, 0, -1]), ("sigmoid", expit([2, 1, 0]))],
)
def test_scalers(scaler, expected):
    nodes = [node("all", "abc", np.ones((3, 2)), [0, 0], scaler=scaler)]
    model = loaded({"classes": ["x", "y"], "tree": [0, 1], "bank": bank("abc", 3), "nodes": nodes})
    (step,) = model.explain(IMAGE)[0].path
    assert [reason.score for reason in step.reasons] == pytest.approx(expected)


def test_an_assumption_moves_a_score_to_its_level_and_never_the_wrong_way():
    def scores(**assume):
        """Of fur and of wheels, read from the two branches of the root."""
        (explanation,) = loaded(pets()).explain(IMAGE, assume=assume)
        step = explanation.path[0]
        other = "car" if step.branch == "pets" else "cat"
        (explanation,) = loaded(pets()).explain(IMAGE, assume=assume, versus=other)
        sizes = {one.concept: abs(one.difference) for one in explanation.versus.reasons}
        return sizes["fur"], sizes["wheels"]

    assert scores(fur=False, wheels=True) == (0, 1)
    assert scores(fur=True, wheels=False) == (2, 0)


def test_greedy_decoding_can_differ_from_the_best_leaf():
    image = np.array([[0.6, -0.35, 0.0]])  # pets 52%, shared equally, against car 48%
    assert loaded(pets("routed")).predict(image).tolist() == ["car"]
    assert loaded(pets("routed", beam=1)).predict(image)[0] in ("cat", "dog")


@pytest.mark.parametrize("how", [{"beam": 1}, {"threshold": 0.9}])
def test_pruned_nodes_are_not_evaluated(how):
    model, images = loaded(pets("routed"), **how), np.array([[9.0, 9, 0], [0, 0, 9], [0, 0, 8]])
    result = model.evaluate(images, ["cat", "car", "car"])
    assert (result["accuracy"], result["nodes_evaluated"]) == (1, pytest.approx(4 / 3))


@pytest.mark.parametrize("how", [{"beam": 2}, {"threshold": 0.99}])
def test_a_walk_that_prunes_nothing_equals_the_whole_tree(how):
    model = pets("routed", class_bias=floats([0.1, 0.2, 0]))
    expected = loaded(model).predict_proba(IMAGE)
    assert loaded(model, **how).predict_proba(IMAGE) == pytest.approx(expected)


def test_a_summed_model_has_no_beam():
    with pytest.raises(WhytreeError, match="routed"):
        loaded(pets(), beam=1).predict(IMAGE)


@pytest.mark.parametrize(("least", "label"), [(0.5, "cat"), (0.9, "pets"), (0.99, "things")])
def test_an_unsure_answer_stops_at_the_deepest_sure_node(least, label):
    (answer,) = loaded(pets(), stop_below=least).answer(IMAGE)
    assert (answer["label"], answer["stopped"]) == (label, label != "cat")
    assert answer["probability"] >= least
