"""Learning concepts from marks: the regression, its checks, the subject, and what to ask."""

from dataclasses import replace

import marked_world as world
import numpy as np
import onnxruntime
import pytest
from sklearn.metrics import roc_auc_score

import whytree
from whytree.concepts.candidates import Candidates
from whytree.concepts.captions import all_captions, captions_of
from whytree.data.features import Features
from whytree.data.grids import TokenGrids
from whytree.data.question import Question
from whytree.learn.recipes import run_recipe
from whytree.learn.task import Task
from whytree.learn.teaching.asking import plan
from whytree.learn.teaching.concepts import teach, with_implied_noes, yes_no_marks
from whytree.learn.teaching.regression import Regression
from whytree.learn.tree.candidates import taught_candidates
from whytree.learn.tree.problem import Problem
from whytree.marks.marks import Marks
from whytree.model.bank import Bank
from whytree.model.file import save_model
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.subject import LEVELS
from whytree.model.tree import Tree
from whytree.settings import Settings

NAN = np.nan
TOKENS, GRID = "tokens:layer=1:size=224", (5, 7)
GREY, GREEN = np.ravel_multi_index(([2, 0], [2, 4], [2, 0]), (LEVELS,) * 3)


def marked_task(**options):
    data, present = world.images(**options)
    candidates = Candidates(world.CONCEPTS, world.WORDS.astype(np.float32))
    marks = Marks(world.CONCEPTS, present.astype(np.float32))
    return Task(data.vectors, data.labels, world.CLASSES, candidates, None, marks=marks)


def with_question(candidates, *rivals):
    """The candidates with a question, which the encoder answers by the concepts' true looks."""
    question, looks = Question(rivals), dict(zip(world.CONCEPTS, world.LOOKS, strict=True))
    captions = dict.fromkeys(all_captions(question), world.LOOKS[: world.VISIBLE].mean(axis=0) / 2)
    captions |= {captions_of(question, one)[0]: looks[one] for one in rivals}
    return replace(candidates, questions=(question,), captions=captions, logit_scale=50.0)


def exported_scores(taught, features, folder):
    node = Node.build(taught.names, np.ones((len(taught.names), 4)))
    bank = Bank((taught,), features.vectors[:0])
    model = Model.build(world.CLASSES, Tree.flat(4), bank, [node])
    save_model(replace(model, method="tree"), folder / "m.whytree")
    whytree.load(folder / "m.whytree").export(folder / "m.onnx", head_only=True)
    session = onnxruntime.InferenceSession(folder / "m.onnx")
    grids = {name: np.stack(list(features.named[name])) for name in taught.needs}
    return session.run(["concept_scores"], {"embedding": features.vectors, **grids})[0]


def scenes(seed, *, paint=GREEN, has_subject=True):
    """The subject is three patches, of which the first may be mossy. So may the background."""
    looks = np.random.default_rng(5).normal(size=(6, 24))
    random, task = np.random.default_rng(seed), marked_task(seed=seed)
    n, size, mossy = len(task.labels), np.prod(GRID), task.marks.values[:, [4]]
    tokens = random.normal(scale=0.3, size=(n, size, 24)) + random.random((n, 1, 1)) * looks[4]
    colours, places = np.full((n, size, 16), GREY), random.integers(size - 2, size=n)
    for step in range(3 * has_subject):
        tokens[range(n), places + step] = looks[task.labels] + 2 * looks[5]
        tokens[range(n), places + step] += mossy * looks[4] * (2 if step == 0 else 0)
        colours[range(n), places + step] = paint
    named = {
        name: TokenGrids.of(grids.reshape(n, *GRID, -1), [(70, 50)] * n)
        for name, grids in ((TOKENS, tokens), (f"colours:{TOKENS}", colours))
    }
    return replace(task, vectors=np.ones_like(task.vectors), named_features=named), places


@pytest.fixture(scope="module")
def on_patches():
    task, _ = scenes(0)
    return teach(task, task.marks.columns(("moss", "green moss"), np.array([4, 4]))).concepts


@pytest.fixture(scope="module")
def taught():
    task = marked_task(per_class=80)
    return teach(task, task.marks).concepts


def test_the_checks_tell_what_is_seen_from_what_only_follows_the_class(taught):
    verdicts = {name: one.verdict for name, one in zip(taught.names, taught.checks, strict=True)}
    assert verdicts["moss"] == "sound"
    assert verdicts["acorns"] == "follows_class"
    assert verdicts["hollow"] == "class_only"
    assert verdicts["planted on a Monday"] == "unlearned"
    assert taught.evidence("moss") == "right on 320 of 320 checks"
    assert taught.evidence("hollow").endswith("checks, but only recognises the class")


@pytest.mark.parametrize("count", [20, 60, 160])
def test_coin_flips_are_not_called_sound_and_are_seldom_offered(count):
    task, random = marked_task(), np.random.default_rng(count)
    flips = (random.random((160, 200)) < 0.5).astype(np.float32)
    flips[random.random(flips.shape).argsort(axis=0) >= count] = NAN
    task = replace(task, marks=Marks(tuple(map(str, range(200))), flips))
    (offer,) = taught_candidates(Problem(task, Settings()))
    assert sum(one.verdict == "sound" for one in offer.concepts.checks) <= 1
    assert offer.eligible.any(axis=0).mean() < 0.1


def test_copies_do_not_check_each_other():
    task, random = marked_task(per_class=10), np.random.default_rng(0)
    flips = (random.random((40, 200)) < 0.5).astype(np.float32)
    originals = np.arange(40).repeat(4)
    task = replace(task, marks=Marks(tuple(map(str, range(200))), flips)).take(originals)

    def mean_auc_and_sound(groups):
        checks = teach(replace(task, groups=groups), task.marks).concepts.checks
        return np.mean([one.auc for one in checks]), sum(one.verdict == "sound" for one in checks)

    assert mean_auc_and_sound(None)[1] > 20
    auc, sound = mean_auc_and_sound(originals)
    assert auc == pytest.approx(0.5, abs=0.03)
    assert sound <= 1


def test_a_few_noes_leave_a_phrase_its_words():
    def offered(*marks):
        values = np.full((160, 1), NAN, dtype=np.float32)
        values[: len(marks), 0] = marks
        task = replace(marked_task(), marks=Marks(("moss",), values))
        return bool(taught_candidates(Problem(task, Settings())))

    assert [offered(0), offered(0, 1), offered(0, 0, 0, 0)] == [False, True, True]


def test_a_score_is_a_calibrated_probability(taught):
    images, present = world.images(per_class=200, seed=1)
    scores = taught.scores(Features(images.vectors))
    for low, high in ((0, 0.1), (0.1, 0.35), (0.35, 0.65), (0.65, 0.9), (0.9, 1)):
        chosen = (low <= scores) & (scores <= high)
        assert present[chosen].mean() == pytest.approx(scores[chosen].mean(), abs=0.07)


@pytest.mark.parametrize(("count", "words"), [(1, "unchecked"), (6, "only ever marked yes")])
def test_a_concept_with_only_yes_is_taught_but_unchecked(count, words):
    task = marked_task()
    values = np.full((len(task.labels), 1), NAN, dtype=np.float32)
    values[:count] = 1
    lessons = teach(task, Marks(("black buds",), values))
    assert words in lessons.concepts.evidence("black buds")
    assert (
        lessons.held_out[task.labels == 0].mean() > 0.5 > lessons.held_out[task.labels > 0].mean()
    )


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("n_pictures", [6, 30])
def test_the_closed_forms_agree_with_really_leaving_marks_out(n_pictures, copies):
    random, groups = np.random.default_rng(0), np.tile(np.arange(n_pictures), copies)
    inputs = random.normal(size=(n_pictures, 10))[groups]
    targets, scales = random.random((n_pictures, 1))[groups], random.uniform(0.3, 1, 10)
    fit = Regression(inputs, targets, scales, groups)

    def errors_without(*rows):
        rest = ~np.isin(groups, groups[list(rows)])
        weights = Regression(inputs[rest], targets[rest], scales, groups[rest]).weights
        return (targets - inputs @ weights)[list(rows), 0]

    assert fit.errors[:, 0] == pytest.approx([errors_without(row)[0] for row in range(len(groups))])
    gap = fit.pair_gaps(0, np.array([1]), np.array([4]))
    assert gap.item() == pytest.approx(np.subtract(*errors_without(1, 4)))


def test_a_yes_is_a_no_to_its_unmarked_rivals():
    values = np.array([[1, NAN, NAN], [0, NAN, NAN], [1, 1, NAN]], dtype=np.float32)
    found = with_implied_noes(Marks(("Red", "blue", "round"), values), [Question(("red", "blue"))])
    np.testing.assert_array_equal(found, [[1, 0, NAN], [0, NAN, NAN], [1, 1, NAN]])


def test_one_mark_does_not_undo_what_the_encoder_can_answer(tmp_path):
    task, (images, _) = marked_task(), world.images(seed=1)
    one = np.zeros(task.marks.values.shape, dtype=bool)
    one[task.marks.values[:, 4].argmax(), [0, 4]] = True
    candidates = with_question(task.candidates, "moss", "hollow")
    task = replace(task, candidates=candidates, marks=task.marks.only(one))
    taught = teach(task, yes_no_marks(task)).concepts
    scores = taught.scores(Features(images.vectors))
    untaught = taught.answers.scores(Features(images.vectors))[:, 0]
    assert ((scores[:, 1] > 0.5) == (untaught > 0.5)).mean() > 0.95
    assert taught.keeping(np.array([1])).scores(Features(images.vectors)) == pytest.approx(
        scores[:, 1:], abs=1e-5
    )
    assert taught.keeping(np.array([0])).answers is None
    assert exported_scores(taught, Features(images.vectors), tmp_path) == pytest.approx(
        scores, abs=1e-4
    )


def test_a_concept_that_rests_on_its_answer_takes_the_answers_heat_map():
    task, random = replace(scenes(0)[0], vectors=marked_task().vectors), np.random.default_rng(0)
    task = replace(task, candidates=with_question(task.candidates, "moss", "hollow"))
    taught, one = teach(task, task.marks).concepts, task.features.take(slice(1))
    regions = random.normal(size=(1, 10, 14, task.vectors.shape[1]))
    features = Features(one.vectors, {**one.named, "regions": regions})
    moss, acorns = (taught.names.index(name) for name in ("moss", "acorns"))

    assert taught.answer_trust > 0.5
    heat, own = taught.heat(features)[0], replace(taught, answer_trust=0.2).heat(features)[0]
    np.testing.assert_allclose(heat[moss], taught.answers.heat(features)[0, 0], rtol=1e-5)
    np.testing.assert_array_equal(heat[acorns], own[acorns].repeat(2, axis=0).repeat(2, axis=1))


def test_the_subject_is_read_wherever_it_lies(on_patches, tmp_path):
    unseen, places = scenes(1)
    mossy, scores = unseen.marks.values[:, 4], on_patches.scores(unseen.features)
    assert roc_auc_score(mossy, scores[:, 0]) > 0.95
    rows = np.flatnonzero(mossy)
    hottest = [on_patches.heat(unseen.features.take([row]))[0, 0].argmax() for row in rows]
    assert (hottest == places[rows]).mean() > 0.9
    assert exported_scores(on_patches, unseen.features, tmp_path) == pytest.approx(scores, abs=1e-4)
    with pytest.raises(ValueError, match="Give the images themselves"):
        on_patches.scores(Features(unseen.vectors))


def test_nothing_is_seen_without_a_subject_and_no_hue_without_its_colour(on_patches, tmp_path):
    assert on_patches.scores(scenes(1, has_subject=False)[0].features).max() < 0.5
    grey, _ = scenes(1, paint=GREY)
    scores = on_patches.scores(grey.features)
    assert scores[grey.marks.values[:, 4] > 0, 0].min() > 0.5 > scores[:, 1].max()
    assert exported_scores(on_patches, grey.features, tmp_path) == pytest.approx(scores, abs=1e-4)


def test_a_taught_concept_takes_the_place_of_a_part_that_does_its_job():
    task = scenes(0)[0]
    task = replace(task, keys=tuple(map(str, range(160))), candidates=task.candidates.take([]))
    without, taught = (run_recipe(replace(task, marks=m), Settings()) for m in (None, task.marks))
    assert len(without.parts) >= 3
    assert (taught.parts, "acorns" in taught.concepts) == ((), True)


def test_questions_go_to_the_likely_exceptions():
    task = marked_task(rates={**world.RATES, "moss": (0.85, 0, 0, 0)})
    mossy, known = task.marks.values[:, 4], np.zeros(task.marks.values.shape, dtype=bool)
    known[::4, 4] = True
    marks = task.marks.only(known).of_concepts(["moss"])
    rows = [row for row, _ in plan(task, marks, np.eye(4, 1), 20, seed=0)]
    exceptions = np.flatnonzero((task.labels == 0) & (mossy == 0) & ~known[:, 4])
    assert len(exceptions) > 2
    assert set(exceptions) <= set(rows)
