"""Images with their labels, splits and groups: what readers return and tasks take."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, product
from typing import Any, Self, TypeAlias

import numpy as np

from whytree.arrays import Bools, Floats, Ints, Targets, class_counts
from whytree.data.features import Features
from whytree.data.images import ImageSource
from whytree.data.preparation import Range
from whytree.data.splits import SPLITS
from whytree.errors import WhytreeError, note, warn
from whytree.names import listed, match_names

Label: TypeAlias = str | tuple[str, ...] | None
"""An image's class, or all its labels where it may have several or none. None is unknown."""
Taxonomy: TypeAlias = Sequence["str | tuple[str, Taxonomy]"]
"""The branches of a node: each a class's name, or a group's name with its own branches."""

IN_MEMORY = "X"
"""What messages call images that have no path."""
VECTOR_KEY = "vector:"
"""The start of the content key of an image that is known only by its embedding."""

NO_LABEL = "no label"
"""The class of an image that has none of the labels, unless `--normal` names it."""
_COLUMNS = ("ids", "splits", "groups", "sources", "hashes")


@dataclass(frozen=True, eq=False)
class ImageSet:
    """Pictures, their embeddings, or both, with a row for each image."""

    origin: str
    """The path that they came from, for messages."""
    ids: tuple[str, ...]
    labels: Ints
    """An index into `classes`, or -1. Of several labels it is one, for drawing even samples."""
    classes: tuple[str, ...]
    splits: tuple[str, ...]
    """`train`, `val`, `test`, or the name of a split that is none of those."""
    groups: tuple[str | None, ...]
    """The patient, plant or batch that each image belongs to, where that is known."""
    sources: tuple[ImageSource, ...] | None = None
    """The pictures, not read yet. An embedding file has none."""
    taxonomy: Taxonomy | None = None
    """The nesting of the class folders, where they are nested."""
    encoded: Features | None = None
    backbone: str = ""
    """The encoder that gave `encoded`, if it is known."""
    levels: tuple[Range, ...] = ()
    """The black and white with which its deep pictures were encoded."""
    hashes: tuple[str, ...] | None = None
    """The SHA-256 of each picture, once it has been read."""
    skipped: tuple[str, ...] = ()
    """The ids of pictures that could not be read. They have no row."""
    group_column: str | None = None
    """The column or the DICOM tag that gave `groups`."""
    label_sets: Bools | None = None
    """(images, classes), where an image may have several labels. The last class is having none."""

    @classmethod
    def of_pictures(cls, pictures: Sequence[Any], ids: Sequence[str] | None = None) -> Self:
        """Paths, PIL images or pixel arrays. By default each is named by its path or its row."""
        ids = ids or [
            os.fspath(one) if isinstance(one, str | os.PathLike) else str(row)
            for row, one in enumerate(pictures)
        ]
        return cls._unlabelled(tuple(ids), sources=tuple(pictures))

    @classmethod
    def of_vectors(cls, vectors: Floats, backbone: str) -> Self:
        """Embeddings without labels, named by their rows."""
        ids = tuple(map(str, range(len(vectors))))
        return cls._unlabelled(ids, encoded=Features(vectors), backbone=backbone)

    @classmethod
    def _unlabelled(cls, ids: tuple[str, ...], **fields: Any) -> Self:
        labels, splits, groups = np.full(len(ids), -1), ("train",) * len(ids), (None,) * len(ids)
        return cls(IN_MEMORY, ids, labels, (), splits, groups, **fields)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def features(self) -> Features:
        assert self.encoded is not None, "the pictures are not encoded yet"
        return self.encoded

    @property
    def vectors(self) -> Floats:
        return self.features.vectors

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """What each image is known by, wherever it lies and whatever it is called."""
        return self.hashes or self.vector_keys

    @cached_property
    def vector_keys(self) -> tuple[str, ...]:
        rounded = (vector.astype(np.float16).tobytes() for vector in self.vectors)
        return tuple(VECTOR_KEY + hashlib.sha256(data).hexdigest() for data in rounded)

    @property
    def targets(self) -> Targets:
        return self.labels if self.label_sets is None else self.label_sets

    @property
    def label_names(self) -> list[Label]:
        if self.label_sets is None:
            return [self.classes[label] if label >= 0 else None for label in self.labels]
        labels = self.classes[:-1]
        return [tuple(compress(labels, row)) if row.any() else None for row in self.label_sets]

    @property
    def classes_present(self) -> list[str]:
        """The classes that have an image."""
        counts = class_counts(self.targets[self.labels >= 0], len(self.classes))
        return list(compress(self.classes, counts))

    def take(self, rows: Ints | Bools | slice) -> Self:
        """The given rows alone."""
        chosen = range(len(self))[rows] if isinstance(rows, slice) else np.arange(len(self))[rows]
        columns: dict[str, Any] = {
            name: tuple(column[row] for row in chosen)
            for name in _COLUMNS
            if (column := getattr(self, name)) is not None
        }
        encoded = None if self.encoded is None else self.encoded.take(rows)
        sets = None if self.label_sets is None else self.label_sets[rows]
        return replace(self, labels=self.labels[rows], encoded=encoded, label_sets=sets, **columns)

    def check_levels(self, wanted: tuple[Range, ...]) -> None:
        """Refuse embeddings whose deep pictures were made lighter or darker than that."""
        for (kind, black, white), theirs in product(wanted, self.levels):
            if theirs[0] == kind and theirs[1:] != (black, white):
                raise WhytreeError(
                    f"{self.origin}: its pictures were read from {theirs[1]:g} to {theirs[2]:g}, "
                    f"not {black:g} to {white:g}. Give the pictures themselves, or embed them "
                    f"again with --set encoder.levels='[{black!r},{white!r}]'"
                )

    def batches(self, size: int) -> Iterator[Self]:
        return (self.take(slice(at, at + size)) for at in range(0, len(self), max(size, 1)))

    def in_split(self, *names: str) -> Bools:
        return np.array([split in names for split in self.splits], dtype=bool)

    def split(self, *names: str) -> Self:
        """The images of these splits, one split after the other."""
        rows = np.concatenate([np.flatnonzero(self.in_split(name)) for name in names])
        return self if np.array_equal(rows, np.arange(len(self))) else self.take(rows)

    def to_measure(self) -> Self:
        """The split to measure a model on: `test`, else `val`, else `train`, else all there is."""
        present = set(self.splits)
        name = next((name for name in reversed(SPLITS) if name in present), None)
        if name is None or len(present) == 1:
            return self
        note(f"{self.origin}: using its {name} split.")
        return self.split(name)

    def labelled(self, names: Sequence[Label], normal: str | None = None) -> Self:
        """With these labels, an entry for each image.

        Any tuple among them means that an image may have several. So does `normal`, which is then
        the class of those that have none.
        """
        if normal is None and not any(isinstance(name, tuple) for name in names):
            classes = tuple(sorted({name for name in names if isinstance(name, str)}))
            index: dict[Label, int] = {name: label for label, name in enumerate(classes)}
            labels = np.array([index.get(name, -1) for name in names], dtype=np.int64)
            return replace(self, labels=labels, classes=classes, label_sets=None)
        lists = [(own,) if isinstance(own, str) else own or () for own in names]
        classes = (*sorted(set().union(*lists) - {normal, NO_LABEL}), normal or NO_LABEL)
        sets = np.array([[name in own for name in classes] for own in lists], dtype=bool)
        return self._with_label_sets(sets, np.array([own is not None for own in names]), classes)

    def renamed(self, new_names: Mapping[str, str]) -> Self:
        """With some of the classes called otherwise."""
        if not new_names.keys() & set(self.classes):
            return self
        names = [new_names.get(name, name) for name in self.classes]
        order = sorted({*names}) if self.label_sets is None else [*sorted({*names[:-1]}), names[-1]]
        return replace(self, classes=tuple(names))._regrouped([*map(order.index, names)], order)

    def relabelled(self, classes: Sequence[str]) -> Self:
        """Labelled by these classes, matched by name; -1 where there is no such class."""
        return self._regrouped(match_names(self.classes, classes), classes)

    def of_classes(self, classes: Sequence[str]) -> Self:
        """The images of these classes alone, labelled by them. It says what it leaves out."""
        if not (theirs := self.classes_present):
            raise WhytreeError(
                f"{self.origin}: has no labels. Put the images in a folder per class."
            )
        matches = zip(theirs, match_names(theirs, classes), strict=True)
        unknown = [name for name, index in matches if index < 0]
        if len(unknown) == len(theirs):
            raise WhytreeError(
                f"{self.origin}: none of its classes ({listed(theirs)}) is one of the model's "
                f"({listed(classes)}). Name the folders or labels as in the training data."
            )
        if unknown:
            warn(f"{self.origin}: left out {listed(unknown, 6)}, as the model has no such class.")
        if unlabelled := int((self.labels < 0).sum()):
            note(f"{self.origin}: left out {unlabelled} image(s) without a label.")
        matched = self.relabelled(classes)
        return matched if matched.labels.min() >= 0 else matched.take(matched.labels >= 0)

    def _regrouped(self, found_at: Sequence[int], classes: Sequence[str]) -> Self:
        """`found_at` has each old class's place among the new, or -1."""
        if self.label_sets is None:
            labels = np.array([*found_at, -1])[self.labels]
            return replace(self, labels=labels, classes=tuple(classes))
        becomes = np.array(found_at[:-1])[:, None] == range(len(classes))
        return self._with_label_sets(self.label_sets[:, :-1] @ becomes, self.labels >= 0, classes)

    def _with_label_sets(self, sets: Bools, is_known: Bools, classes: Sequence[str]) -> Self:
        sets[:, -1] = is_known & ~sets[:, :-1].any(axis=1)
        # Each image stands for its label that has the fewest so far, so that every label has some.
        labels, taken = np.full(len(sets), -1), sets.sum(axis=0) / (len(sets) + 1)
        for row in np.lexsort((sets.sum(axis=1), ~self.in_split("train"))):
            if is_known[row]:
                labels[row] = np.where(sets[row], taken, np.inf).argmin()
                taken[labels[row]] += 1
        return replace(self, labels=labels, classes=tuple(classes), label_sets=sets)
