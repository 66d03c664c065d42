"""Putting together all that a recipe may learn from."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from whytree.arrays import Floats, class_means
from whytree.concepts.candidates import Candidates
from whytree.concepts.cleaning import clean
from whytree.concepts.context import SourceContext
from whytree.concepts.gather import gather
from whytree.concepts.naming import name_nodes
from whytree.concepts.shipped import text_vectors
from whytree.data.image_set import ImageSet
from whytree.data.question import Question
from whytree.data.taxonomy import read_taxonomy
from whytree.encode.encoder import DEFAULT_BACKBONE, Encoder, same_backbone
from whytree.errors import WhytreeError, warn
from whytree.learn.hierarchy import build_tree, tree_from_taxonomy
from whytree.learn.parts.previous import PreviousParts
from whytree.learn.parts.sample import part_feature
from whytree.learn.recipes import recipe_for
from whytree.learn.task import Task
from whytree.marks.marks import Marks
from whytree.model.model import Model
from whytree.model.sources import FILE, TYPED, Source
from whytree.model.tree import Tree
from whytree.names import folded, readable
from whytree.settings import HELD, Settings
from whytree.tasks.steps.previous import regrown_tree
from whytree.tasks.steps.training_set import TrainingSet, normal_class

Result = TypeVar("Result")


class SourceError(WhytreeError):
    """A source of candidates cannot be read."""


def build_task(
    data: TrainingSet,
    settings: Settings,
    previous: Model | None = None,
    phrases: Source | Candidates | None = None,
    *,
    offline: bool = False,
) -> Task:
    """The task for `settings.method`. `phrases` stand in for `settings.concepts`.

    A `previous` model lends the lists that the settings say are kept in it.
    """
    recipe, encoder = recipe_for(settings), phrase_encoder(data, settings)
    task = task_without_candidates(data, settings, previous)
    if encoder is not data.encoder:
        task = replace(task, concept_space=_concept_space(data, encoder))
    if recipe.reads("marks", settings):
        marks = data.marks and data.marks.on(data.images)
        task = replace(task, marks=marks, named_features=data.images.features.named)
    if previous and (feature := part_feature(task.named_features)):
        task = replace(task, previous_parts=PreviousParts.of(previous, feature))
    if not recipe.reads("concepts", settings):
        return task

    def from_sources(sources: Sequence[str], held: Sequence[Source]) -> Candidates:
        try:
            gathered = gather_for(sources, data, task, settings, held, offline=offline)
        except WhytreeError as error:
            raise SourceError(str(error)) from error
        return cleaned(gathered, task, settings)

    held, further_held = (previous.sources, previous.further_sources) if previous else ((), ())
    has_no_words = not (phrases or data.images.sources is None or encoder.reads_text)
    if isinstance(phrases, Candidates):
        candidates = cleaned(phrases, task, settings)
    elif has_no_words and settings.concepts == ("builtin",) and recipe.reads("parts", settings):
        candidates = task.candidates  # Parts, marks and the overall look need none.
    else:  # A source that the user names again is asked again.
        held = tuple(one for one in held if offline or one.name in (FILE, TYPED))
        candidates = from_sources(settings.concepts, [phrases] if phrases else held)
    for edit in previous.card.edits if previous else ():
        if edit.reworded:
            candidates = candidates.reworded(edit.concept, edit.reworded)
    further = recipe.further_sources(settings)
    bank = _once(lambda: from_sources(further, further_held)) if further else None
    return replace(task, candidates=with_marked_concepts(candidates, task.marks, data), bank=bank)


def rebuilt_task(model: Model, data: TrainingSet, settings: Settings) -> tuple[Task, bool]:
    """The task as the model's fit had it, on this data, and whether its candidates are the same.

    Where it lacks its lists, the model's own concepts stand in for them. The settings come from
    a file that anyone may have written, so no server that they name is called.
    """
    cause = "They were given in Python."
    if model.sources or not model.concepts or "concepts" not in recipe_for(settings).settings:
        try:
            task = build_task(data, settings, model, offline=True)
        except SourceError as error:
            cause = str(error)
        else:
            then, now = (
                {one.sha256 for one in own} for own in (model.sources, task.candidates.origins)
            )
            return task, then == now
    warn(f"The model's candidates cannot be read again, so only its own concepts are used. {cause}")
    return build_task(data, settings, model, _own_concepts(model, data)), False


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


def _own_concepts(model: Model, data: TrainingSet) -> Candidates:
    vectors = dict(model.bank.phrases)
    names = tuple(name for name in model.concepts if name not in model.parts)
    if others := [name for name in names if name not in vectors]:
        vectors |= zip(others, text_vectors(others, data.encoder), strict=True)
    rows = np.array([vectors[name] for name in names]).reshape(-1, model.width)
    answers = {name for name, block in model.bank.block_of.items() if block.basis != "phrase"}
    questions = tuple(
        Question(rivals) for rivals in model.bank.rivals if answers.issuperset(rivals)
    )
    return Candidates(names, rows, questions=questions)


def task_without_candidates(
    data: TrainingSet, settings: Settings, previous: Model | None = None
) -> Task:
    """The images and the user's taxonomy alone."""
    images = data.images
    return Task(
        vectors=images.vectors,
        labels=images.labels,
        classes=images.classes,
        candidates=Candidates((), np.empty((0, images.vectors.shape[1]), dtype=np.float32)),
        class_vectors=_once(lambda: _class_prompts(images.classes, phrase_encoder(data, settings))),
        label_sets=images.label_sets,
        normal=normal_class(images, settings),
        taxonomy=_taxonomy(data.images, settings, previous),
        reads_class_names=naming_encoder(data) is not None,
        groups=data.groups,
        keys=images.hashes or (),
        covered=data.covered,
        searches=data.searches,
    )


def gather_for(
    sources: Sequence[str],
    data: TrainingSet,
    task: Task,
    settings: Settings,
    held: Sequence[Source] = (),
    *,
    offline: bool = False,
) -> Candidates:
    """The sources' phrases for this data, not yet cleaned. `offline` uses saved replies only."""
    encoder = phrase_encoder(data, settings)
    centroids = task.centroids if encoder is data.encoder else None

    def named_tree() -> Tree:
        tree = build_tree(task, settings)
        return name_nodes(tree, task.classes, task.centroids, naming_encoder(data))

    examples = data.images.sources and data.images.examples()
    context = SourceContext(
        task.classes, encoder, settings, examples or None, named_tree, centroids, held, offline
    )
    gathered = gather(sources, context)
    if not data.known_encoder and any(one.vectors is None for one in gathered.origins):
        raise WhytreeError(
            f"{data.images.origin}: these vectors, {task.vectors.shape[1]} wide, are not the "
            "default encoder's, so its phrases mean nothing beside them. Name theirs as --backbone."
        )
    return gathered


def naming_encoder(data: TrainingSet) -> Encoder | None:
    """The encoder that may name nodes. An embedding file's is not downloaded for names alone."""
    if data.images.sources is not None:
        return data.encoder if data.encoder.reads_text else None
    backbone = data.images.backbone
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


def _taxonomy(images: ImageSet, settings: Settings, previous: Model | None) -> Tree | None:
    source = settings.hierarchy.taxonomy
    if source is None:
        return None
    if source == HELD:
        centroids = class_means(images.vectors, images.labels, len(images.classes))
        return regrown_tree(previous, images.classes, centroids) if previous else None
    taxonomy = images.taxonomy if source == "folders" else read_taxonomy(Path(source))
    if taxonomy is None:
        raise WhytreeError(
            f"{images.origin}: has no nested class folders. Give hierarchy.taxonomy a file instead."
        )
    try:
        return tree_from_taxonomy(taxonomy, images.classes)
    except WhytreeError as error:
        raise WhytreeError(f"{images.origin if source == 'folders' else source}: {error}") from None


def _concept_space(data: TrainingSet, encoder: Encoder) -> Floats:
    if data.images.sources is None:
        raise WhytreeError(
            f"{data.images.origin}: --concept-backbone must encode the images too. Give the "
            "images, not their embeddings."
        )
    return encoder.encode_images(data.images.sources)
