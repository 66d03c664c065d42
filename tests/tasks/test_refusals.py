"""Requests that a task cannot carry out, each refused in a line that gives the way out."""

from dataclasses import replace

import numpy as np
import pytest
import toy

import whytree
from whytree import ConceptFlowClassifier, WhytreeError

IMAGES = toy.images(per_class=4)


@pytest.fixture(scope="module")
def files(toy_files, toy_model, tmp_path_factory):
    folder, narrow = tmp_path_factory.mktemp("refusals"), toy.unit_rows(IMAGES.vectors[:, :100])
    np.savez(folder / "tests.npz", embeddings=IMAGES.vectors, splits=["test"] * len(IMAGES))
    np.savez(folder / "bare.npz", embeddings=IMAGES.vectors)
    toy.written(folder / "narrow.npz", replace(IMAGES, vectors=narrow, backbone=""))
    toy.written(folder / "pets.npz", IMAGES.take(IMAGES.labels < 2))
    words = toy.phrases(("fur", "beak"))
    toy.written(folder / "short.npz", words._replace(vectors=narrow[:2], backbone=""))
    (folder / "notes.txt").write_text("Not a model.")
    found = {path.stem: path for path in (*folder.iterdir(), *toy_files.glob("*.npz"))}
    return found | {"model": toy_model}


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("fit {tests} -o new", "has no train split"),
        ("fit {bare} -o new", "has no labels on images to train on"),
        ("fit {train} -o {notes}", "is no whytree model"),
        ("fit {train} -o new --backbone other/encoder", "Leave --backbone out"),
        ("fit {train} -o new --none-of-these {narrow}", "vectors of another encoder"),
        ("fit {train} -o new --concepts {short}", "768 wide and the concepts' 100"),
        ("fit {train} -o new --set hierarchy.taxonomy=folders", "no nested class folders"),
        ("fit {train} -o new --concept-backbone other/encoder", "is for --method lf-cbm"),
        ("fit {train} -o new --method lf-cbm --concept-backbone a/b", "not their embeddings"),
        ("predict {model} {narrow}", "100 wide, but the model takes 768"),
        ("explain {model} {test} --where --json", "--where needs the photo"),
        ("evaluate {model} {bare}", "has no labels"),
        ("edit {model} -o new --drop hooves --data {pets}", "Give images of every class"),
        ("edit {model} -o new --add @horse --data {train}", "cannot be empty"),
        ("discover {model} {train} -o new --candidates {short}", "the model's encoder"),
        ("audit {model} --train {train} --test {test} --random {concepts}", "only the real"),
    ],
)
def test_on_the_command_line(refused, files, tmp_path, monkeypatch, command, advice):
    monkeypatch.chdir(tmp_path)
    assert advice in refused(*(word.format(**files) for word in command.split()))
    assert not list(tmp_path.iterdir())
    assert files["notes"].read_text() == "Not a model."


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"groups": ["a"]}, "a value for each"),
        ({"marks": [True]}, "a data frame or a dictionary"),
        ({"marks": {"fur": [True]}}, "for all 32 images"),
    ],
)
def test_in_python(arguments, advice):
    with pytest.raises(WhytreeError, match=advice):
        ConceptFlowClassifier().fit(IMAGES.vectors, IMAGES.labels, **arguments)


def test_labels_must_line_up_with_the_images(toy_model, toy_files):
    model = whytree.load(toy_model)
    for images, labels, advice in [
        (IMAGES.vectors, None, "y is missing"),
        (IMAGES.vectors, ["cat"], "32 images and y 1 labels"),
        (IMAGES.vectors, np.eye(32, 3), "a column of 0 and 1 for each"),
    ]:
        with pytest.raises(WhytreeError, match=advice):
            model.evaluate(images, labels)
    with pytest.raises(WhytreeError, match="brings its own labels"):
        model.fit(toy_files / "train.npz", ["cat"])
