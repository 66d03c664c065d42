"""Fits on the built-in vocabulary. A caption's shipped vector stands in for photos of its thing."""

import numpy as np
import pytest
import toy

from whytree.arrays import unit_rows
from whytree.concepts.builtin import builtin_questions
from whytree.concepts.groups import thing_captions
from whytree.concepts.shipped import text_vectors
from whytree.data.embeddings import read_image_embeddings
from whytree.model.explaining import explain
from whytree.model.file import load_model

NO_HOLDOUT = ("--set", "holdout.enabled=false")


@pytest.fixture
def fit(cli, real_encoder, tmp_path):
    """Fit on stand-ins for these things, and return what it said and each class's reasons."""

    def run(things, *options):
        means = text_vectors([thing_captions()[thing] for thing in things], real_encoder)
        labels = np.repeat(np.arange(len(things)), 12)
        noise = np.random.default_rng(0).normal(scale=0.2, size=(len(labels), toy.WIDTH))
        ids = tuple(f"{row}.jpg" for row in range(len(labels)))
        images = toy.image_set(
            unit_rows(20 * means[labels] + noise), labels, things, ids, toy.BACKBONE
        )
        data, model = toy.written(tmp_path / "data.npz", images), tmp_path / "m.whytree"
        said = cli("fit", data, "-o", model, *NO_HOLDOUT, *options).err
        explanations = explain(load_model(model), means, things)
        return said, {one.id: one.main_reasons() for one in explanations}

    return run


def test_images_that_no_subject_fits_cite_nothing_and_get_a_pointer_to_teaching(fit):
    said, reasons = fit(("blood cell", "metal surface"))
    assert "whytree teach" in said
    assert not any(reasons.values())


def test_only_the_classes_without_a_subject_are_named(fit):
    said, _ = fit(("blood cell", "horse", "bus"))
    assert "fits the images of 'blood cell', so" in said


def test_the_papers_methods_take_the_answers_as_plain_phrases(fit):
    said, reasons = fit(("blood cell", "horse", "bus"), "--method", "cbm")
    assert "No subject" not in said
    assert {reason.basis for own in reasons.values() for reason in own} == {"phrase"}


def test_on_real_photos_no_question_is_answered_twice_or_off_its_subject(cli, shared, tmp_path):
    folder, model = shared / "embeddings", tmp_path / "m.whytree"
    cli("fit", folder / "cifar10-train.npz", "--shots", 40, "-o", model, *NO_HOLDOUT)
    test = read_image_embeddings(folder / "cifar10-test.npz").take(np.arange(0, 2000, 10))
    question_of = {answer: one for one in builtin_questions() for answer in one.answers}
    subjects = {name: set() for name in test.classes}
    explanations = explain(load_model(model), test.vectors, test.ids)
    for one in explanations:
        cited = {reason.concept for step in one.path for reason in step.reasons if reason.cited}
        assert len({question_of[answer] for answer in cited}) == len(cited)
        subjects[one.label] |= {question_of[answer].about for answer in cited}
    assert "an animal" in subjects["horse"] - subjects["truck"]
    assert "a vehicle" in subjects["truck"] - subjects["horse"]
    assert (
        np.mean(np.array([one.label for one in explanations]) == np.take(test.classes, test.labels))
        > 0.88
    )
