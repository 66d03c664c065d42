"""From scores to an answer: the whole tree, a beam, or a stop at an inner node."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from whytree.arrays import Floats, Ints, softmax
from whytree.errors import WhytreeError
from whytree.model.model import Model
from whytree.model.walk import pruned_walk


@dataclass(frozen=True)
class Decoding:
    """How to walk the tree. `settings.InferenceSettings` describes the fields."""

    beam: int | None = None
    threshold: float | None = None
    stop_below: float | None = None


@dataclass(frozen=True, eq=False)
class Decoded:
    """The answers for a batch of images."""

    probabilities: Floats
    """(images, classes); zero for a class that was pruned."""
    labels: Ints
    stopped_at: Ints
    """The inner node where the answer stops for lack of confidence, or -1."""
    confidence: Floats
    """The probability of the answer: of the class, or of all classes under `stopped_at`."""
    nodes_evaluated: Ints


def decode(
    model: Model, vectors: Floats, how: Decoding, assume: Mapping[str, bool] | None = None
) -> Decoded:
    """Classify a batch."""
    beam = how.beam or model.beam
    if beam is None and how.threshold is None:
        probabilities = model.probabilities(vectors, assume)
        evaluated: Ints = np.full(len(vectors), len(model.nodes))
    elif model.combine == "routed":
        scores, evaluated = pruned_walk(
            model.tree, model.nodes, vectors, beam, how.threshold, assume
        )
        probabilities = softmax(scores + model.class_bias)
    else:
        raise WhytreeError(
            f"inference.beam and inference.threshold need a routed model such as cfm, and this "
            f"{model.method} model sums its steps. Leave them out."
        )
    labels = probabilities.argmax(axis=1)
    confidence = probabilities[np.arange(len(labels)), labels]
    stopped_at = np.full(len(labels), -1)
    if how.stop_below is not None:
        for image in np.flatnonzero(confidence < how.stop_below):
            stopped_at[image], confidence[image] = _deepest_sure_node(
                model, probabilities[image], labels[image], how.stop_below
            )
    return Decoded(probabilities, labels, stopped_at, confidence, evaluated)


def _deepest_sure_node(
    model: Model, probabilities: Floats, label: int, least: float
) -> tuple[int, float]:
    for node, _ in reversed(model.tree.paths[label][1:]):
        mass = float(probabilities[model.tree.branch_of[node] >= 0].sum())
        if mass >= least:
            return node, mass
    return 0, 1.0
