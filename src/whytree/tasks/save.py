"""Saving a model, but never over marks and edits that would be lost."""

import os
from collections.abc import Collection, Hashable, Iterable
from itertools import chain

from whytree.data.question import Question
from whytree.errors import WhytreeError
from whytree.files import PathLike, check_unlocked, check_writable
from whytree.model.edits import Edit
from whytree.model.file import load_model, save_model
from whytree.model.model import Model
from whytree.model.sources import TYPED
from whytree.tasks.steps.crops import without_spare_crops

TAUGHT_NOW = "is open in `whytree teach`. Use that, or stop it first."


def save(model: Model, path: PathLike, superseded: Collection[Hashable] = ()) -> None:
    """`superseded` is the `work_in` a model that this one was made from, which may be replaced."""
    check_replaceable(path, {*work_in(model), *superseded})
    save_model(without_spare_crops(model), path)


def work_in(model: Model) -> set[Hashable]:
    """What a person put into a model: its marks, its edits and its questions."""
    edits = (edit for edit in model.card.edits if edit.action != "discover")
    typed = (one.questions for one in model.sources if one.name == TYPED)
    return {*edits, *chain(*typed), *(model.marks.cells() if model.marks else ())}


def check_replaceable(
    path: PathLike,
    kept: Collection[Hashable],
    inputs: Iterable[PathLike | None] = (),
    *,
    marks_to_come: bool = False,
) -> None:
    """Refuse a file that holds work beside `kept`. Call it before long work too."""
    check_writable(path, inputs, "model")
    check_unlocked(path, TAUGHT_NOW)
    if not (os.path.exists(path) and os.path.getsize(path)):
        return
    try:
        lost = work_in(load_model(path)).difference(kept)
    except WhytreeError as error:
        raise WhytreeError(f"{error} To write here, delete it first.") from None
    edits = sum(isinstance(one, Edit | Question) for one in lost)
    counts = {"mark": 0 if marks_to_come else len(lost) - edits, "edit": edits}
    if what := [f"{count:,} {kind}{'s' * (count > 1)}" for kind, count in counts.items() if count]:
        raise WhytreeError(
            f"{path}: holds {' and '.join(what)} that would be lost. Carry on from it with "
            "`fit --from`, write to another file, or delete this one first."
        )
