import numpy as np
import pytest
import toy
from shown import Shown


@pytest.fixture
def edit(cli, toy_model, tmp_path):
    def run(*flags, model=toy_model, name="new.whytree"):
        before = model.read_bytes()
        outcome = cli("edit", model, "-o", tmp_path / name, *flags)
        assert model.read_bytes() == before
        return Shown(tmp_path / name), outcome

    return run


def test_dropping_without_data_leaves_the_other_weights(edit, toy_model):
    old, (new, outcome) = Shown(toy_model), edit("--drop", "Hooves")
    assert set(old.concepts) - set(new.concepts) == {"hooves"}
    assert new.card["edits"] == [{"action": "drop", "concept": "hooves", "node": None}]
    assert new.card["held_out"] is None
    assert "--data" in outcome.out
    for before, after in zip(old.branches, new.branches, strict=True):
        assert after["weights"] == {c: w for c, w in before["weights"].items() if c != "hooves"}


def test_a_refit_reports_what_a_drop_costs(edit, toy_model, toy_files):
    place = Shown(toy_model).node_above("horse")
    drops = ["--drop", f"hooves@{place}", "--drop", "whiskers", "--drop", "wet nose"]
    new, outcome = edit(*drops, "--data", toy_files / "train.npz")
    assert new.card["edits"][0]["node"] == place
    assert new.card["held_out"]["explained"] < Shown(toy_model).card["held_out"]["explained"] - 0.1
    assert f"before, {new.card['held_out']['accuracy']:.1%} after" in outcome.out


def test_an_added_concept_goes_to_the_branch_that_shows_it(edit, toy_files, tmp_path):
    edit("--drop", "hooves", name="less.whytree")
    new, _ = edit(
        "--add", "hooves", "--data", toy_files / "train.npz", model=tmp_path / "less.whytree"
    )
    assert new.classes_using("hooves") == {"horse"}
    assert [one["action"] for one in new.card["edits"]] == ["drop", "add"]


def test_an_erased_direction_no_longer_moves_the_model(edit, toy_files):
    new, _ = edit("--erase", "hooves", "--data", toy_files / "train.npz")
    images = toy.images(per_class=2).vectors
    hooves = toy.VECTORS["hooves"]
    mirrored = images - 2 * np.outer(images @ hooves, hooves)  # It keeps their length.
    before, after = (np.log(new.classifier.predict_proba(one)) for one in (images, mirrored))
    assert after == pytest.approx(before, abs=2e-2)


def test_renaming_changes_nothing_else(edit, toy_model):
    old = Shown(toy_model)
    new, _ = edit("--rename", f"{old.node_names[1]}=a=b")
    assert new.node_names[1] == "a=b"
    assert (new.json["model"], new.card["held_out"]) == (old.json["model"], old.card["held_out"])


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ([], "Nothing to change"),
        (["--drop", "hoofs"], "Did you mean 'hooves'"),
        (["--drop", "hooves@nowhere"], "no node 'nowhere'"),
        (["--add", "mane"], "--data"),
        (["--rename", "nowhere"], "NODE=NAME"),
    ],
)
def test_refusals(refused, toy_model, tmp_path, flags, advice):
    assert advice in refused("edit", toy_model, "-o", tmp_path / "x", *flags)
    assert not (tmp_path / "x").exists()


def test_the_original_is_never_overwritten(refused, toy_model):
    assert "would be lost" in refused("edit", toy_model, "-o", toy_model, "--drop", "hooves")


def test_a_refit_that_changes_nothing_keeps_the_answers_and_the_figures(edit, toy_model, toy_files):
    old = Shown(toy_model)
    new, outcome = edit("--rename", f"{old.node_names[1]}=some", "--data", toy_files / "train.npz")
    held = old.card["held_out"]
    assert (new.json["model"], new.card["held_out"]) == (old.json["model"], held)
    assert f"{held['accuracy']:.1%} before, {held['accuracy']:.1%} after" in outcome.out


def test_before_and_after_are_measured_as_fit_measures(cli, edit, toy_files, tmp_path):
    data, model = toy.written(tmp_path / "x.npz", toy.images(12, noise=0.6)), tmp_path / "noisy"
    cli("fit", data, "--concepts", toy_files / "concepts.npz", "-o", model)
    held = Shown(model).card["held_out"]["accuracy"]
    _, outcome = edit("--drop", Shown(model).concepts[-1], "--data", data, model=model)
    assert f"{held:.1%} before" in outcome.out
    assert held < cli("evaluate", model, data, "--json").json["accuracy"] - 0.1


def test_the_others_of_a_group_keep_what_one_class_loses(edit, toy_model):
    old, (new, outcome) = Shown(toy_model), edit("--drop", "fur@cat")
    had, has = old.classes_using("fur"), new.classes_using("fur")
    assert (had, has) == ({"cat", "dog", "horse"}, {"dog", "horse"})
    assert "lost it too" not in outcome.err
    images, others = toy.images(per_class=2).vectors, old.classifier.classes_ != "cat"
    before, after = (np.log(m.classifier.predict_proba(images))[:, others] for m in (old, new))
    assert np.diff(after) == pytest.approx(np.diff(before), abs=1e-3)


def test_a_concept_can_be_dropped_or_added_for_one_class(edit, refused, toy_model, toy_files):
    assert Shown(toy_model).classes_using("hooves") == {"horse"}
    dropped, outcome = edit("--drop", "hooves@horse")
    assert (dropped.classes_using("hooves"), "for horse" in outcome.out) == (set(), True)
    _, outcome = edit("--add", "hooves@swan", "--data", toy_files / "train.npz", name="more")
    assert "Added 'hooves' for swan" in outcome.out
    assert "Try hooves@horse" in refused("edit", toy_model, "-o", "x", "--drop", "hooves@cat")
