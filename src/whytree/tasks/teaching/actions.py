"""What a person can do in the app. Each function returns an action, or refuses it."""

from collections.abc import Sequence

from whytree.errors import WhytreeError
from whytree.marks.marks import LABEL_KEY
from whytree.marks.writing import Mark
from whytree.model.edits import Edit, latest_words, struck
from whytree.model.model import Model
from whytree.names import find_name, folded
from whytree.tasks.config import settings_of
from whytree.tasks.steps.edit_requests import EditRequests, resolved
from whytree.tasks.teaching import corrections
from whytree.tasks.teaching.history import Action, Change, Correction, History, StaleError
from whytree.tasks.teaching.snapshot import Snapshot


def check_concept(model: Model, concept: str, unseen: Sequence[tuple[str, str]]) -> None:
    """Refuse a concept's old words. `unseen` has the rewordings that the page does not know of."""
    new = dict(unseen).get(concept) or latest_words(concept, model.card.edits)
    if folded(new) != folded(concept):
        raise StaleError(f"“{concept}” has been reworded as “{new}”. Use those words.")
    if folded(concept).startswith(LABEL_KEY):
        raise WhytreeError(f"“{LABEL_KEY}” begins a corrected label. Choose other words.")


def mark(now: Snapshot, marks: Sequence[Mark], shown: Sequence[str | None]) -> Action:
    """`shown` has each answer that the page means to replace, where it knows of one.

    A yes adds its places to those that the picture has, and an answered check stays a check.
    """
    joined = []
    for new, old, was in zip(marks, now.answered(marks), shown, strict=True):
        if was is not None and old.answer not in (was, new.answer):
            raise StaleError("That was answered elsewhere meanwhile. This page now shows how.")
        places = tuple(dict.fromkeys(old.places + new.places)) if new.answer == "yes" else ()
        joined.append(new._replace(places=places, checked=new.checked or old.checked))
    first = marks[0]
    said = {"yes": "Yes to", "no": "No to", "?": "Can’t tell to", "": "No answer to"}[first.answer]
    about = f"“{first.concept}”" if len({one.concept for one in marks}) == 1 else "the checks"
    count = f", for {len(marks)} pictures" if len(marks) > 1 else ""
    words = f"{'Pointed at' if first.places else said} {about}{count}"
    return Action(words, now.marks_file.changes(joined))


def label(now: Snapshot, picture: int, name: str, has_it: bool) -> Action:
    """A picture's one class, or one of its several labels."""
    labels = now.model.labels
    name = labels[find_name(name, labels, "class")]
    now.check_pictures([picture])
    cleared = [] if now.model.is_multilabel else [other for other in labels if other != name]
    marks = [Mark(picture, LABEL_KEY + name, "yes" if has_it else "no")]
    marks += [Mark(picture, LABEL_KEY + other) for other in cleared]
    words = f"Labelled a picture “{name}”" if has_it else f"Took the label “{name}” off a picture"
    return Action(words, now.marks_file.changes(marks))


def strike(model: Model, concept: str) -> Action:
    if concept in struck(model.card.edits):
        raise WhytreeError(f"{concept!r} is already struck out.")
    return _correct(Edit("drop", concept))


def reword(now: Snapshot, old: str, new: str) -> Action:
    """The concept keeps its marks, and is scored as before."""
    model = now.model
    edited = (edit.concept for edit in model.card.edits)
    taken = (*model.concepts, *now.marks().concepts, *corrections.typed_concepts(model), *edited)
    if new == old or folded(new) in set(map(folded, taken)) - {folded(old)}:
        raise WhytreeError(f"There is, or was, a concept called {new!r}. Choose other words.")
    if old in model.parts:  # No weight changes, so it needs no refit.
        return _correct(Edit("rename", old, name=new, reworded=new))
    return _correct(Edit("drop", old, reworded=new))


def rename(model: Model, group: str, name: str) -> Action:
    if group not in model.tree.names:
        raise WhytreeError(f"No group is called {group!r} any more. Choose it again.")
    return _correct(*resolved(EditRequests(rename=[(group, name)]), model, settings_of(model)))


def add_question(model: Model, answers: Sequence[str]) -> Action:
    taken = [folded(one) for question in corrections.typed_questions(model) for one in question]
    for answer in answers:
        if folded(answer) in taken:
            raise WhytreeError(f"{answer!r} is already an answer. Choose other words.")
        taken.append(folded(answer))
    return _correct(tuple(answers))


def withdraw(model: Model, words: str) -> Action:
    """Take back the correction that is named by these words, however long ago it was made."""
    if (own := corrections.corrections_of(model).get(words)) is None:
        raise WhytreeError("That change was already undone.")
    if isinstance(own, Edit) and (made := own.reworded or own.name):
        later = model.card.edits[model.card.edits.index(own) + 1 :]
        if any(made in (one.concept, one.node) and not one.in_place_of for one in later):
            raise WhytreeError(f"{made!r} was changed again since. Undo that first.")
    return Action(f"Took back: {words}", withdrawn=(own,))


def undo(history: History, id_: str | None) -> Action:
    if (last := history.last) is None or last.id != id_:
        raise StaleError("More was done elsewhere meanwhile. Undo now names the last of it.")
    cells = tuple(Change(key, concept, after, before) for key, concept, before, after in last.cells)
    return Action(f"Undone: {last.words}", cells, last.withdrawn, last.made, undoes=last.id)


def _correct(correction: Correction) -> Action:
    return Action(corrections.in_words(correction), made=(correction,))
