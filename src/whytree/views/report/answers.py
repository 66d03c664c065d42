"""The images that a report is about, with the model's answer for each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whytree.arrays import Bools, Floats, Ints
from whytree.data.features import Features
from whytree.data.images import ImageSource
from whytree.errors import WhytreeError
from whytree.measure.leaks import Overlap, overlap
from whytree.model.coverage import ClassSets, checked
from whytree.model.decoding import Decoded, Decoding, decode
from whytree.model.model import Model
from whytree.views.report.contents import ReportContents

USUAL_COVERAGE = 0.95
_ROWS_AT_A_TIME = 2048


@dataclass(frozen=True, eq=False)
class Answers:
    """One row an image."""

    features: Features
    names: Sequence[str]
    labels: Ints
    """An index into the model's classes, or -1."""
    predicted: Ints
    confidence: Floats
    explained: Bools
    unfamiliar: Bools
    overlap: Ints
    """1 where the model was trained on the image or a near copy, 2 where on its group, else 0."""
    measured: Bools
    """The images that `evaluate` counts: those with a label that are new to the model."""
    unknown_classes: Counter[str]
    """The images of each class that the model lacks."""
    coverage: float | None
    sets: ClassSets | None
    """Both are None for a model that cannot give class sets."""
    handed_over: dict[int, str]
    """For each row that a person should look at, why, in a few words."""
    sources: Sequence[ImageSource] | None
    """None for an embedding file, which has no pictures."""
    skipped: int

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def labelled(self) -> Bools:
        return self.labels >= 0

    @cached_property
    def wrong(self) -> Bools:
        return np.asarray(self.labelled & (self.labels != self.predicted))

    @cached_property
    def classes(self) -> Ints:
        """Each image's label or, for want of one, the model's answer."""
        return np.where(self.labelled, self.labels, self.predicted)


def answers_for(model: Model, contents: ReportContents) -> Answers:
    images = contents.images.relabelled(model.classes)
    seen = contents.seen or overlap(model, replace(images, sources=None))
    measured = images.labels >= 0
    unknown = Counter(filter(None, contents.images.take(~measured).label_names))
    if measured.any():
        rows = np.flatnonzero(measured)
        measured[rows] = Overlap(seen.trained_on[rows], seen.same_group[rows]).fair
    how = Decoding(coverage=contents.coverage or _usual_coverage(model))
    batches = [_answered(model, decode(model, one, how)) for one in in_batches(images.features)]
    columns = {name: np.concatenate([one[name] for one in batches]) for name in batches[0]}
    sets = ClassSets(columns["members"], columns["review"]) if how.coverage else None
    return Answers(
        features=images.features,
        names=short_names(images.ids),
        labels=images.labels,
        predicted=columns["predicted"],
        confidence=columns["confidence"],
        explained=columns["explained"],
        unfamiliar=columns["unfamiliar"],
        overlap=seen.trained_on + 2 * seen.same_group,
        measured=measured,
        unknown_classes=unknown,
        coverage=how.coverage,
        sets=sets,
        handed_over={row: why for row, why in enumerate(columns["why"]) if why},
        sources=images.sources,
        skipped=len(images.skipped),
    )


def in_batches(features: Features) -> Iterator[Features]:
    for start in range(0, len(features), _ROWS_AT_A_TIME):
        yield features.take(slice(start, start + _ROWS_AT_A_TIME))


def _usual_coverage(model: Model) -> float | None:
    try:
        checked(model.held_out, USUAL_COVERAGE)
    except WhytreeError:
        return None
    return USUAL_COVERAGE


def _answered(model: Model, decoded: Decoded) -> dict[str, NDArray[Any]]:
    """What the report keeps of a batch, which is not the probability of every class."""
    why = np.full(len(decoded.labels), "", dtype=object)
    columns = {
        "predicted": decoded.labels,
        "confidence": decoded.confidence,
        "explained": decoded.explained,
        "unfamiliar": decoded.unfamiliar,
        "why": why,
    }
    if decoded.sets is None:
        return columns
    for row in np.flatnonzero(decoded.sets.review).tolist():
        found = decoded.handover(model, row)
        if decoded.unfamiliar[row]:
            why[row] = "unlike the training images"
        elif found["set"] == (model.classes[decoded.labels[row]],):
            why[row] = "no reason is seen"
        else:
            why[row] = "may be " * (len(found["set"]) == 1) + found["set_name"]
    return columns | {"members": decoded.sets.members, "review": decoded.sets.review}


def short_names(ids: Sequence[str]) -> list[str]:
    """A file's name and its own folder: the rest would give away its owner's disk.

    Files that would then be alike keep as many more folders as tell them apart.
    """
    paths = {one: re.split(r"[/\\]", one) for one in ids}
    levels = zip(*(path[:-1] for path in paths.values()), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    names: dict[str, str] = {}
    for length in range(2, max(map(len, paths.values())) + 2):
        alike = Counter(names.values())
        for one, path in paths.items():
            if one not in names or alike[names[one]] > 1:
                names[one] = "/".join(path[shared:][-length:])
    return [names[one] for one in ids]
