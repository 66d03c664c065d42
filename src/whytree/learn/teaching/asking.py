"""Choosing the next questions.

The unit of choice is a pair of class and concept. The first questions about a pair find out whether
the concept holds in the class, and so could be a reason. Later ones go to the reasons whose images
are in doubt, and there to the likely exceptions, since only those teach a concept to look.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr

from whytree.arrays import Bools, Floats, class_means
from whytree.learn.task import Task
from whytree.learn.teaching.concepts import teach, with_implied_noes
from whytree.learn.teaching.prior import USUAL_PHRASE_WEIGHT, USUAL_RATE, resemblances
from whytree.marks.marks import Marks

_RATE_VARIANCE, _MARK_VARIANCE = 0.15, 0.1
"""Of a pair's rate before any mark, and of one mark about that rate."""
_GOOD_RATE = 0.7
"""A concept makes a good reason for a class if it holds for more than this share of its images."""
_CONTRAST_SHARE = 0.3
"""A reason must also be absent from other classes. Knowing that is worth this share as much."""
_CITED_WEIGHT, _CITED_UNMARKED_WEIGHT = 1.0, 0.2
_LEAST_WORTH = 0.02
_HUNT, _HUNT_FADES = 0.1, 5
"""What a question is worth to a cited pair in full doubt, and the marks that halve it."""
_FAILED_SHARE = 0.2
"""A concept keeps this share of its worth once it has failed a fair trial."""
_CONCEPTS_A_CLASS, _MOST_CONCEPTS = 3, 40
"""A new concept is worth half as much once this many have marks. Past it, depth pays better."""
_USUAL_FIRST = 2
"""So many of a pair's images are drawn at random, to learn what is usual, before any exception."""
_RANDOM_EVERY = 3
"""And so is every third after that, or the checks would hold only the hardest images."""


def plan(
    task: Task, marks: Marks, cited: Floats, count: int, seed: int, one_concept: bool = False
) -> list[tuple[int, int]]:
    """Up to `count` (image, column of `marks`) pairs, with each concept's questions together.

    `marks` has a column for each concept that may be asked about, the likeliest reasons first.
    `cited` is (classes, concepts): the share of a class's images that have it as a main reason.
    """
    is_known = ~np.isnan(with_implied_noes(marks, task.candidates.questions)) & ~marks.by_class
    is_open = ~(is_known | marks.unsure)
    counts = np.zeros(cited.shape)
    np.add.at(counts, task.labels, ~is_open)  # "Cannot tell" counts, or it would draw more.
    room = np.bincount(task.labels, minlength=task.n_classes)[:, None] - counts
    chances, is_hopeless = _beliefs(task, marks)
    in_doubt = 4 * chances * (1 - chances) * marks.known.any(axis=0)
    rates, doubts = (class_means(one, task.labels, task.n_classes) for one in (chances, in_doubt))
    worth = np.where(is_hopeless, _FAILED_SHARE, 1) * _worth(rates, doubts, counts, cited, marks)
    if one_concept:
        alone = ((worth[..., [c]], counts[:, [c]], room[:, [c]]) for c in range(room.shape[1]))
        totals = [sum(gain for gain, _, _ in _greedily(*own, count)) for own in alone]
        room = room * (np.arange(len(totals)) == np.argmax(totals))
    wanted: dict[int, list[int]] = defaultdict(list)
    for _, label, column in _greedily(worth, counts, room, count):
        wanted[column].append(label)

    random, pairs = np.random.default_rng(seed), []
    for column, labels in wanted.items():
        rows: list[int] = []
        for label, number in zip(*np.unique(labels, return_counts=True), strict=True):
            queue = random.permutation(np.flatnonzero(is_open[:, column] & (task.labels == label)))
            turns = counts[label, column] + np.arange(number)
            at_random = np.count_nonzero((turns < _USUAL_FIRST) | (turns % _RANDOM_EVERY == 1))
            unusual = chances[queue[at_random:], column] * (0.5 - rates[label, column])
            rows += [*queue[:at_random], *queue[at_random:][np.argsort(-unusual)]][:number]
        # Shuffled, so that their order hints at nothing.
        pairs += [(int(row), column) for row in random.permutation(rows)]
    return pairs


def _beliefs(task: Task, marks: Marks) -> tuple[Floats, Bools]:
    """How likely each image is to show each concept, by marks or else by its phrase.

    Also which concepts have failed a fair trial.
    """
    marked = np.flatnonzero(marks.known.any(axis=0))
    taught = teach(task, marks.of_concepts(marks.concepts[column] for column in marked))
    weight = taught.phrase_weight if taught else USUAL_PHRASE_WEIGHT
    chances = (USUAL_RATE + weight * resemblances(task, marks.concepts)).clip(0, 1)
    is_hopeless = np.zeros(len(marks.concepts), dtype=bool)
    if taught:
        chances[:, marked] = taught.held_out
        is_hopeless[marked] = [one.is_hopeless for one in taught.concepts.checks]
    return chances, is_hopeless


def _worth(rates: Floats, doubts: Floats, counts: Floats, cited: Floats, marks: Marks) -> Floats:
    """(2, classes, concepts): how much it matters to know a pair's rate, and its exceptions."""
    is_begun, others = marks.answered.any(axis=0), len(rates) - 1
    elsewhere = (rates.sum(axis=0) - rates) / others
    promise = ndtr((rates - _GOOD_RATE) / np.sqrt(_variance(counts))) * (1 - elsewhere)
    promise += cited * np.where(is_begun, _CITED_WEIGHT, _CITED_UNMARKED_WEIGHT)
    # With many classes, no single one of them matters much as a contrast.
    promise += _CONTRAST_SHARE * min(1, 4 / others) * promise.max(axis=0)
    places = np.where(is_begun, 0, is_begun.sum() + np.cumsum(~is_begun))
    crowding = 1 + (places / min(_CONCEPTS_A_CLASS * len(rates), _MOST_CONCEPTS)) ** 4
    return np.stack([(promise + _LEAST_WORTH) / crowding, _HUNT * promise * doubts**2])


def _variance(counts: Floats) -> Floats:
    return 1 / (1 / _RATE_VARIANCE + counts / _MARK_VARIANCE)


def _greedily(
    worth: Floats, counts: Floats, room: Floats, count: int
) -> Iterator[tuple[float, int, int]]:
    """The gain, class and concept of each question in turn. Each lowers its pair's next gain."""

    def gains(worth: Floats, counts: Floats) -> Floats:
        of_rate = worth[0] * (_variance(counts) - _variance(counts + 1))
        return np.asarray(of_rate + worth[1] / (_HUNT_FADES + counts))

    best, asked = np.where(room > 0, gains(worth, counts), 0), np.zeros_like(counts)
    for _ in range(min(count, int(room.sum()))):
        pair = label, column = divmod(int(best.argmax()), best.shape[1])
        yield float(best[pair]), label, column
        asked[pair] += 1
        is_open = asked[pair] < room[pair]
        best[pair] = gains(worth[:, label, column], counts[pair] + asked[pair]) * is_open
