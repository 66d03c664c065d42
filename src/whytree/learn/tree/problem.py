"""What the reasons are fitted on: a sample of a large class, and noisy copies of a small one."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from whytree.arrays import Floats, Ints, unit_rows
from whytree.errors import WhytreeError, warn
from whytree.learn.sampling import stratified_sample
from whytree.learn.task import Task
from whytree.learn.teaching.concepts import TaughtFit, teach, yes_no_marks
from whytree.learn.tree.shape import choose_tree
from whytree.model.kinds.base import Concepts
from whytree.model.tree import Tree
from whytree.settings import Settings

_DEFAULT_NEC = 10
"""Concepts on a class's path. Accuracy gains little beyond it, and a reader loses track."""
_ENOUGH_PER_CLASS, _ENOUGH_IMAGES = 500, 20_000
"""The reasons are fitted on this many images a class, or more up to this total."""
_MOST_SCORES = 2**23
"""They are fitted on fewer where branches times images would pass this."""
_ENOUGH_WITHOUT_COPIES, _WITH_COPIES = 8, 32
"""A class with fewer images than the first is filled out to the second, with noisy copies."""
_NOISES, _AT_CLASS_COUNTS = (0.45, 0.8), (10, 100)
"""Their noise as a share of the deviation within a class, by the number of classes. With few, it
lies along the few directions between them, where much of it would turn one class into another."""
_GUESS_WORTH = 200
"""The guess at the covariance within a class weighs as much as this many images."""
_ROUND_SHARE = 0.3
"""The part of the guess that is the same in every direction."""
_WITHIN_TO_BETWEEN = 0.5
"""Where no class has two images, the variance within a class is this share of that between them."""
_NAME_WORTH, _ENOUGH_WITHOUT_NAME = 1.5, 4
"""A class's name weighs about as much as 1.5 images. By 4 it adds too little to encode it."""
_NAME_AGREEMENT = 0.25
"""A name counts in full from this cosine with its class, both centred. Good names reach 0.4, and
meaningless ones stay under 0.1."""


class Problem:
    """A task, and the tree to fit its reasons on. A refit brings its own."""

    def __init__(self, task: Task, settings: Settings, tree: Tree | None = None) -> None:
        self.task, self.settings, self.nec = task, settings, settings.nec or _DEFAULT_NEC
        self.tree = tree or choose_tree(task, settings, self.nec)
        self.balanced, self.sources = _balanced(task, self.tree, settings)
        """The images that the reasons are fitted on, and the row of `task` that each comes from."""

    @cached_property
    def taught(self) -> TaughtFit | None:
        return teach(self.task, yes_no_marks(self.task))

    def scores(self, block: Concepts) -> Floats:
        """A model's detectors on `balanced`, as the fit that chose them saw them."""
        if block.basis == "answer":
            return block.scores(self.balanced.features)
        # A copy has no patches or marks, so it scores as its source does.
        if self.taught:
            return self.taught.fair_scores(block, self.task.features)[self.sources]
        return block.scores(self.task.features)[self.sources]


def _balanced(task: Task, tree: Tree, settings: Settings) -> tuple[Task, Ints]:
    wanted = max(_ENOUGH_PER_CLASS, _ENOUGH_IMAGES // tree.n_classes)
    most = min(wanted, max(_MOST_SCORES // tree.membership.size, 2))
    counts = np.bincount(task.labels)
    is_small = counts < min(_ENOUGH_WITHOUT_COPIES, most)
    if task.label_sets is not None or (counts.max() <= most and not is_small.any()):
        return task, np.arange(len(task.labels))
    copies = np.where(is_small, np.ceil(min(_WITH_COPIES, most) / counts), 1).astype(int)
    sampled = np.flatnonzero(stratified_sample(task.labels, most, settings.seed))
    sources = np.repeat(sampled, copies[task.labels[sampled]])
    vectors, labels = task.vectors[sources], task.labels[sources]
    if len(rows := np.flatnonzero(is_small[labels])):
        lengths = np.linalg.norm(vectors[rows], axis=1, keepdims=True)
        vectors[rows] = lengths * unit_rows(vectors[rows] + _moves(task, labels[rows], settings))
    return replace(task, vectors=vectors, labels=labels, marks=None, named_features={}), sources


def _moves(task: Task, labels: Ints, settings: Settings) -> Floats:
    """For a copy of each of these classes: Gaussian noise, and a step toward the class's name."""
    covariance = _noise_covariance(task)
    # The ridge keeps the factor defined where the images do not vary in some direction.
    ridge = (1e-6 * np.trace(covariance) + 1e-12) * np.eye(len(covariance))
    factor = np.linalg.cholesky(covariance + ridge).astype(np.float32)
    random = np.random.default_rng(settings.seed)
    moves = random.standard_normal((len(labels), len(factor)), dtype=np.float32) @ factor.T
    moves *= float(np.interp(task.n_classes, _AT_CLASS_COUNTS, _NOISES))
    has_few = np.bincount(task.labels).min() < _ENOUGH_WITHOUT_NAME
    if has_few and task.reads_class_names and settings.tree.class_names:
        try:
            moves += _toward_names(task, task.class_vectors(), covariance)[labels]
        except WhytreeError as error:
            warn(f"The class names would help with so few images, but cannot be encoded: {error}")
    return np.asarray(moves)


def _noise_covariance(task: Task) -> Floats:
    """The covariance by which a class's further images may differ from its known ones.

    It is that within classes, shrunk toward a guess where few images estimate it: that a class
    varies as the classes do among themselves, and a little in every direction.
    """
    between, within = task.covariances()
    spread, freedom = float(np.trace(between)), len(task.labels) - task.n_classes
    level = float(np.trace(within)) or _WITHIN_TO_BETWEEN * spread
    trust = freedom / (freedom + _GUESS_WORTH)
    guess = _ROUND_SHARE * np.eye(len(within)) / len(within)
    guess += (1 - _ROUND_SHARE) * between / max(spread, 1e-12)
    return np.asarray(trust * within + (1 - trust) * level * guess)


def _toward_names(task: Task, names: Floats, covariance: Floats) -> Floats:
    """(classes, width): a step toward where the vector of its name expects each class.

    A name counts as far as it agrees with the class's images, so `class_3` counts for nothing.
    """
    counts, offsets = np.bincount(task.labels), task.offsets
    if names.shape != offsets.shape:
        return np.zeros_like(offsets)
    names = names - names.mean(axis=0)
    agreement = np.einsum("ij,ij->i", unit_rows(names), unit_rows(offsets))
    shares = (counts < _ENOUGH_WITHOUT_NAME) * _NAME_WORTH / (_NAME_WORTH + counts)
    shares *= np.clip(agreement / _NAME_AGREEMENT, 0, 1)
    # A name is a zero-shot classifier's weights. Under Gaussian noise, the centroid that calls for
    # such weights is their product with the covariance.
    expected = unit_rows(names @ covariance) * np.linalg.norm(offsets, axis=1, keepdims=True)
    steps = shares[:, None] * (expected - offsets)
    return np.asarray(steps - steps.mean(axis=0), dtype=np.float32)
