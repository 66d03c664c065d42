"""Teaching over many refits: the images are read once, and the marks come from a growing table.

Each refit is the one that `fit --from` would make of the saved model and the table.
"""

from collections.abc import Collection, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from whytree.data.features import Features
from whytree.data.grids import TokenGrids
from whytree.data.image_set import ImageSet
from whytree.encode.embed import encode
from whytree.errors import WhytreeError, quietly
from whytree.learn.recipes import recipe_for
from whytree.learn.task import Task
from whytree.marks.cells import Answer
from whytree.marks.marks import PRESENT_FROM, Marks
from whytree.marks.table import MarksTable, read_marks
from whytree.marks.writing import Mark, check_recordable
from whytree.measure.leaks import is_training_set
from whytree.model.card import recorded
from whytree.model.model import Model
from whytree.names import folded, match_names
from whytree.settings import Settings
from whytree.settings.parsing import updated
from whytree.tasks.ask import next_questions, reasons_to_check
from whytree.tasks.config import settings_of
from whytree.tasks.fit import fit_task
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.previous import following_its_images
from whytree.tasks.steps.problem import build_task, rebuilt_task
from whytree.tasks.steps.training_set import TrainingSet, training_set
from whytree.tasks.teaching.corrections import following, typed_questions, with_typed_questions
from whytree.tasks.teaching.history import History
from whytree.tasks.teaching.mark_book import MarkBook

_IMAGES_TO_DRAW_CHECKS_FROM = 300


class Teaching:
    """Making one checks the data and the marks file. `encode` then does the long work."""

    pictures: ImageSet
    """The training images and then the `test` split, which never teaches, with their own labels."""

    def __init__(
        self,
        images: ImageSet,
        marks: Path,
        history: History,
        settings: Settings,
        model: Model | None,
    ) -> None:
        """`settings` holds only what the user has set. `model` is the one to carry on from."""
        self.images, self.marks_file, self.settings, self.start = images, marks, settings, model
        self.history, own = history, self._settings_for(model)
        self.learns_from_marks = recipe_for(own).reads("marks", own)
        self._tasks: dict[object, Task] = {}
        if images.sources is None:
            raise WhytreeError(
                f"{images.origin}: holds embeddings, and `teach` shows pictures. Give those."
            )
        check_recordable(marks)
        names = [row.name for row in read_marks(marks, missing_ok=True).rows]
        if names and min(match_names(names, images.classes)) >= 0:
            raise WhytreeError(
                f"{marks}: has a row for each class, and answers need one for each image. "
                "Give it to `fit --marks`, then teach that model with another file."
            )

    def encode(self) -> None:
        self.training = self._training_set(self.start, read_marks(self.marks_file, missing_ok=True))
        train, test = self.training.images, np.flatnonzero(self.images.in_split("test"))
        row_of = {name: row for row, name in enumerate(self.images.ids)}
        self._encode(self.images.take(np.array([*map(row_of.get, train.ids), *test])))
        self.skipped, self.first_test = (*train.skipped, *self.pictures.skipped), len(train)
        if self.start is not None:
            self._check_images_of(self.start)
        self.book = MarkBook(self.marks_file, self.pictures, self.history, self.start)
        if self.start is not None:
            self.start = following_its_images(following(self.start, self.history.unsaved), train)

    def fitted(self, model: Model) -> FittedModel:
        return FittedModel(model, self.settings, encoder=self.training.encoder)

    def labelled(self, model: Model) -> ImageSet:
        """The pictures, with the labels that the marks correct."""
        with quietly():
            return self._keyed_marks(model).correcting(self.fitted(model).admit(self.pictures))

    def up_to_date(self, model: Model | None, table: MarksTable, *, again: bool = False) -> Model:
        """What `fit DATA --from MODEL --marks FILE` gives, unless the model is that already.

        `again` is for a model that has been worked on since the start, whose fit says nothing.
        """
        labels = self.training.images.label_names
        if model and self.labelled(model).label_names[: len(labels)] != labels:
            with quietly():
                self.training = self._training_set(model, table)
        settings, data = self._settings_for(model), self._with_marks(model, table)
        # A model of an older format gains its lists only by a refit.
        if model and self._is_current(model, data) and not (again and model.card.files):
            return model
        if (data := data.with_tokens(settings, model)).images is not self.training.images:
            self.training = data.with_marks(None, None)
        if data.images.features.named.keys() - self.pictures.features.named.keys():
            self._encode(self.pictures, *self.pictures.features.named)
        with quietly() if again else nullcontext():
            if model is None or "concepts" in self._given:
                task = build_task(data, settings, model)
            else:
                task, _ = rebuilt_task(model, data, settings)
            fitted = fit_task(task, data, settings, model)
        # From here on the lists of concepts are the model's, which may gain the user's own.
        given = {key: value for key, value in self._given.items() if key != "concepts"}
        self.settings = updated(Settings(), given)
        # Typed questions stay even where the model's other lists are lost.
        return with_typed_questions(fitted, typed_questions(model)) if model else fitted

    def marks(self, model: Model, images: ImageSet | None = None) -> Marks:
        """The table's marks in the place of the model's, by default on all the pictures."""
        return self._keyed_marks(model).on(self.pictures if images is None else images)

    def answers(self, model: Model, questions: Sequence[Mark]) -> list[Mark]:
        """The same questions, each with the answer and the places that it has so far."""
        if not all(0 <= one.picture < len(self.pictures) for one in questions):
            raise WhytreeError("There is no such picture. Reload the page.")
        marks = self.marks(model).of_concepts(dict.fromkeys(one.concept for one in questions))
        marks, found = marks.only(~marks.by_class), []
        for one in questions:
            cell = marks.cell(one.picture, marks.concepts.index(one.concept))
            known: Answer = "yes" if cell.value >= PRESENT_FROM else "no"
            said: Answer = "" if not cell.answered else "?" if np.isnan(cell.value) else known
            found.append(one._replace(answer=said, checked=cell.checked, places=cell.places))
        return found

    def questions(
        self,
        model: Model,
        count: int,
        concept: str | None = None,
        *,
        waiting: Sequence[Mark] = (),
        passed_over: Collection[str] = (),
    ) -> list[Mark]:
        """The most useful questions about one concept, beside those `waiting` for an answer."""
        marks = self.marks(model, self.training.images)
        everywhere = [Mark(row, name) for name in passed_over for row in range(len(marks))]
        task = replace(self._task(model), marks=_as_if_answered(marks, [*waiting, *everywhere]))
        return next_questions(task, model, count, concept=concept, one_concept=True)

    def checks(self, model: Model, count: int) -> list[Mark]:
        """Reasons drawn at random, whose answers measure truth."""
        marks = self.marks(model)
        seed = int(marks.answered.sum())
        rows = np.random.default_rng(seed).permutation(self.checked)[:_IMAGES_TO_DRAW_CHECKS_FROM]
        images = self.labelled(model).take(rows)
        drawn = reasons_to_check(model, images, marks.take(rows), count, seed)
        return [one._replace(picture=int(rows[one.picture])) for one in drawn]

    @property
    def checked(self) -> range:
        """The pictures that checks are drawn from."""
        return range(self.first_test, len(self.pictures)) or range(self.first_test)

    @property
    def _given(self) -> dict[str, object]:
        return self.settings.model_dump(exclude_unset=True)

    def _settings_for(self, model: Model | None) -> Settings:
        return self.settings if model is None else settings_of(model, self.settings)

    def _is_current(self, model: Model, data: TrainingSet) -> bool:
        """Whether it was fitted, and measured, on these images, settings and marks."""
        return (
            recorded(self._settings_for(model)) == recorded(settings_of(model))
            and "concepts" not in self._given
            and model.card.held_out is not None
            and not (model.card.teaching and model.card.teaching.leans_on_class)
            and model.classes == data.images.classes
            and _cells_of(data.marks) == _cells_of(model.marks)
            and is_training_set(model, data.images)
        )

    def _keyed_marks(self, model: Model) -> Marks:
        return self.book.marks.replacing(model.marks or Marks.none())

    def _training_set(self, model: Model | None, table: MarksTable) -> TrainingSet:
        previous = FittedModel(model, self.settings) if model else None
        return training_set(self.images, self._settings_for(model), previous, table=table)

    def _encode(self, pictures: ImageSet, *also: str) -> None:
        train, strict = self.training.images, self._settings_for(self.start).strict
        needs = list(dict.fromkeys([*also, *train.features.named]))
        pictures = encode(self.training.encoder, pictures, needs, strict=strict)
        named = dict(pictures.features.named)
        for name, own in train.features.named.items():  # The fit holds these in memory.
            if isinstance(own, TokenGrids) and pictures.ids[: len(own)] == train.ids:
                named[name] = TokenGrids.joined([own, named[name][len(own) :]])
        self.pictures = replace(pictures, encoded=Features(pictures.vectors, named))

    def _with_marks(self, previous: Model | None, table: MarksTable) -> TrainingSet:
        """A method that learns nothing from marks still takes the labels that they correct."""
        with quietly():
            data = self.training.with_marks(table, previous, may_miss=True)
        if self.learns_from_marks or not data.marks:
            return data
        labels = data.marks.of_concepts(compress(data.marks.concepts, data.marks.is_label))
        return replace(data, marks=labels.answered_rows() or None)

    def _check_images_of(self, model: Model) -> None:
        """The app saves over the model, so on other pictures it would replace it with another."""
        images = self.training.images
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

    def _task(self, model: Model) -> Task:
        """Its candidates change only with their sources, and with edits."""
        key = (self.training, *(source.sha256 for source in model.sources), *model.card.edits)
        if (task := self._tasks.get(key)) is None:
            task, _ = rebuilt_task(model, self.training, self._settings_for(model))
            self._tasks = {key: task}
        return task


def _cells_of(marks: Marks | None) -> set[tuple[object, ...]]:
    marks = marks or Marks.none()
    cells = np.argwhere(marks.answered).tolist()
    return {(marks.keys[r], folded(marks.concepts[c]), str(marks.cell(r, c))) for r, c in cells}


def _as_if_answered(marks: Marks, waiting: Sequence[Mark]) -> Marks:
    spelling = {folded(name): name for name in (*(one.concept for one in waiting), *marks.concepts)}
    columns = list(dict.fromkeys([*map(folded, marks.concepts), *spelling]))
    marks = marks.of_concepts(spelling[key] for key in columns)
    unsure = marks.unsure.copy()
    for one in waiting:
        if 0 <= one.picture < len(marks) and not one.answer:
            unsure[one.picture, columns.index(folded(one.concept))] = True
    return replace(marks, unsure=unsure & ~marks.known)
