"""Putting together all that a recipe may learn from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from whytree.arrays import Floats
from whytree.concepts.candidates import Candidates
from whytree.concepts.cleaning import clean
from whytree.concepts.context import SourceContext
from whytree.concepts.gather import gather
from whytree.concepts.naming import name_nodes
from whytree.data.taxonomy import read_taxonomy
from whytree.encode.encoder import DEFAULT_BACKBONE, Encoder, same_backbone
from whytree.errors import WhytreeError, warn
from whytree.learn.hierarchy import build_tree, tree_from_taxonomy
from whytree.learn.recipes import RECIPES
from whytree.learn.task import Task
from whytree.model.tree import Tree
from whytree.names import readable
from whytree.settings import Settings
from whytree.workflows.concept_labels import concept_labels_for
from whytree.workflows.training_set import TrainingSet


def build_task(
    data: TrainingSet, settings: Settings, given: Candidates | None = None, *, offline: bool = False
) -> Task:
    """The task for `settings.method`. `given` candidates stand in for `settings.concepts`."""
    task, encoder = task_without_candidates(data, settings), phrase_encoder(data, settings)
    if encoder is not data.encoder:
        task = replace(task, concept_space=_concept_space(data, encoder))
    if settings.method == "independent":
        if settings.concept_labels is None:
            raise WhytreeError(
                "--method independent learns from labels. Give --concept-labels FILE."
            )
        names, values = concept_labels_for(settings.concept_labels, data.embeddings)
        task = replace(task, true_concepts=names, concept_labels=values)
    elif settings.concept_labels is not None:
        warn("Only --method independent learns from --concept-labels, so they are not used.")
    if not RECIPES[settings.method].uses_candidates:
        return task

    def from_sources(sources: Sequence[str]) -> Candidates:
        return cleaned(gather_for(sources, data, task, settings, offline=offline), task, settings)

    candidates = (
        from_sources(settings.concepts) if given is None else cleaned(given, task, settings)
    )
    bank_sources = settings.res_cbm.candidates if settings.method == "res-cbm" else ()
    bank = cache(lambda: from_sources(bank_sources)) if bank_sources else None
    return replace(task, candidates=candidates, bank=bank)


def task_without_candidates(data: TrainingSet, settings: Settings) -> Task:
    """The images and the user's taxonomy alone."""
    images = data.embeddings
    return Task(
        vectors=images.vectors,
        labels=images.labels,
        classes=images.classes,
        candidates=Candidates((), np.empty((0, images.vectors.shape[1]), dtype=np.float32)),
        class_vectors=cache(lambda: _class_prompts(images.classes, phrase_encoder(data, settings))),
        taxonomy=_taxonomy(data, settings),
    )


def gather_for(
    sources: Sequence[str],
    data: TrainingSet,
    task: Task,
    settings: Settings,
    *,
    offline: bool = False,
) -> Candidates:
    """The sources' phrases for this data, not yet cleaned. `offline` uses saved replies only."""
    encoder = phrase_encoder(data, settings)
    centroids = task.centroids if encoder is data.encoder else None

    def named_tree() -> Tree:
        tree = build_tree(task, settings)
        return name_nodes(tree, task.classes, task.centroids, naming_encoder(data))

    context = SourceContext(
        task.classes, encoder, settings, data.examples, named_tree, centroids, offline
    )
    return gather(sources, context)


def naming_encoder(data: TrainingSet) -> Encoder | None:
    """The encoder that may name nodes. An embedding file's is not downloaded for names alone."""
    if data.examples is not None:
        return data.encoder if data.encoder.reads_text else None
    backbone = data.embeddings.backbone
    return data.encoder if backbone and same_backbone(backbone, DEFAULT_BACKBONE) else None


def cleaned(candidates: Candidates, task: Task, settings: Settings) -> Candidates:
    """The candidates as this method wants them."""
    space = task.vectors if task.concept_space is None else task.concept_space
    if candidates.vectors.shape[1] != space.shape[1]:
        raise WhytreeError(
            f"The images' vectors are {space.shape[1]} wide and the concepts' "
            f"{candidates.vectors.shape[1]}. Name the encoder that made them as the backbone."
        )
    near_duplicates = RECIPES[settings.method].drops_near_duplicates
    return clean(candidates, task.classes, settings.cleaning, near_duplicates=near_duplicates)[0]


def phrase_encoder(data: TrainingSet, settings: Settings) -> Encoder:
    """The encoder that reads phrases: the images' own, unless `lf-cbm` is given another."""
    other = settings.concept_backbone
    if other is None or same_backbone(other, data.encoder.name):
        return data.encoder
    if settings.method != "lf-cbm":
        raise WhytreeError("--concept-backbone is for --method lf-cbm. Use --backbone instead.")
    return Encoder(settings.encoder.model_copy(update={"backbone": other, "revision": None}))


def _class_prompts(classes: Sequence[str], encoder: Encoder) -> Floats:
    """The classes as a zero-shot classifier sees them."""
    return encoder.encode_texts([f"a photo of a {readable(name)}." for name in classes])


def _taxonomy(data: TrainingSet, settings: Settings) -> Tree | None:
    source = settings.hierarchy.taxonomy
    if source is None:
        return None
    taxonomy = data.taxonomy if source == "folders" else read_taxonomy(Path(source))
    if taxonomy is None:
        raise WhytreeError(
            f"{data.origin}: has no nested class folders. Give hierarchy.taxonomy a file instead."
        )
    try:
        return tree_from_taxonomy(taxonomy, data.embeddings.classes)
    except WhytreeError as error:
        raise WhytreeError(f"{data.origin if source == 'folders' else source}: {error}") from None


def _concept_space(data: TrainingSet, encoder: Encoder) -> Floats:
    if data.examples is None:
        raise WhytreeError(
            f"{data.origin}: --concept-backbone must encode the images too. Give the images, "
            "not their embeddings."
        )
    return encoder.encode_images([example.source for example in data.examples])
