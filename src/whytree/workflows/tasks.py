"""Putting together all that a recipe may learn from."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, reduce
from pathlib import Path
from typing import TypeVar

import numpy as np

from whytree.arrays import Floats
from whytree.concepts.candidates import Candidates
from whytree.concepts.cleaning import clean
from whytree.concepts.context import SourceContext
from whytree.concepts.gather import gather
from whytree.concepts.naming import name_nodes
from whytree.concepts.shipped import text_vectors
from whytree.data.taxonomy import read_taxonomy
from whytree.encode.encoder import DEFAULT_BACKBONE, Encoder, same_backbone
from whytree.errors import WhytreeError
from whytree.learn.hierarchy import build_tree, tree_from_taxonomy
from whytree.learn.recipes import recipe_for
from whytree.learn.task import Task
from whytree.model.marks import Marks
from whytree.model.model import Model
from whytree.model.tree import Tree
from whytree.names import folded, readable
from whytree.settings import Settings
from whytree.workflows.mark_records import merged, recalled
from whytree.workflows.marks import marks_for
from whytree.workflows.training_set import TrainingSet

Result = TypeVar("Result")


class SourceError(WhytreeError):
    """A source of candidates cannot be read."""


def build_task(
    data: TrainingSet,
    settings: Settings,
    given: Candidates | None = None,
    *,
    offline: bool = False,
    earlier: Model | None = None,
) -> Task:
    """The task for `settings.method`. `given` candidates stand in for `settings.concepts`.

    An `earlier` model lends its marks.
    """
    recipe = recipe_for(settings)
    task, encoder = task_without_candidates(data, settings), phrase_encoder(data, settings)
    if encoder is not data.encoder:
        task = replace(task, concept_space=_concept_space(data, encoder))
    if recipe.reads("marks", settings):
        task = replace(
            task,
            marks=_marks(data, settings, earlier),
            named_features=data.embeddings.features.named,
        )
    if not recipe.reads("concepts", settings):
        return task

    def from_sources(sources: Sequence[str]) -> Candidates:
        try:
            gathered = gather_for(sources, data, task, settings, offline=offline)
        except WhytreeError as error:
            raise SourceError(str(error)) from error
        return cleaned(gathered, task, settings)

    candidates = (
        from_sources(settings.concepts) if given is None else cleaned(given, task, settings)
    )
    candidates = with_marked_concepts(candidates, task.marks, data)
    further = recipe.further_sources(settings)
    bank = _once(lambda: from_sources(further)) if further else None
    return replace(task, candidates=candidates, bank=bank)


def with_marked_concepts(
    candidates: Candidates, marks: Marks | None, data: TrainingSet
) -> Candidates:
    """A column of marks is a candidate too, even one that cleaning would remove."""
    known = set(map(folded, candidates.texts))
    new = [name for name in (marks.concepts if marks else ()) if folded(name) not in known]
    if not new:
        return candidates
    vectors = np.zeros((len(new), candidates.vectors.shape[1]), dtype=np.float32)
    if data.known_encoder and data.encoder.reads_text:
        vectors = text_vectors(new, data.encoder).astype(np.float32)
    texts = (*candidates.texts, *new)
    return replace(candidates, texts=texts, vectors=np.vstack([candidates.vectors, vectors]))


def _marks(data: TrainingSet, settings: Settings, earlier: Model | None) -> Marks | None:
    """Those given in memory, over those of the file, over those that the earlier model keeps."""
    found, images = [] if data.marks is None else [data.marks], data.embeddings
    if settings.marks is not None:
        ticks = recipe_for(settings).blank_marks_are_absent
        found.append(marks_for(settings.marks, images, data.origin, blank_is_absent=ticks))
    if earlier and earlier.marks:
        found.append(recalled(earlier.marks, images))
    marks = reduce(merged, found) if found else None
    return marks if marks and marks.concepts else None


def task_without_candidates(data: TrainingSet, settings: Settings) -> Task:
    """The images and the user's taxonomy alone."""
    images = data.embeddings
    return Task(
        vectors=images.vectors,
        labels=images.labels,
        classes=images.classes,
        candidates=Candidates((), np.empty((0, images.vectors.shape[1]), dtype=np.float32)),
        class_vectors=_once(lambda: _class_prompts(images.classes, phrase_encoder(data, settings))),
        taxonomy=_taxonomy(data, settings),
        reads_class_names=naming_encoder(data) is not None,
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
    near_duplicates = recipe_for(settings).reads("cleaning.similarity", settings)
    return clean(candidates, task.classes, settings.cleaning, near_duplicates=near_duplicates)[0]


def phrase_encoder(data: TrainingSet, settings: Settings) -> Encoder:
    """The encoder that reads phrases: the images' own, unless `lf-cbm` is given another."""
    other = settings.concept_backbone
    if other is None or same_backbone(other, data.encoder.name):
        return data.encoder
    if not recipe_for(settings).reads("concept_backbone", settings):
        raise WhytreeError("--concept-backbone is for --method lf-cbm. Use --backbone instead.")
    return Encoder(settings.encoder.model_copy(update={"backbone": other, "revision": None}))


def _once(compute: Callable[[], Result]) -> Callable[[], Result]:
    """Computed on first use, and only once although folds run side by side."""
    lock, cached = threading.Lock(), cache(compute)

    def result() -> Result:
        with lock:
            return cached()

    return result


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
