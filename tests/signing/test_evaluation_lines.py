import numpy as np
import toy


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
