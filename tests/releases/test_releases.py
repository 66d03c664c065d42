"""A program written against any release keeps working, and its stored models answer alike."""

import json
from pathlib import Path

import pytest
from releases import surface

RELEASES = sorted(Path(__file__).parent.glob("*/surface.json"))
METHODS = sorted(path.stem for path in surface.STORED.glob("*.whytree"))


# Each of these has an upgrade step in the changelog.
REMOVED = ("--concept-labels", "--truth", "concept_labels", "truth")


# A model no longer names its owner's files.
NAMED_FILES = {"source", "concepts", "candidates", "taxonomy"}


def without_removed(names):
    return {name for name in names if name.rpartition(".")[2] not in REMOVED[:3]}


@pytest.fixture(params=RELEASES, ids=lambda path: path.parent.name)
def released(request):
    return json.loads(request.param.read_text())


@pytest.mark.parametrize("name", REMOVED)
def test_the_changelog_says_what_replaces_a_removed_name(name):
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text()
    assert f"`{name}`" in changelog or f"`{name}=`" in changelog


def test_every_flag_remains_and_no_new_one_is_required(released):
    today = surface.flags()
    for command, then in released["flags"].items():
        now = today[command]
        assert now["arguments"] == then["arguments"], command
        assert now["flags"].keys() >= without_removed(then["flags"]), command
        assert all(then["flags"].get(flag) for flag, needed in now["flags"].items() if needed)


def test_every_call_in_python_still_binds_alike(released):
    today = surface.signatures()
    for name, parameters in released["signatures"].items():
        positional = [one for one in parameters if one[1] != "KEYWORD_ONLY"]
        assert today[name][: len(positional)] == positional, name
        assert all(one in today[name] or one[0] in REMOVED for one in parameters), name
        assert all(one[2] is not None for one in today[name] if one not in parameters), name


def test_every_setting_remains(released):
    assert set(surface.settings()) >= without_removed(released["settings"])


def test_every_json_key_remains(released, tmp_path):
    today = surface.json_keys(tmp_path)
    for command, keys in released["json"].items():
        assert without_removed(keys) - set(today[command]) == set(), command


def test_new_csv_columns_come_last(released):
    assert surface.csv_columns()[: len(released["csv"])] == released["csv"]


def assert_holds(ours, theirs):
    """Ours has all that theirs has, with the same values."""
    if isinstance(theirs, dict):
        for key in without_removed(theirs) - NAMED_FILES.intersection(
            key for key, value in theirs.items() if "/" in str(value)
        ):
            assert_holds(ours[key], theirs[key])
    elif isinstance(theirs, list):
        for one, other in zip(ours, theirs, strict=True):
            assert_holds(one, other)
    else:
        assert ours == (pytest.approx(theirs, abs=2e-4) if type(theirs) is float else theirs)


@pytest.mark.parametrize("saved_again", [False, True], ids=["as stored", "migrated"])
@pytest.mark.parametrize("method", METHODS)
def test_a_format_1_model_of_each_kind_answers_as_it_did(method, saved_again, cli, tmp_path):
    import whytree

    model = surface.STORED / f"{method}.whytree"
    if saved_again:
        whytree.load(model).save(model := tmp_path / "again.whytree")
    for entry in json.loads((surface.STORED / f"{method}.json").read_text()):
        command, *flags = entry["arguments"]
        printed = cli(command, model, surface.STORED / "few.npz", *flags, "--json").json
        assert_holds(printed, entry["printed"])
