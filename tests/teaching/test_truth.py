"""Measuring reasons against marks."""

import shutil
from pathlib import Path

import marked_world as world
import numpy as np
import toy

import whytree


def test_evaluate_measures_truth(files, cli):
    arguments = files / "test.npz", "--marks", files / "test.csv"
    plain, taught = (
        cli("evaluate", files / f"{name}.whytree", *arguments, "--json").json
        for name in ("plain", "taught")
    )
    assert plain["truth_interval"][1] < 0.7 < taught["truth_interval"][0] < taught["truth"]
    assert taught["concept_auc"]["acorns"] == 1
    assert taught["concept_auc_within_class"]["acorns"] is None
    text = cli("evaluate", files / "taught.whytree", *arguments).out
    assert f"Truth: {taught['truth']:.2f} on {taught['truth_reasons']} marked main reasons" in text
    assert f"usual reasons {taught['truth_of_class_table']:.2f}" in " ".join(text.split())


def test_a_mark_that_taught_the_model_is_no_proof(files, cli):
    model, marks = files / "taught.whytree", files / "train.csv"
    outcome = cli("evaluate", model, files / "train.npz", "--marks", marks, "--json")
    assert outcome.json["truth"] is outcome.json["truth_interval"] is None
    assert "that taught this model" in outcome.err


def test_a_blank_beside_only_yes_is_not_a_no(files, cli, tmp_path):
    world.add_answers(tmp_path / "m.csv", [("ash/1-0.jpg", "black buds", "yes")])
    world.add_answers(tmp_path / "m.csv", [("oak/1-159.jpg", "acorns", "yes (model)")])
    arguments = files / "taught.whytree", files / "test.npz", "--marks", tmp_path / "m.csv"
    outcome = cli("evaluate", *arguments)
    assert "Truth: 1.00 on 2 marked main reasons, 1 model-labelled" in outcome.out
    assert "never says no" in outcome.err


def test_marks_on_held_out_images_do_not_teach_the_model_measured_on_them():
    """Were they learned, these random marks on so few images would confirm their own reasons."""
    data, _ = world.images(per_class=12)
    whims = (np.random.default_rng(0).random((300, 48)) < 0.5).astype(np.float32)
    phrases = dict(zip(world.CONCEPTS, world.phrases().vectors[:, :700], strict=True))
    columns = {f"whim {number}": column for number, column in enumerate(whims)}
    model = whytree.ConceptFlowClassifier(phrases=phrases)
    model.fit(data.vectors[:, :700], data.labels, marks=columns)
    own = [
        columns[reason.concept][row]
        for row, one in enumerate(model.explain(data.vectors[:, :700]))
        for reason in one.main_reasons()
        if reason.concept in columns
    ]
    assert model.to_dict()["card"]["teaching"]["truth"] < 0.62 < np.mean(own)


def test_fit_gives_a_truth_only_for_random_checks(files, cli, tmp_path):
    model, table, data = tmp_path / "m.whytree", tmp_path / "m.csv", files / "train.npz"

    def answered(*flags, remark=""):
        start = model if model.exists() else files / "plain.whytree"
        asked = cli("ask", start, data, "--marks", table, "--count", 60, "--json", *flags).json
        world.add_answers(table, [(*q, word + remark) for *q, word in world.answers(asked)])
        return cli("fit", data, "--from", start, "--marks", table, "-o", model).out

    assert "Held-out truth" not in answered()
    assert "Truth of each class's usual reasons" in answered("--check", remark=" (check)")
    assert 10 < whytree.load(model).to_dict()["card"]["teaching"]["truth_reasons"] <= 60


def test_only_marks_that_tell_pictures_apart_confirm_a_model(files, cli, tmp_path):
    test, truths = world.images(seed=1, rates=world.RARER)
    random = toy.written(tmp_path / "random.npz", toy.phrases(toy.PHRASES[:7]))

    def audited(values):
        table = world.write_marks(tmp_path / "test.csv", test, values)
        data = "--train", files / "rarer-train.npz", "--test", files / "rarer-test.npz"
        flags = "--marks", table, "--random", random, "--resamples", 0, "--json"
        return cli("audit", files / "rarer.whytree", *data, *flags).json

    true = audited(truths)
    assert (true["truth_grade"], set(true["sound_concepts"])) == ("confirmed", {"moss", "acorns"})
    assert true["truth"] > true["truth_of_class_table"] + 0.05
    assert true["seen_where_there"] > 0.95 > 0.05 > true["seen_where_missing"]
    lazy = audited(1.0 * (np.random.default_rng(0).random(truths.shape) < 0.85))
    assert (lazy["truth"] > 0.8, lazy["truth_grade"], lazy["grade"]) == (True, "partly", "mixed")


def test_a_model_of_format_2_says_that_it_leans_and_is_taught_afresh(cli, tmp_path):
    old = shutil.copytree(Path(__file__).parents[1] / "formats" / "2", tmp_path / "old")
    model, data, new = old / "model.whytree", old / "images.npz", tmp_path / "new.whytree"
    (old / "marks.csv").unlink()
    cli("fit", data, "--from", model, "-o", new)
    for command in (["show"], ["explain", data]):
        before, after = (cli(command[0], one, *command[1:]).out for one in (model, new))
        assert ("on the class" in before, "on the class" in after) == (True, False)
    assert cli("show", new, "--json").json["concepts"]["whiskers"]["basis"] == "taught"


def test_the_model_says_how_each_marked_concept_stands(files, cli):
    found = cli("show", files / "taught.whytree", "--json").json["card"]["teaching"]
    states = {name: one["verdict"] for name, one in found["concepts"].items()}
    assert (states["moss"], states["planted on a Monday"]) == ("sound", "unlearned")
    assert states["acorns"] == "follows_class"
    assert found["enough"]
    assert found["truth_interval"][0] > 0.7
    shown = cli("show", files / "taught.whytree").out
    assert "Held-out truth" in shown
    assert "More marks would add little" in shown
    assert "Taught" not in cli("show", files / "plain.whytree").out
