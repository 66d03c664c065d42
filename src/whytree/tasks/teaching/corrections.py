"""Corrections as actions, and how a model notes them for its next refit to carry out.

A model that waits for a refit has no held-out figures.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from whytree.concepts.merging import source_of
from whytree.data.concept_files import read_questions
from whytree.data.question import Question
from whytree.errors import WhytreeError
from whytree.model.card import remove_paths
from whytree.model.edits import Edit, latest_words, struck
from whytree.model.model import Model
from whytree.model.renaming import with_concept_reworded
from whytree.model.sources import TYPED
from whytree.names import folded
from whytree.tasks.config import settings_of
from whytree.tasks.edit import with_edits
from whytree.tasks.steps.edit_requests import EditRequests, resolved
from whytree.tasks.steps.finishing import unmeasured
from whytree.tasks.steps.replay import dropped, with_nodes_renamed
from whytree.tasks.teaching.history import Action

Correction = Edit | tuple[str, ...]


def corrections_of(model: Model) -> dict[str, Correction]:
    """Its edits and typed questions, by the words that a page names them with."""
    edits = (one for one in model.card.edits if not one.in_place_of)
    corrections: list[Correction] = [*edits, *typed_questions(model)]
    return {_in_words(one): one for one in corrections}


def striking(model: Model, concept: str) -> Action:
    if concept in struck(model.card.edits):
        raise WhytreeError(f"{concept!r} is already struck out.")
    return _making(Edit("drop", concept))


def rewording(model: Model, old: str, new: str, marked: Sequence[str]) -> Action:
    """The concept keeps its marks, and is scored as before."""
    if new == old or (folded(new) != folded(old) and folded(new) in _taken(model, marked)):
        raise WhytreeError(f"There is, or was, a concept called {new!r}. Choose other words.")
    if old in model.parts:  # No weight changes, so it needs no refit.
        return _making(Edit("rename", old, name=new, reworded=new))
    return _making(Edit("drop", old, reworded=new))


def renaming(model: Model, group: str, name: str) -> Action:
    if group not in model.tree.names:
        raise WhytreeError(f"No group is called {group!r} any more. Choose it again.")
    return _making(*resolved(EditRequests(rename=[(group, name)]), model, settings_of(model)))


def asking(model: Model, answers: Sequence[str]) -> Action:
    taken = [folded(one) for question in typed_questions(model) for one in question]
    for answer in answers:
        if folded(answer) in taken:
            raise WhytreeError(f"{answer!r} is already an answer. Choose other words.")
        taken.append(folded(answer))
    return _making(tuple(answers))


def withdrawing(model: Model, words: str) -> Action:
    if (own := corrections_of(model).get(words)) is None:
        raise WhytreeError("That change was already undone.")
    if isinstance(own, Edit) and (made := own.reworded or own.name):
        later = model.card.edits[model.card.edits.index(own) + 1 :]
        if any(made in (one.concept, one.node) and not one.in_place_of for one in later):
            raise WhytreeError(f"{made!r} was changed again since. Undo that first.")
    return Action(f"Took back: {words}", withdrawn=(own,))


def following(model: Model, actions: Iterable[Action]) -> Model:
    """The model with the actions' corrections. One that it already has changes nothing."""
    for action in actions:
        for one in action.withdrawn:
            model = _without(model, one)
        for one in action.made:
            model = _with(model, one)
    return model


def typed_questions(model: Model) -> list[tuple[str, ...]]:
    """The answers of each question that was typed into the app."""
    return [q.answers for one in model.sources if one.name == TYPED for q in one.questions]


def with_typed_questions(model: Model, questions: Iterable[tuple[str, ...]]) -> Model:
    others = tuple(source for source in model.sources if source.name != TYPED)
    typed = source_of((), TYPED, questions=tuple(map(Question, questions)))
    return replace(model, sources=(*others, typed) if typed.questions else others)


def with_questions_from(model: Model, path: Path) -> Model:
    """A model of format 2 names a file beside it for its typed questions, and holds none."""
    listed = model.card.files.get("concepts", [])
    others = [one for one in listed if Path(one).name != path.name]
    if others == listed or not path.exists():
        return model
    settings = {**model.card.settings, "concepts": others}
    remove_paths(settings)
    model = model.with_card(settings=settings, files={**model.card.files, "concepts": others})
    return with_typed_questions(model, (one.answers for one in read_questions(path)))


def _making(correction: Correction) -> Action:
    return Action(_in_words(correction), made=(correction,))


def _taken(model: Model, marked: Sequence[str]) -> set[str]:
    edits = model.card.edits
    answers = (latest_words(one, edits) for own in typed_questions(model) for one in own)
    return set(map(folded, (*model.concepts, *marked, *answers, *(one.concept for one in edits))))


def _with(model: Model, one: Correction) -> Model:
    if not isinstance(one, Edit):
        return unmeasured(
            with_typed_questions(model, dict.fromkeys([*typed_questions(model), one]))
        )
    if one.reworded:
        model = with_concept_reworded(model, one.concept, one.reworded)
    if one.action != "rename":
        model = unmeasured(dropped(model, one) if one.action == "drop" else model)
    others = tuple(edit for edit in model.card.edits if edit != one)
    return with_edits(model.with_card(edits=others), [one])


def _without(model: Model, one: Correction) -> Model:
    if not isinstance(one, Edit):
        others = (own for own in typed_questions(model) if own != one)
        return unmeasured(with_typed_questions(model, others))
    kept = [edit for edit in model.card.edits if edit != one]
    if one.reworded:
        kept = [edit for edit in kept if edit.in_place_of != one.concept]
        model = with_concept_reworded(model, one.reworded, one.concept)
    model = model.with_card(edits=tuple(kept))
    if one.action == "rename":
        return with_nodes_renamed(model, [replace(one, name=one.node or "")])
    return unmeasured(model)


def _in_words(one: Correction) -> str:
    if not isinstance(one, Edit):
        return f"Added the question “{' or '.join(one)}”"
    place = one.node or one.class_
    if one.action == "rename":
        return f"Renamed “{place or one.concept}” to “{one.name}”"
    if one.reworded:
        return f"Reworded “{one.concept}” as “{one.reworded}”"
    verb = {"drop": "Struck out", "erase": "Erased"}.get(one.action, "Added")
    return f"{verb} “{one.concept}”" + (f" at “{place}”" if place else "")
