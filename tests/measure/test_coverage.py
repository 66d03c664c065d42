"""Class sets, and the hand-over to a person."""

from pathlib import Path

import by_hand
import numpy as np
import pytest
import toy
from scipy.special import softmax

import whytree
from whytree import WhytreeError

FORMAT_1 = Path(__file__).parents[1] / "formats" / "1" / "methods"


def answers(count, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(6, size=count)
    return softmax(2 * rng.normal(size=(count, 6)) + 4 * np.eye(6)[labels], axis=1), labels


def calibrated(probabilities, labels):
    """A model whose image is its log-probabilities, with these held out."""
    held_out = by_hand.held_out(labels, probabilities[np.arange(len(labels)), labels])
    return by_hand.loaded(by_hand.identity("abcdef", held_out=held_out))


def with_bars(model, bars, **inference):
    """All of a class's held-out images lie at its bar, so that it holds at a level of 0.9."""
    held_out = by_hand.held_out(np.repeat(range(len(bars)), 9), np.repeat(bars, 9))
    return by_hand.loaded(model | {"held_out": held_out}, coverage=0.9, **inference)


def logs(probabilities):
    return np.log(np.maximum(probabilities, 1e-9))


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
    rows = calibrated(*held_out).answer(np.log(new), coverage=coverage)
    members = [[name in row["set"] for name in "abcdef"] for row in rows]
    assert np.array_equal(members, sets_of_mapie(*held_out, coverage, new))


def test_classes_with_too_few_images_are_named():
    labels = np.repeat(range(6), [400, 19, 18, 3, 20, 0])
    model = calibrated(np.full((len(labels), 6), 0.5), labels)
    assert model.evaluate(np.eye(6), [*"abcdef"], coverage=0.95)["shared_bar"] == [*"cdf"]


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
    held, classifier = by_hand.read(tmp_path / "m")[1], whytree.load(tmp_path / "m")
    labels, own = held["held_out.labels"], held["held_out.true_probability"]
    # Only the probability of the true class counts, so the rest is spread evenly.
    calibration = np.repeat((1 - own[:, None]) / 7, 8, axis=1)
    calibration[np.arange(len(labels)), labels] = own
    new = classifier.predict_proba(tmp_path / "test.npz")
    expected = sets_of_mapie(calibration, labels, 0.9, new)

    rows = cli("predict", tmp_path / "m", tmp_path / "test.npz", "--coverage", 0.9, "--json").json
    assert [set(row["set"]) for row in rows] == [set(classifier.classes_[own]) for own in expected]
    assert len({len(row["set"]) for row in rows}) > 1
    assert all(row["review"] == (row["set"] != [row["label"]] or row["unfamiliar"]) for row in rows)
    for command in ("predict", "evaluate"):
        said = cli(command, tmp_path / "m", tmp_path / "test.npz", "--coverage", 0.99)
        assert "bar of their own" in said.out + said.err


def test_a_level_that_cannot_be_promised_is_refused():
    image = np.eye(6)[:1]
    assert calibrated(*answers(19, 0)).answer(image, coverage=0.95)[0]["set"]
    with pytest.raises(WhytreeError, match="at least 19 held-out .* has 18.* Ask for 0.947 or"):
        calibrated(*answers(18, 0)).answer(image, coverage=0.95)
    for coverage in (0, 1, 95, float("nan")):
        with pytest.raises(WhytreeError, match="coverage"):
            calibrated(*answers(19, 0)).answer(image, coverage=coverage)


@pytest.mark.parametrize("command", ["predict", "explain", "evaluate"])
def test_a_format_1_model_has_no_sets_and_says_so(refused, command):
    error = refused(command, FORMAT_1 / "tree.whytree", FORMAT_1 / "test.npz", "--coverage", 0.9)
    assert "older whytree" in error
    assert "Fit it again" in error


def only_familiar_near(*centroids):
    return {"centroids": by_hand.floats(centroids), "familiar_above": 0.0}


def test_review_and_its_figures():
    images = logs([[0.9, 0.1, 0], [0.4, 0.6, 0], [0.34, 0.33, 0.33], [0, 1, 0.0]] * 2)
    images[7] += 30  # This changes no probability, but makes it unfamiliar.
    familiarity = only_familiar_near(*-np.eye(3)[[0, 0, 2]] - 1)
    model = with_bars(by_hand.identity("abc", familiarity=familiarity), [0.35] * 3)
    rows = model.answer(images)
    assert [row["review"] for row in rows] == [False, True, True, False, False, True, True, True]
    assert rows[1]["set"] == ["b", "a"]
    figures = model.evaluate(images, [*"aaabbbab"])
    assert (figures["coverage"], figures["reviewed"]) == (5 / 8, 5 / 8)
    assert figures["accuracy_unreviewed"] == pytest.approx(2 / 3)
    assert figures["coverage_per_class"] == {"a": 0.5, "b": 0.75, "c": None}
    assert figures["wrongly_passed_per_class"] == {"a": 0, "b": 0.25, "c": None}
    assert figures["confusion"] == {"a": {"a": 3, "b": 1}, "b": {"b": 3, "a": 1}}


def test_a_set_of_one_class_that_is_not_the_answer_is_reviewed():
    (row,) = with_bars(by_hand.identity("ab"), [0.9, 0.1]).answer(logs([[0.7, 0.3]]))
    assert (row["set"], row["review"]) == (["b"], True)


def test_an_answer_that_stops_short_counts_as_reviewed():
    model, image = with_bars(by_hand.identity("ab"), [0.5, 0.5], stop_below=0.8), logs([[0.7, 0.3]])
    assert model.answer(image)[0]["review"]
    assert model.evaluate(image, ["a"])["reviewed"] == 1


def test_the_curve_hands_over_the_unfamiliar_and_then_the_doubtful():
    images = logs([[0.99, 0.01], [0.51, 0.49], [0.9, 0.1], [0.8, 0.2]])
    images[0] += 30
    model = by_hand.loaded(
        by_hand.identity("ab", familiarity=only_familiar_near([-1, -1], [-1, -1]))
    )
    curve = [tuple(point.values()) for point in model.evaluate(images, [*"bbaa"])["handover"]]
    assert curve == [(0, 0.5), (0.25, 2 / 3), (0.5, 1), (0.75, 1)]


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
    classes = ["herring gull", "ring-billed gull", "tern", "wren"]
    nodes = [
        by_hand.node("birds", [], np.zeros((4, 2)), [0, 0]),
        by_hand.node("gulls", [], np.eye(4)[:, :2], [0, 0]),
        by_hand.node("tern and wren", [], np.eye(4)[:, 2:], [0, 0]),
    ]
    model = by_hand.identity(classes, tree=[[0, 1], [2, 3]], nodes=nodes)
    image = [[5 - names.index(name) / 9 if name in names else 0 for name in classes]]
    (row,) = with_bars(model, [0.3] * 4).answer(np.array(image))
    assert (row["set"], row["set_name"]) == (names, expected)
