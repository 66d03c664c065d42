"""For each kind of concept: the branches that it may serve, and at what price.

In every table here the branches are in the order of `Tree.membership`.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from whytree.arrays import Bools, Floats, class_means
from whytree.concepts.candidates import Candidates
from whytree.concepts.words import plainest_first
from whytree.learn.answers import answers_of, applies_to_classes, has_subject
from whytree.learn.parts.calibration import FittedPart
from whytree.learn.recipes import recipe_named
from whytree.learn.task import Task
from whytree.learn.tree.describing import OVER_HALF, describe
from whytree.learn.tree.problem import Problem
from whytree.marks.marks import PRESENT_FROM, Marks
from whytree.model.kinds.base import SEEN_ABOVE, Concepts
from whytree.model.kinds.parts import Parts
from whytree.names import folded

_PHRASE_FACTOR = 6
"""Multiplies a plain phrase's penalty factor, since a long list has many that match by chance."""
_GENERAL_LIFTS = (0.15, 0.35)
"""A question with no subject, such as the background, is answered less reliably. It serves a branch
only from the first lift, as a shortcut has, and costs more up to the second. These were also set by
reading the reasons for training photos."""
_TAUGHT_LIFT = 0.02
"""A taught concept must hold for most of a branch's images, and for more than of all images."""
_TRUSTED, _LEAST_RATE_IF_TRUSTED = 0.6, 0.2
"""One that the encoder can answer tells which images show it, so it may be rarer."""
_FACTOR_PER_MISS = 3.0
"""Its penalty factor is this times the share of the branch's images that lack it."""
_FEW_NOES = 3


class DetectorCandidates(NamedTuple):
    """Candidates of one kind whose scores are probabilities."""

    concepts: Concepts
    scores: Floats
    """(images, concepts), on `Problem.balanced`: the probabilities that new images would get."""
    eligible: Bools
    """(branches, concepts)"""
    penalty_factor: Floats
    """(branches, concepts): scales the L1 penalty of a weight.

    It is 0 for a concept that surely holds for the whole branch, and about 3 for a poor one.
    """

    def keeping(self, kept: ArrayLike) -> list["DetectorCandidates"]:
        """These candidates alone, as one block or none."""
        if not len(columns := np.flatnonzero(kept)):
            return []
        tables = self.scores[:, columns], self.eligible[:, columns], self.penalty_factor[:, columns]
        return [DetectorCandidates(self.concepts.keeping(columns), *tables)]


def phrase_candidates(problem: Problem, phrases: Candidates) -> tuple[Candidates, Bools, Floats]:
    """As `describe` gives them, unless the settings put something in the place of that test."""
    task, tree, settings = problem.balanced, problem.tree, problem.settings
    has_selector = settings.selection.selector != "lasso"
    if phrases and settings.tree.describe and not has_selector:
        allowed = listed_for(phrases.texts, problem)
        phrases, eligible, factor = describe(task, tree, phrases, settings.tree.shortlist, allowed)
        return phrases, eligible, _PHRASE_FACTOR * factor
    phrases = phrases.take(plainest_first(phrases.texts))
    eligible = np.full((len(tree.membership), len(phrases)), not has_selector)
    if phrases and has_selector:  # One of the Concept Flow paper's stocks each node.
        budget = settings.budget or ceil(problem.nec) * len(tree.membership)
        task = replace(task, candidates=phrases)
        stocks = recipe_named("cfm").shortlists(task, tree, budget, settings)
        for span, rows in zip(tree.spans, stocks, strict=True):
            eligible[span, rows] = True
    return phrases, eligible, np.zeros(eligible.shape, dtype=np.float32)


def answer_candidates(problem: Problem) -> list[DetectorCandidates]:
    """An answer describes a branch if its question applies to one of the branch's classes, and it
    is seen there more often than in the average class.

    So a mixed group has reasons for each of its members, and cites those that an image shows.
    """
    task, averaging = problem.balanced, problem.tree.averaging
    if not (candidates := task.candidates.tidied()).questions:
        return []
    answers, is_general = answers_of(candidates), ~has_subject(candidates)
    # In a file with no subjects at all, no question is more general than another.
    is_general &= not is_general.all()
    scores = answers.scores(task.features)
    rates = _seen_rates(scores, task)
    lifts = averaging @ rates - rates.mean(axis=0)
    eligible = averaging @ applies_to_classes(answers, task.centroids) > 0
    if problem.settings.tree.describe:
        eligible &= lifts > _GENERAL_LIFTS[0] * is_general
    factor = _rarity(averaging @ rates)
    factor += is_general * np.interp(lifts, _GENERAL_LIFTS, (1, 0))
    return DetectorCandidates(answers, scores, eligible, factor).keeping(eligible.any(axis=0))


def taught_candidates(problem: Problem) -> list[DetectorCandidates]:
    """The concepts that yes and no have taught. One that fails its checks serves no branch."""
    if (taught := problem.taught) is None:
        return []
    of_classes = class_means(taught.held_out, problem.task.targets, problem.task.n_classes)
    rates = problem.tree.averaging @ of_classes
    eligible = rates > np.where(taught.trust > _TRUSTED, _LEAST_RATE_IF_TRUSTED, SEEN_ABOVE)
    eligible &= rates - of_classes.mean(axis=0) > _TAUGHT_LIFT
    eligible |= not problem.settings.tree.describe
    eligible &= [not one.has_failed for one in taught.concepts.checks]
    scores, factor = taught.held_out[problem.sources], _FACTOR_PER_MISS * (1 - rates)
    # A few noes say where a phrase is wrong, and nothing of what it means, so it keeps its words.
    marks = (problem.task.marks or Marks.none()).of_concepts(taught.concepts.names)
    is_shown = (marks.values >= PRESENT_FROM).any(axis=0) | (marks.known.sum(axis=0) > _FEW_NOES)
    return DetectorCandidates(taught.concepts, scores, eligible, factor).keeping(is_shown)


def part_candidates(problem: Problem, parts: Sequence[FittedPart]) -> list[DetectorCandidates]:
    """A part serves its class, and a group of its class if most of the group's classes show it."""
    blocks, averaging = [], problem.tree.averaging
    for basis in "taught", "part":
        if own := [part for part in parts if part.block.basis == basis]:
            scores = np.column_stack([part.scores for part in own])
            rates = _seen_rates(scores, problem.task)
            shares = np.column_stack([averaging[:, part.classes].sum(axis=1) for part in own])
            eligible = (shares > 0.9999) | ((shares > 0) & (averaging @ (rates > 0.5) > OVER_HALF))
            joined, factor = Parts.joined([part.block for part in own]), _rarity(averaging @ rates)
            blocks.append(DetectorCandidates(joined, scores[problem.sources], eligible, factor))
    return blocks


def listed_for(names: Sequence[str], problem: Problem) -> Bools:
    """(branches, names). A phrase that was listed by class serves a group only if for all of it."""
    tree, listings = problem.tree, problem.task.candidates.classes
    if not (listings and problem.settings.tree.keep_to_classes):
        return np.broadcast_to(True, (len(tree.membership), len(names)))
    classes_of = {folded(text): classes for text, classes in listings.items()}
    is_listed = np.zeros((tree.n_classes, len(names)), dtype=bool)
    for column, key in enumerate(map(folded, names)):
        is_listed[list(classes_of[key]) if key in classes_of else slice(None), column] = True
    return np.array([is_listed[list(b.classes)].all(axis=0) for own in tree.branches for b in own])


def _seen_rates(scores: Floats, task: Task) -> Floats:
    return class_means((scores > SEEN_ABOVE).astype(np.float32), task.targets, task.n_classes)


def _rarity(rates: Floats) -> Floats:
    """A penalty factor: the more rarely a concept is seen on a branch, the more it costs."""
    return np.asarray(-np.log(np.maximum(rates, 0.01)))
