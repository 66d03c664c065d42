"""Are the reasons true, and do the concepts carry meaning? Marks tell one, and decoys the other."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from statistics import fmean
from typing import Any, NotRequired, cast

import numpy as np

from whytree.arrays import Ints, are_equal
from whytree.concepts.candidates import Candidates
from whytree.concepts.random_phrases import random_candidates
from whytree.data.image_set import ImageSet
from whytree.encode.embed import encode
from whytree.errors import WhytreeError, note, quietly, warn
from whytree.files import PathLike
from whytree.learn.recipes import recipe_for, run_recipe
from whytree.learn.task import Task
from whytree.learn.threads import one_thread_each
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
from whytree.model.teaching import Teaching
from whytree.settings import Settings
from whytree.settings.parsing import updated
from whytree.tasks.explain import explain
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.holdout import quietly_fitted
from whytree.tasks.steps.problem import build_task, cleaned, gather_for, phrase_encoder
from whytree.tasks.steps.training_set import TrainingSet, refitting_set

_SPARE_DECOYS = 1.02  # cleaning removes a few
# With a short list one lucky decoy would decide the test, so it is repeated with others.
_ENOUGH_DECOYS, _MOST_DRAWS = 100, 4
_MOST_COVERED = 40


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
    random_sources: Sequence[str] = (),
    marks: MarksTable | None = None,
    resamples: int = 3,
    anec: bool = False,
) -> Audit:
    """A figure that does not apply to the method is None."""
    model, settings, data = fitted.model, fitted.refit_settings, refitting_set(fitted, train)
    test = fitted.to_measure(test).of_classes(model.classes)
    if data.marks:  # A control may teach a concept that the model does without.
        test = encode(data.encoder, test, list(data.images.features.named))
    # The training images are at hand, and show more than an old or a foreign model's record.
    seen = overlap(replace(model, provenance=data.provenance), test)
    truth, test = _truth(model, test, marks), seen.leave_out(test)
    # The settings come from a file that anyone may have written, so no server in them is called.
    task = build_task(data, offline=True)
    _warn_about_changes(model, task)
    # Every control would share the overall look and the parts, so none of them has either.
    own = updated(settings, {"tree.overall_look": False})
    settings = updated(own, {"parts.enabled": False})
    has_look = model.is_gated and len(model.bank.unnamed)
    fits: dict[str, Model | None] = {
        "accuracy": model,
        "reasons_alone": model.reasons_only if has_look else None,
        "random_drawn": None,
        "random_selected": None,
        "probe": quietly_fitted(task, controls.probe_settings(settings)),
    }
    result: dict[str, Any] = dict.fromkeys(("decoy_share", "decoy_reasons", "stability"))
    if len(model.concepts) > len(model.parts) and recipe_for(settings).reads("concepts", settings):
        draws = _random_draws([str(random)] if random else random_sources, data, task, settings)
        has_answers = any(block.basis == "answer" for block in model.bank.blocks)
        texts = data.encoder.encode_texts if has_answers else None
        decoys = [Decoys.of(task, one, settings.seed, texts) for one in draws]
        fits["random_drawn"] = _drawn_control(model, task, draws[0], settings)
        fits["random_selected"] = _control(
            "random phrases, selected", lambda: run_recipe(decoys[0].fake, settings)
        )
        result |= _decoy_test(decoys, test, settings)
        result["stability"] = _stability(task, settings, resamples)

    predictions = {
        name: None if fit is None else fit.predict(test.features) for name, fit in fits.items()
    }
    predictions["zero_shot"] = _zero_shot(model, data, task, test)
    correct: dict[str, Any] = {
        name: are_equal(labels, test.targets)
        for name, labels in predictions.items()
        if labels is not None
    }
    result = {n: float(correct[n].mean()) if n in correct else None for n in predictions} | result
    result |= {
        "sir": controls.semantic_improvement(
            result["reasons_alone" if has_look else "accuracy"], result["random_drawn"]
        ),
        "intervals": {name: interval(hits) for name, hits in correct.items()},
        "model": model.fingerprint,
        "images": len(test),
        "trained_on": int(seen.trained_on.sum()),
        "same_group": int(seen.same_group.sum()),
        "balanced_accuracy": balanced_accuracy(model.predict(test.features), test.targets),
        "chance": 0.5 if model.is_multilabel else 1 / len(np.unique(test.labels)),
        "nec": model.nec,
        "unexplained": float(unexplained_share(model, test.features).mean()),
        "part_reasons": controls.decoy_reasons(model, model.parts, test.features),
        **_covering(fitted, test, settings.seed)._asdict(),
        **truth,
    }
    if anec:
        result |= accuracy_by_nec(lambda nec: _accuracy_at(nec, task, test, own))
    tried = Tried(
        own_concepts=settings.concepts != Settings().concepts,
        teaching=task.marks is not None,
        checking=marks is not None,
    )
    return cast("Audit", result | verdict(result, tried))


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
    if table is None:
        own = vars(model.card.teaching or Teaching()) | {"truth_rows": "held_out"}
        truth = {
            key: None if own["truth"] is None else own.get(key) for key in Truth.__annotations__
        }
    elif (truth := dict(truth_of(model, test, marks)))["truth"] is None:
        warn(f"{table.path}: has no mark or rate for any of the reasons, so truth is unknown.")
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


def _random_draws(
    sources: Sequence[str], data: TrainingSet, task: Task, settings: Settings
) -> list[Candidates]:
    """Lists of random phrases, each cleaned like the real list and no longer than it."""
    count = len(task.candidates)
    draws = min(max(_ENOUGH_DECOYS // count, 1), _MOST_DRAWS)
    if sources:
        pool = gather_for(sources, data, task, settings, offline=True)
    else:
        wanted = int(draws * count * _SPARE_DECOYS) + 2
        pool = random_candidates(wanted, 0, phrase_encoder(data))
    pool = pool.without(task.candidates.texts)
    if not len(pool):
        raise WhytreeError(
            "--random holds only the real concepts. Give other phrases, or leave it out."
        )
    pool = cleaned(Candidates(pool.texts, pool.vectors), task, settings)
    order = np.random.default_rng(settings.seed).permutation(len(pool))
    draws = min(draws, max(len(pool) // count, 1))
    return [pool.take(order[draw * count :][:count]) for draw in range(draws)]


def _control(what: str, fit: Callable[[], Model]) -> Model | None:
    note(f"Fitting on {what}.")
    try:
        with quietly(), one_thread_each():
            return fit()
    except WhytreeError as error:
        warn(f"No model could be fitted on {what}: {error}")
        return None


def _drawn_control(
    model: Model, task: Task, random: Candidates, settings: Settings
) -> Model | None:
    """The paper's control: as many phrases as the model has, taken blindly."""
    task = replace(task, bank=None if task.bank is None else lambda: random)
    fit = recipe_for(settings).drawn_control
    return _control("random phrases, drawn", lambda: fit(model, random, task, settings))


def _decoy_test(draws: Sequence[Decoys], test: ImageSet, settings: Settings) -> dict[str, float]:
    found: dict[str, list[float]] = {}
    for number, decoys in enumerate(draws, 1):
        names, mixed = set(decoys.fake.candidates.texts), decoys.mixed(settings.seed)
        what = f"{len(names):,} real concepts mixed with as many decoys"
        what += f" ({number} of {len(draws)})" * (len(draws) > 1)
        if model := _control(what, partial(run_recipe, mixed, settings)):
            found.setdefault("decoy_share", []).append(controls.decoy_share(model, names))
            if (share := controls.decoy_reasons(model, names, test.features)) is not None:
                found.setdefault("decoy_reasons", []).append(share)
    return {key: fmean(shares) for key, shares in found.items()}


def _stability(task: Task, settings: Settings, resamples: int) -> float | None:
    """Each class's images are drawn again, with replacement."""
    by_class = [np.flatnonzero(task.labels == label) for label in np.unique(task.labels)]
    if resamples < 2 or max(map(len, by_class)) == 1:
        return None
    note(f"Fitting on {resamples} resamples of the images.")
    rng = np.random.default_rng(settings.seed)
    samples = (np.concatenate([rng.choice(r, len(r)) for r in by_class]) for _ in range(resamples))
    return controls.stability([quietly_fitted(task.take(rows), settings) for rows in samples])


def _zero_shot(model: Model, data: TrainingSet, task: Task, test: ImageSet) -> Ints | None:
    """The nearest class name, where the images' encoder is at hand and reads text."""
    try:
        if model.is_multilabel or not (model.encoder.name and data.encoder.reads_text):
            return None
        return np.asarray((test.vectors @ task.class_vectors().T).argmax(axis=1))
    except WhytreeError as error:
        warn(f"Zero-shot accuracy is not measured: {error}")
        return None


def _accuracy_at(nec: float, task: Task, test: ImageSet, settings: Settings) -> float:
    note(f"Fitting at NEC {nec:g}.")
    model = quietly_fitted(task, updated(settings, {"nec": nec}))
    return float(are_equal(model.predict(test.features), test.targets).mean())
