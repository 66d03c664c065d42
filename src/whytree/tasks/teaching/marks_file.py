"""The marks table while a model is taught, which both the app and a spreadsheet may write to.

A spreadsheet that saves an old copy takes away a tail of the history, which is then put back. Any
other difference from the history was made by hand, and stands.
"""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from whytree.data.image_set import ImageSet
from whytree.errors import WhytreeError, quietly
from whytree.files import locked, replacing
from whytree.marks.marks import Marks
from whytree.marks.matching import match
from whytree.marks.table import MarksTable, is_new, read_marks
from whytree.marks.writing import Mark, Sheet, check_recordable
from whytree.model.model import Model
from whytree.names import folded, match_names
from whytree.tasks.teaching.history import Action, Change, History

_SECONDS_FOR_A_SAVE = 0.2
_TYPING_COST = 3
"""By hand, an answer is far less likely to be typed again than to be deleted."""


def check_marks_file(path: Path, images: ImageSet) -> None:
    check_recordable(path)
    names = [row.name for row in read_marks(path, missing_ok=True).rows]
    if names and min(match_names(names, images.classes)) >= 0:
        raise WhytreeError(
            f"{path}: has a row for each class, and answers need one for each image. "
            "Give it to `fit --marks`, then teach that model with another file."
        )


class MarksFile:
    """`table` and `marks` hold every action, even while the file cannot be read or written."""

    def __init__(
        self, path: Path, pictures: ImageSet, history: History, model: Model | None
    ) -> None:
        self._path, self._history, self._pictures = path, history, pictures
        self.restored = 0
        """How many times an old copy was saved over the file."""
        self._stamp, self._sheet = _stamp_of(path), Sheet(path, pictures)
        self._sheet.changed, self.row_of = is_new(path), self._sheet.row_of
        is_from_elsewhere = model is not None and model.fingerprint != history.saved
        self._merge(self._sheet, model.marks if model and is_from_elsewhere else None)

    def changes(self, marks: Iterable[Mark]) -> tuple[Change, ...]:
        """What these marks would do to their cells."""
        texts = {(self._pictures.keys[one.picture], one.concept): str(one) for one in marks}
        cells = (Change(*at, str(self._sheet.cell(*at)), text) for at, text in texts.items())
        return tuple(cell for cell in cells if cell.before or cell.after)

    def take(self, action: Action) -> None:
        """Add it to the history, unless the table could not hold it."""
        sheet = self._sheet.copy()
        for old, new in action.rewordings:
            sheet.rename(old, new)
        _change(sheet, (cell for cell in action.cells if cell.key in self.row_of))
        read, new_rows = self._read(sheet), tuple(sheet.listed - self._sheet.listed)
        self._history.append(replace(action, new_rows=new_rows))
        self._sheet, (self.table, self.marks) = sheet, read

    def sync(self) -> None:
        """Take in what was saved from elsewhere, and write what the file lacks."""
        if self._stamp != (stamp := _stamp_of(self._path)):
            time.sleep(_SECONDS_FOR_A_SAVE)
            if stamp != _stamp_of(self._path):  # A spreadsheet is writing it still.
                return
            if not is_new(self._path):
                self._merge(Sheet(self._path, self._pictures))
            self._stamp = stamp
        if self._sheet.changed:
            holder = "another program is writing marks to it."
            with locked(self._path, 1, holder), replacing(self._path) as draft:
                draft.write_bytes(self._sheet.content())
                stamp = _stamp_of(draft)
                if self._stamp != _stamp_of(self._path):
                    raise WhytreeError(f"{self._path}: is being saved by another program.")
            self._stamp, self._sheet.changed = stamp, False

    def _merge(self, sheet: Sheet, held: Marks | None = None) -> None:
        """Go on from a sheet that was read from the file, with the marks that a model `held`."""
        self._read(sheet)  # A slip is named by its line, before any row is added.
        steps, new_words = _in_latest_words(self._history.actions, self.row_of)
        for old, new in new_words.items():
            if not sheet.has_column(new):
                sheet.rename(old, new)
        sheet.adopt(held, always=self._history.saved is not None)
        lacking = steps[_steps_held(sheet, steps) :]
        _change(sheet, (cell for step in lacking for cell in step.cells))
        expected = {_address(cell): cell for step in steps for cell in step.cells}
        by_hand = tuple(
            Change(key, concept, after, text)
            for key, concept, _, after in expected.values()
            if (text := str(sheet.cell(key, concept))) != after
        )
        # A refit keeps the model's marks for a picture that has no row, so its row stays, blank.
        for key in sorted(self._sheet.listed | {key for key, _ in expected}):
            sheet.add_row(key)
        read = self._read(sheet)
        if by_hand:
            self._history.append(Action(cells=by_hand, kind="by hand"))
        self._sheet, (self.table, self.marks) = sheet, read
        self.restored += bool(lacking)

    @quietly()
    def _read(self, sheet: Sheet) -> tuple[MarksTable, Marks]:
        """What a fit would make of the sheet. It refuses a slip."""
        table = sheet.table()
        return table, match(table, self._pictures, may_miss=True)


def _stamp_of(path: Path) -> tuple[int, int] | None:
    status = path.stat() if path.exists() else None
    return status and (status.st_mtime_ns, status.st_size)


def _address(cell: Change) -> tuple[str, str]:
    return cell.key, folded(cell.concept)


def _change(sheet: Sheet, cells: Iterable[Change]) -> None:
    """A cell that holds something else by now is left alone."""
    for key, concept, before, after in cells:
        if str(sheet.cell(key, concept)) == before:
            sheet.put(key, concept, after)


def _in_latest_words(
    actions: Sequence[Action], keys: Collection[str]
) -> tuple[list[Action], dict[str, str]]:
    """The actions on cells that no hand has changed since, and what each old concept is called."""
    steps: list[Action] = []
    later: dict[str, str] = {}  # Going back, what each concept of the time is called in the end.
    by_hand: set[tuple[str, str]] = set()
    for action in reversed(actions):
        cells = [
            cell._replace(concept=later.get(folded(cell.concept), cell.concept))
            for cell in action.cells
            if cell.key in keys
        ]
        if action.kind == "by hand":
            by_hand.update(map(_address, cells))
        elif cells:
            kept = tuple(cell for cell in cells if _address(cell) not in by_hand)
            steps.append(replace(action, cells=kept))
        for old, new in reversed(action.rewordings):
            later[folded(old)] = later.get(folded(new), new)
    in_use = {folded(cell.concept) for step in steps for cell in step.cells}
    return steps[::-1], {old: new for old, new in later.items() if old not in in_use}


def _steps_held(sheet: Sheet, steps: Sequence[Action]) -> int:
    """After how many of the steps the sheet was copied: so many that it needs the least editing."""
    held, cost, least = len(steps), 0, 0
    for at in reversed(range(len(steps))):
        if not sheet.hashed.isdisjoint(steps[at].new_rows):
            break
        for key, concept, before, after in steps[at].cells:
            text = str(sheet.cell(key, concept))
            cost += ((text != before) - (text != after)) * (_TYPING_COST if text else 1)
        if cost < least:
            held, least = at, cost
    return held
