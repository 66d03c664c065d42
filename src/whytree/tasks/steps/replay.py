"""Carrying out the edits in a model's card, on that model or on one that was fitted afresh.

An edit names its place by classes, since another fit may draw the tree in another way.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from whytree.arrays import Bools, Floats
from whytree.concepts.builtin import builtin_vectors
from whytree.encode.encoder import Encoder
from whytree.errors import WhytreeError, warn
from whytree.learn import editing
from whytree.learn.recipes import recipe_for, run_recipe
from whytree.learn.task import Task
from whytree.learn.threads import one_thread_each
from whytree.model.bank import Bank
from whytree.model.edits import Edit, in_latest_words
from whytree.model.kinds.base import Concepts
from whytree.model.kinds.parts import Parts
from whytree.model.kinds.phrases import Phrases
from whytree.model.model import Model
from whytree.model.tree import Tree
from whytree.names import folded, match_names
from whytree.settings import Settings
from whytree.tasks.steps.training_set import TrainingSet

_STANDS_OUT = 0.5
"""An added concept goes to the branches where its lead is at least this share of its best."""
_SAME_NODE = 0.5
"""Two nodes count as the same if they share this part of the classes under either."""


class Replay:
    """Some edits with all that they need encoded, so that applying them is arithmetic alone."""

    def __init__(
        self,
        edits: Sequence[Edit],
        known: Bank,
        task: Task,
        encoder: Encoder | None,
        settings: Settings,
    ) -> None:
        """`known` is the bank of the model that the edits were made on."""
        self._edits = [one for one in in_latest_words(edits) if one.action != "rename"]
        self._known, self._settings = known, settings
        self._vectors = dict(zip(task.candidates.texts, task.candidates.vectors, strict=True))
        self._vectors |= known.phrases
        self.parts = task.previous_parts.by_name
        wanted = {one.concept for one in self._edits if one.action != "drop"} - self.parts.keys()
        if missing := sorted(wanted - self._vectors.keys()):
            if encoder is None:
                raise WhytreeError(
                    f"Cannot encode {missing[0]!r}: this model has no encoder. Fit it again."
                )
            self._vectors |= zip(missing, encoder.encode_texts(missing), strict=True)
        self._neighbours = None
        if encoder and any(one.action == "erase" for one in self._edits) and encoder.reads_text:
            self._neighbours = builtin_vectors(encoder)

    @classmethod
    def of_previous(cls, task: Task, data: TrainingSet) -> Self:
        """The edits that the training set's previous model holds."""
        if (model := data.previous) is None:
            return cls((), Bank.of_unnamed(task.vectors[:0]), task, None, data.settings)
        return cls(model.card.edits, model.bank, task, data.known_encoder, data.settings)

    def fit(self, task: Task, tree: Tree | None = None) -> Model:
        """A new fit by the method, on this tree if one is given, and then the edits."""
        if tree is None:
            return self(run_recipe(task, self._settings), task)
        # The settings that choose a shape would be warned about as unused.
        shapeless = {"nodes": None, "hierarchy": Settings().hierarchy}
        settings = self._settings.model_copy(update=shapeless)
        return self(run_recipe(replace(task, taxonomy=tree), settings), task)

    def __call__(
        self,
        model: Model,
        task: Task,
        candidates_from: Task | None = None,
        *,
        always_refit: bool = False,
    ) -> Model:
        """The edited model, with its weights fitted again on the task if an edit touched them.

        `candidates_from` is the task that added concepts come from, if not `task`.
        """
        edited = model
        with one_thread_each():
            for edit in self._edits:
                edited = self._applied(edit, edited, candidates_from or task)
            if edited is model and not always_refit:
                return model
            refitted = recipe_for(self._settings).refit(edited, task, self._settings)
        return editing.without_unused(refitted)

    def vector(self, concept: str) -> Floats:
        return np.asarray(self._vectors[concept])

    def kin(self, concept: str, model: Model) -> tuple[list[Floats], list[str]]:
        """The directions that erasing a concept removes, and the model's concepts that go too."""
        if self._neighbours is None:
            return [self._vectors[concept]], []
        ours = {name: self._vectors[name] for name in model.concepts if name in self._vectors}
        return editing.related_phrases(self._vectors[concept], self._neighbours, ours)

    def _applied(self, edit: Edit, model: Model, task: Task) -> Model:
        if edit.action == "drop":
            return dropped(model, edit)
        if edit.action == "erase":
            directions, kin = self.kin(edit.concept, model)
            for name in (edit.concept, *kin):
                model = editing.without_concept(model, name)
            common = 0 if self._neighbours is None else self._neighbours.mean(axis=0)
            return editing.blind_to(model, directions, common)
        if edit.concept in self.parts.keys() - model.concepts and not task.is_whole:
            return model  # That part was trained on the images that are now held out.
        concept = self._concept(edit.concept, model, task)
        scores = model.bank.keeping(()).adding(concept).scores(task.features)[:, 0]
        places = _places(model, edit, whole_path=False)
        places[model.tree.branches_over(model.normal)] = False
        if edit.for_ is None and places.any():
            leads = editing.branch_leads(model, scores, task.labels)
            places &= leads >= _STANDS_OUT * leads[places].max()
        dense = recipe_for(self._settings).dense_nodes(model)
        for index, span in enumerate(model.tree.spans):
            if places[span].any():
                here = model.tree.branch_of[index][task.labels] >= 0
                branches = places[span] | (dense[index] and not edit.class_)
                model = editing.with_concept(model, concept, index, branches, scores[here])
        return model

    def _concept(self, name: str, model: Model, task: Task) -> Concepts:
        if name in model.bank.names:
            return model.bank.keeping([name]).blocks[0]
        if name in self.parts:
            return self.parts[name]
        if detection := recipe_for(self._settings).detector(name, model, task, self._settings):
            return detection
        # What marks taught is never carried over: they may be on images that are now held out.
        if name in self._known.names and self._known.block_of[name].basis == "answer":
            return self._known.keeping([name]).blocks[0]
        return Phrases((name,), self._vectors[name][None])


def dropped(model: Model, edit: Edit) -> Model:
    """The model without a concept at the edit's place, and with its other weights unchanged."""
    if edit.reworded or edit.concept not in model.concepts:
        return model
    for label in _labels(model, [edit.class_]) if edit.class_ and model.is_gated else ():
        model = editing.pushed_down(model, edit.concept, label)
    left = editing.without_concept(model, edit.concept, _places(model, edit, whole_path=True))
    (block,) = model.bank.keeping([edit.concept]).blocks
    if edit.concept in left.concepts or not isinstance(block, Parts):
        return left
    others = (one for one in model.struck_parts if one.names != block.names)
    return replace(left, struck_parts=(*others, block))


def with_nodes_renamed(model: Model, edits: Sequence[Edit]) -> Model:
    """The model with the names that the user gave to its nodes."""
    names = list(model.tree.names)
    for edit in edits:
        if edit.action != "rename" or edit.class_ or edit.concept:
            continue
        node, name = _node(model, edit), edit.name
        if node is None or folded(name) in map(folded, model.classes):
            warn(f"The name {name!r} no longer fits a node. Give it again with --rename.")
        else:
            names[node] = name
    return replace(model, tree=model.tree.named(names))


def _places(model: Model, edit: Edit, *, whole_path: bool) -> Bools:
    """The branches that an edit applies to. For a class, its last step or all of them."""
    tree = model.tree
    if edit.class_:
        places = np.zeros(len(tree.membership), dtype=bool)
        for label in _labels(model, [edit.class_]):
            for node, branch in tree.paths[label][0 if whole_path else -1 :]:
                places[tree.spans[node].start + branch] = True
        return places
    places = np.full(len(tree.membership), edit.node is None)
    if not places.any() and (index := _node(model, edit)) is not None:
        places[tree.spans[index]] = True
    if edit.for_ is not None:
        places &= tree.averaging[:, _labels(model, edit.for_)].sum(axis=1) > _SAME_NODE
    return places


def _node(model: Model, edit: Edit) -> int | None:
    """The node with most nearly the edit's classes. New classes beside them do not count."""
    wanted = set(_labels(model, edit.classes))
    shares = [
        len(wanted & own) / len(wanted | own)
        for own in (set(model.tree.classes_at(node)) for node in range(len(model.tree)))
    ]
    return int(np.argmax(shares)) if max(shares) >= _SAME_NODE else None


def _labels(model: Model, classes: Sequence[str]) -> list[int]:
    return [label for label in match_names(classes, model.classes) if label >= 0]
