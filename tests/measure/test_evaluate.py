"""The figures of `evaluate`, on models that can be worked out on paper, and how they print."""

import numpy as np
import pytest
import toy
from by_hand import bank, identity, loaded, node, pets
from scipy.stats import binomtest


def flat(concepts, weights, bias, width):
    """The image's numbers beyond the concepts' own are the overall look."""
    rest = range(len(concepts), width)
    return loaded(
        identity(
            "xy",
            bank=bank(concepts, width, unnamed=rest),
            nodes=[node("all", concepts, weights, bias)],
        )
    )


@pytest.mark.parametrize("right", [0, 17, 20])
def test_the_interval_is_wilsons(right):
    result = loaded(identity("ab")).evaluate(
        np.eye(2)[[0] * right + [1] * (20 - right)], ["a"] * 20
    )
    expected = binomtest(right, 20).proportion_ci(method="wilson")
    assert result["interval"] == pytest.approx(list(expected), abs=1e-6)


def test_a_mistake_counts_at_the_step_where_it_was_made():
    cat, dog, car = [2.0, 1, 0], [4, 0, 0], [0, 0, 3]
    result = loaded(pets()).evaluate(np.array([cat, dog, car, car]), ["cat", "cat", "cat", "car"])
    assert [(row["images"], row["accuracy"]) for row in result["per_node"]] == [(4, 0.75), (2, 0.5)]


def test_agreement_counts_steps_and_nec_the_distinct_concepts_on_a_path():
    images = np.array([[2.0, 1, 0], [0, 1, 0]])  # the second overrules the root
    result = loaded(pets()).evaluate(images, ["cat", "cat"])
    assert result["agreement"] == 0.75
    assert result["nec"] == pytest.approx((2 + 1 + 1) / 3)
    assert result["nec_weights"] == pytest.approx(4 / 3)


@pytest.mark.parametrize(
    ("concepts", "shares"), [((), [1, 1, 1]), (("a",), [0, 0.25, 1]), (("a", "b"), [0, 0, 0])]
)
def test_the_unexplained_share_ignores_biases_and_what_all_branches_get(concepts, shares):
    model, images = flat(concepts, [[1, -1], [6, 4]], [3, 0], 2), [[1.0, 0], [3, -1], [0, 1]]
    results = [model.evaluate(np.array([image]), ["x"]) for image in images]
    assert [result["unexplained"] for result in results] == pytest.approx(shares)
    assert (results[0]["cue"] is None) == (results[0]["cue_words"] is None) == (not concepts)


def section(text, heading):
    """The rows under a heading, as lists of cells."""
    rows = text.partition(heading)[2].splitlines()[1:]
    rows = rows[: next((n for n, row in enumerate(rows) if not row.startswith(" ")), None)]
    return [[cell.strip() for cell in row.split("  ") if cell] for row in rows]


def test_the_trade_the_coverage_and_the_matrix_are_those_of_the_json(cli, toy_model, tmp_path):
    toy.written(tmp_path / "hard.npz", toy.images(25, seed=3, noise=0.35))
    command = ("evaluate", toy_model, tmp_path / "hard.npz", "--coverage", 0.95)
    result, text = cli(*command, "--json").json, cli(*command).out

    shares, accuracies = section(text, "If a person takes")
    assert shares == ["Handed over", "0%", "5%", "10%", "20%", "30%", "50%"]
    assert accuracies[1] == f"{result['accuracy']:.1%}"
    assert accuracies[-1] == f"{result['handover'][10]['accuracy_unreviewed']:.1%}"
    assert ["Handed over for review", f"{result['reviewed']:.1%}"] in section(text, "With sets")
    assert "Less than was asked" in text  # These images are noisier than its own.

    weakest = min(result["coverage_per_class"].values())
    header, first, *_ = section(text, "By class")
    assert (header, first[1]) == (["coverage", "accuracy", "wrongly passed"], f"{weakest:.1%}")
    _, *rows = section(text, "Confusion")
    for _, name, *counts in rows:
        found = {rows[n][1]: int(count) for n, count in enumerate(counts) if count != "·"}
        assert found == result["confusion"][name]
    assert len(rows) == 8


def test_with_many_classes_the_commonest_mistakes_are_listed(cli, tmp_path):
    rng, labels = np.random.default_rng(0), np.repeat(range(100), 6)
    means, classes = rng.normal(size=(100, 64)), tuple(f"kind {n}" for n in range(100))
    for name, shown in {"train": labels, "test": np.where(labels == 7, 8, labels)}.items():
        vectors = (means[shown] + rng.normal(size=(600, 64)) * (1 + (labels > 50))[:, None]).astype(
            "f"
        )
        names = tuple(f"{name}-{row}" for row in range(600))
        toy.written(tmp_path / f"{name}.npz", toy.image_set(vectors, labels, classes, names, ""))
    flags = ("--method", "probe", "--set", "holdout.enabled=false")
    cli("fit", tmp_path / "train.npz", *flags, "-o", tmp_path / "m")
    text = cli("evaluate", tmp_path / "m", tmp_path / "test.npz").out
    assert section(text, "Confusion")[1] == ["kind 7", "kind 8", "6 of 6"]
    assert max(map(len, text.splitlines())) <= 100
    assert len(text.splitlines()) < 70
