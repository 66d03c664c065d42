"""From scores to an answer: the whole tree, a beam, or a stop at an inner node."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from whytree.arrays import Bools, Floats, Ints, Targets, are_equal
from whytree.data.features import Features
from whytree.errors import WhytreeError
from whytree.model.coverage import ClassSets, checked, class_bars, class_sets, set_classes, set_name
from whytree.model.model import Assumptions, Model
from whytree.names import listed


@dataclass(frozen=True)
class Decoding:
    """How to walk the tree. `settings.InferenceSettings` describes the fields."""

    beam: int | None = None
    threshold: float | None = None
    stop_below: float | None = None
    coverage: float | None = None
    reasons_only: bool = False

    def of(self, model: Model) -> Model:
        """The model that answers."""
        return model.reasons_only if self.reasons_only else model

    def check(self, model: Model) -> None:
        """Refuse what this model cannot do, before any image is encoded."""
        is_pruned = self.beam is not None or self.threshold is not None
        if is_pruned and model.combine != "routed":
            raise WhytreeError(
                f"inference.beam and inference.threshold need a routed model such as cfm, and this "
                f"{model.method} model sums its steps. Leave them out."
            )
        if self.stop_below is not None and model.is_multilabel:
            raise WhytreeError(
                "inference.stop_below needs one class an image, and this model gives several "
                "labels. Use --coverage to hand over what it cannot settle."
            )
        if self.coverage is not None:
            checked(self.of(model).held_out, self.coverage)
            if is_pruned:
                raise WhytreeError(
                    "--coverage was calibrated on the whole tree, so it cannot go with "
                    "inference.beam or inference.threshold. Leave those out."
                )


@dataclass(frozen=True, eq=False)
class Decoded:
    """The answers for a batch of images."""

    probabilities: Floats
    """(images, classes); zero for a class that was pruned."""
    labels: Ints
    """Each image's class, or the likeliest of its labels."""
    answers: Targets
    stopped_at: Ints
    """The inner node where the answer stops for lack of confidence, or -1."""
    confidence: Floats
    """The probability of the answer: of the class, or of all classes under `stopped_at`."""
    nodes_evaluated: Ints
    unfamiliar: Bools
    explained: Bools
    """As in `Explanation`."""
    scores: Floats
    reasons_scores: Floats
    """(images, classes) twice, from the whole tree: with the overall look, and without."""
    sets: ClassSets | None
    review: Bools | None
    """Whether a person should look. None unless `coverage` or `stop_below` asks for it."""

    def label_names(self, model: Model, row: int) -> tuple[str, ...]:
        """Of a model that gives several labels: one image's, the likeliest first."""
        found = self.answers[row, :-1].astype(bool)
        return set_classes(found, self.probabilities[row], model.classes)

    def handover(self, model: Model, row: int) -> dict[str, Any]:
        """One image's `set`, `set_name` and `review`, as far as they were asked for."""
        found: dict[str, Any] = {}
        if self.sets is not None:
            names = set_classes(self.sets.members[row], self.probabilities[row], model.classes)
            in_words = (
                listed(names, 5)
                if model.is_multilabel
                else set_name(names, model.classes, model.tree)
            )
            found = {"set": names, "set_name": in_words}
        return found if self.review is None else found | {"review": bool(self.review[row])}


def decode(
    model: Model, images: Features | Floats, how: Decoding, assume: Assumptions = None
) -> Decoded:
    """Classify a batch."""
    how.check(model)
    model = how.of(model)
    scores = model.node_scores(images, assume)
    whole = by_reasons = model.weighed(scores)
    answers = alone = _answers(model, images, whole, how, assume)
    if len(model.bank.unnamed) and not how.reasons_only:
        by_reasons = model.reasons_only.weighed(scores)
        alone = _answers(model.reasons_only, images, by_reasons, how, assume)
    stopped_at = answers.stopped_at
    has_reason = _has_reason(model, scores, answers)
    is_same = (alone.stopped_at == stopped_at) & (
        are_equal(alone.answers, answers.answers) | (stopped_at >= 0)
    )

    unfamiliar, sets = model.unfamiliar(images), None
    review = None if how.stop_below is None else unfamiliar | (stopped_at >= 0)
    if how.coverage is not None:
        # The held-out predictions came from the whole tree, even for a model with its own beam.
        is_doubtful = unfamiliar | (model.is_gated & ~has_reason)
        bars = coverage_bars(model, how.coverage)
        sets = class_sets(model.as_probabilities(whole), bars, answers.answers, is_doubtful)
        review = sets.review | (stopped_at >= 0)
    return Decoded(*answers, unfamiliar, has_reason & is_same, whole, by_reasons, sets, review)


def coverage_bars(model: Model, coverage: float) -> Floats:
    """One for each class. With several labels, those for lacking each follow."""
    return class_bars(model.held_out, coverage, len(model.classes) * (1 + model.is_multilabel))


class _Answers(NamedTuple):
    probabilities: Floats
    labels: Ints
    answers: Targets
    stopped_at: Ints
    confidence: Floats
    nodes_evaluated: Ints


def _answers(
    model: Model,
    images: Features | Floats,
    scores: Floats,
    how: Decoding,
    assume: Assumptions,
) -> _Answers:
    beam = how.beam or model.beam
    if beam is None and how.threshold is None:
        evaluated: Ints = np.full(len(images), len(model.nodes))
    else:
        scores, evaluated = model.pruned_scores(images, beam, how.threshold, assume)
    probabilities, labels = model.as_probabilities(scores), scores.argmax(axis=1)
    confidence = probabilities[np.arange(len(labels)), labels]
    stopped_at = np.full(len(labels), -1)
    if how.stop_below is not None:
        for image in np.flatnonzero(confidence < how.stop_below):
            stopped_at[image], confidence[image] = _deepest_sure_node(
                model, probabilities[image], labels[image], how.stop_below
            )
    return _Answers(
        probabilities, labels, model.as_answers(scores), stopped_at, confidence, evaluated
    )


def _has_reason(model: Model, node_scores: Sequence[Floats], answers: _Answers) -> Bools:
    """Whether a concept that is present speaks for some step on the way to each answer.

    Each of several labels needs one. The reason for the normal class is that there is none.
    """
    presence, stops = model.presence(node_scores), answers.stopped_at
    found, has_sign = np.zeros((2, len(stops)), dtype=bool)
    for index, present in enumerate(presence):
        has_sign |= present @ (model.nodes[index].concept_weights > 0).any(axis=1)
        taken = model.tree.branch_of[index, answers.labels]
        here = (taken >= 0) & ((stops < 0) | (index < stops))
        speaks = model.nodes[index].concept_weights.T[taken[here]] > 0
        found[here] |= (present[here] & speaks).any(axis=1)
    if model.is_multilabel:
        is_cited = presence[0] @ (model.nodes[0].concept_weights > 0)
        found[:] = (is_cited >= answers.answers).all(axis=1)
    return np.where((answers.labels == model.normal) & (stops < 0), ~has_sign, found)


def _deepest_sure_node(
    model: Model, probabilities: Floats, label: int, least: float
) -> tuple[int, float]:
    for node, _ in reversed(model.tree.paths[label][1:]):
        mass = float(probabilities[model.tree.branch_of[node] >= 0].sum())
        if mass >= least:
            return node, mass
    return 0, 1.0
