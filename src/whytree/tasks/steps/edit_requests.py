"""From the edits that a user asks for, by name, to those that a model's card keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from whytree.errors import WhytreeError, nearest
from whytree.learn.recipes import recipe_for
from whytree.model.edits import Edit
from whytree.model.model import Model
from whytree.names import find_name, folded, match_names
from whytree.settings import Settings


@dataclass(frozen=True)
class EditRequests:
    """A concept to drop or add may end in `@NODE` or `@CLASS`. Names are as the model has them."""

    drop: Sequence[str] = ()
    erase: Sequence[str] = ()
    add: Sequence[str] = ()
    rename: Sequence[str | tuple[str, str]] = ()
    """Each as `NODE=NAME`, `CLASS=NAME` or `PART=NAME`, or as that pair."""


def resolved(edits: EditRequests, model: Model, settings: Settings) -> list[Edit]:
    """The edits in the order in which they apply, each checked against the model."""
    if not (edits.drop or edits.erase or edits.add or edits.rename):
        raise WhytreeError("Nothing to change. Give --drop, --erase, --add or --rename.")
    if edits.add and not recipe_for(settings).takes_phrases:
        raise WhytreeError(
            "This model learns its concepts from labels. Add one there, and fit again."
        )
    records = _renames(model, edits.rename)
    records += [_drop(model, request) for request in dict.fromkeys(edits.drop)]
    records += [Edit("erase", _phrase(model, p)) for p in edits.erase]
    if parts := [one for one in records if one.action == "erase" and one.concept in model.parts]:
        raise WhytreeError(
            f"{parts[0].concept!r} is a part, and has no words to erase. Use --drop."
        )
    for request in dict.fromkeys(edits.add):
        phrase, place = _split_place(request, model)
        records.append(Edit("add", _phrase(model, phrase), **place))
    return records


def place_of(model: Model, node: int) -> dict[str, Any]:
    """A node as an edit names it."""
    classes = tuple(model.classes[label] for label in model.tree.classes_at(node))
    return {"node": model.tree.names[node], "classes": classes}


def _drop(model: Model, request: str) -> Edit:
    name, place = _split_place(request, model)
    concept = model.concepts[find_name(name, model.concepts, "concept")]
    nodes = [model.tree.names[index] for index, _ in model.positions[concept]]
    if "class_" in place:
        users = [c for label, c in enumerate(model.classes) if concept in model.concepts_of(label)]
        if place["class_"] not in users:
            other = (users or nodes)[0]
            raise WhytreeError(
                f"{concept!r} is not used for {place['class_']!r}. Try {concept}@{other}."
            )
    elif place["node"] not in (None, *nodes):
        raise WhytreeError(
            f"{concept!r} is not used at {place['node']!r}. Try {concept}@{nodes[0]}."
        )
    return Edit("drop", concept, **place)


def _renames(model: Model, requests: Sequence[str | tuple[str, str]]) -> list[Edit]:
    known, n_nodes, edits = (*model.tree.names, *model.classes, *model.parts), len(model.tree), []
    names = list(known)
    concepts = set(map(folded, (*model.concepts, *(one.concept for one in model.card.edits))))
    for request in requests:
        splits = _splits(request, "=") if isinstance(request, str) else [request]
        old, new = next((s for s in splits if s[0] in known), splits[0] if splits else ("", ""))
        if not new.strip():
            raise WhytreeError(f"--rename {request}: write it as NODE=NAME or CLASS=NAME.")
        at = find_name(
            old.strip(), known, "node, class or part" if model.parts else "node or class"
        )
        names[at] = new.strip()
        if at >= n_nodes + len(model.classes):
            if folded(new) in concepts:
                raise WhytreeError(
                    f"There is, or was, a concept called {new!r}. Choose a new name."
                )
            concepts.add(folded(new))
            edits.append(Edit("rename", known[at], name=names[at], reworded=names[at]))
            continue
        if folded(new) in map(folded, [*names[:at], *names[at + 1 :]]):
            raise WhytreeError(f"{new!r} is the name of another node or class. Choose a new one.")
        place = place_of(model, at) if at < n_nodes else {"class_": known[at]}
        edits.append(Edit("rename", name=names[at], **place))
    return edits


def _split_place(request: str, model: Model) -> tuple[str, dict[str, Any]]:
    """Read `CONCEPT`, `CONCEPT@NODE` or `CONCEPT@CLASS`. Any of the names may itself hold an @."""
    if "@" not in request or request in model.concepts:
        return request.strip(), {"node": None}
    splits, places = _splits(request, "@"), (*model.tree.names, *model.classes)
    concept, place = (
        part.strip() for part in next((s for s in splits if s[1] in places), splits[-1])
    )
    (node,), (label,) = (match_names([place], own) for own in (model.tree.names, model.classes))
    if node >= 0:
        return concept, place_of(model, node)
    if label < 0:
        raise WhytreeError(
            f"The model has no node {place!r}, and no such class. "
            f"Did you mean {nearest(place, places)!r}?"
        )
    return concept, {"node": None, "class_": model.classes[label]}


def _splits(text: str, sign: str) -> list[tuple[str, str]]:
    return [(text[:at], text[at + 1 :]) for at, character in enumerate(text) if character == sign]


def _phrase(model: Model, phrase: str) -> str:
    """The model's own spelling of one of its concepts; else the phrase as given."""
    if not phrase.strip():
        raise WhytreeError("A concept cannot be empty. Give a short phrase.")
    (known,) = match_names([phrase], model.concepts)
    return model.concepts[known] if known >= 0 else phrase.strip()
