"""Correcting a model: drop, erase or add concepts, rename nodes, and refit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.concepts.builtin import builtin_candidates
from whytree.errors import WhytreeError, warn
from whytree.learn import editing
from whytree.learn.refit import refit
from whytree.model.model import Model
from whytree.names import find_name, folded, match_names
from whytree.settings import Settings
from whytree.workflows.revision import refitted_held_out, revised
from whytree.workflows.training_set import TrainingSet

_ERASED_BELOW = 0.01
_STANDS_OUT = 0.5
"""An added concept goes to the branches where its lead is at least this share of its best."""


@dataclass(frozen=True)
class Edits:
    """What the user asked for. A concept to drop or add may end in `@NODE`."""

    drop: Sequence[str] = ()
    erase: Sequence[str] = ()
    add: Sequence[str] = ()
    rename: Sequence[str] = ()
    """Each as `NODE=NAME`."""


@dataclass(frozen=True)
class Edited:
    model: Model
    records: list[dict[str, Any]]
    before: dict[str, Any] | None = None
    """Held-out figures with the old concepts, where the model was refitted."""
    after: dict[str, Any] | None = None


def edit(model: Model, edits: Edits, data: TrainingSet | None, settings: Settings) -> Edited:
    """Apply the edits, which use the names as they were. With data, the weights are refitted."""
    records: list[dict[str, Any]] = []
    renamed = _renamed(model, edits.rename, records)
    changed = model
    for request in dict.fromkeys(edits.drop):
        changed = _dropped(changed, model, request, records)
    if data is None:
        if edits.add or edits.erase:
            raise WhytreeError(
                "--add and --erase need a refit. Give the training images as --data."
            )
        _warn_about_bare_branches(changed, editing.weights_in_use(changed))
        held_out = None if edits.drop else model.card.get("held_out")
        result = revised(replace(changed, tree=renamed.tree), records)
        return Edited(replace(result, card={**result.card, "held_out": held_out}), records)

    images = data.embeddings
    for phrase in edits.erase:
        changed = _erased(changed, model, phrase, data, records)
    free = editing.weights_in_use(changed)
    for request in edits.add:
        changed = _added(changed, request, free, data, records)
    _warn_about_bare_branches(changed, free)

    def refit_changed(vectors: Floats, labels: Ints) -> Model:
        return refit(changed, vectors, labels, free=free)

    before = refitted_held_out(
        lambda vectors, labels: refit(model, vectors, labels), data, settings
    )
    after = refitted_held_out(refit_changed, data, settings)
    result = replace(refit_changed(images.vectors, images.labels), tree=renamed.tree)
    for record in records:
        if record["action"] == "add" and not _in_use(result, record["concept"]):
            warn(f"{record['concept']!r} got no weight: it adds nothing to the other concepts.")
    return Edited(revised(result, records, data, after), records, before, after)


def _dropped(model: Model, original: Model, request: str, records: list[dict[str, Any]]) -> Model:
    name, node = _split_place(request, original)
    concept = original.concepts[find_name(name, original.concepts, "concept")]
    if node is not None and concept not in original.nodes[node].concepts:
        places = [
            n
            for n, at in zip(original.tree.names, original.nodes, strict=True)
            if concept in at.concepts
        ]
        raise WhytreeError(
            f"{concept!r} is not used at {original.tree.names[node]!r}. Try {concept}@{places[0]}."
        )
    records.append(_record("drop", concept, original, node))
    return editing.without_concept(model, concept, node)


def _erased(
    model: Model, original: Model, phrase: str, data: TrainingSet, records: list[dict[str, Any]]
) -> Model:
    concept, vector = _named_vector(original, phrase, data)
    vectors, kin = [vector], list[str]()
    if model.encoder.name and data.encoder.reads_text:
        vectors, kin = editing.kindred(model, vector, builtin_candidates(data.encoder).vectors)
    records.append(
        _record("erase", concept, original, None) | {"with": [c for c in kin if c != concept]}
    )
    for name in (concept, *kin):
        model = editing.without_concept(model, name)
    return editing.blind_to(model, vectors)


def _added(
    model: Model, request: str, free: list[Bools], data: TrainingSet, records: list[dict[str, Any]]
) -> Model:
    """Also opens the new weights in `free`."""
    if any(node.scaler == "sigmoid" for node in model.nodes):
        raise WhytreeError(
            "This model learns its concepts from labels. Add one there, and fit again."
        )
    phrase, only_node = _split_place(request, model)
    concept, vector = _named_vector(model, phrase, data)
    images = data.embeddings
    if np.linalg.norm(editing.projected(vector, model.erased)) < _ERASED_BELOW:
        raise WhytreeError(f"{concept!r} was erased from this model. Edit the original instead.")
    leads = editing.standing_out(model, vector, images.vectors, images.labels)
    nodes = range(len(model.nodes)) if only_node is None else [only_node]
    least = _STANDS_OUT * max(leads[node].max() for node in nodes)
    for node in nodes:
        opened = leads[node] >= least
        if not opened.any():
            continue
        if concept not in model.nodes[node].concepts:
            free[node] = np.insert(free[node], len(model.nodes[node].concepts), False, axis=0)
            here = model.tree.branch_of[node][images.labels] >= 0
            model = editing.with_concept(model, concept, vector, node, images.vectors[here])
        free[node][model.nodes[node].concepts.index(concept)] |= opened
        records.append(_record("add", concept, model, node))
    return model


def _renamed(model: Model, requests: Sequence[str], records: list[dict[str, Any]]) -> Model:
    names = list(model.tree.names)
    for request in requests:
        splits = [(request[:at], request[at + 1 :]) for at, c in enumerate(request) if c == "="]
        old, new = next(
            (s for s in splits if s[0] in model.tree.names), splits[0] if splits else ("", "")
        )
        if not new.strip():
            raise WhytreeError(f"--rename {request}: write it as NODE=NAME.")
        node = find_name(old.strip(), model.tree.names, "node")
        names[node] = new.strip()
        if folded(new) in map(folded, [*names[:node], *names[node + 1 :], *model.classes]):
            raise WhytreeError(f"{new!r} is the name of another node or class. Choose a new one.")
        records.append({"action": "rename", "node": model.tree.names[node], "name": names[node]})
    return replace(model, tree=model.tree.named(names))


def _split_place(request: str, model: Model) -> tuple[str, int | None]:
    """Read `CONCEPT` or `CONCEPT@NODE`. Either name may itself hold an @."""
    if "@" not in request or request in model.concepts:
        return request.strip(), None
    splits = [(request[:at], request[at + 1 :]) for at, c in enumerate(request) if c == "@"]
    concept, node = next((s for s in splits if s[1] in model.tree.names), splits[-1])
    return concept.strip(), find_name(node.strip(), model.tree.names, "node")


def _named_vector(model: Model, phrase: str, data: TrainingSet) -> tuple[str, Floats]:
    """The model's own direction for one of its concepts; else the phrase, encoded."""
    if not phrase.strip():
        raise WhytreeError("A concept cannot be empty. Give a short phrase.")
    (known,) = match_names([phrase], model.concepts)
    if known >= 0:
        return model.concepts[known], model.concept_directions[known]
    if not model.encoder.name:
        raise WhytreeError(f"Cannot encode {phrase!r}: this model has no encoder. Fit it again.")
    return phrase.strip(), data.encoder.encode_texts([phrase])[0]


def _record(action: str, concept: str, model: Model, node: int | None) -> dict[str, Any]:
    return {
        "action": action,
        "concept": concept,
        "node": None if node is None else model.tree.names[node],
    }


def _in_use(model: Model, concept: str) -> bool:
    return any(concept in model.concepts_of(label) for label in range(len(model.classes)))


def _warn_about_bare_branches(model: Model, free: Sequence[Bools]) -> None:
    for node, mask in enumerate(free):
        for branch in np.flatnonzero(~mask.any(axis=0)):
            name = model.branch_name(node, int(branch))
            warn(f"The branch {name!r} has no concept left. Give it one with --add.")
