"""Settings from files, `--set` and flags, as a model's card records them."""

import pytest

from whytree import ConceptFlowClassifier, WhytreeError


@pytest.fixture
def fit(toy_files, tmp_path):
    return "fit", toy_files / "train.npz", "-o", tmp_path / "m.whytree"


@pytest.fixture
def card(cli, fit):
    def fitted(*options):
        cli(*fit, "--set=holdout.enabled=no", *options)
        return cli("show", fit[-1], "--json").json["card"]

    return fitted


def test_flags_beat_assignments_which_beat_the_file(card, tmp_path):
    (config := tmp_path / "c.yaml").write_text(
        "method: probe\nseed: 1\nnec: 1\nbudget: 1\ntraining:\n  epochs: 7\ntraining.penalty: 1e-3"
    )
    settings = card("--config", config, "--set=nec=2", "--set=budget=2", "--budget=3")["settings"]
    assert (settings["seed"], settings["nec"], settings["budget"]) == (1, 2, 3)
    assert (settings["training"]["epochs"], settings["training"]["penalty"]) == (7, 0.001)


def test_a_path_in_a_file_is_relative_to_it(card, toy_files, tmp_path):
    (tmp_path / "random").mkdir()
    (tmp_path / "words.npz").write_bytes((toy_files / "concepts.npz").read_bytes())
    (tmp_path / "c.yaml").write_text("concepts: [words.npz, random]\ntraining:\n  # epochs: 1")
    found = card("--config", tmp_path / "c.yaml", "--method=cbm", "--set=random.count=3")
    assert [one["source"] for one in found["sources"]] == ["file", "random"]


def test_assignments_are_read_by_the_type_of_their_setting(card):
    given = "method=probe", "cleaning.allowed_names=[a, b]", "llm.model=007", "nec=null"
    settings = card(*(f"--set={one}" for one in given))["settings"]
    assert settings["cleaning"]["allowed_names"] == ["a", "b"]
    assert settings["holdout"]["enabled"] is False
    assert (settings["llm"]["model"], settings["nec"]) == ("007", None)


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"budgit": 3}, "Did you mean 'budget'"),
        ({"selector": "lasso"}, "Did you mean 'selection.selector'"),
        ({"training": {"epoch": 3}}, "Did you mean 'training.epochs'"),
        ({"holdout": False}, "holdout.enabled"),
        ({"method": "cmf"}, "Did you mean 'cfm'"),
        ({"selection.selector": "laso"}, "Did you mean 'lasso'"),
        ({"budget": "many"}, "'budget' cannot be 'many': it should be a valid integer"),
        ({"nec": 0}, "greater than 0"),
        ({"nec": "nan"}, "finite"),
    ],
)
def test_a_mistake_names_the_nearest_valid_choice(changes, advice, toy_files):
    with pytest.raises(WhytreeError, match=advice):
        ConceptFlowClassifier(settings=changes).fit(toy_files / "train.npz")


def test_a_mistake_in_a_file_names_the_file(refused, fit, tmp_path):
    (tmp_path / "c.yaml").write_text("- a list")
    assert "c.yaml: holds no settings" in refused(*fit, "--config", tmp_path / "c.yaml")
    assert "key=value" in refused(*fit, "--set", "seed")
