"""The main job: labelled images in, a finished model out."""

from dataclasses import replace
from typing import Any

import numpy as np

from whytree import __version__
from whytree.concepts.candidates import Candidates
from whytree.concepts.node_names import name_tree
from whytree.encode.encoder import DEFAULT_BACKBONE, same_backbone
from whytree.errors import warn
from whytree.learn.recipes import run_recipe
from whytree.learn.task import Task
from whytree.model.landmarks import with_landmarks
from whytree.model.model import Model
from whytree.model.record import EncoderRecord
from whytree.settings import Settings
from whytree.workflows.config import recorded
from whytree.workflows.holdout import measure_held_out, tempered
from whytree.workflows.tasks import build_task, naming_encoder
from whytree.workflows.training_set import TrainingSet


def fit(data: TrainingSet, settings: Settings, candidates: Candidates | None = None) -> Model:
    """Fit on all the images, after measuring the method on held-out ones."""
    task = build_task(data, settings, candidates)
    held_out = (
        measure_held_out(task, data.validation, settings) if settings.holdout.enabled else None
    )
    model = run_recipe(task, settings)
    if settings.nodes and len(model.tree) not in (settings.nodes, 1):
        warn(f"The tree has {len(model.tree)} nodes, as {settings.nodes} do not fit these classes.")
    if held_out and held_out["temperature"] != 1:
        model = tempered(model, held_out["temperature"])

    tree = name_tree(model.tree, task.classes, task.centroids, naming_encoder(data), settings)
    card = {
        "whytree": __version__,
        "settings": recorded(settings),
        "sources": list(task.candidates.origins),
        "data": _data_card(data, task),
        "held_out": held_out,
        "edits": [],
    }
    model = replace(model, tree=tree, encoder=_encoder_record(data), card=card)
    return with_landmarks(model, task.vectors, task.labels)


def _encoder_record(data: TrainingSet) -> EncoderRecord:
    """An embedding file names its encoder, but tells nothing of how that was run."""
    if data.examples is not None:
        return data.encoder.record()
    backbone = data.embeddings.backbone
    if backbone and same_backbone(backbone, DEFAULT_BACKBONE):
        checkpoint = data.encoder.checkpoint
        return EncoderRecord(backbone, checkpoint.revision, checkpoint.preprocessing.describe())
    return EncoderRecord(backbone)


def _data_card(data: TrainingSet, task: Task) -> dict[str, Any]:
    return {
        "images": len(task.labels),
        "per_class": dict(zip(task.classes, np.bincount(task.labels).tolist(), strict=True)),
        "candidates": len(task.candidates),
    }
