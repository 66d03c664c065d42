"""Answers to the question "is this concept visible in this image?"."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from operator import ne
from typing import TYPE_CHECKING, Self

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.errors import WhytreeError, note
from whytree.marks.cells import Cell
from whytree.names import folded, match_names

if TYPE_CHECKING:
    from whytree.data.image_set import ImageSet

PRESENT_FROM = 0.5
"""A mark of this much or more means present: a majority vote, with ties for."""
CLASS_KEY = "class:"
"""The start of the key of a row that holds for a whole class. The class's name follows."""

LABEL_KEY = "label: "
"""The start of a column that corrects images' labels, and is no concept. The class follows."""
_FLAGS = ("by_model", "by_class", "unsure", "checked")


def _nowhere() -> Bools:
    return np.array(False)


@dataclass(frozen=True, eq=False)
class Marks:
    """A row for each image or class, and a column for each concept."""

    concepts: tuple[str, ...]
    values: Floats
    """From 0 for no to 1 for yes, and NaN where there is no mark."""
    by_model: Bools = field(default_factory=_nowhere)
    """Which marks a vision-language model gave, and not a person."""
    by_class: Bools = field(default_factory=_nowhere)
    """Which were given for the image's whole class, so that nobody looked at this image."""
    unsure: Bools = field(default_factory=_nowhere)
    """Where the answer was "cannot tell". That teaches nothing, but is not asked again."""
    keys: tuple[str, ...] = ()
    """What each row is about: an image's content key, or a class. Empty after `on`."""
    checked: Bools = field(default_factory=_nowhere)
    """Which answer a question that was drawn at random, so that they can measure truth."""
    places: Ints = field(default_factory=lambda: np.zeros((0, 6), dtype=np.int64))
    """Where a yes pointed: each is its row and column here, and then a `cells.Place`."""

    def __post_init__(self) -> None:
        if self.values.shape[1:] != (len(self.concepts),) or len(self.keys) not in (0, len(self)):
            raise ValueError("the marks need a column for each concept, and a row for each key")
        if ((self.values < 0) | (self.values > 1)).any():
            raise ValueError("a mark is not between 0 and 1")
        cells = self.places[:, :2]
        if self.places.shape[1] != 6 or ((cells < 0) | (cells >= self.values.shape)).any():
            raise ValueError("a place belongs to no mark")
        for name in _FLAGS:
            flags = np.asarray(getattr(self, name), dtype=bool)
            object.__setattr__(self, name, np.broadcast_to(flags, self.values.shape))

    @classmethod
    def none(cls, n_images: int = 0) -> Self:
        return cls((), np.empty((n_images, 0), dtype=np.float32))

    @classmethod
    def of_cells(
        cls, keys: tuple[str, ...], concepts: tuple[str, ...], cells: Mapping[tuple[int, int], Cell]
    ) -> Self:
        """From the answers, each under its row and its column."""
        values = np.full((len(keys), len(concepts)), np.nan, dtype=np.float32)
        by_model, unsure, checked = np.zeros((3, *values.shape), dtype=bool)
        for at, cell in cells.items():
            values[at], by_model[at], checked[at] = cell.value, cell.by_model, cell.checked
            unsure[at] = math.isnan(cell.value)
        pointed = [(*at, *place) for at, cell in cells.items() for place in cell.places]
        places = np.array(pointed, np.int64).reshape(-1, 6)
        return cls(concepts, values, by_model, _nowhere(), unsure, keys, checked, places)

    def __len__(self) -> int:
        return len(self.values)

    def __bool__(self) -> bool:
        return bool(self.concepts)

    @property
    def known(self) -> Bools:
        """Where there is a mark to learn from."""
        return np.asarray(~np.isnan(self.values))

    @property
    def answered(self) -> Bools:
        return self.known | self.unsure

    @property
    def is_class(self) -> Bools:
        """Which of the keyed rows hold for a whole class."""
        return np.array([key.startswith(CLASS_KEY) for key in self.keys], dtype=bool)

    @property
    def is_label(self) -> Bools:
        """Which columns correct labels."""
        return np.array(
            [folded(c).startswith(LABEL_KEY.strip()) for c in self.concepts], dtype=bool
        )

    def cell(self, row: int, column: int) -> Cell:
        own = self.places[(self.places[:, :2] == (row, column)).all(axis=1), 2:].tolist()
        flags = (bool(one[row, column]) for one in (self.answered, self.by_model, self.checked))
        answered, by_model, checked = flags
        return Cell(
            float(self.values[row, column]), answered, by_model, checked, (*map(tuple, own),)
        )

    def correcting(self, images: "ImageSet") -> "ImageSet":
        """The images with their labels as corrected. A yes replaces a class, or adds a label."""
        if not (self.is_label.any() and images.classes):
            return images
        names, own = images.label_names, self.of_keys(images.keys)
        for row, column in np.argwhere(own.known & own.is_label).tolist():
            label = own.concepts[column].partition(":")[2].strip()
            is_yes, had = own.values[row, column] >= PRESENT_FROM, names[row]
            (found,) = match_names([label], images.classes)
            label = label if found < 0 else images.classes[found]
            if images.label_sets is not None:
                others = set(had or ()) - {label}
                names[row] = tuple(sorted(others | {label} if is_yes else others))
            elif is_yes and (own.values[row, own.is_label] >= PRESENT_FROM).sum() > 1:
                raise WhytreeError(
                    f"{images.ids[row]}: the marks correct its label to two classes. Keep one yes."
                )
            elif is_yes:
                names[row] = label
        if not (changed := sum(map(ne, names, images.label_names))):
            return images
        note(f"{images.origin}: the marks correct the labels of {changed:,} image(s).")
        return images.labelled(names, None if images.label_sets is None else images.classes[-1])

    def on(self, images: "ImageSet", *, with_labels: bool = False) -> Self:
        """A row for each of these images, with its own marks laid over its class's."""
        if self.is_label.any() and not with_labels:
            return self.of_concepts(compress(self.concepts, ~self.is_label)).on(images)
        row_of = {key: row for row, key in enumerate(self.keys)}
        own = np.array([row_of.get(key, -1) for key in images.keys], dtype=np.intp)
        if images.hashes and any(key.startswith("vector:") for key in self.keys):
            own = np.maximum(own, [row_of.get(key, -1) for key in images.vector_keys])
        class_rows = np.flatnonzero(self.is_class)
        names = [self.keys[row].removeprefix(CLASS_KEY) for row in class_rows]
        of_class = np.append(class_rows, -1)[[*match_names(images.classes, names), -1]]
        return self.rows(own).over(self.rows(of_class[images.labels]))

    def take(self, rows: Ints | Bools) -> Self:
        """The given rows alone."""
        chosen = np.arange(len(self))[rows]
        keys = tuple(self.keys[row] for row in chosen) if self.keys else ()
        return replace(self.rows(chosen), keys=keys)

    def only(self, cells: Bools) -> Self:
        """With every other cell left unanswered."""
        values = np.where(cells, self.values, np.float32("nan"))
        flags = {name: getattr(self, name) & cells for name in _FLAGS}
        return replace(self, values=values, places=self._places_in(~np.isnan(values)), **flags)

    def rows(self, found_at: Ints) -> Self:
        """Rows without keys, given each one's place here, or -1 for one without marks."""
        return self._gathered(self.concepts, found_at, 0, ())

    def columns(self, concepts: tuple[str, ...], found_at: Ints) -> Self:
        """The marks of these concepts, given each one's column here, or -1 if it has none."""
        return self._gathered(concepts, found_at, 1, self.keys)

    def of_concepts(self, concepts: Iterable[str]) -> Self:
        """A column for each of these concepts, whatever their case and spacing here."""
        names, column_of = tuple(concepts), {folded(c): at for at, c in enumerate(self.concepts)}
        columns = [column_of.get(folded(name), -1) for name in names]
        return self.columns(names, np.array(columns, dtype=np.intp))

    def of_keys(self, keys: Sequence[str]) -> Self:
        """A row for each of these keys."""
        row_of = {key: row for row, key in enumerate(self.keys)}
        rows = np.array([row_of.get(key, -1) for key in keys], dtype=np.intp)
        return replace(self.rows(rows), keys=tuple(keys))

    def over(self, other: Self) -> Self:
        """These marks laid over others, with the concepts and the keys of both.

        A person overrules a model, and a mark on an image overrules one on its class.
        """
        known = set(map(folded, self.concepts))
        concepts = (*self.concepts, *(c for c in other.concepts if folded(c) not in known))
        ours, theirs = self.of_concepts(concepts), other.of_concepts(concepts)
        if keys := tuple(dict.fromkeys((*self.keys, *other.keys))):
            ours, theirs = ours.of_keys(keys), theirs.of_keys(keys)
        wins = ours._authority() >= theirs._authority()
        cells = {
            name: np.where(wins, getattr(ours, name), getattr(theirs, name))
            for name in ("values", *_FLAGS)
        }
        places = np.vstack([ours._places_in(wins), theirs._places_in(~wins)])
        return replace(ours, places=places, **cells)

    def replacing(self, held: Self) -> Self:
        """A table's marks in the place of those that a model holds.

        The table decides which concepts there are, and all marks of the images that it lists.
        A table of images says nothing of marks on classes, nor the other way round.
        """
        if not self.keys:
            return self.over(held)
        has_column = np.isin([*map(folded, held.concepts)], [*map(folded, self.concepts)])
        is_listed = np.isin(held.keys, self.keys)[:, None]
        is_other_kind = (held.is_class != self.is_class[0])[:, None]
        kept = held.only(~is_listed & (has_column | is_other_kind)).answered_rows()
        return self.over(kept.of_concepts(np.array(kept.concepts)[kept.answered.any(0)].tolist()))

    def answered_rows(self) -> Self:
        """Without the rows that hold no answer, and in an order that tells nothing of the files."""
        rows = np.flatnonzero(self.answered.any(axis=1))
        return self.take(np.array(sorted(rows, key=self.keys.__getitem__), dtype=np.intp))

    def with_blanks_absent(self) -> Self:
        """Read blanks as absent if only presence is marked. Beside zeros, they stay unknown."""
        if (self.values < 1).any() or len(self.places):
            return self
        return replace(self, values=np.where(self.answered, self.values, np.float32(0)))

    def reworded(self, old: str, new: str) -> Self:
        """With one concept's marks under a new name."""
        names = tuple(new if folded(name) == folded(old) else name for name in self.concepts)
        return replace(self, concepts=names)

    def cells(self) -> set[tuple[str, str]]:
        """The key and the concept of every answer."""
        concepts = [*map(folded, self.concepts)]
        return {(self.keys[row], concepts[column]) for row, column in np.argwhere(self.answered)}

    def _gathered(
        self, concepts: tuple[str, ...], found_at: Ints, axis: int, keys: tuple[str, ...]
    ) -> Self:
        one_more = (0, 1 - axis), (0, axis)
        values = np.pad(self.values, one_more, constant_values=np.nan).take(found_at, axis)
        flags = {f: np.pad(getattr(self, f), one_more).take(found_at, axis) for f in _FLAGS}
        goes_to = defaultdict(list)
        for new, old in enumerate(found_at.tolist() if len(self.places) else ()):
            goes_to[old].append(new)
        moves = [goes_to[old] for old in self.places[:, axis].tolist()]
        places = self.places.repeat([*map(len, moves)] or 0, axis=0)
        places[:, axis] = [*chain(*moves)]
        return type(self)(concepts, values, keys=keys, places=places, **flags)

    def _places_in(self, cells: Bools) -> Ints:
        return np.asarray(self.places[cells[self.places[:, 0], self.places[:, 1]]])

    def _authority(self) -> Ints:
        return np.select([~self.answered, self.by_class, self.by_model], [0, 1, 2], 3)
