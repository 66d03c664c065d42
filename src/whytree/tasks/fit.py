"""The main job: labelled images in, a finished model out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from whytree import __version__
from whytree.concepts.node_names import name_tree
from whytree.data.image_set import ImageSet
from whytree.data.reading import read_images
from whytree.encode.encoder import DEFAULT_BACKBONE, same_backbone
from whytree.errors import note, warn
from whytree.files import PathLike
from whytree.learn.answering.subjects import unanswered_note
from whytree.learn.recipes import recipe_for, run_recipe, warn_about_unused
from whytree.learn.task import Task
from whytree.marks.table import MarksTable, read_marks
from whytree.measure.figures import Evaluation
from whytree.model.bank import Bank
from whytree.model.card import DataCounts
from whytree.model.model import Model
from whytree.model.record import EncoderRecord
from whytree.model.sources import Source
from whytree.settings import HELD, Settings
from whytree.settings.parsing import updated
from whytree.tasks.config import settings_of
from whytree.tasks.evaluate import evaluate
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.crops import with_crops
from whytree.tasks.steps.finishing import finished
from whytree.tasks.steps.holdout import measuring
from whytree.tasks.steps.previous import changes, following_its_images, kept_tree
from whytree.tasks.steps.problem import build_task, naming_encoder, rebuilt_task
from whytree.tasks.steps.replay import Replay, with_nodes_renamed
from whytree.tasks.steps.training_set import TrainingSet, training_set

_FAR_BELOW_PROBE, _FEW_EXPLAINED = 0.1, 0.5
_TEACH = "Teach it with yes or no answers: run `whytree teach`, or give --marks."


@dataclass(frozen=True, eq=False)
class Fit:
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
    if marks is None and own.marks is not None:
        marks = read_marks(own.marks)
    warn_about_unused(own)
    previous = FittedModel(start_from, settings) if start_from else None
    if previous and afresh:
        previous.model = previous.model.with_card(edits=())
    data = training_set(images, own, previous, classes, marks)
    base = following_its_images(previous.model, data.images) if previous else None
    data = data.with_marks(marks, base, blank_is_absent=recipe_for(own).blank_marks_are_absent)
    if base and phrases is None and own.concepts == settings_of(base).concepts:
        task, _ = rebuilt_task(base, data, own)
    else:
        task = build_task(data, own, base, phrases)
    model = fit_task(task, data, own, None if afresh else base)
    fitted = FittedModel(model, settings, encoder=data.encoder)
    return Fit(
        fitted, changes(start_from, base, model) if start_from and base and not afresh else []
    )


def read_for_fit(path: PathLike, settings: Settings, start_from: Model | None) -> ImageSet:
    if start_from is None:
        return read_images(
            path, training=True, groups=settings.groups, multilabel=settings.multilabel
        )
    return FittedModel(start_from, settings).read(path, training=True)


def on_test_split(fitted: FittedModel, images: ImageSet) -> Evaluation | None:
    """The evaluation on the data's own `test` split, if it has one."""
    return evaluate(fitted, images.split("test")) if "test" in images.splits else None


def fit_task(task: Task, data: TrainingSet, settings: Settings, previous: Model | None) -> Model:
    """Fit a task that is ready. A `previous` model lends its edits and its tree."""
    edits = previous.card.edits if previous else ()
    known = previous.bank if previous else Bank.of_unnamed(task.vectors[:0])
    replay = Replay(edits, known, task, data.known_encoder, settings)

    def fitted(part: Task, settings: Settings = settings) -> Model:
        return replay(run_recipe(part, settings), part)

    with measuring(lambda part: {"after": fitted(part)}, task, data, settings) as trials:
        if previous and (tree := kept_tree(previous, task, settings)):
            # The settings that choose a shape would be warned about as unused.
            shapeless = {"nodes": None, "hierarchy": Settings().hierarchy}
            model = fitted(replace(task, taxonomy=tree), settings.model_copy(update=shapeless))
        else:
            model = fitted(task)
        held_out = trials()
    if settings.nodes and len(model.tree) not in (settings.nodes, 1):
        warn(f"The tree has {len(model.tree)} nodes, as {settings.nodes} do not fit these classes.")
    model = replace(
        model,
        tree=name_tree(model.tree, task.classes, task.centroids, naming_encoder(data), settings),
        encoder=_encoder_record(data),
        struck_parts=(*(previous.struck_parts if previous else ()), *model.struck_parts),
        sources=tuple(source.to_keep() for source in task.candidates.origins),
        further_sources=tuple(one.to_keep() for one in task.bank().origins) if task.bank else (),
    )
    counts = DataCounts(candidates=len(task.candidates))
    model = model.with_card(whytree=__version__, data=counts, edits=edits)
    model = finished(with_nodes_renamed(model, edits), task, data, held_out, settings)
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
