"""The labelled pictures that parts are learned from, with their folds and bounded samples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.data.features import TOKENS
from whytree.data.grids import TokenGrids
from whytree.model.kinds.parts import tokens_of

FOLDS = 4
LEAST_GROUPS = 10
"""With a label and without it. With fewer, chance alone would find parts."""
CLICKS = 5
"""So many turn a detector of the wrong thing into the right one, and more add little."""

_PICTURES, _OTHERS = 1280, 320
"""How many pictures with them the labels of a sample share, and how many without each gets."""
_BACKGROUND_PICTURES, _BACKGROUND_PATCHES = 128, 64
_LEAST_VARIANCE, _RIDGE = 0.01, 0.5


class Background(NamedTuple):
    """What patches are like in general."""

    mean: Floats
    covariance: Floats
    """With a ridge: a share of the mean variance is added in every direction."""
    half_whitening: Floats
    """Evens out the directions enough for small things to count, but not so far that noise does.

    It puts an ordinary patch at a distance of one from the mean.
    """

    def whitened(self, patches: Floats) -> Floats:
        return np.asarray((patches - self.mean) @ self.half_whitening)


@dataclass(frozen=True, eq=False)
class Pictures:
    """Pictures, and what is known of each."""

    grids: TokenGrids
    present: Bools
    """(pictures, labels). The rows of a normal class are all false."""
    absent: Bools
    """(pictures, labels). Where neither holds, nothing is known."""
    groups: Ints
    keys: Sequence[str]
    """What each picture is known by. Covered copies come last, and have none."""
    seed: int = 0
    feature: str = ""
    """The name of the tokens in `grids`."""
    covered: Mapping[str, TokenGrids] = field(default_factory=dict)
    """By key, the tokens of a few of the pictures with plain boxes put on them."""
    pointed: Mapping[int, Ints] = field(default_factory=dict)
    """By row, the patches at which a person saw the label, where there is only one label."""

    @classmethod
    def of(
        cls,
        grids: TokenGrids,
        present: Bools,
        groups: Ints | None = None,
        keys: Sequence[str] = (),
        **fields: Any,
    ) -> Self:
        """By default each picture is a group of its own, and is known by its row."""
        rows = np.arange(len(present))
        groups = rows if groups is None else groups
        return cls(grids, present, ~present, groups, keys or [*map(str, rows)], **fields)

    def with_labels(self, present: Bools) -> Self:
        return replace(self, present=present, absent=~present)

    def with_covered_copies(self) -> Self:
        """To train on. A cover may hide a picture's own labels, and cannot give it another."""
        rows = [row for row, key in enumerate(self.keys) if key in self.covered]
        return replace(
            self,
            grids=TokenGrids.joined([self.grids, *(self.covered[self.keys[row]] for row in rows)]),
            present=np.vstack([self.present, np.zeros_like(self.present[rows])]),
            absent=np.vstack([self.absent, self.absent[rows]]),
            groups=np.append(self.groups, self.groups[rows]),
        )

    def group_counts(self, label: int) -> tuple[int, int]:
        """How many groups have the label, and how many lack it."""
        present, absent = self.present[:, label], self.absent[:, label]
        return len(np.unique(self.groups[present])), len(np.unique(self.groups[absent]))

    def labels_with_enough(self, least: int = LEAST_GROUPS) -> list[int]:
        """Those that at least so many groups have, and as many lack."""
        labels = range(self.present.shape[1])
        return [label for label in labels if min(self.group_counts(label)) >= least]

    def too_few(self, label: int, least: int = LEAST_GROUPS) -> str:
        """Why a label that is not among those gets no part."""
        own, others = self.group_counts(label)
        return (
            f"too few pictures to find a part: it takes {least} unrelated ones with the label "
            f"and {least} without, and there are {own:,} and {others:,}"
        )

    @cached_property
    def folds(self) -> Ints:
        """Whole groups are dealt out label by label, so that a rare label is in every fold."""
        _, first, group = np.unique(self.groups, return_index=True, return_inverse=True)
        rarest = (self.present[first] / np.maximum(self.present.sum(axis=0), 1)).argmax(axis=1)
        label = np.where(self.present[first].any(axis=1), rarest, -1)
        order = np.lexsort((np.random.default_rng(self.seed).random(len(first)), label))
        return np.asarray(np.argsort(order)[group] % FOLDS)

    @cached_property
    def background(self) -> Background:
        random = np.random.default_rng(self.seed)
        rows = random.permutation(len(self.keys))[:_BACKGROUND_PICTURES]
        patches = np.vstack(
            [random.choice(tokens_of(grid), _BACKGROUND_PATCHES) for grid in self.grids[rows]]
        )
        covariance = np.cov(patches.T, dtype=np.float32)
        unit = np.eye(len(covariance), dtype=np.float32) * (covariance.diagonal().mean() or 1)
        variances, axes = np.linalg.eigh(covariance + _LEAST_VARIANCE * unit)
        half_whitening = axes * variances**-0.25 / np.sqrt(np.sqrt(variances).sum())
        return Background(patches.mean(axis=0), covariance + _RIDGE * unit, half_whitening)

    def sample(self, labels: Sequence[int], first: Iterable[int] = (), most: int = 0) -> Ints:
        """The rows of some pictures with each of these labels, and of some without.

        Those that were pointed at, the `first` and the few covered copies are taken before others.
        """
        copies = range(len(self.keys), len(self.grids))
        others = np.random.default_rng(self.seed).permutation(len(self.keys))
        order = np.array(list(dict.fromkeys((*self.pointed, *first, *copies, *others))))
        present, absent = (known[order][:, labels] for known in (self.present, self.absent))
        share = most or _PICTURES // max(len(labels), 2)
        chosen = (present & (present.cumsum(axis=0) <= share)).any(axis=1)
        chosen |= (absent & (absent.cumsum(axis=0) <= (most or _OTHERS))).any(axis=1)
        return np.asarray(order[chosen])


def part_feature(names: Iterable[str]) -> str:
    """The tokens that parts are looked for in, if any: the last at a scale of their own."""
    tokens = [name for name in names if name.startswith(TOKENS)]
    return max(reversed(tokens), key=lambda name: ":scale=" in name, default="")
