"""`whytree discover`, on models that lack the traits which tell like classes apart."""

from dataclasses import replace

import numpy as np
import pytest
import toy
from shown import Shown

from whytree import ConceptFlowClassifier, WhytreeError

COARSE = ("fur", "feathers", "wheels", "four legs", "beak", "metal body")
TELLING = {traits[-1]: name for name, traits in toy.TRAITS.items()}


@pytest.fixture
def discover(cli, toy_files, tmp_path):
    """Fit `before` with these flags, discover into `after`, and return what was printed."""
    toy.written(tmp_path / "coarse.npz", toy.phrases(COARSE))

    def run(*fit_flags, data=None, words=None, count=6, as_json=True):
        data, before = data or toy_files / "train.npz", tmp_path / "before"
        flags = ("--concepts", tmp_path / "coarse.npz", "--set", "holdout.enabled=false")
        cli("fit", data, "-o", before, *flags, *fit_flags)
        flags = ("--candidates", words or toy_files / "concepts.npz", "--count", count)
        flags += ("--set", "holdout.enough=40", *["--json"] * as_json)
        return cli("discover", before, data, "-o", tmp_path / "after", *flags)

    return run


@pytest.mark.parametrize(
    "flags",
    [("--method", "cbm"), ("--method", "pcbm", "--nec", 2), ("--nodes", 3), ("--method", "cfm")],
)
def test_it_finds_the_missing_traits(flags, discover, cli, toy_files, tmp_path):
    result = discover(*flags).json
    assert len(set(result["added"]) & TELLING.keys()) >= 5
    assert result["after"] > result["before"] + 0.25
    before, after = (
        cli("evaluate", tmp_path / name, toy_files / "test.npz", "--reasons-only", "--json").json[
            "accuracy"
        ]
        for name in ("before", "after")
    )
    assert after > before + 0.25
    model = Shown(tmp_path / "after")
    assert [edit["concept"] for edit in model.card["edits"]] == result["added"]
    assert model.json["method"] == "tree" or model.card["held_out"]["accuracy"] == result["after"]
    explanations = model.classifier.explain(toy.images(per_class=2).vectors)
    present = {r.concept for one in explanations for s in one.path for r in s.reasons if r.present}
    assert present >= set(result["added"]) & TELLING.keys()


def test_in_a_tree_a_word_speaks_only_for_branches_that_it_describes(discover, tmp_path):
    result = discover("--nodes", 3).json
    model = Shown(tmp_path / "after")
    assert all(weight > 0 for one in model.branches for weight in one["weights"].values())
    for word in (word for node in result["nodes"] for word in node["added"]):
        assert word["branch"] == TELLING[word["concept"]]
    # A phrase that only the other classes lack would predict as well, and describe nothing.
    opposites = toy.phrases(tuple(TELLING))._replace(vectors=-toy.phrases(tuple(TELLING)).vectors)
    toy.written(tmp_path / "opposites.npz", opposites)
    for node in discover("--nodes", 3, words=tmp_path / "opposites.npz").json["nodes"]:
        assert all(word["branch"] != TELLING[word["concept"]] for word in node["added"])


def test_it_says_what_was_confused_what_was_added_and_what_changed(discover):
    text = discover("--method", "cbm", count=1, as_json=False).out
    assert "  confused  " in text
    assert any(f"  added     {trait} (for {name})" in text for trait, name in TELLING.items())
    assert "Added 1 concept; NEC went from 6.0 to 7.0." in text
    assert "Held-out accuracy on 48 images, by reasons alone: " in text


def test_words_that_fit_only_the_training_images_show_no_gain(discover, tmp_path):
    noise = replace(toy.images(), labels=np.random.default_rng(0).permutation(toy.images().labels))
    toy.written(tmp_path / "noise.npz", noise)
    assert discover("--method", "cbm", data=tmp_path / "noise.npz", count=20).json["after"] < 0.3


def test_class_names_are_never_discovered(discover, tmp_path):
    words = toy.phrases(("whiskers", "hooves", "long neck"))
    toy.written(tmp_path / "named.npz", words._replace(names=("Cats", "a horse", "long neck")))
    assert discover("--method", "cbm", words=tmp_path / "named.npz").json["added"] == ["long neck"]


def test_a_dropped_concept_stays_out(discover, cli, toy_files, tmp_path):
    dropped = discover("--method", "cbm", count=1).json["added"][0]
    cli("edit", tmp_path / "after", "--drop", dropped, "-o", tmp_path / "edited")
    flags = ("--candidates", toy_files / "concepts.npz", "--json", "-o", tmp_path / "again")
    added = cli("discover", tmp_path / "edited", toy_files / "train.npz", *flags).json["added"]
    assert len(added) == 10
    assert dropped not in added


def test_words_take_the_place_of_unnamed_directions(discover, tmp_path):
    outcome = discover("--method", "pcbm-h")
    assert "unnamed directions are left out" in outcome.err
    assert outcome.json["before"] < 0.75 < outcome.json["after"]
    (explanation,) = Shown(tmp_path / "after").classifier.explain(toy.images(1).vectors[:1])
    assert [step.unexplained for step in explanation.path] == [0]


def test_one_image_a_class_leaves_nothing_to_hold_out(discover, tmp_path):
    toy.written(tmp_path / "few.npz", toy.images(per_class=1))
    text = discover("--method", "cbm", data=tmp_path / "few.npz", as_json=False).out
    assert "not measured, as no class has a second image" in text


def test_refusals(cli, refused, discover, toy_files, tmp_path):
    discover("--method", "cbm", count=1)
    command = ("discover", tmp_path / "before", toy_files / "train.npz", "-o", tmp_path / "x")
    assert "has or had all of them" in refused(*command, "--candidates", tmp_path / "coarse.npz")
    assert "discovery.count" in refused(*command, "--count", 0)
    cli("fit", toy_files / "train.npz", "-o", tmp_path / "before", "--method", "probe")
    assert "probe model has no concepts" in refused(*command)


def test_a_model_with_several_labels_a_picture_is_refused(refused, toy_files, tmp_path):
    images = toy.images(per_class=5)
    labels = np.column_stack([images.labels < 3, images.labels % 2])
    settings, concepts = {"holdout.enabled": False}, toy_files / "concepts.npz"
    classifier = ConceptFlowClassifier(concepts=concepts, backbone=toy.BACKBONE, settings=settings)
    classifier.fit(images.vectors, labels).save(tmp_path / "m")
    command = "discover", tmp_path / "m", toy_files / "train.npz", "-o", tmp_path / "x"
    assert "several labels a picture" in refused(*command)
    with pytest.raises(WhytreeError, match="several labels a picture"):
        classifier.discover(images.vectors, labels)
