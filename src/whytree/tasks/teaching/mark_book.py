"""The marks table while a model is taught, which both the app and a spreadsheet may write to.

A spreadsheet that saves an old copy takes away a tail of the history, which is then put back. Any
other difference from the history was made by hand, and stands.
"""

import copy
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Self

from whytree.data.image_set import ImageSet
from whytree.data.tables import Row
from whytree.errors import WhytreeError, quietly
from whytree.files import locked, replacing
from whytree.marks.marks import Marks
from whytree.marks.matching import match
from whytree.marks.table import HASH_COLUMN, MarksTable, from_table, is_new
from whytree.marks.writing import Sheet
from whytree.model.model import Model
from whytree.names import folded
from whytree.tasks.teaching.history import Action, Change, History

_SECONDS_FOR_A_SAVE = 0.2
_TYPING_COST = 3
"""By hand, an answer is far less likely to be typed again than to be deleted."""


class _KeyedSheet(Sheet):
    def __init__(self, path: Path, images: ImageSet) -> None:
        super().__init__(path, images)
        self.row_of = {key: row for row, key in enumerate(images.keys)}
        column = self._table.column([HASH_COLUMN])
        self.hashed = {row.get(column) for row in self._table.rows}
        """The rows that whytree wrote, unlike any that were added by hand."""

    @property
    def listed(self) -> set[str]:
        return {key for key, _ in self._rows if key in self.row_of}

    def text(self, key: str, concept: str) -> str:
        return str(self._cell(self.row_of[key], concept))

    def change(self, cells: Iterable[Change]) -> None:
        """A cell that holds something else by now is left alone."""
        for key, concept, before, after in cells:
            if self.text(key, concept) == before:
                self._set(self.row_of[key], concept, after)

    def list_too(self, keys: set[str]) -> None:
        for key in sorted(keys - self.listed):
            self._add_row(key, {self._name: self._finder.name_of(self.row_of[key])})
            self.changed = True

    def follow(self, old: str, new: str) -> None:
        if not self._columns[folded(new)]:
            self.rename(old, new)

    def copy(self) -> Self:
        shared = (self._images, self._finder, self._table, self.row_of)
        return copy.deepcopy(self, {id(one): one for one in shared})

    def read(self) -> tuple[MarksTable, Marks]:
        """What a fit would make of it, once written."""
        header = Row(self._table.header.line, (*self._header.values(), HASH_COLUMN))
        rows = [
            Row(line, (*(cells.get(column, "") for column in self._header), key))
            for line, (key, cells) in enumerate(self._rows, header.line + 1)
        ]
        with quietly():
            table = from_table(replace(self._table, header=header, rows=rows))
            return table, match(table, self._images, may_miss=True)


class MarkBook:
    """`table` and `marks` hold every action, even while the file cannot be read or written."""

    def __init__(
        self, path: Path, pictures: ImageSet, history: History, model: Model | None
    ) -> None:
        self._path, self._history, self._pictures = path, history, pictures
        self.trouble: str | None = None
        self.restored = 0
        """How many times an old copy was saved over the file."""
        self._stamp, self.sheet = _stamp_of(path), _KeyedSheet(path, pictures)
        self.sheet.changed = is_new(path)
        is_from_elsewhere = model is not None and model.fingerprint != history.saved
        self._merge(self.sheet, model.marks if model and is_from_elsewhere else None)

    def take(self, action: Action) -> None:
        """Add it to the history, unless the table could not hold it."""
        sheet = self.sheet.copy()
        for old, new in action.rewordings:
            sheet.rename(old, new)
        sheet.change(action.cells)
        read, new_rows = sheet.read(), tuple(sheet.listed - self.sheet.listed)
        self._history.append(replace(action, new_rows=new_rows))
        self.sheet, (self.table, self.marks) = sheet, read

    def sync(self) -> bool:
        """Take in what was saved from elsewhere, and write what the file lacks.

        Returns whether the file was read again.
        """
        table, self.trouble = self.table, None
        try:
            if self._stamp != (stamp := _stamp_of(self._path)):
                time.sleep(_SECONDS_FOR_A_SAVE)
                if stamp != _stamp_of(self._path):  # A spreadsheet is writing it still.
                    return False
                if not is_new(self._path):
                    self._merge(_KeyedSheet(self._path, self._pictures))
                self._stamp = stamp
            if self.sheet.changed:
                self._write()
        except (WhytreeError, OSError) as error:
            self.trouble = str(error)
        return self.table is not table

    def _write(self) -> None:
        with (
            locked(self._path, 1, "another program is writing marks to it."),
            replacing(self._path) as draft,
        ):
            draft.write_bytes(self.sheet.content())
            stamp = _stamp_of(draft)
            if self._stamp != _stamp_of(self._path):
                raise WhytreeError(f"{self._path}: is being saved by another program.")
        self._stamp, self.sheet.changed = stamp, False

    def _merge(self, sheet: _KeyedSheet, held: Marks | None = None) -> None:
        sheet.read()  # A slip is named by its line, before any row is added.
        steps, new_words = _in_todays_words(self._history.actions, sheet)
        for old, new in new_words.items():
            sheet.follow(old, new)
        sheet.adopt(held, always=self._history.saved is not None)
        lacking = steps[_version_of(sheet, steps) :]
        sheet.change(cell for step in lacking for cell in step.cells)
        expected = {(c.key, folded(c.concept)): c for step in steps for c in step.cells}
        by_hand = tuple(
            Change(key, concept, after, text)
            for key, concept, _, after in expected.values()
            if (text := sheet.text(key, concept)) != after
        )
        # A refit keeps the model's marks for a picture that has no row, so its row stays, blank.
        sheet.list_too(self.sheet.listed | {key for key, _ in expected})
        read = sheet.read()
        if by_hand:
            self._history.append(Action(cells=by_hand, kind="by hand"))
        self.sheet, (self.table, self.marks) = sheet, read
        self.restored += bool(lacking)


def _stamp_of(path: Path) -> tuple[int, int] | None:
    status = path.stat() if path.exists() else None
    return status and (status.st_mtime_ns, status.st_size)


def _in_todays_words(
    actions: Iterable[Action], sheet: _KeyedSheet
) -> tuple[list[Action], dict[str, str]]:
    """The actions on cells that no hand has changed since, and what each old concept is called."""
    steps: list[Action] = []
    new_words: dict[str, str] = {}
    for action in actions:
        for old, new in action.rewordings:
            steps = [replace(step, cells=_reworded(step.cells, old, new)) for step in steps]
            new_words = {was: new if now == old else now for was, now in new_words.items()}
            new_words[folded(old)] = new
            new_words.pop(folded(new), None)
        cells = tuple(cell for cell in action.cells if cell.key in sheet.row_of)
        if action.kind == "by hand":
            gone = {(cell.key, folded(cell.concept)) for cell in cells}
            steps = [
                replace(
                    s, cells=tuple(c for c in s.cells if (c.key, folded(c.concept)) not in gone)
                )
                for s in steps
            ]
        elif cells:
            steps.append(replace(action, cells=cells))
            for cell in cells:
                new_words.pop(folded(cell.concept), None)
    return steps, new_words


def _reworded(cells: Iterable[Change], old: str, new: str) -> tuple[Change, ...]:
    return tuple(c._replace(concept=new) if folded(c.concept) == folded(old) else c for c in cells)


def _version_of(sheet: _KeyedSheet, steps: list[Action]) -> int:
    """After how many of the steps the sheet was copied: so many that it needs the least editing."""
    version, cost, least = len(steps), 0, 0
    for at in reversed(range(len(steps))):
        if not sheet.hashed.isdisjoint(steps[at].new_rows):
            break
        for key, concept, before, after in steps[at].cells:
            text = sheet.text(key, concept)
            cost += ((text != before) - (text != after)) * (_TYPING_COST if text else 1)
        if cost < least:
            version, least = at, cost
    return version
