"""Name what a model is missing: measure each step, add words, and compare fairly."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, TypedDict

import numpy as np

from whytree.arrays import Ints, class_means, without_directions
from whytree.concepts.candidates import Candidates
from whytree.concepts.cleaning import clean
from whytree.data.image_set import ImageSet
from whytree.errors import WhytreeError, warn
from whytree.learn.discovery import find_additions
from whytree.learn.editing import without_unnamed
from whytree.learn.task import Task
from whytree.measure.accuracy import per_node_accuracy
from whytree.model.edits import Edit
from whytree.model.model import Model
from whytree.settings import Settings
from whytree.tasks.edit import with_edits
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.edit_requests import place_of
from whytree.tasks.steps.final_model import finished
from whytree.tasks.steps.holdout import Trials
from whytree.tasks.steps.learning_task import gather_for, task_as_fitted
from whytree.tasks.steps.refit import Change, measured_change
from whytree.tasks.steps.replay import Replay
from whytree.tasks.steps.training_set import TrainingSet, refitting_set

_CONFUSIONS_SHOWN = 3
_TRIALS = ("before", "after", "probe")


class Discovery(TypedDict):
    """What `discover --json` prints. The accuracies are held out, and of the reasons alone."""

    added: list[str]
    images: int
    before: float | None
    after: float | None
    probe: float | None
    nec: list[float]
    nodes: list[dict[str, Any]]


def _check_discoverable(model: Model, settings: Settings) -> None:
    """Refuse, before any image is encoded, a model that words cannot be added to."""
    if model.is_multilabel:
        raise WhytreeError(
            "This model gives several labels a picture, and `discover` needs classes that exclude "
            "one another. Fit it again with more --concepts."
        )
    if not (model.concepts or model.is_gated):
        raise WhytreeError(
            f"This {model.method} model has no concepts to add to. Fit one with another --method."
        )
    if settings.concept_backbone:
        raise WhytreeError(
            "This model's concepts were scored by another encoder than its images, so words "
            "cannot be added to it. Fit it again with more --concepts."
        )


def discover(fitted: FittedModel, images: ImageSet, asked: Settings) -> tuple[Model, Discovery]:
    """The model with words added, and what was found.

    The words come from `asked.concepts`, so that no source or server is taken from a model's file.
    """
    model = fitted.model
    settings = fitted.refit_settings.model_copy(update={"discovery": asked.discovery})
    _check_discoverable(model, settings)
    data = replace(refitting_set(fitted, images), settings=settings)
    task = task_as_fitted(data)
    words = _new_words(model, data, task, asked.model_copy(update={"cleaning": settings.cleaning}))
    vectors = dict(zip(task.candidates.texts, task.candidates.vectors, strict=True))
    if len(model.bank.unnamed) and not model.is_gated:
        warn("The model's unnamed directions are left out: new words take their place.")

    def grown(start: Model, part: Task) -> Change:
        """The model on its named concepts alone, then with the words, and the words' edits."""
        # Unnamed directions were fitted to these images, and would hide the gaps.
        if len(start.bank.unnamed) and not start.is_gated:
            refit = Replay([], start.bank, part, None, settings)
            start = refit(without_unnamed(start), part, always_refit=True)
        searching = replace(part, candidates=words.without(start.concepts))
        edits, known = [], vectors | start.bank.phrases
        for _, node, row, takes in find_additions(start.reasons_only, searching, known, settings):
            branches = compress(start.tree.branches[node], takes)
            under = tuple(start.classes[label] for branch in branches for label in branch.classes)
            concept = searching.candidates.texts[row]
            edits.append(Edit("discover", concept, for_=under, **place_of(start, node)))
        replay = Replay(edits, start.bank, searching, None, settings)
        return Change(start, replay(start, part, searching), edits)

    (_, larger, edits), trials = measured_change(grown, task, data)
    edits = [edit for edit in edits if edit.concept in larger.concepts]
    result = _result(model, larger, edits, task, trials)
    if not edits:
        return model, result | {"after": result["before"], "nec": [model.nec] * 2}
    return finished(with_edits(larger, edits), task, data, trials), result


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
    words = words.without([*model.concepts, *(edit.concept for edit in model.card.edits)])
    if not words:
        raise WhytreeError("--candidates: the model has or had all of them. Give other phrases.")
    return replace(words, vectors=without_directions(words.vectors, model.bank.erased))


def _result(
    model: Model, grown: Model, edits: Sequence[Edit], task: Task, trials: Trials
) -> Discovery:
    """Held-out accuracy before, after and of a probe: in all, and at each node."""
    nothing = np.zeros(0, dtype=np.intp)
    found = {name: trials.results.get(name) for name in _TRIALS}
    held = {name: one and (one.reasons or one) for name, one in found.items()}
    pairs = {
        name: (one.answers, one.labels) if one else (nothing, nothing) for name, one in held.items()
    }
    by_node = {name: per_node_accuracy(model, *pair) for name, pair in pairs.items()}
    nodes = [
        {
            "name": name,
            **{trial: rows[index]["accuracy"] for trial, rows in by_node.items()},
            "confused": _confusions(model, index, *pairs["before"]),
            "added": [_described(grown, index, r.concept, task) for r in edits if r.node == name],
        }
        for index, name in enumerate(model.tree.names)
    ]
    before, after, probe = (one.accuracy if one else None for one in held.values())
    return {
        "added": [edit.concept for edit in edits],
        "images": len(pairs["before"][1]),
        "before": before,
        "after": after,
        "probe": probe,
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


def _described(model: Model, index: int, concept: str, task: Task) -> dict[str, Any]:
    """A new concept and, of the branches that it speaks for, the one that shows it most."""
    node, scores = model.nodes[index], model.bank.keeping([concept]).scores(task.features)[:, :1]
    favoured = np.flatnonzero(node.weights[node.concepts.index(concept)] > 0)
    means = class_means(scores, task.labels, task.n_classes)[:, 0]
    shown = model.tree.averaging[model.tree.spans[index]] @ means
    best = max(favoured.tolist(), key=shown.__getitem__, default=None)
    return {"concept": concept, "branch": None if best is None else model.branch_name(index, best)}
