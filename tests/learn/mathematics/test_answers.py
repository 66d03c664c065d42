"""Questions in a made-up world, where each caption is a known direction."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import toy
from toy_mathematics import toy_task

import whytree
from whytree.arrays import unit_rows
from whytree.concepts.candidates import Candidates
from whytree.concepts.captions import all_captions
from whytree.concepts.groups import thing_captions
from whytree.data.features import Features
from whytree.data.question import Question
from whytree.learn.answers import answers_of, on_subject, unanswered_note
from whytree.learn.recipes import run_recipe
from whytree.learn.sampling import stratified_sample
from whytree.learn.tree.recipe import TreeRecipe
from whytree.marks.marks import Marks
from whytree.model.file import save_model
from whytree.settings import Settings

COVERING = Question(("fur", "feathers", "metal body"))
MAMMALS = Question(("whiskers", "wet nose", "hooves"), about="a beast")
BIRDS = Question(("brown streaks", "long neck"), about="a fowl")
VEHICLES = Question(("low roof", "cargo bed", "row of windows"), about="a motor")
QUESTIONS = (COVERING, MAMMALS, BIRDS, VEHICLES)
MEANS = {"a beast": "four legs", "a fowl": "beak", "a motor": "wheels"}


def vector_of(caption):
    """The sum of the traits that it mentions."""
    traits = [trait for trait in toy.TRUE_PHRASES if trait in caption]
    traits += [trait for about, trait in MEANS.items() if about in caption]
    return unit_rows(sum(toy.VECTORS[trait] for trait in traits or ["unrelated thing 0"]))


def candidates(questions=QUESTIONS, plain=()):
    texts = (*(answer for question in questions for answer in question.answers), *plain)
    things = dict.fromkeys(thing_captions().values(), toy.VECTORS["unrelated thing 1"])
    for thing, trait in [("cow", "four legs"), ("goose", "beak"), ("van", "wheels")]:
        things[thing_captions()[thing]] = toy.VECTORS[trait] * 0.9
    captions = [caption for question in questions for caption in all_captions(question)]
    return Candidates(
        texts,
        toy.phrases(texts).vectors,
        questions=questions,
        captions=things | {caption: vector_of(caption) for caption in captions},
        logit_scale=200.0,
    )


def picture(*traits):
    return Features(unit_rows(sum(toy.VECTORS[trait] for trait in traits))[None])


def seen(features, questions=QUESTIONS):
    answers = answers_of(candidates(questions))
    return dict(zip(answers.names, answers.scores(features)[0], strict=True))


def cited(scores):
    return {name for name, score in scores.items() if score > 0.5}


@pytest.fixture(scope="module")
def task():
    return replace(toy_task(noise=0.02), candidates=candidates())


@pytest.fixture(scope="module")
def model(task):
    return run_recipe(task, Settings())


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    save_model(model, path := tmp_path_factory.mktemp("answers") / "m.whytree")
    return whytree.load(path)


@pytest.fixture(scope="module")
def images():
    return toy.images(per_class=3, seed=2, noise=0.02)


def test_an_answer_is_seen_only_where_its_question_applies():
    assert cited(seen(picture("fur", "four legs", "hooves"))) == {"fur", "hooves"}
    assert cited(seen(picture("feathers", "beak", "hooves"))) == {"feathers"}


def test_a_picture_may_show_none_of_the_answers():
    assert cited(seen(picture("four legs"), (MAMMALS,))) == set()


def test_the_answers_to_a_question_share_one_probability():
    scores = seen(picture("four legs", "whiskers", "hooves"))
    assert scores["whiskers"] == pytest.approx(0.5, abs=0.45)
    assert 0.9 < sum(scores[answer] for answer in MAMMALS.answers) <= 1


def test_a_rival_that_is_never_cited_can_win():
    question = Question(("whiskers",), others=("hooves",))
    features = Features(unit_rows(toy.VECTORS["whiskers"] + 2 * toy.VECTORS["hooves"])[None])
    assert cited(seen(features, (replace(question, others=()),))) == {"whiskers"}
    assert cited(seen(features, (question,))) == set()


def test_a_rare_answer_needs_more_proof():
    features = picture("whiskers", "unrelated thing 0")
    usual, rare = (seen(features, (Question(("whiskers",), odds=odds),)) for odds in (1, 0.05))
    assert usual["whiskers"] == pytest.approx(0.5, abs=0.05)
    assert rare["whiskers"] < 0.2


def test_an_answer_that_names_a_thing_is_not_seen_on_the_thing_alone():
    wordings = (("hooves", "a beast with hooves"),)
    question = Question(("hooves",), about="a beast", caption="{}", wordings=wordings)
    hoofed = Features(unit_rows(1.3 * toy.VECTORS["four legs"] + toy.VECTORS["hooves"])[None])
    assert cited(seen(hoofed, (question,))) == {"hooves"}
    assert cited(seen(picture("four legs"), (question,))) == set()


def test_a_removed_answer_stays_a_rival():
    answers = answers_of(candidates().without(["hooves"]).tidied())
    scores = answers.scores(picture("four legs", "hooves"))[0]
    assert "hooves" not in answers.names
    assert scores[answers.names.index("whiskers")] < 0.01


def test_keeping_some_answers_changes_no_score_and_drops_the_other_captions(images):
    answers, rows = answers_of(candidates()), np.array([7, 0, 3])
    features, kept = Features(images.vectors), answers.keeping(rows)
    np.testing.assert_allclose(kept.scores(features), answers.scores(features)[:, rows], atol=1e-5)
    assert len(answers.keeping(np.array([0])).captions) == len(all_captions(COVERING))


def test_a_fit_cites_what_each_image_shows_and_nothing_else(model, saved, images):
    for one, label in zip(saved.explain(images.vectors), images.labels, strict=True):
        reasons = [reason for step in one.path for reason in step.reasons if reason.cited]
        assert one.label == toy.CLASSES[label]
        assert {reason.concept for reason in reasons} == {
            trait for trait in toy.TRAITS[one.label] if trait in model.bank.names
        }
        assert {reason.basis for reason in reasons} == {"answer"}


def test_a_saved_and_an_exported_model_give_the_same_probabilities(model, saved, images, tmp_path):
    blurred = unit_rows(images.vectors + 0.9 * images.vectors[::-1])
    vectors = np.vstack([images.vectors, blurred, toy.VECTORS["unrelated thing 0"]], dtype="f4")
    expected = model.probabilities(vectors)
    np.testing.assert_allclose(saved.predict_proba(vectors), expected, atol=1e-5)
    saved.export(tmp_path / "m.onnx", head_only=True)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    exported, is_explained = session.run(["probabilities", "explained"], {"embedding": vectors})
    assert is_explained.tolist() == [row["explained"] for row in saved.answer(vectors)]
    assert 0 < is_explained.mean() < 1
    np.testing.assert_allclose(exported, expected, atol=1e-4)


def test_a_heat_map_is_hottest_where_the_answer_is():
    answers = answers_of(candidates((COVERING,)))
    regions = toy.phrases(("wheels", "feathers", "fur", "beak")).vectors.reshape(1, 2, 2, -1)
    heat = answers.heat(replace(picture("fur"), named={"regions": regions}))[0]
    assert [int(one.argmax()) for one in heat[:2]] == [2, 1]


def test_an_erased_direction_no_longer_moves_any_answer():
    answers = answers_of(candidates()).blind_to(toy.VECTORS["hooves"][None])
    plain = picture("fur", "four legs")
    marked = Features(plain.vectors + toy.VECTORS["hooves"])
    np.testing.assert_allclose(answers.scores(marked), answers.scores(plain), atol=1e-3)


@pytest.mark.parametrize("field", ["members", "sizes", "contests", "options", "weights", "powers"])
def test_arrays_that_do_not_fit_together_are_refused(field):
    answers = answers_of(candidates())
    for damaged in (getattr(answers, field)[:-1], getattr(answers, field) - 10_000):
        with pytest.raises(ValueError, match="needs"):
            replace(answers, **{field: damaged})


def test_a_class_that_no_question_is_about_gets_no_built_in_words(task):
    plain = ("wheels", "low roof", "cargo bed", "row of windows", "beak")
    some = replace(candidates((MAMMALS, BIRDS), plain), reserves=frozenset(plain))
    is_vehicle = [name in ("car", "truck", "bus") for name in toy.CLASSES]
    assert on_subject(task.centroids, some)[:, -1].tolist() == is_vehicle
    assert "'car', 'truck' and 'bus'" in unanswered_note(replace(task, candidates=some))
    assert unanswered_note(task) is None

    model = run_recipe(replace(task, candidates=some), Settings())
    assert [bool(model.concepts_of(label)) for label in (0, 6)] == [True, False]


@pytest.mark.parametrize("marked", [False, True])
def test_a_refit_makes_the_same_copies_as_the_fit(task, images, marked):
    small = task.take(stratified_sample(task.labels, 2, seed=0))
    if marked:
        has_fur = [["fur" in toy.TRAITS[toy.CLASSES[label]]] for label in small.labels]
        small = replace(small, marks=Marks(("fur",), np.array(has_fur, dtype=np.float32)))
    model = run_recipe(small, Settings())
    again = TreeRecipe().refit(model, small, Settings())
    assert model.bank.block_of["fur"].basis == ("taught" if marked else "answer")
    expected = model.probabilities(images.vectors)
    np.testing.assert_array_equal(expected.argmax(axis=1), images.labels)
    np.testing.assert_allclose(again.probabilities(images.vectors), expected, atol=0.01)
