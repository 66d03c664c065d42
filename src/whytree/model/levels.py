"""What each concept scores where it is absent, present and on average: for what-if and edits."""

from dataclasses import replace

import numpy as np

from whytree.arrays import Floats, Targets, class_counts, class_means
from whytree.data.features import Features, as_features
from whytree.model.model import Model
from whytree.model.rates import SeenRates

_IMAGES_AT_ONCE = 4096


def with_levels(model: Model, images: Features | Floats, labels: Targets) -> Model:
    """The model with these levels measured on images that cover every class.

    In a gated model, a concept is 0 where absent, and where present it has its mean score when it
    is seen. In any other, a probability is 0 or 1, and a phrase is present as in the class that
    shows it most, and absent as in the class at the lower quartile.
    """
    names = [concept for node in model.nodes for concept in node.concepts]
    features, counts = as_features(images), class_counts(labels, len(model.classes)).clip(1)
    totals, times_seen = np.zeros((2, len(counts), len(names)), dtype=np.float32)
    for start in range(0, len(labels) if names else 0, _IMAGES_AT_ONCE):
        rows = slice(start, start + _IMAGES_AT_ONCE)
        pairs = zip(model.nodes, model.node_scores(features.take(rows)), strict=True)
        scores = np.hstack([scaled[:, : len(node.concepts)] for node, scaled in pairs])
        here = class_counts(labels[rows], len(counts))[:, None]
        totals += here * class_means(scores, labels[rows], len(counts))
        times_seen += here * class_means(np.sign(scores), labels[rows], len(counts))
    when_seen = np.maximum(totals.sum(axis=0) / np.maximum(times_seen.sum(axis=0), 1), 1)

    nodes, end = [], 0
    for index, node in enumerate(model.nodes):
        own, under = slice(end, end := end + len(node.concepts)), list(model.tree.classes_at(index))
        means = (totals[under, own] / counts[under, None]).astype(np.float32)
        absent, present = node.absent, when_seen[own]
        if not model.is_gated:
            is_phrase = [model.bank.block_of[name].basis == "phrase" for name in node.concepts]
            absent = np.where(is_phrase, np.quantile(means, 0.25, axis=0, method="lower"), 0)
            present = np.where(is_phrase, means.max(axis=0), 1)
        nodes.append(replace(node, absent=absent, present=present, usual=means.mean(axis=0)))
    if model.is_gated:  # Every node scales a concept alike.
        columns = list({name: column for column, name in enumerate(names)}.values())
        shares = (times_seen[:, columns] / counts[:, None]).astype(np.float16)
        model = replace(model, seen_rates=SeenRates(model.concepts, shares))
    return replace(model, nodes=tuple(nodes))
