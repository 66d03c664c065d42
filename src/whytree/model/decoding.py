"""From scores to an answer: the whole tree, a beam, or a stop at an inner node."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from whytree.arrays import Bools, Floats, Ints, Targets, are_equal
from whytree.data.features import Features
from whytree.errors import WhytreeError
from whytree.model.coverage import checked, class_bars, class_sets, set_name
from whytree.model.model import Assumptions, Model
from whytree.names import listed
from whytree.settings import InferenceSettings


class Decoding(InferenceSettings):
    """How to walk the tree."""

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


AS_FITTED = Decoding()


@dataclass(frozen=True, eq=False)
class Choices:
    """What a model chooses for a batch of images."""

    scores: Floats
    """(images, classes), from the whole tree."""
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


@dataclass(frozen=True, eq=False)
class Decoded(Choices):
    """The choices, and how far each can be relied on."""

    model: Model
    reasons_scores: Floats
    """`scores` without the overall look."""
    explained: Bools
    """As in `Explanation`."""
    unfamiliar: Bools
    sets: Bools | None
    """With `coverage`, (images, classes): the classes that each image may be."""
    review: Bools | None
    """Whether a person should look. None unless `coverage` or `stop_below` asks for it."""

    @property
    def sureness(self) -> Floats:
        """The probability of the whole answer: with several labels, of each one's yes or no."""
        if not self.model.is_multilabel:
            return np.asarray(self.probabilities.max(axis=1))
        chances = np.where(self.answers, self.probabilities, 1 - self.probabilities)
        return np.asarray(chances[:, :-1].prod(axis=1))

    def answer(self, row: int) -> dict[str, Any]:
        """One image's answer, under the keys that `predict --json` and `explain --json` share."""
        model, stop = self.model, int(self.stopped_at[row])
        answer: dict[str, Any] = {
            "label": model.classes[self.labels[row]] if stop < 0 else model.tree.names[stop],
            "probability": float(self.confidence[row]),
            "stopped": stop >= 0,
            "unfamiliar": bool(self.unfamiliar[row]),
            "explained": bool(self.explained[row]),
        }
        if model.is_multilabel:
            answer["labels"] = self._likeliest_first(row, np.flatnonzero(self.answers[row, :-1]))
        if self.sets is not None:
            answer["set"] = names = self._likeliest_first(row, np.flatnonzero(self.sets[row]))
            if model.is_multilabel:
                answer["set_name"] = listed(names, 5)
            else:
                answer["set_name"] = set_name(names, model.classes, model.tree)
        if self.review is not None:
            answer["review"] = bool(self.review[row])
        return answer

    def _likeliest_first(self, row: int, labels: Ints) -> tuple[str, ...]:
        order = np.argsort(-self.probabilities[row, labels], kind="stable")
        return tuple(self.model.classes[label] for label in labels[order])


def decode(
    model: Model, images: Features | Floats, how: Decoding = AS_FITTED, assume: Assumptions = None
) -> Decoded:
    """Classify a batch."""
    how.check(model)
    model = how.of(model)
    node_scores = model.node_scores(images, assume)
    chosen = by_reasons = _choices(model, images, node_scores, how, assume)
    if len(model.bank.unnamed) and not how.reasons_only:
        by_reasons = _choices(model.reasons_only, images, node_scores, how, assume)
    has_reason, is_stopped = _has_reason(model, node_scores, chosen), chosen.stopped_at >= 0
    is_same = is_stopped | are_equal(by_reasons.answers, chosen.answers)
    explained = has_reason & is_same & (by_reasons.stopped_at == chosen.stopped_at)

    unfamiliar, sets = model.unfamiliar(images), None
    review = None if how.stop_below is None else unfamiliar | is_stopped
    if how.coverage is not None:
        # The held-out predictions came from the whole tree, even for a model with its own beam.
        chances, bars = model.as_probabilities(chosen.scores), coverage_bars(model, how.coverage)
        sets, is_unsettled = class_sets(chances, bars, chosen.answers)
        review = unfamiliar | is_stopped | is_unsettled | (model.is_gated & ~has_reason)
    return Decoded(
        **vars(chosen),
        model=model,
        reasons_scores=by_reasons.scores,
        explained=explained,
        unfamiliar=unfamiliar,
        sets=sets,
        review=review,
    )


def coverage_bars(model: Model, coverage: float) -> Floats:
    """One for each class. With several labels, those for lacking each follow."""
    return class_bars(model.held_out, coverage, len(model.classes) * (1 + model.is_multilabel))


def _choices(
    model: Model,
    images: Features | Floats,
    node_scores: Sequence[Floats],
    how: Decoding,
    assume: Assumptions,
) -> Choices:
    scores = whole = model.weighed(node_scores)
    evaluated: Ints = np.full(len(images), len(model.nodes))
    if (beam := how.beam or model.beam) or how.threshold is not None:
        scores, evaluated = model.pruned_scores(images, beam, how.threshold, assume)
    probabilities, labels = model.as_probabilities(scores), scores.argmax(axis=1)
    confidence = probabilities[np.arange(len(labels)), labels]
    stopped_at = np.full(len(labels), -1)
    if how.stop_below is not None:
        for image in np.flatnonzero(confidence < how.stop_below):
            stopped_at[image], confidence[image] = _deepest_sure_node(
                model, probabilities[image], labels[image], how.stop_below
            )
    answers = model.as_answers(scores)
    return Choices(whole, probabilities, labels, answers, stopped_at, confidence, evaluated)


def _has_reason(model: Model, node_scores: Sequence[Floats], chosen: Choices) -> Bools:
    """Whether a concept that is present speaks for some step on the way to each answer.

    Each of several labels needs one. The reason for the normal class is that there is none.
    """
    presence, stops = model.presence(node_scores), chosen.stopped_at
    found, has_sign = np.zeros((2, len(stops)), dtype=bool)
    for index, (node, present) in enumerate(zip(model.nodes, presence, strict=True)):
        speaks_for = node.concept_weights > 0
        has_sign |= present @ speaks_for.any(axis=1)
        if model.is_multilabel:
            found[:] = (present @ speaks_for >= chosen.answers).all(axis=1)
        else:
            taken = model.tree.branch_of[index, chosen.labels]
            here = (taken >= 0) & ((stops < 0) | (index < stops))
            found[here] |= (present[here] & speaks_for.T[taken[here]]).any(axis=1)
    return np.where((chosen.labels == model.normal) & (stops < 0), ~has_sign, found)


def _deepest_sure_node(
    model: Model, probabilities: Floats, label: int, least: float
) -> tuple[int, float]:
    for node, _ in reversed(model.tree.paths[label][1:]):
        mass = float(probabilities[model.tree.branch_of[node] >= 0].sum())
        if mass >= least:
            return node, mass
    return 0, 1.0
