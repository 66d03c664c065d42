"""Sets of classes that hold the true one as often as asked, whichever it is.

This is Mondrian conformal prediction: each class has a bar, set by its own held-out images.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from whytree.arrays import Bools, Floats, Ints, Targets, are_equal, as_label_sets
from whytree.errors import WhytreeError
from whytree.model.tree import Tree
from whytree.names import listed, readable

_JOINTS = (", ", " and ")


@dataclass(frozen=True, eq=False)
class HeldOutPredictions:
    """What the method answered on images that it had not seen. Each array has a row an image."""

    labels: Ints
    predicted: Ints
    confidence: Floats
    """The probability of the predicted class."""
    true_probability: Floats
    """The probability of the image's own class."""

    def __post_init__(self) -> None:
        numbers, shares = (self.labels, self.predicted), (self.confidence, self.true_probability)
        if any(array.shape != (self.labels.size,) for array in (*numbers, *shares)):
            raise ValueError("the held-out predictions differ in length")
        if any(array.dtype.kind not in "iu" or (array < 0).any() for array in numbers):
            raise ValueError("a held-out prediction has no class")
        if not all(((array >= 0) & (array <= 1)).all() for array in shares):
            raise ValueError("a held-out probability is not between 0 and 1")

    @classmethod
    def of(cls, probabilities: Floats, targets: Targets) -> Self:
        """From (images, classes) probabilities, calibrated as the finished model's are.

        With several labels, an image has a row for each class: having it, or else lacking it,
        which counts as a further class.
        """
        if targets.ndim == 2:
            probabilities = np.hstack([probabilities, 1 - probabilities])
            targets = np.hstack([targets, ~targets], dtype=bool)
        rows, labels = np.nonzero(as_label_sets(targets, probabilities.shape[1]))
        return cls(
            labels.astype(np.int32),
            probabilities.argmax(axis=1)[rows].astype(np.int32),
            probabilities.max(axis=1)[rows].astype(np.float32),
            probabilities[rows, labels].astype(np.float32),
        )

    def __len__(self) -> int:
        return len(self.labels)


def class_sets(probabilities: Floats, bars: Floats, answers: Targets) -> tuple[Bools, Bools]:
    """The classes that reach their `class_bars`, and for each image whether that unsettles it.

    A set is empty where no class is likely enough.
    """
    chances = probabilities.astype(np.float32, copy=False)
    if answers.ndim == 1:
        members = chances >= bars
        return members, ~are_equal(members, as_label_sets(answers, len(bars)))
    # A label is unsettled where the other answer reaches its bar.
    for_yes, for_no = np.split(bars, 2)
    is_unsettled = np.where(answers, 1 - chances >= for_no, chances >= for_yes)
    is_unsettled[:, -1] = False
    return is_unsettled | answers.astype(bool), np.asarray(is_unsettled.any(axis=1))


def class_bars(held_out: HeldOutPredictions | None, coverage: float, n_classes: int) -> Floats:
    """For each class, the probability that a new image of it reaches with a chance of `coverage`.

    Classes with too few images for that share a bar. It could hide one that is harder than the
    rest, so it is never above a class's own lowest probability, nor the bar of all the images.
    """
    held = checked(held_out, coverage)
    counts, shares = np.bincount(held.labels, minlength=n_classes), held.true_probability
    is_few = counts < _fewest(coverage)
    shared = min(_bar(shares[is_few[held.labels]], coverage), _bar(shares, coverage))
    by_class = np.split(shares[np.argsort(held.labels)], np.cumsum(counts)[:-1])
    pairs = zip(by_class, is_few, strict=True)
    bars = [own.min(initial=shared) if few else _bar(own, coverage) for own, few in pairs]
    return np.array(bars, dtype=np.float32)


def sharing_a_bar(
    held_out: HeldOutPredictions | None, coverage: float, classes: Sequence[str]
) -> list[str]:
    """The classes that had too few held-out images for a bar of their own."""
    counts = np.bincount(checked(held_out, coverage).labels, minlength=len(classes))
    return [name for name, count in zip(classes, counts, strict=False) if count < _fewest(coverage)]


def checked(held_out: HeldOutPredictions | None, coverage: float) -> HeldOutPredictions:
    """Refuse a level that these predictions cannot give even over all the classes together."""
    if held_out is None:
        raise WhytreeError(
            "--coverage needs held-out predictions, and this model holds none: it is from an older "
            "whytree, was edited without its images, or had no images held out. Fit it again."
        )
    if (count := len(held_out)) < _fewest(coverage):
        highest = math.floor(1000 * count / (count + 1)) / 1000
        raise WhytreeError(
            f"--coverage {coverage:g} needs at least {_fewest(coverage):,} held-out "
            f"images, and this model has {count:,}, which is too few. Ask for {highest:g} or less, "
            "or fit it again with more images (--set holdout.enough=N holds out more of them)."
        )
    return held_out


def _fewest(coverage: float) -> int:
    level = Fraction(str(coverage))  # in floats, 0.55 * 100 is above 55
    return math.ceil(level / (1 - level))


def _bar(shares: Floats, coverage: float) -> float:
    rank = (1 - Fraction(str(coverage))) * (len(shares) + 1)
    if rank < 1:  # The level lies below the lowest image, so go that part of the way to zero.
        return float(rank * shares.min()) if len(shares) else 1.0
    return float(np.sort(shares)[math.floor(rank) - 1])


def set_name(names: Sequence[str], classes: Sequence[str], tree: Tree) -> str:
    """A set in words, by the name of its node where it is exactly the classes under one."""
    if len(names) < 2:
        return names[0] if names else "no class is likely enough"
    if len(names) == len(classes) > 2:
        return "any class"
    wanted = set(names)
    for node, _ in tree.paths[classes.index(names[0])][1:]:
        name, under = tree.names[node], {classes[label] for label in tree.classes_at(node)}
        # A node for which no noun was found is named by a list, which starts with a class.
        is_list = name.startswith(tuple(readable(c) + joint for c in under for joint in _JOINTS))
        if under == wanted and name and not is_list:
            return f"one of the {name}"
    return f"one of {listed(names, 5)}"
