import numpy as np
import pytest
import toy

from whytree.model.file import load_model


@pytest.fixture
def edit(cli, toy_model, tmp_path):
    def run(*flags, model=toy_model, name="new.whytree"):
        before = model.read_bytes()
        outcome = cli("edit", model, "-o", tmp_path / name, *flags)
        assert model.read_bytes() == before
        return load_model(tmp_path / name), outcome

    return run


def node_of(model, concept):
    return next(
        n for n, node in zip(model.tree.names, model.nodes, strict=True) if concept in node.concepts
    )


def test_dropping_without_data_leaves_the_other_weights(edit, toy_model):
    old, (new, outcome) = load_model(toy_model), edit("--drop", "Hooves")
    assert set(old.concepts) - set(new.concepts) == {"hooves"}
    assert [one.to_dict() for one in new.card.edits] == [
        {"action": "drop", "concept": "hooves", "node": None}
    ]
    assert new.card.held_out is None
    assert "--data" in outcome.out
    kept = [n.concept_weights[[c != "hooves" for c in n.concepts]] for n in old.nodes]
    assert all(np.array_equal(w, n.concept_weights) for w, n in zip(kept, new.nodes, strict=True))


def test_a_refit_reports_what_a_drop_costs(edit, toy_model, toy_files):
    place = node_of(load_model(toy_model), "hooves")
    drops = ["--drop", f"hooves@{place}", "--drop", "whiskers", "--drop", "wet nose"]
    new, outcome = edit(*drops, "--data", toy_files / "train.npz")
    assert new.card.edits[0].node == place
    assert new.card.held_out.explained < load_model(toy_model).card.held_out.explained - 0.1
    assert f"before, {new.card.held_out.accuracy:.1%} after" in outcome.out


def test_an_added_concept_goes_to_the_branch_that_shows_it(edit, toy_files, tmp_path, monkeypatch):
    edit("--drop", "hooves", name="less.whytree")
    encode = lambda _, texts: np.array([toy.VECTORS[text] for text in texts])  # noqa: E731
    monkeypatch.setattr("whytree.encode.encoder.Encoder.encode_texts", encode)
    new, _ = edit(
        "--add", "hooves", "--data", toy_files / "train.npz", model=tmp_path / "less.whytree"
    )
    assert [name for i, name in enumerate(new.classes) if "hooves" in new.concepts_of(i)] == [
        "horse"
    ]
    assert [one.action for one in new.card.edits] == ["drop", "add"]


def test_an_erased_direction_no_longer_moves_the_model(edit, toy_files):
    new, _ = edit("--erase", "hooves", "--data", toy_files / "train.npz")
    images = toy.images(per_class=2).vectors
    pushed = images + toy.VECTORS["hooves"]
    assert new.class_scores(pushed) == pytest.approx(new.class_scores(images), abs=1e-2)


def test_renaming_changes_nothing_else(edit, toy_model):
    old = load_model(toy_model)
    new, _ = edit("--rename", f"{old.tree.names[1]}=a=b")
    assert new.tree.names[1] == "a=b"
    assert (new.fingerprint, new.card.held_out) == (old.fingerprint, old.card.held_out)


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
    old = load_model(toy_model)
    new, outcome = edit("--rename", f"{old.tree.names[1]}=some", "--data", toy_files / "train.npz")
    held = old.card.held_out
    assert (new.fingerprint, new.card.held_out) == (old.fingerprint, held)
    assert f"{held.accuracy:.1%} before, {held.accuracy:.1%} after" in outcome.out


def test_before_and_after_are_measured_as_fit_measures(cli, edit, toy_files, tmp_path):
    data, model = toy.written(tmp_path / "x.npz", toy.images(12, noise=0.6)), tmp_path / "noisy"
    cli("fit", data, "--concepts", toy_files / "concepts.npz", "-o", model)
    held = load_model(model).card.held_out.accuracy
    _, outcome = edit("--drop", load_model(model).concepts[-1], "--data", data, model=model)
    assert f"{held:.1%} before" in outcome.out
    assert held < cli("evaluate", model, data, "--json").json["accuracy"] - 0.1


def test_the_others_of_a_group_keep_what_one_class_loses(edit, toy_model):
    old, (new, outcome) = load_model(toy_model), edit("--drop", "fur@cat")
    had, has = (
        {name for label, name in enumerate(model.classes) if "fur" in model.concepts_of(label)}
        for model in (old, new)
    )
    assert (had, has) == ({"cat", "dog", "horse"}, {"dog", "horse"})
    assert "lost it too" not in outcome.err
    images, others = toy.images(per_class=2).vectors, np.array(old.classes) != "cat"
    before, after = (model.class_scores(images)[:, others] for model in (old, new))
    assert after == pytest.approx(before, abs=1e-3)


def test_a_concept_can_be_dropped_or_added_for_one_class(edit, refused, toy_model, toy_files):
    def users(model):
        return {name for i, name in enumerate(model.classes) if "hooves" in model.concepts_of(i)}

    assert users(load_model(toy_model)) == {"horse"}
    dropped, outcome = edit("--drop", "hooves@horse")
    assert (users(dropped), "for horse" in outcome.out) == (set(), True)
    _, outcome = edit("--add", "hooves@swan", "--data", toy_files / "train.npz", name="more")
    assert "Added 'hooves' for swan" in outcome.out
    assert "Try hooves@horse" in refused("edit", toy_model, "-o", "x", "--drop", "hooves@cat")
