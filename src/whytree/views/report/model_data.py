"""A model and its scores in the form that `scripts/model.js` reads."""

import base64
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from whytree.arrays import Floats
from whytree.data.features import Features
from whytree.model.explanation import CLOSE_CALL, MAIN_REASONS, Locations
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.model import Assumptions, Model
from whytree.views.pictures import Galleries, data_address

_MOST_CROPS = 1000  # About 4 MB.
_MOST_BOXES, _MOST_SIGNS = 12, 24
_RAREST_SIGN = 0.1


def packed(values: ArrayLike, dtype: DTypeLike) -> dict[str, str]:
    """An array, flattened and compressed, that the page turns into a typed array."""
    array = np.ascontiguousarray(values, dtype=np.dtype(dtype).newbyteorder("<"))
    return {
        "dtype": array.dtype.name,
        "base64": base64.b64encode(zlib.compress(array.tobytes())).decode(),
    }


def model_data(model: Model, galleries: Galleries) -> dict[str, Any]:
    """Everything after the scaled scores. The bank stays behind, as what-if needs none of it."""
    number_of = {concept: number for number, concept in enumerate(model.concepts)}
    rates = [_rates(model, [label]) for label in range(len(model.classes))]
    crops_each = max(_MOST_CROPS // max(len(galleries), 1), 1)
    return {
        "fingerprint": model.fingerprint,
        "classes": model.classes,
        "concepts": model.concepts,
        "bases": [model.bank.block_of[concept].basis for concept in model.concepts],
        "evidence": [model.bank.evidence[concept] for concept in model.concepts],
        "rivals": [
            sorted(number_of[rival] for rival in model.bank.rivals_of.get(concept, ()))
            for concept in model.concepts
        ],
        "galleries": {
            number_of[part]: [data_address(crop, "image/webp") for crop in crops[:crops_each]]
            for part, crops in galleries.items()
        },
        "routed": model.combine == "routed",
        "gated": model.is_gated,
        "multilabel": model.is_multilabel,
        "normal": model.normal,
        "signs": [signs(model, [label]) for label in range(len(model.classes))],
        "unfound": [model.card.unfound.get(name) for name in model.classes],
        "seenPercent": model.seen_rates and packed(np.rint(100 * np.array(rates)), np.uint8),
        "beam": model.beam,
        "classBias": packed(model.class_bias, np.float32),
        "nodes": [
            {
                "name": name,
                "branches": [{"classes": classes, "node": below} for classes, below in branches],
                "signs": signs(model, [label for one in branches for label in one.classes]),
                "concepts": [number_of[concept] for concept in node.concepts],
                "hasUnexplained": bool(node.unnamed),
                "weights": packed(node.concept_weights.T, np.float32),
                "bias": packed(node.bias, np.float32),
                "absent": packed(node.absent, np.float32),
                "present": packed(node.present, np.float32),
            }
            for name, branches, node in zip(
                model.tree.names, model.tree.branches, model.nodes, strict=True
            )
        ],
        "closeCall": CLOSE_CALL,
        "seenAbove": SEEN_ABOVE,
        "mainReasons": MAIN_REASONS,
    }


def signs(model: Model, classes: Sequence[int]) -> list[int]:
    """The concepts that speak for a class or a group: the most often seen, or else the heaviest."""
    weights: Counter[str] = Counter()
    for index, branch in sorted(set.intersection(*(set(model.tree.paths[c]) for c in classes))):
        node = model.nodes[index]
        weights.update(dict(zip(node.concepts, node.concept_weights[:, branch], strict=False)))
    rates, names = _rates(model, classes), model.concepts
    # A class has the weights of the groups above it, also for what only its neighbours show.
    least = _RAREST_SIGN if model.seen_rates else 0
    found = [c for c, name in enumerate(names) if weights[name] > 0 and rates[c] >= least]
    return sorted(found, key=lambda c: (-rates[c], -weights[names[c]]))[:_MOST_SIGNS]


def _rates(model: Model, classes: Sequence[int]) -> list[float]:
    rates = model.seen_rates.among(classes) if model.seen_rates else {}
    return [rates.get(concept, 0) for concept in model.concepts]


def score_table(model: Model, images: Features, assume: Assumptions = None) -> Floats:
    """A row an image. For each node: its concepts' scores, then each branch's unexplained part."""
    columns = []
    for node, scores in zip(model.nodes, model.node_scores(images, assume), strict=True):
        named = len(node.concepts)
        columns.append(scores[:, :named])
        if node.unnamed:
            columns.append(scores[:, named:] @ node.weights[named:])
    return np.hstack(columns)


def locations_data(model: Model, found: Locations | None) -> dict[str, Any] | None:
    """The picture's size, and each concept's first boxes, in an `order` that JSON would lose."""
    if found is None:
        return None
    boxes = {model.concepts.index(name): own[:_MOST_BOXES] for name, own in found.boxes.items()}
    return {"size": found.size, "boxes": boxes, "order": list(boxes)}
