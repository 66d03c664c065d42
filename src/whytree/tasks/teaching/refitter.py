"""Many fits on pictures that are read once.

Each is the one that `fit --from` would make of the saved model and the table of marks.
"""

import hashlib
from dataclasses import replace
from itertools import compress

import numpy as np

from whytree.data.features import Features
from whytree.data.grids import TokenGrids
from whytree.data.image_set import ImageSet
from whytree.encode.embed import encode
from whytree.errors import WhytreeError, quietly
from whytree.learn.recipes import recipe_for
from whytree.learn.task import Task
from whytree.marks.marks import Marks
from whytree.marks.table import MarksTable
from whytree.measure.leaks import is_training_set
from whytree.model.card import recorded
from whytree.model.model import Model
from whytree.model.renaming import with_classes_renamed
from whytree.names import folded, match_names
from whytree.settings import Settings
from whytree.settings.parsing import updated
from whytree.tasks.config import settings_of
from whytree.tasks.fit import fit_on
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.classes import new_class_names
from whytree.tasks.steps.learning_task import task_as_fitted
from whytree.tasks.steps.training_set import TrainingSet, training_set
from whytree.tasks.teaching.corrections import typed_questions, with_typed_questions


class Refitter:
    """Making one encodes the pictures."""

    pictures: ImageSet
    """The training images and then the `test` split, which never teaches, with their own labels."""

    def __init__(
        self, images: ImageSet, settings: Settings, start: Model | None, table: MarksTable
    ) -> None:
        """`settings` holds only what the user has set. `start` is the model to carry on from."""
        self._images, given = images, settings.model_dump(exclude_unset=True)
        # After the first fit the lists of concepts are the model's, which may gain the user's own.
        self._lists = given.pop("concepts", None)
        self._settings = updated(Settings(), given)
        own = settings_of(start, settings) if start else settings
        self.learns_from_marks = recipe_for(own).reads("marks", own)
        self.training = self._training_set(own, start, table)
        train, test = self.training.images, np.flatnonzero(images.in_split("test"))
        if start is not None:
            _check_same_pictures(start, train)
        row_of = {name: row for row, name in enumerate(images.ids)}
        self._encode(images.take(np.array([*map(row_of.get, train.ids), *test])))
        self.skipped, self.first_test = (*train.skipped, *self.pictures.skipped), len(train)
        self.pictures_digest = hashlib.sha256("".join(self.pictures.keys).encode()).hexdigest()[:16]
        """Pages number the pictures, so one from a run with other pictures must be turned away."""
        self._tasks: dict[object, Task] = {}

    def first_model(self, start: Model | None, table: MarksTable) -> Model:
        """The model to carry on from, unless it needs a fit."""
        start = start and with_classes_renamed(start, new_class_names(start, self.training.images))
        data = self._marked(self.training.settings, start, table)
        return start if start and not self._lists and _is_fit_of(start, data) else self._fit(data)

    @quietly()
    def refitted(self, model: Model, table: MarksTable) -> Model:
        """A model of an older format gains its lists only by a refit, so it always gets one."""
        data = self._marked(settings_of(model, self._settings), model, table)
        return model if _is_fit_of(model, data) and not model.card.files else self._fit(data)

    def fitted(self, model: Model) -> FittedModel:
        return FittedModel(model, self._settings, encoder=self.training.encoder)

    def task(self, model: Model) -> Task:
        """Its candidates change only with their sources, and with edits."""
        key = (self.training.images, *(one.sha256 for one in model.sources), *model.card.edits)
        if (task := self._tasks.get(key)) is None:
            own = settings_of(model, self._settings)
            task = task_as_fitted(replace(self.training, settings=own, previous=model, marks=None))
            self._tasks = {key: task}
        return task

    def _fit(self, data: TrainingSet) -> Model:
        self.training = data = data.with_part_tokens()
        if data.images.features.named.keys() - self.pictures.features.named.keys():
            self._encode(self.pictures, *self.pictures.features.named)
        # Typed questions stay even where the model's other lists are lost.
        typed = typed_questions(data.previous) if data.previous else ()
        return with_typed_questions(fit_on(data), typed)

    @quietly()
    def _marked(self, settings: Settings, model: Model | None, table: MarksTable) -> TrainingSet:
        """A method that learns nothing from marks still takes the labels that they correct."""
        data = self.training.again(settings, model, table)
        marks = data.marks or Marks.none()
        if model:
            own = self.fitted(model).admit(self.pictures.take(slice(self.first_test)))
            if marks.correcting(own).label_names != data.images.label_names:
                data = self._training_set(settings, model, table)
        if self.learns_from_marks:
            return data
        labels = marks.of_concepts(compress(marks.concepts, marks.is_label))
        return replace(data, marks=labels.answered_rows() or None)

    def _training_set(
        self, settings: Settings, model: Model | None, table: MarksTable
    ) -> TrainingSet:
        start = FittedModel(model, self._settings) if model else None
        data = training_set(self._images, settings, start, table=table, to_be_marked=True)
        return data.with_part_tokens()

    def _encode(self, pictures: ImageSet, *also: str) -> None:
        data, train = self.training, self.training.images
        needs = list(dict.fromkeys([*also, *train.features.named]))
        pictures = encode(data.encoder, pictures, needs, strict=data.settings.strict)
        named = dict(pictures.features.named)
        for name, own in train.features.named.items():  # The fit holds these in memory.
            if isinstance(own, TokenGrids) and pictures.ids[: len(own)] == train.ids:
                named[name] = TokenGrids.joined([own, named[name][len(own) :]])
        self.pictures = replace(pictures, encoded=Features(pictures.vectors, named))


def _is_fit_of(model: Model, data: TrainingSet) -> bool:
    """Whether it was fitted, and measured, on these images, settings and marks."""
    return (
        recorded(data.settings) == recorded(settings_of(model))
        and model.card.held_out is not None
        and not (model.card.teaching and model.card.teaching.leans_on_class)
        and model.classes == data.images.classes
        and _cells_of(data.marks) == _cells_of(model.marks)
        and is_training_set(model, data.images)
    )


def _check_same_pictures(model: Model, images: ImageSet) -> None:
    """The app saves over the model, so on other pictures it would replace it with another."""
    if model.provenance is None:
        is_known = np.array(match_names(model.classes, images.classes)) >= 0
        wanted = len(model.classes)
    else:
        is_known = model.provenance.has_vectors(images.vectors)
        wanted = len(model.provenance.sketches)
    if 2 * is_known.sum() < wanted:
        raise WhytreeError(
            f"{images.origin}: lacks most of the pictures that this model was fitted on, so "
            "teaching would replace it. Give those pictures, or another file as -o."
        )


def _cells_of(marks: Marks | None) -> set[tuple[object, ...]]:
    marks = marks or Marks.none()
    cells = np.argwhere(marks.answered).tolist()
    return {(marks.keys[r], folded(marks.concepts[c]), str(marks.cell(r, c))) for r, c in cells}
