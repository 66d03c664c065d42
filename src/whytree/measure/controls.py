"""What a concept model is held against."""

from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from whytree.data.features import Features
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


def decoy_share(model: Model, decoys: Collection[str]) -> float:
    """The share of chosen class-concept pairs whose concept is a decoy."""
    chosen = [c for label in range(len(model.classes)) for c in model.concepts_of(label)]
    return sum(concept in decoys for concept in chosen) / max(len(chosen), 1)


def decoy_reasons(model: Model, decoys: Collection[str], images: Features) -> float | None:
    """The decoys' share of what the main reasons contribute. None if the model cites nothing.

    Unlike `decoy_share`, it does not count the small weights with which a short list is padded
    out to the NEC, or which a dense method gives to every concept.
    """
    rows = np.random.default_rng(0).permutation(len(images))[:_MOST_EXPLAINED]
    explanations = explain(model, images.take(rows), [""] * len(rows))
    reasons = [reason for one in explanations for reason in one.main_reasons()]
    of_decoys = sum(reason.contribution for reason in reasons if reason.concept in decoys)
    return of_decoys / sum(reason.contribution for reason in reasons) if reasons else None


def stability(models: Sequence[Model]) -> float:
    """The share of a class's concepts in one fit that it has in another too, on average."""
    shares = []
    for first, second in combinations(models, 2):
        for label in range(len(first.classes)):
            ours, theirs = first.concepts_of(label), second.concepts_of(label)
            shares.append(2 * len(ours & theirs) / max(len(ours) + len(theirs), 1))
    return float(np.mean(shares))
