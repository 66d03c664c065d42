"""What a concept model is held against: its method on random phrases, decoys and resamples."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import combinations
from statistics import fmean

import numpy as np

from whytree.concepts.candidates import Candidates
from whytree.data.features import Features
from whytree.errors import WhytreeError, note, quietly, warn
from whytree.learn.recipes import recipe_for, run_recipe
from whytree.learn.task import Task
from whytree.learn.threads import one_thread_each
from whytree.measure.decoys import Decoys, with_further
from whytree.model.explaining import explain
from whytree.model.model import Model
from whytree.settings import Settings

_MOST_EXPLAINED = 400


def probe_settings(settings: Settings) -> Settings:
    """A linear probe on the same images: about the best that a linear model can do."""
    return Settings(method="probe", seed=settings.seed, probe=settings.probe)


def semantic_improvement(accuracy: float, random_accuracy: float | None) -> float | None:
    """SIR: the relative gain over random phrases, in percent, as in the Concept Flow paper."""
    return 100 * (accuracy - random_accuracy) / random_accuracy if random_accuracy else None


def on_drawn_phrases(
    model: Model, task: Task, random: Candidates, settings: Settings
) -> Model | None:
    """The Concept Flow paper's control: as many phrases as the model has, taken blindly."""
    fit, task = recipe_for(settings).drawn_control, with_further(task, random)
    return _control("random phrases, drawn", partial(fit, model, random, task, settings))


def on_decoys_alone(decoys: Decoys, settings: Settings) -> Model | None:
    return _control("random phrases, selected", partial(run_recipe, decoys.fake, settings))


def decoy_test(draws: Sequence[Decoys], images: Features, settings: Settings) -> dict[str, float]:
    """`decoy_share` and `decoy_reasons`, as means over the draws that give them."""
    found: dict[str, list[float]] = {}
    for number, decoys in enumerate(draws, 1):
        names = set(decoys.fake.candidates.texts)
        what = f"{len(names):,} real concepts mixed with as many decoys"
        what += f" ({number} of {len(draws)})" * (len(draws) > 1)
        if model := _control(what, partial(run_recipe, decoys.mixed(settings.seed), settings)):
            found.setdefault("decoy_share", []).append(decoy_share(model, names))
            if (share := share_of_main_reasons(model, names, images)) is not None:
                found.setdefault("decoy_reasons", []).append(share)
    return {key: fmean(shares) for key, shares in found.items()}


def decoy_share(model: Model, decoys: Collection[str]) -> float:
    """The share of chosen class-concept pairs whose concept is a decoy."""
    chosen = [c for label in range(len(model.classes)) for c in model.concepts_of(label)]
    return sum(concept in decoys for concept in chosen) / max(len(chosen), 1)


def share_of_main_reasons(model: Model, decoys: Collection[str], images: Features) -> float | None:
    """The decoys' share of what the main reasons contribute. None if the model cites nothing.

    Unlike `decoy_share`, it does not count the small weights with which a short list is padded
    out to the NEC, or which a dense method gives to every concept.
    """
    rows = np.random.default_rng(0).permutation(len(images))[:_MOST_EXPLAINED]
    explanations = explain(model, images.take(rows), [""] * len(rows))
    reasons = [reason for one in explanations for reason in one.main_reasons()]
    of_decoys = sum(reason.contribution for reason in reasons if reason.concept in decoys)
    return of_decoys / sum(reason.contribution for reason in reasons) if reasons else None


def stability(task: Task, settings: Settings, resamples: int) -> float | None:
    """The share of a class's concepts in one fit that it has in another too, on average.

    For each fit, each class's images are drawn again, with replacement.
    """
    by_class = [np.flatnonzero(task.labels == label) for label in np.unique(task.labels)]
    if resamples < 2 or max(map(len, by_class)) == 1:
        return None
    note(f"Fitting on {resamples} resamples of the images.")
    rng = np.random.default_rng(settings.seed)
    samples = (np.concatenate([rng.choice(r, len(r)) for r in by_class]) for _ in range(resamples))
    with quietly():
        models = [run_recipe(task.take(rows), settings) for rows in samples]
    shares = []
    for first, second in combinations(models, 2):
        for label in range(task.n_classes):
            ours, theirs = first.concepts_of(label), second.concepts_of(label)
            shares.append(2 * len(ours & theirs) / max(len(ours) + len(theirs), 1))
    return fmean(shares)


def _control(what: str, fit: Callable[[], Model]) -> Model | None:
    """A method may find no use for random phrases, which does not end the audit."""
    note(f"Fitting on {what}.")
    try:
        with quietly(), one_thread_each():
            return fit()
    except WhytreeError as error:
        warn(f"No model could be fitted on {what}: {error}")
        return None
