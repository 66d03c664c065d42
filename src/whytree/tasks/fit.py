"""The main job: labelled images in, a finished model out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from whytree.concepts.naming import name_nodes
from whytree.data.image_set import ImageSet
from whytree.data.reading import read_images
from whytree.encode.encoder import DEFAULT_BACKBONE, same_backbone
from whytree.errors import note, warn
from whytree.files import PathLike
from whytree.learn.answers import unanswered_note
from whytree.learn.recipes import recipe_for, warn_about_unused
from whytree.learn.task import Task
from whytree.marks.table import MarksTable
from whytree.model.card import DataCounts, EncoderRecord
from whytree.model.model import Model
from whytree.model.sources import Source
from whytree.settings import HELD, Settings
from whytree.settings.parsing import updated
from whytree.tasks.config import settings_of
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.changes import changes
from whytree.tasks.steps.crops import with_crops
from whytree.tasks.steps.final_model import finished
from whytree.tasks.steps.given_tree import previous_tree
from whytree.tasks.steps.holdout import cross_validated
from whytree.tasks.steps.learning_task import build_task, naming_encoder, task_as_fitted
from whytree.tasks.steps.replay import Replay, with_nodes_renamed
from whytree.tasks.steps.training_set import TrainingSet, training_set
from whytree.version import __version__

_FAR_BELOW_PROBE, _FEW_EXPLAINED = 0.1, 0.5
_TEACH = "Teach it with yes or no answers: run `whytree teach`, or give --marks."


class Fit(NamedTuple):
    fitted: FittedModel
    changes: list[str]
    """How the model differs from the one that it started from, if any."""


def fit(
    images: ImageSet,
    settings: Settings,
    *,
    start_from: Model | None = None,
    afresh: bool = False,
    classes: Sequence[str] | None = None,
    phrases: Source | None = None,
    marks: MarksTable | None = None,
) -> Fit:
    """Fit on the `train` and `val` splits, and measure the same steps on held-out images.

    `start_from` lends its lists and marks and, unless `afresh`, its tree, its edits and the
    settings that are not set. `classes` fixes their order. `phrases` and `marks` take the place of
    the settings `concepts` and `marks`.
    """
    own = settings if start_from is None or afresh else settings_of(start_from, settings)
    if phrases is not None and recipe_for(own).reads("concepts", own):
        own = updated(own, {"concepts": [HELD]})
    warn_about_unused(own)
    if start_from and afresh:
        start_from = replace(start_from.with_card(edits=()), struck_parts=())
    previous = FittedModel(start_from, settings) if start_from else None
    data = training_set(images, own, previous, classes=classes, table=marks).with_part_tokens()
    model = fit_on(data, phrases, keep_tree=not afresh)
    fitted = FittedModel(model, settings, encoder=data.encoder)
    if afresh or start_from is None or data.previous is None:
        return Fit(fitted, [])
    return Fit(fitted, changes(start_from, data.previous, model))


def read_for_fit(path: PathLike, settings: Settings, start_from: Model | None) -> ImageSet:
    if start_from is None:
        return read_images(
            path, training=True, groups=settings.groups, multilabel=settings.multilabel
        )
    return FittedModel(start_from, settings).read(path, training=True)


def fit_on(data: TrainingSet, phrases: Source | None = None, *, keep_tree: bool = True) -> Model:
    """The model as it is saved. The previous one lends its edits, its lists and its tree."""
    settings, previous = data.settings, data.previous
    if previous and phrases is None and settings.concepts == settings_of(previous).concepts:
        task = task_as_fitted(data)
    else:
        task = build_task(data, phrases=phrases)
    edits = previous.card.edits if previous else ()
    replay = Replay.of_previous(task, data)
    tree = previous_tree(previous, data) if previous and keep_tree else None
    model, trials = cross_validated(
        lambda: replay.fit(task, tree), lambda part: {"after": replay.fit(part)}, task, data
    )
    if settings.nodes and len(model.tree) not in (settings.nodes, 1):
        warn(f"The tree has {len(model.tree)} nodes, as {settings.nodes} do not fit these classes.")
    further = task.further_candidates
    model = replace(
        model,
        tree=name_nodes(model.tree, task.classes, task.centroids, naming_encoder(data), settings),
        encoder=_encoder_record(data),
        struck_parts=(*(previous.struck_parts if previous else ()), *model.struck_parts),
        sources=tuple(source.to_keep() for source in task.candidates.origins),
        further_sources=tuple(source.to_keep() for source in further.origins) if further else (),
    )
    counts = DataCounts(candidates=len(task.candidates))
    model = model.with_card(whytree=__version__, data=counts, edits=edits)
    model = finished(with_nodes_renamed(model, edits), task, data, trials)
    _point_to_teaching(model, task, settings)
    return with_crops(model, data.images, settings)


def _point_to_teaching(model: Model, task: Task, settings: Settings) -> None:
    if model.card.unfound or not recipe_for(settings).teaches_on_patches:
        return  # The search for parts has asked for clicks.
    causes = [] if task.marks is not None or model.parts else [unanswered_note(task)]
    if not model.concepts:
        decides = "the overall look decides alone" if len(model.bank.unnamed) else "it only guesses"
        causes.append(f"The model has no usable concept, so {decides} and nothing is explained.")
    if any(causes):
        note(" ".join(filter(None, [*causes, _TEACH])))
        return
    held = model.card.held_out
    if not (held and held.probe and held.interval):
        return
    if held.probe > max(held.accuracy + _FAR_BELOW_PROBE, held.interval[1]):
        warn(
            f"The model ({held.accuracy:.0%}) is far below a linear probe "
            f"({held.probe:.0%}), so its concepts miss what tells the classes apart. {_TEACH}"
        )
    elif held.explained is not None and held.explained < _FEW_EXPLAINED:
        note(f"The seen reasons explain only {held.explained:.0%} of the answers. {_TEACH}")


def _encoder_record(data: TrainingSet) -> EncoderRecord:
    """An embedding file names its encoder, but tells nothing of how that was run."""
    if data.images.sources is not None:
        return data.encoder.record()
    record = EncoderRecord(data.images.backbone, preparation=data.encoder.preparation)
    if record.name and same_backbone(record.name, DEFAULT_BACKBONE):
        checkpoint = data.encoder.checkpoint
        return replace(
            record, revision=checkpoint.revision, preprocessing=checkpoint.preprocessing.describe()
        )
    return record
