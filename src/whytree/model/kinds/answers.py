"""Answers to questions, scored by the probability of beating their rivals."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from whytree.arrays import Floats, Ints, unit_rows
from whytree.data.features import REGIONS, Features
from whytree.model.kinds.base import Basis, Concepts, Graph

_LEAST_ODDS = np.float32(1e-26)  # Keeps every sum of odds above zero in float32.
_IMAGES_AT_ONCE = 64  # Few enough that their odds stay in the processor's cache.


@dataclass(frozen=True, eq=False)
class Answers(Concepts):
    """A score is the probability that this answer wins its question, times that it applies.

    Both come from a contest between options: a question's answers and "none of these", or its
    subject and "anything else". A caption has odds of `exp(logit_scale * cosine)`. An option has
    the weighted sum of its captions' odds, raised to a power, and its probability is its share of
    the odds in its contest.
    """

    basis: ClassVar[Basis] = "answer"

    captions: Floats
    """(captions, width)"""
    logit_scale: float
    members: Ints
    """The captions of each option, one option after another."""
    weights: Floats
    """One for each member."""
    sizes: Ints
    """(options,): how many members each has."""
    powers: Floats
    """(options,): below 1, a contest is less sure of its winner than the encoder is."""
    contests: Ints
    """(options,): the contest that each is in. They count up from zero."""
    options: Ints
    """(concepts, 2): the options of the answer and of its subject."""

    def __post_init__(self) -> None:
        if self.captions.ndim != 2 or self.options.shape != (len(self.names), 2):
            raise ValueError("each answer needs an option of its own, and one for its subject")
        if not (
            _are_within(self.members, 0, len(self.captions))
            and _are_within(self.options, 0, self.sizes.size)
            and _are_within(self.sizes, 1, len(self.captions) + 1)
            and self.members.shape == self.weights.shape == (self.sizes.sum(),)
            and self.sizes.shape == self.powers.shape == self.contests.shape == (self.sizes.size,)
            and _counts_up(self.contests)
            and (self.weights > 0).all()
            and (self.powers > 0).all()
        ):
            raise ValueError("each option needs a contest, and some captions with their weights")

    def scores(self, features: Features) -> Floats:
        scores = np.empty((len(features), len(self.names)), dtype=np.float32)
        for start in range(0, len(features), _IMAGES_AT_ONCE):
            rows = slice(start, start + _IMAGES_AT_ONCE)
            wins, applies = self.factors(features.vectors[rows])
            scores[rows] = wins * applies
        return scores

    def factors(self, vectors: Floats) -> tuple[Floats, Floats]:
        """(images, concepts) twice: that each answer wins, and that its question applies."""
        logits = vectors @ self._to_logits.T
        logits -= logits.max(axis=1, keepdims=True, initial=-np.inf)
        of_members = np.maximum(np.exp(logits), _LEAST_ODDS).take(self.members, axis=1)
        of_members *= self.weights
        odds = _sums(of_members, self.sizes) ** self.powers
        shares = odds / _sums(odds, np.bincount(self.contests))[:, self.contests]
        return shares[:, self.options[:, 0]], shares[:, self.options[:, 1]]

    def keeping(self, rows: Ints) -> Self:
        options = np.flatnonzero(np.isin(self.contests, self.contests[self.options[rows]]))
        kept = np.isin(self._option_of_member, options)
        captions, members = np.unique(self.members[kept], return_inverse=True)
        return replace(
            self,
            names=tuple(self.names[row] for row in rows),
            captions=self.captions[captions],
            members=members.astype(np.int32),
            weights=self.weights[kept],
            sizes=self.sizes[options],
            powers=self.powers[options],
            contests=np.unique(self.contests[options], return_inverse=True)[1],
            options=np.searchsorted(options, self.options[rows]),
        )

    def to_onnx(self, graph: Graph) -> str:
        to_options = np.zeros((len(self.captions), len(self.sizes)), dtype=np.float32)
        to_options[self.members, self._option_of_member] = self.weights
        to_contests = np.eye(self.contests.max() + 1, dtype=np.float32)[self.contests]

        logits = graph.add("MatMul", "embedding", self._to_logits.T)
        of_captions = graph.add("Max", graph.add("Softmax", logits, axis=1), _LEAST_ODDS)
        odds = graph.add("Pow", graph.add("MatMul", of_captions, to_options), self.powers)
        totals = graph.add("Gather", graph.add("MatMul", odds, to_contests), self.contests, axis=1)
        shares = graph.add("Div", odds, totals)
        wins, applies = (graph.add("Gather", shares, own, axis=1) for own in self.options.T)
        return graph.add("Mul", wins, applies)

    def heat(self, features: Features) -> Floats | None:
        if REGIONS not in features.named:
            return None
        of_options = unit_rows(_sums(self._to_logits[self.members].T, self.sizes).T)
        own, counts = of_options[self.options[:, 0]], np.bincount(self.contests)
        contests = self.contests[self.options[:, 0]]
        totals = _sums(of_options.T, counts).T
        rivals = (totals[contests] - own) / (counts[contests, None] - 1).clip(1)
        # With none of the rivals taken away the whole subject lights up, and with all, noise does.
        directions = own - rivals / 2
        return np.asarray(np.moveaxis(features.named[REGIONS] @ directions.T, -1, 1))

    def blind_to(self, erased: Floats) -> Self:
        captions = self.captions.astype(np.float32)
        return replace(self, captions=captions - captions @ erased.T @ erased)

    @cached_property
    def _option_of_member(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def _to_logits(self) -> Floats:
        return self.captions.astype(np.float32) * np.float32(self.logit_scale)


def _sums(columns: Floats, sizes: Ints) -> Floats:
    """The sum of each run of columns."""
    return np.add.reduceat(columns, sizes.cumsum() - sizes, axis=1)


def _are_within(numbers: Ints, least: int, limit: int) -> bool:
    return numbers.dtype.kind == "i" and bool(((numbers >= least) & (numbers < limit)).all())


def _counts_up(numbers: Ints) -> bool:
    steps = np.diff(numbers, prepend=-1)
    return _are_within(numbers, 0, len(numbers)) and bool(np.isin(steps, (0, 1)).all())


KIND = Answers
