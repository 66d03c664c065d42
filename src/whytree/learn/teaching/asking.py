"""Choosing the next questions.

A reason is true as often as its concept holds in the class that cites it. So the unit of choice
is a pair of class and concept. A question about a pair is worth the variance that it takes from
the pair's rate, times the chance that the pair is, or will be, a reason. None of that depends on
the answer, so a round of any size is planned at once. The image is then a random one of the class.
"""

import heapq
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import ndtr

from whytree.arrays import Bools, Floats, Ints, class_means
from whytree.learn.task import Task
from whytree.learn.teaching.lessons import (
    USUAL_PHRASE_WEIGHT,
    USUAL_RATE,
    resemblances_of,
    settled,
    teach,
)
from whytree.learn.teaching.space import space_of
from whytree.marks.marks import Marks
from whytree.model.model import Model
from whytree.names import folded

_RATE_VARIANCE, _MARK_VARIANCE = 0.15, 0.1
"""Of a pair's rate before any mark, and of one mark about that rate."""
_GOOD_RATE = 0.7
"""A concept makes a good reason for a class if it holds for more than this share of its images."""
_CONTRAST_SHARE = 0.3
"""A reason must also be absent from other classes. Knowing that is worth this share as much."""
_CITED_WEIGHT, _CITED_UNMARKED_WEIGHT = 1.0, 0.2
_LEAST_WORTH = 0.02
_ENOUGH_MARKS, _ENOUGH_WEIGHT = 5, 0.8
_STARTS = 8
"""Concepts start at this many places in a class's images. The images to open stay few, yet no odd
or held-out one carries all of a class's marks. Rivals share a start, to settle each other."""
_CONCEPTS_TO_TRY = 40
"""A new concept is worth half as much once this many have marks. Past it, depth pays better."""


def plan(
    task: Task, marks: Marks, cited: Floats, count: int, seed: int, one_concept: bool = False
) -> list[tuple[int, int]]:
    """Up to `count` (image, column of `marks`) pairs, with each concept's questions together.

    `marks` has a column for each concept that may be asked about, the likeliest reasons first.
    `cited` is (classes, concepts): the share of a class's images that have it as a main reason.
    """
    is_known = ~np.isnan(settled(marks, task.candidates.questions)) & ~marks.by_class
    is_open = ~(is_known | marks.unsure)
    counts = np.zeros(cited.shape)
    np.add.at(counts, task.labels, ~is_open)  # "Cannot tell" counts, or it would draw more.
    room = np.bincount(task.labels, minlength=task.n_classes)[:, None] - counts
    worth = _worth(_rates(task, marks), counts, cited, np.asarray(marks.answered.any(axis=0)))

    if one_concept:
        totals = [
            sum(gain for gain, _, _ in _best(worth[:, [c]], counts[:, [c]], room[:, [c]], count))
            for c in range(worth.shape[1])
        ]
        room = room * (np.arange(len(totals)) == np.argmax(totals))
    queues = _queues(task, seed)
    wanted: dict[int, list[int]] = defaultdict(list)
    for _, label, column in _best(worth, counts, room, count):
        wanted[column].append(label)
    question_of = {folded(a): q.answers[0] for q in task.candidates.questions for a in q.answers}
    pairs = []
    for column, labels in wanted.items():
        name = marks.concepts[column]
        topic = zlib.crc32(folded(question_of.get(folded(name), name)).encode())
        own = [np.roll(queue, -(topic % _STARTS)) for queue in queues]
        pairs += [
            (row, column) for row in _first_open(own, labels, is_open[:, column], seed + topic)
        ]
    return pairs


def has_enough_marks(model: Model, task: Task, marks: Marks) -> bool:
    """Whether most of the model's weight is on concepts that have several marks in that class.

    `marks` has a column for each of the model's concepts.
    """
    counts = np.zeros((task.n_classes, len(model.concepts)))
    np.add.at(counts, task.labels, ~np.isnan(settled(marks, task.candidates.questions)))
    sizes = np.bincount(task.labels)[:, None]
    weights = np.zeros(counts.shape)
    for label, path in enumerate(model.tree.paths):
        for index, branch in path:
            node = model.nodes[index]
            columns = [model.concepts.index(concept) for concept in node.concepts]
            weights[label, columns] += np.abs(node.concept_weights[:, branch])
    is_settled = counts >= np.minimum(sizes, _ENOUGH_MARKS)
    return bool(weights[is_settled].sum() > _ENOUGH_WEIGHT * weights.sum())


def _rates(task: Task, marks: Marks) -> Floats:
    """(classes, concepts): how often each is thought to hold, by its marks or else its phrase."""
    taught = np.flatnonzero(marks.known.any(axis=0))
    names = tuple(marks.concepts[column] for column in taught)
    lessons = teach(task, marks.columns(names, taught)) if names else None
    weight = lessons.phrase_weight if lessons else USUAL_PHRASE_WEIGHT
    resemblances = resemblances_of(task, marks.concepts)
    rates = USUAL_RATE + weight * class_means(resemblances, task.labels, task.n_classes)
    if lessons:
        rates[:, taught] = class_means(lessons.chances, task.labels, task.n_classes)
    return np.asarray(rates.clip(0, 1))


def _worth(rates: Floats, counts: Floats, cited: Floats, is_begun: Bools) -> Floats:
    """(classes, concepts): how much it matters to know each pair's rate."""
    elsewhere = (rates.sum(axis=0) - rates) / (len(rates) - 1)
    promise = ndtr((rates - _GOOD_RATE) / np.sqrt(_variance(counts))) * (1 - elsewhere)
    promise += cited * np.where(is_begun, _CITED_WEIGHT, _CITED_UNMARKED_WEIGHT)
    # With many classes, no single one of them matters much as a contrast.
    contrast = _CONTRAST_SHARE * min(1, 4 / (len(rates) - 1)) * promise.max(axis=0)
    places = np.where(is_begun, 0, is_begun.sum() + np.cumsum(~is_begun))
    return np.asarray((promise + contrast + _LEAST_WORTH) / (1 + (places / _CONCEPTS_TO_TRY) ** 2))


def _variance(counts: Floats) -> Floats:
    return 1 / (1 / _RATE_VARIANCE + counts / _MARK_VARIANCE)


def _best(
    worth: Floats, counts: Floats, room: Floats, count: int
) -> Iterator[tuple[float, int, int]]:
    """The gain, class and concept of each question in turn. Each lowers its pair's next gain."""

    def gains(worth: Floats, counts: Floats) -> Floats:
        return worth * (_variance(counts) - _variance(counts + 1))

    first = np.where(room > 0, gains(worth, counts), 0)
    leading = np.argsort(-first, axis=None, kind="stable")[: min(count, np.count_nonzero(first))]
    pairs = zip(*np.unravel_index(leading, first.shape), strict=True)
    heap = [(-float(first[pair]), int(pair[0]), int(pair[1]), 1) for pair in pairs]
    heapq.heapify(heap)
    for _ in range(min(count, int(room.sum()))):
        loss, label, column, asked = heapq.heappop(heap)
        yield -loss, label, column
        if asked < room[label, column]:
            gain = gains(worth[label, column], counts[label, column] + asked)
            heapq.heappush(heap, (-float(gain), label, column, asked + 1))


def _queues(task: Task, seed: int) -> list[Ints]:
    """Each class's images in random order, but with those that pass for another class last."""
    order = np.random.default_rng(seed).permutation(len(task.labels))
    is_odd = space_of(task).class_guesses.argmax(axis=1) != task.labels
    order = order[np.argsort(is_odd[order], kind="stable")]
    return [order[task.labels[order] == label] for label in range(task.n_classes)]


def _first_open(queues: Sequence[Ints], labels: list[int], is_open: Bools, seed: int) -> list[int]:
    """The next unasked images of these classes, shuffled so that their order hints at nothing."""
    classes, numbers = np.unique(labels, return_counts=True)
    rows = [queues[c][is_open[queues[c]]][:n] for c, n in zip(classes, numbers, strict=True)]
    return [int(row) for row in np.random.default_rng(seed).permutation(np.concatenate(rows))]
