import pytest

from whytree import WhytreeError
from whytree.cli.setting_flags import settings_from
from whytree.settings import Settings
from whytree.settings.parsing import updated


def test_flags_beat_assignments_which_beat_the_file(tmp_path):
    config = tmp_path / "c.yaml"
    config.write_text(
        "seed: 1\nnec: 1\nbudget: 1\ntraining:\n  epochs: 7\ntraining.learning_rate: 1e-3"
    )
    settings = settings_from(config, ["nec=2", "budget=2"], {"budget": 3, "seed": None})
    assert (settings.seed, settings.nec, settings.budget) == (1, 2, 3)
    assert (settings.training.epochs, settings.training.learning_rate) == (7, 0.001)


def test_a_path_in_a_file_is_relative_to_it(tmp_path):
    (tmp_path / "builtin").mkdir()
    (tmp_path / "words.txt").write_text("fur")
    (tmp_path / "c.yaml").write_text("concepts: [words.txt, builtin]\ntraining:\n  # epochs: 1")
    assert settings_from(tmp_path / "c.yaml").concepts == (str(tmp_path / "words.txt"), "builtin")


def test_assignments_are_read_by_the_type_of_their_setting():
    settings = settings_from(
        None, ["concepts=[a, b]", "holdout.probe=no", "llm.model=007", "nec=null"]
    )
    assert (settings.concepts, settings.holdout.probe) == (("a", "b"), False)
    assert (settings.llm.model, settings.nec) == ("007", None)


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
def test_a_mistake_names_the_nearest_valid_choice(changes, advice):
    with pytest.raises(WhytreeError, match=advice):
        updated(Settings(), changes)


def test_a_mistake_in_a_file_names_the_file(tmp_path):
    (tmp_path / "c.yaml").write_text("- a list")
    with pytest.raises(WhytreeError, match="c.yaml: holds no settings"):
        settings_from(tmp_path / "c.yaml")
    with pytest.raises(WhytreeError, match="key=value"):
        settings_from(None, ["seed"])
