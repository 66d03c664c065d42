"""The pictures that detectors are trained on: a bounded number, however many there are."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from whytree.arrays import Bools, Floats, Ints, unit_rows
from whytree.data.features import TOKENS
from whytree.data.grids import TokenGrids

FOLDS = 4

_LABELS_AT_ONCE = 8
_PICTURES, _OTHERS = 1280, 320
"""How many pictures with them the labels of a batch share, and how many without each gets."""
_BACKGROUND_PICTURES, _BACKGROUND_PATCHES = 128, 64
_LEAST_VARIANCE, _RIDGE = 0.01, 0.5


class Background(NamedTuple):
    """What patches are like in general."""

    mean: Floats
    steadied: Floats
    """Their covariance, and a share of the mean variance in every direction."""
    half_whitening: Floats
    """Evens out the directions enough for small things to count, but not so far that noise does.

    It puts an ordinary patch at a distance of one from the mean.
    """


@dataclass(frozen=True, eq=False)
class Labelled:
    """Pictures, and what is known of each."""

    grids: TokenGrids
    present: Bools
    """(pictures, labels)"""
    absent: Bools
    """(pictures, labels). Where neither holds, nothing is known."""
    groups: Ints
    keys: Sequence[str]
    """What each picture is known by. By default that is its row."""
    seed: int
    pointed: Mapping[int, Ints] = field(default_factory=dict)
    """By row, the patches at which a person saw the label, where there is only one label."""

    @classmethod
    def of(
        cls,
        grids: TokenGrids,
        present: Bools,
        *,
        groups: Ints | None = None,
        keys: Sequence[str] = (),
        seed: int = 0,
    ) -> Self:
        """A normal class has no column in `present`, so that its rows are all false."""
        groups = np.arange(len(grids)) if groups is None else groups
        keys = keys or [str(row) for row in range(len(grids))]
        return cls(grids, present, ~present, groups, keys, seed)

    def of_labels(self, signs: Bools) -> Self:
        """With a new label for each row of `signs`, which a picture has if it has one of those."""
        present = self.present @ signs.T
        return replace(self, present=present, absent=~present)

    def group_counts(self, label: int) -> tuple[int, int]:
        """How many groups have the label, and how many lack it."""
        present, absent = self.present[:, label], self.absent[:, label]
        return len(np.unique(self.groups[present])), len(np.unique(self.groups[absent]))

    @cached_property
    def folds(self) -> Ints:
        """Whole groups are dealt out label by label, so that a rare label is in every fold."""
        _, first, group = np.unique(self.groups, return_index=True, return_inverse=True)
        rarest = (self.present[first] / np.maximum(self.present.sum(axis=0), 1)).argmax(axis=1)
        label = np.where(self.present[first].any(axis=1), rarest, -1)
        order = np.lexsort((self._random().random(len(first)), label))
        return np.asarray(np.argsort(order)[group] % FOLDS)

    @cached_property
    def background(self) -> Background:
        random = self._random()
        rows = random.permutation(len(self.keys))[:_BACKGROUND_PICTURES]
        patches = np.vstack(
            [random.choice(tokens_of(grid), _BACKGROUND_PATCHES) for grid in self.grids[rows]]
        )
        covariance = np.cov(patches.T, dtype=np.float32)
        unit = np.eye(len(covariance), dtype=np.float32) * (covariance.diagonal().mean() or 1)
        variances, axes = np.linalg.eigh(covariance + _LEAST_VARIANCE * unit)
        half_whitening = axes * variances**-0.25 / np.sqrt(np.sqrt(variances).sum())
        return Background(patches.mean(axis=0), covariance + _RIDGE * unit, half_whitening)

    def batches(self, labels: Sequence[int]) -> Iterator[list[int]]:
        """A few labels at a time. Look-alikes go together, so that their parts tell them apart."""
        left = list(labels)
        if len(left) > _LABELS_AT_ONCE:
            looks = unit_rows([self._look(label) for label in left])
        while len(left) > _LABELS_AT_ONCE:
            nearest = np.argsort(-looks @ looks[0], kind="stable")[:_LABELS_AT_ONCE]
            yield [left[at] for at in nearest]
            left, looks = np.delete(left, nearest).tolist(), np.delete(looks, nearest, axis=0)
        if left:
            yield left

    def sample(self, labels: Sequence[int], first: Iterable[int] = (), most: int = 0) -> Ints:
        """The rows of some pictures with each of these labels, and of some without.

        Those that were pointed at and the `first` are taken before others.
        """
        # Covered copies come last and have no key. They are few, so all of them are wanted.
        copies = np.arange(len(self.keys), len(self.grids))
        rows = *self.pointed, *first, *copies, *self._random().permutation(len(self.keys))
        order = np.array(list(dict.fromkeys(rows)))
        present, absent = (known[order][:, labels] for known in (self.present, self.absent))
        share = most or _PICTURES // max(len(labels), 2)
        chosen = (present & (present.cumsum(axis=0) <= share)).any(axis=1)
        chosen |= (absent & (absent.cumsum(axis=0) <= (most or _OTHERS))).any(axis=1)
        return np.asarray(order[chosen])

    def _look(self, label: int) -> Floats:
        grids = self.grids[np.flatnonzero(self.present[:, label])[:8]]
        mean = np.mean([tokens_of(grid).mean(axis=0) for grid in grids], axis=0)
        return np.asarray((mean - self.background.mean) @ self.background.half_whitening)

    def _random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


def part_feature(names: Iterable[str]) -> str:
    """The tokens that parts are looked for in, if any: the last at a scale of their own."""
    tokens = [name for name in names if name.startswith(TOKENS)]
    return max(reversed(tokens), key=lambda name: ":scale=" in name, default="")


def tokens_of(grid: Floats) -> Floats:
    """(patches, depth), without a copy."""
    return grid.reshape(-1, grid.shape[-1])
