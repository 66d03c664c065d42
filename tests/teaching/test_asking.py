"""`whytree ask`"""

import marked_world as world
import pytest

import whytree


def pairs_of(questions):
    return {(one["id"], one["concept"]) for one in questions}


def test_a_few_rounds_of_answers_make_the_reasons_true(files, cli, tmp_path):
    model, table, asked = files / "plain.whytree", tmp_path / "marks.csv", set()
    data = files / "train.npz", "--marks", table
    for _ in range(2):
        questions = cli("ask", model, *data, "--count", 25, "--json").json
        assert all(one.keys() == {"id", "concept"} for one in questions)
        asked |= pairs_of(questions)
        world.add_answers(table, world.answers(questions))
        cli("fit", *data, "--from", model, "-o", model := tmp_path / "model.whytree")
    assert len(asked) == 50
    result = cli(
        "evaluate", model, files / "test.npz", "--marks", files / "test.csv", "--json"
    ).json
    assert result["accuracy"] > 0.95
    assert result["truth"] > 0.75


def test_nothing_answered_is_asked_again(files, cli, tmp_path):
    arguments = files / "plain.whytree", files / "train.npz", "--marks", tmp_path / "m.csv"
    first = cli("ask", *arguments, "--json").json
    assert not (tmp_path / "m.csv").exists()
    assert cli("ask", *arguments, "--json").json == first
    world.add_answers(tmp_path / "m.csv", [(*pair, "?") for pair in pairs_of(first)])
    rest = cli("ask", *arguments, "--count", 10**6, "--json").json
    assert len(rest) == len(pairs_of(rest) - pairs_of(first)) == 160 * 7 - len(first)
    assert cli("ask", files / "taught.whytree", files / "train.npz", "--json").json == []


def test_one_concept_at_a_time(files, cli, tmp_path):
    def asked(concept, model=files / "plain.whytree"):
        flags = "--marks", tmp_path / "m.csv", "--concept", concept, "--count", 9, "--json"
        return cli("ask", model, files / "train.npz", *flags).json

    ids = world.images()[0].ids
    world.add_answers(tmp_path / "m.csv", [(name, "moss", "yes") for name in ids[3:]])
    assert pairs_of(asked("Moss")) == {(name, "moss") for name in ids[:3]}
    assert len({one["id"].partition("/")[0] for one in asked("a new phrase")}) == 4


def test_a_concept_that_was_edited_out_is_not_asked_about(files, cli, tmp_path):
    model, data = tmp_path / "m.whytree", files / "train.npz"
    unwanted = whytree.load(files / "plain.whytree").get_feature_names_out()[0]
    cli("edit", files / "plain.whytree", "--drop", unwanted, "-o", model)
    asked = {one["concept"] for one in cli("ask", model, data, "--count", 200, "--json").json}
    assert asked == set(world.CONCEPTS) - {unwanted}


def test_checks_are_a_fair_sample_of_the_main_reasons(files, cli, tmp_path):
    model, test = files / "plain.whytree", files / "test.npz"
    whole = cli("evaluate", model, test, "--marks", files / "test.csv", "--json").json["truth"]
    covered = []
    for seed in range(10):
        asked = cli("ask", model, test, "--check", "--count", 30, "--seed", seed, "--json").json
        world.add_answers(table := tmp_path / f"{seed}.csv", world.answers(asked, seed=1))
        found = cli("evaluate", model, test, "--marks", table, "--json").json
        assert found["truth_reasons"] == 30
        covered.append(found["truth_interval"][0] < whole < found["truth_interval"][1])
    assert sum(covered) >= 9


def test_no_image_checks_what_it_taught(files, cli):
    model = files / "taught.whytree"
    assert cli("ask", model, files / "train.npz", "--check", "--json").json == []
    assert "whytree evaluate" in cli("ask", model, files / "test.npz", "--check").out


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--llm"], "Name one with --marks"),
        (["--llm", "--marks", "m.xlsx"], "Save it as CSV"),
        (["--llm", "--marks", "m.csv"], "not their embeddings"),
        (["--check", "--concept", "moss"], "Name no concept"),
        (["--concept", " "], "cannot be empty"),
    ],
)
def test_refusals(files, refused, flags, advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert advice in refused("ask", files / "plain.whytree", files / "train.npz", *flags)
    assert not list(tmp_path.iterdir())


def test_a_method_that_marks_cannot_teach_is_refused(files, cli, refused, tmp_path):
    model, data = tmp_path / "probe.whytree", files / "train.npz"
    cli("fit", data, "--method", "probe", "-o", model)
    assert "Marks cannot teach a probe model" in refused("ask", model, data)
    assert "no reasons to check" in refused("ask", model, data, "--check")
