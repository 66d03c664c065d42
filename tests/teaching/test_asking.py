"""`whytree ask`"""

import marked_world as world
import numpy as np
import pytest
import toy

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
    for seed in range(5):
        asked = cli("ask", model, test, "--check", "--count", 30, "--seed", seed, "--json").json
        world.add_answers(table := tmp_path / f"{seed}.csv", world.answers(asked, seed=1))
        found = cli("evaluate", model, test, "--marks", table, "--json").json
        assert found["truth_reasons"] == 30
        covered.append(found["truth_interval"][0] < whole < found["truth_interval"][1])
    assert sum(covered) >= 4


def test_further_checks_measure_what_truth_is_compared_with(files, cli, tmp_path):
    arguments = files / "rarer.whytree", files / "rarer-test.npz", "--json"
    whole = cli("evaluate", *arguments, "--marks", files / "rarer-test.csv").json
    table, found = tmp_path / "m.csv", []
    for _ in range(2):
        asked = cli("ask", *arguments, "--marks", table, "--check", "--count", 60).json
        world.add_answers(table, world.answers(asked, seed=1, rates=world.RARER))
        found.append(cli("evaluate", *arguments, "--marks", table).json)
    assert (found[0]["seen_where_missing"], found[0]["truth_beats_chance"]) == (None, False)
    assert (found[1]["seen_where_missing"], found[1]["truth_beats_chance"]) == (0, True)
    assert found[1]["truth_of_class_table"] == pytest.approx(
        whole["truth_of_class_table"], abs=0.05
    )


def test_no_click_is_asked_for_on_embeddings(files, cli):
    flags = "--concept", "planted on a Monday", "--count", 1
    assert "yes @ X Y" not in cli("ask", files / "taught.whytree", files / "test.npz", *flags).out


def test_teaching_asking_and_checking_with_several_labels_an_image(files, cli, tmp_path):
    def labelled(seed):
        data, present = world.images(seed=seed)
        sets = np.c_[np.eye(4, 3)[data.labels], present[:, 4]].astype(int)
        arrays = {"embeddings": data.vectors, "ids": data.ids, "backbone": toy.BACKBONE}
        classes = [*world.CLASSES[:3], "old"]
        np.savez(path := tmp_path / f"{seed}.npz", **arrays, label_sets=sets, classes=classes)
        return path

    model, table, (train, test) = tmp_path / "m.whytree", tmp_path / "m.csv", map(labelled, (0, 1))
    cli("fit", train, "--concepts", files / "concepts.npz", "-o", model)
    asked = cli("ask", model, train, "--count", 120, "--json").json
    world.add_answers(table, world.answers(asked))
    cli("fit", train, "--from", model, "--marks", table, "-o", model)
    assert len(cli("ask", model, test, "--check", "--json").json) == 20
    result = cli("evaluate", model, test, "--marks", files / "test.csv", "--json").json
    assert result["truth_by_concept"]["moss"]["truth"] > 0.9
    assert result["interventions"][0]["accuracy"] == result["accuracy"] > 0.9
    random = toy.written(tmp_path / "random.npz", toy.phrases(toy.PHRASES[:7]))
    flags = "--marks", files / "test.csv", "--random", random, "--resamples", 2, "--json"
    audit = cli("audit", model, "--train", train, "--test", test, *flags).json
    assert (audit["accuracy"], audit["truth"]) == (result["accuracy"], result["truth"])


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
