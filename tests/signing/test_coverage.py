import numpy as np
import pytest
import toy

import whytree
from whytree import WhytreeError
from whytree.arrays import softmax
from whytree.measure.handover import confusion, coverage_figures, handover_curve
from whytree.model.coverage import (
    HeldOutPredictions,
    class_bars,
    class_sets,
    set_classes,
    set_name,
    sharing_a_bar,
)
from whytree.model.file import load_model
from whytree.model.tree import Tree


def answers(count, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(6, size=count)
    return softmax(2 * rng.normal(size=(count, 6)) + 4 * np.eye(6)[labels]), labels


class Given:
    """A classifier whose input is its probabilities."""

    def __init__(self, count):
        self.classes_, self.n_features_in_ = np.arange(count), count

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        return X

    def predict(self, X):
        return X.argmax(axis=1)


def sets_of_mapie(probabilities, labels, coverage, new):
    """Class-conditional sets: each class's column is conformalized on that class's images."""
    from mapie.classification import SplitConformalClassifier

    columns = []
    for label in range(count := new.shape[1]):
        mapie = SplitConformalClassifier(Given(count), coverage, "lac", prefit=True)
        mapie.conformalize(probabilities[labels == label], labels[labels == label])
        columns.append(mapie.predict_set(new)[1][:, label, 0])
    return np.column_stack(columns)


@pytest.mark.filterwarnings("ignore:.*(label|class).*:UserWarning")
@pytest.mark.parametrize(("coverage", "count"), [(0.95, 300), (0.9, 199), (0.8, 97), (0.99, 1000)])
def test_sets_are_those_of_mapie(coverage, count):
    held_out, (new, _) = answers(count, 0), answers(500, 1)
    bars = class_bars(HeldOutPredictions.of(*held_out), coverage, 6)
    sets = class_sets(new, bars, new.argmax(axis=1), np.zeros(500, bool))
    assert np.array_equal(sets.members, sets_of_mapie(*held_out, coverage, new))


@pytest.mark.parametrize(
    ("counts", "least"),
    [([400, 20], 0.94), ([400, 8], 0.94), ([400, 3], 0.94), ([15] * 20 + [12], 12 / 13 - 0.01)],
)
def test_a_class_that_is_rare_and_hard_is_covered(counts, least):
    """The last class's own probability is uniform, and the others' is nearly always high."""
    rng, labels = np.random.default_rng(0), np.repeat(range(len(counts)), counts)
    is_hard, missed = labels == labels[-1], []
    for _ in range(400):
        shares = rng.beta(np.where(is_hard, 1, 20), 1)
        held_out = HeldOutPredictions(labels, labels, shares, shares)
        missed.append(class_bars(held_out, 0.95, len(counts))[-1])
    assert 1 - np.mean(missed) > least
    few = [label for label, count in enumerate(counts) if count < 19]
    assert sharing_a_bar(held_out, 0.95, range(len(counts))) == few


@pytest.mark.parametrize("kept", [40, 20])
def test_a_rare_class_of_cifar_10_is_covered(kept, cli, shared, tmp_path):
    data = dict(np.load(shared / "embeddings/cifar10-train.npz"))
    is_cat = data["classes"][data["labels"]] == "cat"
    rows = ~is_cat | (np.cumsum(is_cat) <= kept)
    np.savez(
        tmp_path / "a.npz", **data | {k: data[k][rows] for k in ("embeddings", "labels", "ids")}
    )
    cli("fit", tmp_path / "a.npz", "--method", "probe", "-o", tmp_path / "m")
    test = shared / "embeddings/cifar10-test.npz"
    result = cli("evaluate", tmp_path / "m", test, "--coverage", 0.95, "--json").json
    assert result["shared_bar"] == []
    # With 20 to 80 held-out images and 200 to test, one class's coverage is known to about 0.04.
    assert result["coverage"] > 0.93
    assert result["coverage_per_class"]["cat"] > 0.9
    assert result["wrongly_passed_per_class"]["cat"] + result["coverage_per_class"]["cat"] <= 1


@pytest.mark.filterwarnings("ignore:.*(label|class).*:UserWarning")
def test_the_sets_of_the_command_are_those_of_mapie(cli, tmp_path):
    for name, seed in {"train": 1, "test": 2}.items():
        toy.written(tmp_path / f"{name}.npz", toy.images(30, seed, noise=0.3))
    cli("fit", tmp_path / "train.npz", "--method", "probe", "-o", tmp_path / "m")
    held, classifier = load_model(tmp_path / "m").held_out, whytree.load(tmp_path / "m")
    # Only the probability of the true class counts, so the rest is spread evenly.
    calibration = np.repeat((1 - held.true_probability[:, None]) / 7, 8, axis=1)
    calibration[np.arange(len(held)), held.labels] = held.true_probability
    new = classifier.predict_proba(tmp_path / "test.npz")
    expected = sets_of_mapie(calibration, held.labels, 0.9, new)

    rows = cli("predict", tmp_path / "m", tmp_path / "test.npz", "--coverage", 0.9, "--json").json
    assert [set(row["set"]) for row in rows] == [set(classifier.classes_[own]) for own in expected]
    assert len({len(row["set"]) for row in rows}) > 1
    assert all(row["review"] == (row["set"] != [row["label"]] or row["unfamiliar"]) for row in rows)
    for command in ("predict", "evaluate"):
        said = cli(command, tmp_path / "m", tmp_path / "test.npz", "--coverage", 0.99)
        assert "bar of their own" in said.out + said.err


def test_a_level_that_cannot_be_promised_is_refused():
    assert class_bars(HeldOutPredictions.of(*answers(19, 0)), 0.95, 6).min() > 0
    with pytest.raises(WhytreeError, match="at least 19 held-out .* has 18.* Ask for 0.947 or"):
        class_bars(HeldOutPredictions.of(*answers(18, 0)), 0.95, 6)
    with pytest.raises(WhytreeError, match="older whytree.* Fit it again"):
        class_bars(None, 0.95, 6)
    for coverage in (0, 1, 95, float("nan")):
        with pytest.raises(WhytreeError, match="between 0 and 1"):
            class_bars(None, coverage, 6)


def test_review_and_its_figures():
    probabilities = np.array([[0.9, 0.1, 0], [0.4, 0.6, 0], [0.34, 0.33, 0.33], [0, 1, 0.0]] * 2)
    labels, predicted = np.array([0, 0, 0, 1, 1, 1, 0, 1]), probabilities.argmax(axis=1)
    sets = class_sets(probabilities, np.full(3, 0.35), predicted, np.arange(8) == 7)
    assert sets.review.tolist() == [False, True, True, False, False, True, True, True]
    assert set_classes(sets.members[1], probabilities[1], "abc") == ("b", "a")
    figures = coverage_figures(sets, predicted, labels, "abc")
    assert (figures["coverage"], figures["reviewed"]) == (5 / 8, 5 / 8)
    assert figures["accuracy_unreviewed"] == pytest.approx(2 / 3)
    assert figures["coverage_per_class"] == {"a": 0.5, "b": 0.75, "c": None}
    assert figures["wrongly_passed_per_class"] == {"a": 0, "b": 0.25, "c": None}
    assert confusion(predicted, labels, "abc") == {"a": {"a": 3, "b": 1}, "b": {"b": 3, "a": 1}}


def test_a_set_of_one_class_that_is_not_the_answer_is_reviewed():
    sets = class_sets(
        np.array([[0.7, 0.3]]), np.array([0.9, 0.1]), np.array([0]), np.array([False])
    )
    assert (sets.members.tolist(), sets.review.tolist()) == ([[False, True]], [True])


def test_the_curve_hands_over_the_unfamiliar_and_then_the_doubtful():
    confidence, correct = np.array([0.99, 0.5, 0.9, 0.8]), np.array([False, False, True, True])
    curve = handover_curve(confidence, correct, np.arange(4) == 0)
    assert [tuple(point.values()) for point in curve] == [
        (0, 0.5),
        (0.25, 2 / 3),
        (0.5, 1),
        (0.75, 1),
    ]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["ring-billed gull", "herring gull"], "one of the gulls"),
        (["wren", "tern"], "one of wren and tern"),
        (["wren", "herring gull"], "one of wren and herring gull"),
        (["wren"], "wren"),
        ([], "no class is likely enough"),
    ],
)
def test_a_set_is_named_by_its_node(names, expected):
    tree = Tree.from_nested([[0, 1], [2, 3]]).named(["birds", "gulls", "tern and wren"])
    assert set_name(names, ("herring gull", "ring-billed gull", "tern", "wren"), tree) == expected
