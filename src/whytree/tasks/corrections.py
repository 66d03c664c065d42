"""Corrections that are noted in a model at once, for its next refit to carry out.

A model that waits for a refit has no held-out figures.
"""

from collections.abc import Sequence
from dataclasses import replace

from whytree.concepts.merging import source_of
from whytree.data.question import Question
from whytree.errors import WhytreeError
from whytree.model.edits import Edit, struck
from whytree.model.model import Model
from whytree.model.sources import TYPED
from whytree.names import folded
from whytree.tasks.config import settings_of
from whytree.tasks.edit import with_edits
from whytree.tasks.steps.edit_requests import EditRequests, resolved
from whytree.tasks.steps.finishing import unmeasured
from whytree.tasks.steps.replay import dropped, with_nodes_renamed


def edits_of(model: Model) -> list[Edit]:
    """A rewording counts as one edit, though it may drop and add."""
    return [one for one in model.card.edits if not one.in_place_of]


def rewording(model: Model, old: str, new: str, marked: Sequence[str]) -> list[Edit]:
    """The marks of `old` go to `new`. Without any, the new phrase is added in its place."""
    if folded(new) in map(folded, (*model.concepts, *marked, *struck(model.card.edits), old)):
        raise WhytreeError(f"There is, or was, a concept called {new!r}. Choose other words.")
    edits = [Edit("drop", old, reworded=new)]
    if folded(old) not in map(folded, marked):
        edits.append(Edit("add", new, in_place_of=old))
    return edits


def renaming(model: Model, group: str, name: str) -> list[Edit]:
    if group not in model.tree.names:
        raise WhytreeError(f"The model has no node {group!r}. Reload the page.")
    return resolved(EditRequests(rename=[(group, name)]), model, settings_of(model))


def noted(model: Model, edits: Sequence[Edit]) -> Model:
    for edit in edits:
        if edit.action == "drop":
            model = unmeasured(dropped(model, edit))
        if edit.reworded:
            model = _reworded(model, edit.concept, edit.reworded)
    return with_edits(model, edits)


def withdrawn(model: Model, edit: Edit) -> Model:
    """The model without one of its `edits_of`."""
    edits = edits_of(model)
    made, later = edit.reworded or edit.name, edits[edits.index(edit) + 1 :]
    if made and any(made in (one.concept, one.node) for one in later):
        raise WhytreeError(f"{made!r} was changed again since. Undo that first.")
    kept = tuple(one for one in model.card.edits if one != edit)
    if edit.action == "rename":
        return with_nodes_renamed(
            model.with_card(edits=kept), [replace(edit, name=edit.node or "")]
        )
    if edit.reworded:
        kept = tuple(one for one in kept if one.in_place_of != edit.concept)
        model = _reworded(model, edit.reworded, edit.concept)
    return unmeasured(model.with_card(edits=kept))


def typed_questions(model: Model) -> list[list[str]]:
    """The answers of each question that was typed into the app."""
    return [list(q.answers) for one in model.sources if one.name == TYPED for q in one.questions]


def with_typed_questions(model: Model, answers: Sequence[Sequence[str]]) -> Model:
    others = tuple(source for source in model.sources if source.name != TYPED)
    typed = source_of((), TYPED, questions=tuple(Question(tuple(own)) for own in answers))
    return unmeasured(replace(model, sources=(*others, typed) if answers else others))


def _reworded(model: Model, old: str, new: str) -> Model:
    answers = [[new if one == old else one for one in own] for own in typed_questions(model)]
    model = with_typed_questions(model, answers)
    return replace(model, marks=model.marks and model.marks.reworded(old, new))
