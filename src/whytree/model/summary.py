"""A model as plain data: what `whytree show --json` prints."""

from typing import Any

import numpy as np

from whytree.model.file import FORMAT
from whytree.model.model import Model
from whytree.model.packing import packed


def summary(model: Model) -> dict[str, Any]:
    """The tree with its non-zero weights, and how the model was made."""
    return {
        "format": FORMAT,
        "method": model.method,
        "backbone": model.encoder.name,
        "revision": model.encoder.revision,
        "classes": list(model.classes),
        "normal": None if model.normal is None else model.classes[model.normal],
        "multilabel": model.is_multilabel,
        "nodes": [
            {
                "name": name,
                "branches": [
                    {
                        "name": model.branch_name(node, index),
                        "classes": [model.classes[label] for label in branch.classes],
                        "weights": branch_weights(model, node, index),
                        "seen": seen_rates(model, node, index),
                    }
                    for index, branch in enumerate(model.tree.branches[node])
                ],
            }
            for node, name in enumerate(model.tree.names)
        ],
        "nec": model.nec,
        "model": model.fingerprint,
        "concepts": {
            name: {"basis": model.bank.block_of[name].basis, "evidence": model.bank.evidence[name]}
            for name in model.concepts
        },
        "card": packed(model.card, "card", {})
        | {
            "sources": [{"source": one.name, "sha256": one.sha256} for one in model.sources],
            "edits": [edit.to_dict() for edit in model.card.edits],
        },
    }


def branch_weights(model: Model, node: int, branch: int) -> dict[str, float]:
    """A branch's concepts with their non-zero weights: the most often seen, or else the largest."""
    concepts, weights = model.nodes[node].concepts, model.nodes[node].concept_weights[:, branch]
    rates = seen_rates(model, node, branch) or {}
    order = sorted(np.flatnonzero(weights), key=lambda r: (-rates.get(concepts[r], 0), -weights[r]))
    return {concepts[row]: float(weights[row]) for row in order}


def seen_rates(model: Model, node: int, branch: int) -> dict[str, float] | None:
    """The share of a branch's training images that show each of its concepts, the largest first."""
    if model.seen_rates is None:
        return None
    rates = model.seen_rates.among(model.tree.branches[node][branch].classes)
    rows = np.flatnonzero(model.nodes[node].concept_weights[:, branch])
    own = {name: rates.get(name, 0) for name in (model.nodes[node].concepts[row] for row in rows)}
    return dict(sorted(own.items(), key=lambda pair: -pair[1]))


def as_taxonomy(model: Model, node: int = 0) -> list[Any]:
    """A node's branches: each a class's name, or a group's name with its own branches."""
    return [
        model.classes[classes[0]]
        if below is None
        else (model.tree.names[below], as_taxonomy(model, below))
        for classes, below in model.tree.branches[node]
    ]
