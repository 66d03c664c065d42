"""How a model notes a correction at once, for its next refit to carry out.

A model that waits for a refit has no held-out figures.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from whytree.concepts.files.reading import read_concept_file
from whytree.data.question import Question
from whytree.model.card import remove_paths
from whytree.model.edits import Edit, latest_words
from whytree.model.file import load_model
from whytree.model.model import Model
from whytree.model.renaming import with_concept_reworded
from whytree.model.sources import TYPED, Source
from whytree.tasks.edit import with_edits
from whytree.tasks.steps.final_model import unmeasured
from whytree.tasks.steps.replay import dropped, with_nodes_renamed
from whytree.tasks.teaching.history import Action, Correction
from whytree.views.wording import edit_in_words


def corrections_of(model: Model) -> dict[str, Correction]:
    """Its edits and typed questions, by the words that a page names them with."""
    edits = (one for one in model.card.edits if not one.in_place_of)
    corrections: list[Correction] = [*edits, *typed_questions(model)]
    return {in_words(one): one for one in corrections}


def in_words(one: Correction) -> str:
    if isinstance(one, Edit):
        return edit_in_words(one)
    return f"Added the question “{' or '.join(one)}”"


def corrected(model: Model, actions: Iterable[Action]) -> Model:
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


def typed_concepts(model: Model) -> list[str]:
    """All those answers, as they are worded now."""
    return [latest_words(one, model.card.edits) for own in typed_questions(model) for one in own]


def with_typed_questions(model: Model, questions: Iterable[tuple[str, ...]]) -> Model:
    others = tuple(source for source in model.sources if source.name != TYPED)
    typed = Source.of((), TYPED, questions=tuple(map(Question, questions)))
    return replace(model, sources=(*others, typed) if typed.questions else others)


def load_with_questions(path: Path) -> Model:
    """A model of format 2 names a file beside it for its typed questions, and holds none."""
    model, beside = load_model(path), path.with_name(f"{path.stem}-questions.yaml")
    listed = model.card.files.get("concepts", [])
    others = [one for one in listed if Path(one).name != beside.name]
    if others == listed or not beside.exists():
        return model
    settings = {**model.card.settings, "concepts": others}
    remove_paths(settings)
    model = model.with_card(settings=settings, files={**model.card.files, "concepts": others})
    return with_typed_questions(model, (one.answers for one in read_concept_file(beside).questions))


def _with(model: Model, one: Correction) -> Model:
    if not isinstance(one, Edit):
        questions = dict.fromkeys([*typed_questions(model), one])
        return unmeasured(with_typed_questions(model, questions))
    if one.reworded:
        model = with_concept_reworded(model, one.concept, one.reworded)
    if one.action != "rename":
        model = unmeasured(dropped(model, one) if one.action == "drop" else model)
    others = tuple(edit for edit in model.card.edits if edit != one)
    return with_edits(model.with_card(edits=others), [one])


def _without(model: Model, one: Correction) -> Model:
    if not isinstance(one, Edit):
        questions = (own for own in typed_questions(model) if own != one)
        return unmeasured(with_typed_questions(model, questions))
    kept = [edit for edit in model.card.edits if edit != one]
    if one.reworded:
        kept = [edit for edit in kept if edit.in_place_of != one.concept]
        model = with_concept_reworded(model, one.reworded, one.concept)
    model = model.with_card(edits=tuple(kept))
    if one.action == "rename":
        return with_nodes_renamed(model, [replace(one, name=one.node or "")])
    return unmeasured(model)
