"""The images that a report is about, with the model's answer for each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.data.dataset import Example
from whytree.data.discovery import iter_inputs, open_dataset
from whytree.data.embeddings import Embeddings
from whytree.data.images import ImageSource
from whytree.errors import WhytreeError, warn
from whytree.files import PathLike
from whytree.model.decoding import Decoding, decode
from whytree.model.model import Model
from whytree.names import listed, match_names
from whytree.workflows.inputs import (
    Images,
    ModelInputs,
    labelled_classes,
    relabelled,
    testing_split,
)

_ROWS_AT_A_TIME = 2048


@dataclass(frozen=True, eq=False)
class Answers:
    """One row an image."""

    vectors: Floats
    names: Sequence[str]
    labels: Ints
    """An index into the model's classes, or -1."""
    predicted: Ints
    confidence: Floats
    sources: Sequence[ImageSource] | None
    """None for an embedding file, which has no pictures."""
    skipped: int
    from_val_split: bool

    def __len__(self) -> int:
        return len(self.vectors)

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


def read_answers(model: Model, data: PathLike, inputs: ModelInputs) -> Answers:
    """Classify the test split of labelled data, or every image of unlabelled data."""
    images, from_val_split = _images_of(data)
    embeddings = inputs.embed(images, data)
    _warn_about_unknown_classes(embeddings, model, data)
    labels, confidences = [], []
    for start in range(0, len(embeddings), _ROWS_AT_A_TIME):
        decoded = decode(model, embeddings.vectors[start : start + _ROWS_AT_A_TIME], Decoding())
        labels.append(decoded.labels)
        confidences.append(decoded.confidence)
    by_id = {} if isinstance(images, Embeddings) else {one.id: one.source for one in images}
    return Answers(
        vectors=embeddings.vectors,
        names=short_names(embeddings.names),
        labels=relabelled(embeddings, model.classes).labels,
        predicted=np.concatenate(labels),
        confidence=np.concatenate(confidences),
        sources=[by_id[name] for name in embeddings.names] if by_id else None,
        skipped=len(embeddings.skipped),
        from_val_split=from_val_split,
    )


def short_names(ids: Sequence[str]) -> list[str]:
    """At most a file's name and its own folder: the rest would give away its owner's disk."""
    paths = [re.split(r"[/\\]", one) for one in ids]
    levels = zip(*(path[:-1] for path in paths), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    return ["/".join(path[shared:][-2:]) for path in paths]


def _images_of(data: PathLike) -> tuple[Images, bool]:
    """The images to show, and whether they are the data's `val` split."""
    try:
        dataset = open_dataset(data)
    except WhytreeError:  # Perhaps it only lacks labels. Any other fault is raised again below.
        return [item for item in iter_inputs([data]) if isinstance(item, Example)], False
    images = testing_split(dataset, data)
    return images, images is dataset.splits.get("val")


def _warn_about_unknown_classes(embeddings: Embeddings, model: Model, data: PathLike) -> None:
    theirs = labelled_classes(embeddings)
    matches = match_names(theirs, model.classes)
    if unknown := [name for name, index in zip(theirs, matches, strict=True) if index < 0]:
        warn(f"{data}: the model has no class {listed(unknown, 6)}; shown without a label.")
