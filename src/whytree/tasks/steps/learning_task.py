"""From a training set to the `Task` that a recipe learns from, with its candidate concepts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whytree.arrays import Floats
from whytree.concepts.candidates import Candidates
from whytree.concepts.cleaning import clean
from whytree.concepts.gather import gather_candidates
from whytree.concepts.naming import name_nodes
from whytree.concepts.shipped import text_vectors
from whytree.data.question import Question
from whytree.encode.encoder import DEFAULT_BACKBONE, Encoder, same_backbone
from whytree.errors import WhytreeError, warn
from whytree.learn.hierarchy import build_tree
from whytree.learn.parts.pictures import part_feature
from whytree.learn.parts.previous import PreviousParts
from whytree.learn.recipes import recipe_for
from whytree.learn.task import Task, lazy_class_vectors
from whytree.model.model import Model
from whytree.model.sources import FILE, TYPED, Source
from whytree.names import folded
from whytree.settings import Settings
from whytree.tasks.steps.classes import normal_class
from whytree.tasks.steps.given_tree import taxonomy_tree
from whytree.tasks.steps.training_set import TrainingSet


class SourceError(WhytreeError):
    """A source of candidates cannot be read."""


def build_task(
    data: TrainingSet, *, phrases: Source | Candidates | None = None, offline: bool = False
) -> Task:
    """The task for the method in the settings. `phrases` stand in for their `concepts`.

    The previous model lends the lists that are kept in it. With `offline`, no server is called.
    """
    settings, previous, task = data.settings, data.previous, task_without_candidates(data)
    recipe = recipe_for(settings)
    if (encoder := phrase_encoder(data)) is not data.encoder:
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
    if isinstance(phrases, Candidates):
        candidates = cleaned(phrases, task, settings)
    elif phrases is None and _does_without_words(data):
        candidates = task.candidates
    else:  # A source that the user names again is asked again.
        held = tuple(one for one in held if offline or one.name in (FILE, TYPED))
        candidates = from_sources(settings.concepts, [phrases] if phrases else held)
    for edit in previous.card.edits if previous else ():
        if edit.reworded:
            candidates = candidates.reworded(edit.concept, edit.reworded)
    if task.marks:
        candidates = _with_marked_concepts(candidates, task.marks.concepts, data)
    if further := recipe.further_sources(settings):
        task = replace(task, further_candidates=from_sources(further, further_held))
    return replace(task, candidates=candidates)


def task_as_fitted(data: TrainingSet) -> Task:
    """The task with the previous model's lists or, where it lacks them, with its own concepts.

    The settings come from a file that anyone may have written, so no server in them is called.
    """
    model, cause = data.previous, "They were given in Python."
    assert model is not None
    has_words = model.concepts and "concepts" in recipe_for(data.settings).settings
    if model.sources or not has_words or _does_without_words(data):
        try:
            return build_task(data, offline=True)
        except SourceError as error:
            cause = str(error)
    warn(f"The model's candidates cannot be read again, so only its own concepts are used. {cause}")
    return build_task(data, phrases=_own_concepts(model, data))


def has_same_candidates(model: Model, task: Task) -> bool:
    """Whether the task has the lists that the model was fitted from."""
    then, now = ({one.sha256 for one in own} for own in (model.sources, task.candidates.origins))
    marked = task.marks.concepts if task.marks else ()
    return then == now and bool(now or not task.candidates.without(marked))


def task_without_candidates(data: TrainingSet) -> Task:
    """The images and the user's taxonomy alone."""
    images = data.images
    return Task(
        vectors=images.vectors,
        labels=images.labels,
        classes=images.classes,
        candidates=Candidates((), np.empty((0, images.vectors.shape[1]), dtype=np.float32)),
        class_vectors=lazy_class_vectors(images.classes, phrase_encoder(data)),
        label_sets=images.label_sets,
        normal=normal_class(images, data.settings),
        taxonomy=taxonomy_tree(data),
        reads_class_names=naming_encoder(data) is not None,
        groups=data.groups,
        keys=images.hashes or (),
        covered=data.covered,
        memo=data.memo,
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
    encoder = phrase_encoder(data)
    centroids = task.centroids if encoder is data.encoder else None

    tree = None
    if "llm" in sources:  # A language model is told each class's parents and siblings.
        tree = build_tree(task, settings)
        tree = name_nodes(tree, task.classes, task.centroids, naming_encoder(data))
    gathered = gather_candidates(
        sources,
        data.images,
        encoder,
        settings,
        centroids=centroids,
        tree=tree,
        held=held,
        offline=offline,
    )
    if not data.known_encoder and any(one.vectors is None for one in gathered.origins):
        raise WhytreeError(
            f"{data.images.origin}: these vectors, {task.vectors.shape[1]} wide, are not the "
            "default encoder's, so its phrases mean nothing beside them. Name theirs as --backbone."
        )
    return gathered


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


def naming_encoder(data: TrainingSet) -> Encoder | None:
    """The encoder that may name nodes. An embedding file's is not downloaded for names alone."""
    if data.images.sources is not None:
        return data.encoder if data.encoder.reads_text else None
    backbone = data.images.backbone
    return data.encoder if backbone and same_backbone(backbone, DEFAULT_BACKBONE) else None


def phrase_encoder(data: TrainingSet) -> Encoder:
    """The encoder that reads phrases: the images' own, unless `lf-cbm` is given another."""
    settings, other = data.settings, data.settings.concept_backbone
    if other is None or same_backbone(other, data.encoder.name):
        return data.encoder
    if not recipe_for(settings).reads("concept_backbone", settings):
        raise WhytreeError("--concept-backbone is for --method lf-cbm. Use --backbone instead.")
    return Encoder(settings.encoder.model_copy(update={"backbone": other, "revision": None}))


def _does_without_words(data: TrainingSet) -> bool:
    """Parts, marks and the overall look serve an encoder that reads no text."""
    settings = data.settings
    is_default = settings.concepts == ("builtin",) and recipe_for(settings).reads("parts", settings)
    return is_default and data.images.sources is not None and not data.encoder.reads_text


def _with_marked_concepts(
    candidates: Candidates, marked: Sequence[str], data: TrainingSet
) -> Candidates:
    """A column of marks is a candidate too, even one that cleaning would remove."""
    known = set(map(folded, candidates.texts))
    new = [name for name in marked if folded(name) not in known]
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


def _concept_space(data: TrainingSet, encoder: Encoder) -> Floats:
    if data.images.sources is None:
        raise WhytreeError(
            f"{data.images.origin}: --concept-backbone must encode the images too. Give the "
            "images, not their embeddings."
        )
    return encoder.encode_images(data.images.sources)
