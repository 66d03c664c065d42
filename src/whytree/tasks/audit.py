"""Are the reasons true, and do the concepts carry meaning? Marks tell one, and decoys the other."""

from dataclasses import replace
from itertools import islice
from typing import Any, NotRequired, cast

import numpy as np

from whytree.arrays import Floats, Ints, are_equal
from whytree.concepts.candidates import Candidates
from whytree.concepts.random_phrases import random_candidates
from whytree.data.image_set import ImageSet
from whytree.encode.embed import encode
from whytree.errors import WhytreeError, note, warn
from whytree.files import PathLike
from whytree.learn.recipes import recipe_for
from whytree.learn.task import Task
from whytree.marks.marks import Marks
from whytree.marks.matching import match
from whytree.marks.table import MarksTable
from whytree.measure import controls
from whytree.measure.accuracy import balanced_accuracy, interval
from whytree.measure.concept_accuracy import sound_concepts
from whytree.measure.covering import Covering, Placed, covering
from whytree.measure.decoys import Decoys
from whytree.measure.efficiency import accuracy_by_nec, unexplained_share
from whytree.measure.leaks import overlap
from whytree.measure.truth import Truth, taught_by, truth_of
from whytree.measure.verdict import Grade, Tried, TruthGrade, verdict
from whytree.model.model import Model
from whytree.settings import Settings
from whytree.settings.parsing import updated
from whytree.tasks.explain import explain
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.holdout import quietly_fitted
from whytree.tasks.steps.learning_task import build_task, cleaned, gather_for, phrase_encoder
from whytree.tasks.steps.training_set import TrainingSet, refitting_set

_SPARE_DECOYS = 1.02  # cleaning removes a few
# With a short list one lucky decoy would decide the test, so it is repeated with others.
_ENOUGH_DECOYS, _MOST_DRAWS = 100, 4
_MOST_COVERED = 40
_WITH_ANEC = ("anec_5", "anec_mean", "by_nec")


class Audit(Truth):
    """What `audit --json` prints. `docs/reference.md` explains each key."""

    accuracy: float
    reasons_alone: float | None
    probe: float
    zero_shot: float | None
    random_selected: float | None
    random_drawn: float | None
    intervals: dict[str, list[float]]
    sir: float | None
    decoy_share: float | None
    decoy_reasons: float | None
    stability: float | None
    model: str
    images: int
    trained_on: int
    same_group: int
    balanced_accuracy: float
    chance: float
    nec: float
    unexplained: float
    part_reasons: float | None
    seen_when_covered: float | None
    seen_when_covered_elsewhere: float | None
    covered_area: float | None
    covered_reasons: int
    sound_concepts: list[str]
    anec_5: NotRequired[float]
    anec_mean: NotRequired[float]
    by_nec: NotRequired[dict[str, float]]
    truth_grade: TruthGrade
    decoy_grade: Grade
    grade: Grade
    verdict: str


def audit(
    fitted: FittedModel,
    train: ImageSet,
    test: ImageSet,
    *,
    random: PathLike | None = None,
    marks: MarksTable | None = None,
    resamples: int = 3,
    anec: bool = False,
) -> Audit:
    """A figure that does not apply to the method is None."""
    model, data = fitted.model, refitting_set(fitted, train)
    test = fitted.to_measure(test).of_classes(model.classes)
    if data.marks:  # A control may teach a concept that the model does without.
        test = encode(data.encoder, test, list(data.images.features.named))
    result: dict[str, Any] = {key: None for key in Audit.__annotations__ if key not in _WITH_ANEC}
    result |= _truth(model, test, marks)
    # The training images are at hand, and show more than an old or a foreign model's record.
    seen = overlap(replace(model, provenance=data.provenance), test)
    test = seen.leave_out(test)
    # The settings come from a file that anyone may have written, so no server in them is called.
    task = build_task(data, offline=True)
    _warn_about_changes(model, task)

    # Every control would share the overall look and the parts, so none of them has either.
    without_look = updated(data.settings, {"tree.overall_look": False})
    settings = updated(without_look, {"parts.enabled": False})
    fits: dict[str, Model | None] = {
        "accuracy": model,
        "reasons_alone": model.reasons_only if model.is_gated and len(model.bank.unnamed) else None,
        "probe": quietly_fitted(task, controls.probe_settings(settings)),
    }
    if len(model.concepts) > len(model.parts) and recipe_for(settings).reads("concepts", settings):
        draws = _random_draws(random, data, task)
        has_answers = any(block.basis == "answer" for block in model.bank.blocks)
        texts = data.encoder.encode_texts if has_answers else None
        decoys = [Decoys.of(task, phrases, settings.seed, texts) for phrases in draws]
        fits["random_drawn"] = controls.on_drawn_phrases(model, task, draws[0], settings)
        fits["random_selected"] = controls.on_decoys_alone(decoys[0], settings)
        result |= controls.decoy_test(decoys, test.features, settings)
        result["stability"] = controls.stability(task, settings, resamples)

    answers = {name: fit.predict(test.features) for name, fit in fits.items() if fit}
    answers |= _zero_shot(model, data, task, test.vectors)
    correct = {name: are_equal(own, test.targets) for name, own in answers.items()}
    result |= {name: float(own.mean()) for name, own in correct.items()}
    by_reasons = result["reasons_alone" if fits["reasons_alone"] else "accuracy"]
    result |= {
        "intervals": {name: interval(own) for name, own in correct.items()},
        "sir": controls.semantic_improvement(by_reasons, result["random_drawn"]),
        "model": model.fingerprint,
        "images": len(test),
        "trained_on": int(seen.trained_on.sum()),
        "same_group": int(seen.same_group.sum()),
        "balanced_accuracy": balanced_accuracy(answers["accuracy"], test.targets),
        "chance": 0.5 if model.is_multilabel else 1 / len(np.unique(test.labels)),
        "nec": model.nec,
        "unexplained": float(unexplained_share(model, test.features).mean()),
        "part_reasons": controls.share_of_main_reasons(model, model.parts, test.features),
        **_covering(fitted, test, settings.seed)._asdict(),
    }
    if anec:
        result |= accuracy_by_nec(lambda nec: _accuracy_at(nec, task, test, without_look))
    tried = Tried(
        own_concepts=settings.concepts != Settings().concepts,
        teaching=task.marks is not None,
        checking=marks is not None,
    )
    not_new = int((seen.trained_on | seen.same_group)[seen.fair].sum())
    return cast("Audit", result | verdict(result, tried, not_new))


def _covering(fitted: FittedModel, test: ImageSet, seed: int) -> Covering:
    """On the main reasons that have a place, in pictures drawn at random."""
    if test.sources is None:
        return Covering()
    some = test.take(np.random.default_rng(seed).permutation(len(test))[:_MOST_COVERED])
    explanations = explain(fitted, some.batches(1), main_only=True)
    placed = (
        Placed(source, reason.concept, reason.boxes)
        for source, one in zip(some.sources or (), explanations, strict=True)
        for reason in one.main_reasons()
        if reason.boxes
    )
    note("Covering the places of some main reasons.")
    return covering(fitted.model, fitted.encoder, islice(placed, _MOST_COVERED), seed)


def _truth(model: Model, test: ImageSet, table: MarksTable | None) -> dict[str, Any]:
    """By the table, or else by the fair marks that the model's fit held out."""
    marks = Marks.none(len(test)) if table is None else match(table, test).on(test)
    truth: dict[str, Any] = {}
    if table is not None:
        truth |= truth_of(model, test, marks)
        if truth["truth"] is None:
            warn(f"{table.path}: has no mark or rate for any of the reasons, so truth is unknown.")
    elif (teaching := model.card.teaching) and teaching.truth is not None:
        truth = {
            key: value for key, value in vars(teaching).items() if key in Truth.__annotations__
        }
        truth["truth_rows"] = "held_out"
    marks = marks.of_concepts(model.concepts)
    untaught = marks.only(~marks.by_class & ~taught_by(model, test, model.concepts))
    marked = dict(zip(model.concepts, untaught.values.T, strict=True))
    return truth | {"sound_concepts": sound_concepts(model, test.features, test.targets, marked)}


def _warn_about_changes(model: Model, task: Task) -> None:
    if model.card.data.images not in (None, len(task.labels)):
        warn("--train is not the data that the model was fitted on, so the controls may be unfair.")
    if {one.sha256 for one in model.sources} != {one.sha256 for one in task.candidates.origins}:
        warn("These concepts are not the ones that the model was fitted from.")
    if model.card.edits:
        note("The model was edited. Its controls are fitted as the unedited model was.")


def _random_draws(source: PathLike | None, data: TrainingSet, task: Task) -> list[Candidates]:
    """Lists of random phrases, each cleaned like the real list and no longer than it."""
    count, settings = len(task.candidates), data.settings
    draws = min(max(_ENOUGH_DECOYS // count, 1), _MOST_DRAWS)
    if source:
        pool = gather_for([str(source)], data, task, settings, offline=True)
    else:
        pool = random_candidates(int(draws * count * _SPARE_DECOYS) + 2, 0, phrase_encoder(data))
    pool = pool.without(task.candidates.texts)
    if not len(pool):
        raise WhytreeError(
            "--random holds only the real concepts. Give other phrases, or leave it out."
        )
    pool = cleaned(Candidates(pool.texts, pool.vectors), task, settings)
    order = np.random.default_rng(settings.seed).permutation(len(pool))
    draws = min(draws, max(len(pool) // count, 1))
    return [pool.take(order[draw * count :][:count]) for draw in range(draws)]


def _zero_shot(model: Model, data: TrainingSet, task: Task, vectors: Floats) -> dict[str, Ints]:
    """The nearest class name, where the images' encoder is at hand and reads text."""
    try:
        if model.encoder.name and not model.is_multilabel and data.encoder.reads_text:
            return {"zero_shot": (vectors @ task.class_vectors().T).argmax(axis=1)}
    except WhytreeError as error:
        warn(f"Zero-shot accuracy is not measured: {error}")
    return {}


def _accuracy_at(nec: float, task: Task, test: ImageSet, settings: Settings) -> float:
    note(f"Fitting at NEC {nec:g}.")
    model = quietly_fitted(task, updated(settings, {"nec": nec}))
    return float(are_equal(model.predict(test.features), test.targets).mean())
