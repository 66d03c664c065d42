"""Learning concepts from marks."""

from dataclasses import replace

import marked_world as world
import numpy as np
import onnxruntime
import pytest
from sklearn.metrics import roc_auc_score

from whytree.data.features import Features
from whytree.data.question import Question
from whytree.learn.teaching.candidates import teachable
from whytree.learn.teaching.lessons import settled, teach
from whytree.learn.teaching.regression import Regression
from whytree.marks.marks import Marks
from whytree.model.bank import Bank
from whytree.model.file import load_model, save_model
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.pooling import widened
from whytree.model.tree import Tree
from whytree.views.onnx import to_onnx

NAN = np.nan


@pytest.fixture(scope="module")
def taught():
    task = world.task(per_class=80)
    return teach(task, task.marks).concepts


def test_the_checks_tell_what_is_seen_from_what_only_follows_the_class(taught):
    verdicts = {name: one.verdict for name, one in zip(taught.names, taught.checks, strict=True)}
    assert verdicts["moss"] == "sound"
    assert verdicts["acorns"] == "follows_class"
    assert verdicts["hollow"] == "class_only"
    assert verdicts["planted on a Monday"] == "unlearned"
    assert taught.evidence("moss") == "right on 320 of 320 checks"
    assert taught.evidence("hollow").endswith("checks, but only recognises the class")


def test_a_score_is_a_calibrated_probability(taught):
    images, marks = world.images(per_class=200, seed=1)
    scores = taught.scores(images.features)
    for low, high in ((0, 0.1), (0.1, 0.35), (0.35, 0.65), (0.65, 0.9), (0.9, 1)):
        chosen = (low <= scores) & (scores <= high)
        assert marks.values[chosen].mean() == pytest.approx(scores[chosen].mean(), abs=0.07)


@pytest.mark.parametrize(("count", "words"), [(1, "unchecked"), (6, "only ever marked yes")])
def test_a_concept_with_only_yes_is_taught_but_unchecked(count, words):
    task = world.task()
    values = np.full((len(task.labels), 1), NAN, dtype=np.float32)
    values[:count] = 1
    lessons = teach(task, Marks(("black buds",), values))
    assert words in lessons.concepts.evidence("black buds")
    assert lessons.chances[task.labels == 0].mean() > 0.5 > lessons.chances[task.labels > 0].mean()


@pytest.mark.parametrize("n_marks", [6, 30])
def test_the_closed_forms_agree_with_really_leaving_marks_out(n_marks):
    random = np.random.default_rng(0)
    inputs, targets = random.normal(size=(n_marks, 10)), random.random((n_marks, 1))
    scales = random.uniform(0.3, 1, 10)
    fit = Regression.fit(inputs, targets, scales)

    def errors_without(*rows):
        rest = np.delete(np.arange(n_marks), rows)
        weights = Regression.fit(inputs[rest], targets[rest], scales).weights
        return (targets - inputs @ weights)[list(rows), 0]

    assert fit.errors[:, 0] == pytest.approx([errors_without(row)[0] for row in range(n_marks)])
    gap = fit.pair_gaps(0, np.array([1]), np.array([4]))
    assert gap.item() == pytest.approx(np.subtract(*errors_without(1, 4)))


def test_a_yes_is_a_no_to_its_unmarked_rivals():
    values = np.array([[1, NAN, NAN], [0, NAN, NAN], [1, 1, NAN]], dtype=np.float32)
    found = settled(Marks(("Red", "blue", "round"), values), [Question(("red", "blue"))])
    np.testing.assert_array_equal(found, [[1, 0, NAN], [0, NAN, NAN], [1, 1, NAN]])


def test_one_mark_does_not_undo_what_the_encoder_can_answer(tmp_path):
    task, (images, _) = world.task(), world.images(seed=1)
    one = np.zeros(task.marks.values.shape, dtype=bool)
    one[task.marks.values[:, 4].argmax(), [0, 4]] = True
    candidates = world.with_question(task.candidates, "moss", "hollow")
    task = replace(task, candidates=candidates, marks=task.marks.only(one))
    taught = teach(task, teachable(task)).concepts
    scores = taught.scores(images.features)
    untaught = taught.answers.scores(images.features)[:, 0]
    assert ((scores[:, 1] > 0.5) == (untaught > 0.5)).mean() > 0.95
    assert taught.keeping(np.array([1])).scores(images.features) == pytest.approx(
        scores[:, 1:], abs=1e-5
    )
    assert taught.keeping(np.array([0])).answers is None

    node = Node.build(taught.names, np.ones((2, 4)))
    bank = Bank((taught,), images.vectors[:0])
    save_model(Model.build(world.CLASSES, Tree.flat(4), bank, [node]), tmp_path / "m.whytree")
    session = onnxruntime.InferenceSession(
        to_onnx(load_model(tmp_path / "m.whytree")).SerializeToString()
    )
    (exported,) = session.run(["concept_scores"], {"embedding": images.vectors})
    assert exported == pytest.approx(scores, abs=1e-4)


def test_a_concept_that_rests_on_its_answer_takes_the_answers_heat_map():
    task, random = world.task(), np.random.default_rng(0)
    candidates = world.with_question(task.candidates, "moss", "hollow")
    patches = random.normal(size=(len(task.labels), 2, 2, 8))
    taught = teach(
        replace(task, candidates=candidates, named_features={"patches": patches}), task.marks
    ).concepts
    regions = random.normal(size=(1, 4, 4, task.vectors.shape[1]))
    features = Features(task.vectors[:1], {"patches": patches[:1], "regions": regions})
    moss, acorns = (taught.names.index(name) for name in ("moss", "acorns"))

    assert taught.answer_trust > 0.5
    heat, own = taught.heat(features)[0], replace(taught, answer_trust=0.2).heat(features)[0]
    np.testing.assert_allclose(heat[moss], taught.answers.heat(features)[0, 0], rtol=1e-5)
    assert own.shape[1:] == (2, 2)
    np.testing.assert_array_equal(heat[acorns], own[acorns].repeat(2, axis=0).repeat(2, axis=1))


def test_the_subject_is_read_wherever_it_lies():
    """Moss on the subject counts. The background has more of it, at random."""
    looks = np.random.default_rng(5).normal(size=(6, 24))

    def scenes(seed):
        random, task = np.random.default_rng(seed), world.task(seed=seed)
        n, mossy = len(task.labels), task.marks.values[:, [4]]
        patches = random.normal(scale=0.3, size=(n, 49, 24)) + random.random((n, 1, 1)) * looks[4]
        places = random.integers(49, size=n)
        patches[np.arange(n), places] = looks[task.labels] + 2 * looks[5] + mossy * looks[4]
        blank = np.ones((n, task.vectors.shape[1]), dtype=np.float32)
        return replace(
            task, vectors=blank, named_features={"patches": patches.reshape(n, 7, 7, 24)}
        ), places

    (task, _), (unseen, places) = scenes(0), scenes(1)
    taught = teach(task, task.marks).concepts
    mossy = unseen.marks.values[:, 4]
    assert roc_auc_score(mossy, taught.scores(unseen.features)[:, 4]) > 0.95
    heat = taught.heat(unseen.features)[:, 4].reshape(len(places), -1)
    assert (heat.argmax(axis=1) == places)[mossy > 0].mean() > 0.9
    with pytest.raises(ValueError, match="Give the images themselves"):
        taught.scores(Features(unseen.vectors))


def test_every_half_precision_number_is_widened_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    np.testing.assert_array_equal(widened(halves), halves.astype(np.float32), strict=True)
