"""`fit --from`: a model's settings, edits and names outlive a new fit."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import toy
from releases.surface import STORED
from shown import Shown


@pytest.fixture(scope="module")
def without_buses(tmp_path_factory):
    images = toy.images(per_class=20)
    fewer = images.take(np.flatnonzero(images.labels != toy.CLASSES.index("bus")))
    return toy.written(tmp_path_factory.mktemp("from") / "fewer.npz", fewer)


@pytest.fixture
def edited(cli, without_buses, toy_files, tmp_path):
    concepts = shutil.copy(toy_files / "concepts.npz", tmp_path)
    cli("fit", without_buses, "--concepts", concepts, "--nec", 4, "-o", tmp_path / "first")
    node = Shown(tmp_path / "first").node_above("car")
    edits = ["--drop", "whiskers", "--rename", f"{node}=on the road", "--data", without_buses]
    cli("edit", tmp_path / "first", *edits, "-o", tmp_path / "edited")
    return tmp_path / "edited"


def test_the_same_images_give_the_same_answers(cli, edited, without_buses, tmp_path):
    outcome = cli("fit", without_buses, "--from", edited, "-o", tmp_path / "again")
    old, new, test = Shown(edited), Shown(tmp_path / "again"), toy.images(seed=2).vectors
    assert (new.concepts, new.node_names) == (old.concepts, old.node_names)
    assert new.classifier.predict_proba(test) == pytest.approx(
        old.classifier.predict_proba(test), abs=0.01
    )
    assert "Replayed 2 edits" in outcome.out


def test_new_images_and_a_new_class_join_the_edited_tree(cli, edited, toy_files):
    outcome = cli("fit", toy_files / "train.npz", "--from", edited, "-o", edited)
    model = Shown(edited)
    assert model.classes_under("on the road") >= {"bus", "car"}
    assert "whiskers" not in model.concepts
    assert model.json["nec"] <= 4
    assert "Images: 140 before, 240 now." in outcome.out
    assert "New classes: bus." in outcome.out
    assert "New concepts: row of windows" in outcome.out


def test_a_flag_wins_over_the_models_own_setting(cli, edited, without_buses):
    cli("fit", without_buses, "--from", edited, "--nec", 2, "-o", edited)
    assert Shown(edited).json["nec"] <= 2


def test_a_refit_needs_no_concept_file(cli, edited, toy_files):
    edited.with_name("concepts.npz").unlink()
    outcome = cli("fit", toy_files / "train.npz", "--from", edited, "-o", edited)
    assert "New concepts: row of windows" in outcome.out


def test_without_its_concept_file_a_format_1_model_lends_its_own_concepts(cli, tmp_path):
    old = shutil.copy(STORED / "tree.whytree", tmp_path)
    outcome = cli("fit", STORED / "train.npz", "--from", old, "-o", tmp_path / "new")
    assert "only its own concepts are used" in outcome.err
    assert set(Shown(tmp_path / "new").concepts) <= set(Shown(old).concepts)


def test_a_refit_keeps_the_tree_of_a_taxonomy_that_is_gone(cli, toy_files, tmp_path):
    tree, model = tmp_path / "tree.yaml", tmp_path / "m"
    tree.write_text("odd: [cat, bus, swan]\neven: [dog, horse, sparrow, car, truck]\n")
    flags = "--concepts", toy_files / "concepts.npz", "--set", f"hierarchy.taxonomy={tree}"
    cli("fit", toy_files / "train.npz", *flags, "-o", model)
    tree.unlink()
    assert "as they were" in cli("fit", toy_files / "train.npz", "--from", model, "-o", model).out


def test_a_format_1_models_edits_replay(cli, tmp_path):
    old = Shown(STORED / "edited.whytree")
    flags = ["--from", STORED / "edited.whytree", "--concepts", STORED / "concepts.npz"]
    cli("fit", STORED / "train.npz", *flags, "-o", tmp_path / "new")
    new = Shown(tmp_path / "new")
    gone = {one["concept"] for one in old.card["edits"] if one["action"] in ("drop", "erase")}
    assert gone
    assert not gone & set(new.concepts)
    assert new.node_names == old.node_names


def test_a_renamed_class_is_known_by_its_images_though_it_gained_some(cli, toy_model, tmp_path):
    images, more = toy.images(), toy.images(per_class=10, seed=5)
    more = more.take(more.labels == toy.CLASSES.index("horse"))
    classes = ["pony" if name == "horse" else name for name in toy.CLASSES]
    vectors, labels = np.vstack([images.vectors, more.vectors]), [*images.labels, *more.labels]
    data = toy.written(tmp_path / "more.npz", toy.image_set(vectors, labels, classes))
    assert "horse to pony" in cli("fit", data, "--from", toy_model, "-o", tmp_path / "m").out


def test_a_corrected_label_follows_its_class_to_a_new_name(cli, toy_files, tmp_path):
    images, marks, model = toy.images(), tmp_path / "marks.csv", tmp_path / "m"
    marks.write_text(f"image,label: dog\n{images.ids[0]},yes\n")
    flags = "--concepts", toy_files / "concepts.npz", "--marks", marks
    cli("fit", toy_files / "train.npz", *flags, "-o", model)
    classes = tuple("hound" if name == "dog" else name for name in toy.CLASSES)
    renamed = toy.written(tmp_path / "renamed.npz", replace(images, classes=classes))
    cli("fit", renamed, "--from", model, "-o", model)
    counts = Shown(model).card["data"]["per_class"]
    assert (counts["hound"], counts["cat"], "dog" in counts) == (31, 29, False)
