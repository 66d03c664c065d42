"""What each concept scores where it is absent, present and on average: for what-if and edits."""

from dataclasses import replace

import numpy as np

from whytree.arrays import Floats, Ints, Targets, class_counts, class_means
from whytree.data.features import Features, as_features
from whytree.model.model import Model
from whytree.model.rates import SeenRates

_IMAGES_AT_ONCE = 4096


def with_levels(model: Model, images: Features | Floats, labels: Targets) -> Model:
    """The model with these levels measured on images that cover every class.

    In an ungated model, a probability is 0 where absent and 1 where present. A phrase is present
    as in the class that shows it most, and absent as in the class at the lower quartile.
    """
    if model.is_gated:
        return _with_gated_levels(model, as_features(images), labels)
    if not model.concepts:
        return model
    nodes = []
    all_means = _means_by_class(model, as_features(images), labels.astype(int))
    for node, means in zip(model.nodes, all_means, strict=True):
        is_phrase = [model.bank.block_of[name].basis == "phrase" for name in node.concepts]
        lower_quartile = np.quantile(means, 0.25, axis=0, method="lower")
        nodes.append(
            replace(
                node,
                absent=np.where(is_phrase, lower_quartile, 0).astype(np.float32),
                present=np.where(is_phrase, means.max(axis=0), 1).astype(np.float32),
                usual=means.mean(axis=0).astype(np.float32),
            )
        )
    return replace(model, nodes=tuple(nodes))


def _with_gated_levels(model: Model, features: Features, labels: Targets) -> Model:
    """A concept is 0 where absent, and where present it has its mean score when it is seen."""
    counts = class_counts(labels, len(model.classes)).clip(1)[:, None]
    totals, times_seen = np.zeros((2, len(counts), len(model.concepts)), dtype=np.float32)
    column_of = {concept: column for column, concept in enumerate(model.concepts)}
    columns = [[column_of[concept] for concept in node.concepts] for node in model.nodes]
    for start in range(0, len(labels), _IMAGES_AT_ONCE):
        rows = slice(start, start + _IMAGES_AT_ONCE)
        scores = np.empty((len(labels[rows]), len(column_of)), dtype=np.float32)
        for own, scaled in zip(columns, model.node_scores(features.take(rows)), strict=True):
            scores[:, own] = scaled[:, : len(own)]
        here = class_counts(labels[rows], len(counts))[:, None]
        totals += here * class_means(scores, labels[rows], len(counts))
        times_seen += here * class_means(np.sign(scores), labels[rows], len(counts))
    present = np.maximum(totals.sum(axis=0) / np.maximum(times_seen.sum(axis=0), 1), 1)
    nodes = (
        replace(node, present=present[own], usual=usual.mean(axis=0, dtype=np.float32))
        for index, (node, own) in enumerate(zip(model.nodes, columns, strict=True))
        for usual in [(totals[:, own] / counts)[list(model.tree.classes_at(index))]]
    )
    rates = SeenRates(model.concepts, (times_seen / counts).astype(np.float16))
    return replace(model, nodes=tuple(nodes), seen_rates=rates)


def _means_by_class(model: Model, features: Features, labels: Ints) -> list[Floats]:
    """For each node, (its classes, its concepts): the mean scaled scores."""
    shares = 1 / np.bincount(labels)[labels]
    classes = [np.array(model.tree.classes_at(index)) for index in range(len(model.nodes))]
    pairs = zip(classes, model.nodes, strict=True)
    means: list[Floats] = [np.zeros((len(own), len(node.concepts))) for own, node in pairs]
    for start in range(0, len(labels), _IMAGES_AT_ONCE):
        rows = slice(start, start + _IMAGES_AT_ONCE)
        scores = model.bank.scores(features.take(rows))
        for node, columns, own, mean in zip(
            model.nodes, model.columns, classes, means, strict=True
        ):
            here = np.isin(labels[rows], own)
            scaled = node.scaled(scores[np.ix_(here, columns)])[:, : len(node.concepts)]
            places = np.searchsorted(own, labels[rows][here])
            covered = np.bincount(places, shares[rows][here], len(own))
            mean += class_means(scaled, places, len(own)) * covered[:, None]
    return means
