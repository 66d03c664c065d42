"""Words for what a model's concepts miss: each round adds the one that clears up most confusion.

Two classes part at one node. Their overlap is the sum, over the images, of the geometric mean of
their two probabilities (Bhattacharyya's bound on their confusions). A concept that sets them `d`
deviations apart, beyond what their own branches already read, shrinks it by `exp(-d^2 / 8)`.
This needs only class means and one covariance, so it overfits less than the training loss does.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from whytree.arrays import Bools, Floats, Ints
from whytree.data.features import Features
from whytree.learn.answers import on_subject
from whytree.learn.recipes import recipe_for
from whytree.learn.task import Task
from whytree.learn.tree.synonyms import SAME_MEANING, meanings
from whytree.model.model import Model
from whytree.progress import progress
from whytree.settings import Settings

_MOST_PAIRS = 1000
_LEAST_GAIN = 1e-3
_PRIOR_IMAGES = 20
"""The covariance within classes leans towards a round one as if by this many images."""
_WORTH_A_WEIGHT = 0.25
"""In a sparse node, a branch takes a word if it gains this share of what the best branch does."""
_NOTICEABLE = 0.05
"""A pair that loses less of its overlap to a new word is not measured again."""


class Suggestion(NamedTuple):
    """A candidate for a node, the branches that would weigh it, and the overlap it would remove."""

    gain: float
    node: int
    row: int
    branches: Bools


def find_additions(
    model: Model, task: Task, vectors: Mapping[str, Floats], settings: Settings
) -> list[Suggestion]:
    """Up to `discovery.count` of the task's candidates, for a model already fitted on the task.

    `vectors` has the phrase vectors of the model's own concepts.
    """
    known = {name: vectors[name] for name in model.concepts if name in vectors}
    gaps = _Gaps(model, task, known, settings)
    phrases = np.vstack([*known.values(), task.candidates.vectors])
    ours, meaning = np.split(meanings(phrases, among=phrases), [len(known)])
    is_open = (meaning @ ours.T).max(axis=1, initial=0) < SAME_MEANING
    is_open &= on_subject(task.centroids, task.candidates).any(axis=0)
    additions: list[Suggestion] = []
    with progress("Discovering concepts", settings.discovery.count) as advance:
        for _ in range(settings.discovery.count):
            best = gaps.best_suggestion(is_open)
            if best.gain < _LEAST_GAIN:
                break
            gaps.accept(best)
            additions.append(best)
            is_open &= meaning @ meaning[best.row] < SAME_MEANING
            is_open[best.row] = False
            advance(1)
    return additions


class _Gaps:
    """The most confused pairs of classes, against every candidate.

    `known` has the phrase vectors that stand for the model's concepts, whatever their kind.
    """

    def __init__(
        self, model: Model, task: Task, known: dict[str, Floats], settings: Settings
    ) -> None:
        recipe = recipe_for(settings)
        self._spans, self._allowed = model.tree.spans, recipe.may_add(model, task, settings)
        self._pairs, self._overlaps = _confused_pairs(model, task.features)
        self._paths = [_parted_paths(model, pair) for pair in self._pairs]
        self._sides = np.array([(first[0], second[0]) for first, second in self._paths])
        # The candidates come first, so that a candidate's row is its row here.
        directions = np.vstack([task.candidates.vectors, *known.values()])
        self._means = task.centroids @ directions.T
        covariances = directions @ _within_classes(task)
        self._variances = np.einsum("ij,ij->i", covariances, directions)
        self._covariance_with = cache(lambda row: covariances @ directions[row])
        row_of = {name: len(task.candidates) + at for at, name in enumerate(known)}
        self._read = [
            {row_of[name] for name in compress(node.concepts, weights) if name in known}
            for node in model.nodes
            for weights in node.weights.T
        ]
        self._dense, self._costs = recipe.dense_nodes(model), recipe.branch_costs(model)
        self._cleared = np.zeros((len(self._pairs), len(task.candidates)), dtype=np.float32)
        """The share of each pair's overlap that each candidate removes; negative for side two."""
        self._measure(np.ones(len(self._pairs), dtype=bool))

    def best_suggestion(self, is_open: Bools) -> Suggestion:
        """A pair's gain goes to the branch whose class shows the concept more."""
        gains = np.zeros(self._allowed.shape, dtype=np.float32)
        pairs = np.arange(len(self._pairs))
        for branches, sign in zip(self._sides.T, (1, -1), strict=True):
            credit = csr_array((self._overlaps, (branches, pairs)), shape=(len(gains), len(pairs)))
            gains += credit @ np.maximum(sign * self._cleared, 0)
        gains *= (self._allowed & is_open) / self._costs[:, None]
        suggestions = []
        for node, (span, dense) in enumerate(zip(self._spans, self._dense, strict=True)):
            takes = dense | (gains[span] >= _WORTH_A_WEIGHT * gains[span].max(axis=0))
            totals = (gains[span] * takes).sum(axis=0)
            row = int(totals.argmax())
            suggestions.append(Suggestion(float(totals[row]), node, row, takes[:, row].copy()))
        return max(suggestions, key=lambda suggestion: suggestion.gain)

    def accept(self, suggestion: Suggestion) -> None:
        """From now on, these branches read the candidate."""
        branches = self._spans[suggestion.node].start + np.flatnonzero(suggestion.branches)
        for branch in branches:
            self._read[branch].add(suggestion.row)
        takes, cleared = np.isin(self._sides, branches), self._cleared[:, suggestion.row]
        self._overlaps *= 1 - np.abs(cleared) * np.where(cleared > 0, *takes.T)
        self._measure(takes.any(axis=1) & (np.abs(cleared) > _NOTICEABLE))

    def _measure(self, stale: Bools) -> None:
        """Pairs whose branches read the same concepts, as all do in a dense node, go together."""
        groups: dict[frozenset[int], list[int]] = defaultdict(list)
        for pair, paths in enumerate(self._paths):
            branches = chain.from_iterable(paths)
            groups[frozenset().union(*(self._read[branch] for branch in branches))].append(pair)
        for read, group in groups.items():
            if stale[group].any():
                distances = self._distances(self._pairs[group], sorted(read))
                self._cleared[group] = -np.sign(distances) * np.expm1(-(distances**2) / 8)

    def _distances(self, pairs: Ints, read: list[int]) -> Floats:
        """(pairs, candidates): in the part of each score that the scores read do not predict."""
        shared = np.array([self._covariance_with(row) for row in read], dtype=np.float32)
        shared = shared.reshape(len(read), len(self._variances)).T
        slack = 1e-4 * self._variances
        slopes = shared @ np.linalg.inv(shared[read] + np.diag(slack[read] + 1e-12))
        left = np.maximum(self._variances - np.einsum("ij,ij->i", slopes, shared), slack + 1e-12)
        apart = self._means[pairs[:, 0]] - self._means[pairs[:, 1]]
        distances = (apart - apart[:, read] @ slopes.T) / np.sqrt(left)
        return np.asarray(distances[:, : self._cleared.shape[1]])


def _confused_pairs(model: Model, features: Features) -> tuple[Ints, Floats]:
    """(pairs, 2) of classes, and each pair's overlap, in images."""
    roots = np.sqrt(np.maximum(model.probabilities(features), np.float32(1e-20)))
    pairs = np.column_stack(np.triu_indices(len(model.classes), k=1))
    overlaps = (roots.T @ roots)[pairs[:, 0], pairs[:, 1]]
    worst = np.argsort(-overlaps, kind="stable")[:_MOST_PAIRS]
    return pairs[worst], overlaps[worst]


def _parted_paths(model: Model, pair: Ints) -> list[list[int]]:
    """For each of two classes, the branches that tell it from the other, the topmost first.

    In a routed model that is one branch each. In a summed one, lower branches count too.
    """
    tree = model.tree
    first, second = ({tree.spans[n].start + b for n, b in tree.paths[label]} for label in pair)
    depth = 1 if model.combine == "routed" else None
    return [sorted(first - second)[:depth], sorted(second - first)[:depth]]


def _within_classes(task: Task) -> Floats:
    """The covariance of images about their classes' means, even with one image a class."""
    centred = task.vectors - task.centroids[task.labels]
    scatter = centred.T @ centred
    scatter[np.diag_indices_from(scatter)] += _PRIOR_IMAGES * task.vectors.var(axis=0).mean()
    return np.asarray(scatter / (len(centred) - task.n_classes + _PRIOR_IMAGES))
