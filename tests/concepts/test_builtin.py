"""The built-in vocabulary. A caption's shipped vector stands in for photos of its thing."""

import numpy as np
import pytest
import toy

import whytree

NO_HOLDOUT = {"holdout.enabled": False}


@pytest.fixture
def fit(cli, embeddings, pictures_of, tmp_path):
    """Fit on stand-ins for these things, and return what it said and each class's reasons."""

    def run(things, *options):
        means, labels = pictures_of(*things), np.repeat(np.arange(len(things)), 12)
        noise = np.random.default_rng(0).normal(scale=0.2, size=(len(labels), toy.WIDTH))
        data, model = embeddings(things, 20 * means[labels] + noise, labels=labels), tmp_path / "m"
        said = cli("fit", data, "-o", model, "--set", "holdout.enabled=false", *options).err
        return said, [one.main_reasons() for one in whytree.load(model).explain(means)]

    return run


def test_only_a_text_that_is_not_shipped_is_encoded(listed, tmp_path):
    (tmp_path / "mine.txt").write_text("A hooked beak\na zeppelin of cheese\nfur")
    totals, uncached = {}, {"encoder.cache": False, "random.count": 6100}
    with whytree.on_progress(lambda stage, done, total: totals.update({stage: total})):
        listed(["builtin", "random", tmp_path / "mine.txt"], settings=uncached)
    assert totals == {"Encoding phrases": 1}


def test_another_encoder_gets_no_shipped_vectors(tiny_images):
    classifier = whytree.ConceptFlowClassifier("cbm", phrases=["fur"], settings=NO_HOLDOUT)
    assert classifier.fit(tiny_images).transform(np.eye(2, 32)).shape == (2, 1)


def test_images_that_no_subject_fits_cite_nothing_and_get_a_pointer_to_teaching(fit):
    said, reasons = fit(("blood cell", "metal surface"))
    assert "whytree teach" in said
    assert not any(reasons)


def test_only_the_classes_without_a_subject_are_named(fit):
    said, _ = fit(("blood cell", "horse", "bus"))
    assert "fits the images of 'blood cell', so" in said


def test_the_papers_methods_take_the_answers_as_plain_phrases(fit):
    said, reasons = fit(("blood cell", "horse", "bus"), "--method", "cbm")
    assert "No subject" not in said
    assert {reason.basis for own in reasons for reason in own} == {"phrase"}


def test_on_real_photos_no_question_is_answered_twice_or_off_its_subject(listed, shared):
    classifier = whytree.ConceptFlowClassifier(shots=40, settings=NO_HOLDOUT)
    classifier.fit(shared / "embeddings" / "cifar10-train.npz")
    with np.load(shared / "embeddings" / "cifar10-test.npz") as file:
        vectors, truth = file["embeddings"][::10], file["classes"][file["labels"][::10]]
    questions = listed("builtin", data=shared / "embeddings" / "cifar10-train.npz")["questions"]
    question_of = {answer: at for at, one in enumerate(questions) for answer in one["answers"]}
    subjects = {name: set() for name in truth}
    for one in classifier.explain(vectors):
        cited = {reason.concept for step in one.path for reason in step.reasons if reason.cited}
        assert len({question_of[answer] for answer in cited}) == len(cited)
        subjects[one.label] |= {questions[question_of[answer]].get("about") for answer in cited}
    assert "an animal" in subjects["horse"] - subjects["truck"]
    assert "a vehicle" in subjects["truck"] - subjects["horse"]
    assert classifier.score(vectors, truth) > 0.88
