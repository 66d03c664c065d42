"""Name what a model is missing: measure each step, add words, and compare fairly."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whytree.arrays import Bools, Ints
from whytree.concepts.candidates import Candidates
from whytree.concepts.cleaning import clean
from whytree.errors import WhytreeError, warn
from whytree.learn.discovery.search import Addition, find_additions, with_additions
from whytree.learn.editing import projected
from whytree.learn.recipes import RECIPES
from whytree.learn.task import Task
from whytree.measure.accuracy import per_node_accuracy
from whytree.measure.controls import probe_settings
from whytree.model.model import Model
from whytree.settings import Settings
from whytree.settings.parsing import updated
from whytree.workflows.config import changes_in
from whytree.workflows.holdout import held_out_figures, held_out_folds, quietly_fitted
from whytree.workflows.revision import revised
from whytree.workflows.tasks import build_task, gather_for
from whytree.workflows.training_set import TrainingSet

_INHERITED = ("method", "seed", "tree.", "cleaning.allowed_names")
_CONFUSIONS_SHOWN = 3


def discovery_settings(model: Model) -> Settings:
    """What a new word must agree with. No source or server is taken from a model's file."""
    if not model.concepts:
        raise WhytreeError(
            f"This {model.method} model has no concepts to add to. Fit one with another --method."
        )
    stored = changes_in(model)
    if stored.get("concept_backbone"):
        raise WhytreeError(
            "This model's concepts were scored by another encoder than its images, so words "
            "cannot be added to it. Fit it again with more --concepts."
        )
    if model.method == "independent":
        warn("The model's detectors have seen all the images, so held-out figures will be high.")
    inherited = {key: value for key, value in stored.items() if key.startswith(_INHERITED)}
    return updated(Settings(), inherited, origin="The model's settings")


def discover(model: Model, data: TrainingSet, settings: Settings) -> tuple[Model, dict[str, Any]]:
    """The model with words from `settings.concepts` added, and what `discover --json` prints."""
    task = build_task(data, probe_settings(settings))
    task = replace(task, candidates=_new_words(model, data, task, settings))
    named = _named_part(model)
    folds = held_out_folds(task.labels, data.validation, settings)
    trials: dict[str, list[Model]] = {"before": [], "after": [], "probe": []}
    additions: list[Addition] = []
    for held in folds:
        training = task.take(~held)
        before = with_additions(named, [], training)
        additions = find_additions(before, training, settings)
        trials["before"].append(before)
        trials["after"].append(with_additions(named, additions, training) if additions else before)
        trials["probe"].append(quietly_fitted(training, probe_settings(settings)))
    # One fold tested these very words. Several each found their own, so search once more on all.
    if len(folds) != 1:
        additions = find_additions(with_additions(named, [], task), task, settings)

    grown = _without_unused(with_additions(named, additions, task))
    additions = [one for one in additions if one.concept in grown.concepts]
    result = _result(model, grown, additions, task, folds, trials)
    if not additions:
        return model, result | {"after": result["before"], "nec": [model.nec] * 2}
    held_out = None
    if folds:
        calibrated = RECIPES[settings.method].calibrated
        held_out = held_out_figures(trials["after"], folds, task.vectors, task.labels, calibrated)
        held_out |= {"scheme": "refit", "probe": result["probe"]}
    edits = [
        {"action": "discover", "concept": one.concept, "node": model.tree.names[one.node]}
        for one in additions
    ]
    return revised(grown, edits, data, held_out), result


def _new_words(model: Model, data: TrainingSet, task: Task, settings: Settings) -> Candidates:
    """Never a class's name, a concept of the model, or one that the user took out of it."""
    words = gather_for(settings.concepts, data, task, settings)
    if words.vectors.shape[1] != model.width:
        raise WhytreeError(
            f"--candidates: their vectors are {words.vectors.shape[1]} wide, but the model takes "
            f"{model.width}. Encode them with the model's encoder."
        )
    cleaning = settings.cleaning.model_copy(update={"class_names": True})
    words = clean(words, task.classes, cleaning, near_duplicates=False)[0]
    edits = model.card.get("edits") or []
    edited = [str(edit.get("concept", "")) for edit in edits if isinstance(edit, dict)]
    words = words.without([*model.concepts, *edited])
    if not words:
        raise WhytreeError("--candidates: the model has or had all of them. Give other phrases.")
    return replace(words, vectors=projected(words.vectors, model.erased))


def _named_part(model: Model) -> Model:
    """Unnamed directions were fitted to these very images, and would hide what words lack."""
    nodes = tuple(node.keeping(np.arange(len(node.concepts))) for node in model.nodes)
    if any(len(node.directions) > len(node.concepts) for node in model.nodes):
        warn("The model's unnamed directions are left out: new words take their place.")
    return replace(model, nodes=nodes)


def _without_unused(model: Model) -> Model:
    """A concept without weight can go, unless other scores are standardised against it."""
    nodes = tuple(
        node if node.scaler == "per_image" else node.keeping(np.flatnonzero(node.weights.any(1)))
        for node in model.nodes
    )
    return replace(model, nodes=nodes)


def _result(
    model: Model,
    grown: Model,
    additions: Sequence[Addition],
    task: Task,
    folds: Sequence[Bools],
    trials: dict[str, list[Model]],
) -> dict[str, Any]:
    """Held-out accuracy before, after and of a probe: in all, and at each node."""

    def joined(parts: list[Ints]) -> Ints:
        return np.concatenate([np.zeros(0, dtype=np.intp), *parts])

    truths = joined([task.labels[held] for held in folds])
    answers = {
        name: joined(
            [one.predict(task.vectors[held]) for one, held in zip(models, folds, strict=True)]
        )
        for name, models in trials.items()
    }
    by_node = {name: per_node_accuracy(model, given, truths) for name, given in answers.items()}
    nodes = [
        {
            "name": name,
            **{trial: rows[index]["accuracy"] for trial, rows in by_node.items()},
            "confused": _confusions(model, index, answers["before"], truths),
            "added": [_described(grown, one, task) for one in additions if one.node == index],
        }
        for index, name in enumerate(model.tree.names)
    ]
    return {
        "added": [one.concept for one in additions],
        "images": len(truths),
        **{
            name: float((given == truths).mean()) if folds else None
            for name, given in answers.items()
        },
        "nec": [model.nec, grown.nec],
        "nodes": nodes,
    }


def _confusions(model: Model, node: int, answers: Ints, truths: Ints) -> list[dict[str, Any]]:
    """The pairs of classes that most often went down each other's branch at this node."""
    wrong = model.tree.part_at(node, answers, truths)
    pairs = Counter(tuple(sorted(pair)) for pair in zip(answers[wrong], truths[wrong], strict=True))
    return [
        {"classes": [model.classes[label] for label in pair], "images": count}
        for pair, count in pairs.most_common(_CONFUSIONS_SHOWN)
    ]


def _described(model: Model, addition: Addition, task: Task) -> dict[str, Any]:
    """A new concept and, of the branches that it speaks for, the one that shows it most."""
    node, under = model.nodes[addition.node], model.tree.membership[model.tree.spans[addition.node]]
    favoured = np.flatnonzero(node.weights[node.concepts.index(addition.concept)] > 0)
    shown = under @ task.centroids @ addition.direction / under.sum(axis=1)
    branch = None
    if len(favoured):
        branch = model.branch_name(addition.node, int(favoured[shown[favoured].argmax()]))
    return {"concept": addition.concept, "branch": branch}
