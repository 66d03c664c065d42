"""Teaching over many refits: the images are read once, and the marks come from a growing table.

Each refit is the one that `fit --from` would make of the saved model and the table.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from whytree.arrays import Floats
from whytree.data.image_set import ImageSet
from whytree.encode.embed import encode
from whytree.errors import WhytreeError, quietly
from whytree.learn.recipes import recipe_for
from whytree.learn.task import Task
from whytree.marks.marks import PRESENT_FROM, Marks
from whytree.marks.table import MarksTable, read_marks
from whytree.marks.writing import Mark, check_recordable
from whytree.measure.leaks import is_training_set
from whytree.measure.truth import Truth
from whytree.model.card import recorded
from whytree.model.model import Model
from whytree.names import folded, match_names
from whytree.settings import Settings
from whytree.settings.parsing import updated
from whytree.tasks.ask import next_questions, reasons_to_check
from whytree.tasks.config import settings_of
from whytree.tasks.corrections import following, typed_questions, with_typed_questions
from whytree.tasks.fit import fit_task
from whytree.tasks.fitted import FittedModel
from whytree.tasks.history import History
from whytree.tasks.mark_book import MarkBook
from whytree.tasks.steps.previous import following_its_images
from whytree.tasks.steps.problem import build_task, rebuilt_task
from whytree.tasks.steps.training_set import training_set
from whytree.tasks.steps.truth import truth_of

_IMAGES_TO_DRAW_CHECKS_FROM = 300


class Teaching:
    """Making one checks the data and the marks file. `encode` then does the long work."""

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
        self._probe: float | None = None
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
        """The `test` split comes after the training images in `pictures`, and never teaches."""
        own = self._settings_for(self.start)
        previous = FittedModel(self.start, self.settings) if self.start else None
        self.training = training_set(self.images, own, previous, has_marks=True)
        self.splits = [train := self.training.images]
        if "test" in self.images.splits:
            test = self.images.split("test")
            test = previous.admit(test) if previous else test
            needs = list(train.features.named)
            self.splits.append(encode(self.training.encoder, test, needs, strict=own.strict))
        rows = [row for split in self.splits for row in split.examples()]
        self.pictures = replace(
            ImageSet.of_examples(rows, origin=self.images.origin),
            hashes=tuple(key for split in self.splits for key in split.keys),
        )
        if self.start is not None:
            self._check_images_of(self.start)
        self.book = MarkBook(self.marks_file, self.pictures, self.history, self.start)
        if self.start is not None:
            self.start = following_its_images(following(self.start, self.history.unsaved), train)

    @property
    def shown(self) -> ImageSet:
        """The images that a report would show. They are the last of `pictures`."""
        return self.splits[-1]

    def is_current(self, model: Model) -> bool:
        """Whether it was fitted, and measured, on these images, settings and marks."""
        images, settings = self.training.images, self._settings_for(model)
        if recorded(settings) != recorded(settings_of(model)) or "concepts" in self._given:
            return False
        if model.classes != images.classes or not model.card.held_out:
            return False
        now, then = self.marks(model), (model.marks or Marks.none()).on(images)
        if self.learns_from_marks and not (
            len(then.concepts) <= len(now.concepts)
            and np.array_equal(now.values, then.of_concepts(now.concepts).values, equal_nan=True)
        ):
            return False
        return is_training_set(model, images)

    def refit(self, previous: Model | None, table: MarksTable) -> Model:
        """What `fit DATA --from PREVIOUS --marks FILE` gives."""
        settings = self._settings_for(previous)
        marks = table if self.learns_from_marks else None
        data = self.training.with_marks(marks, previous, may_miss=True)
        if previous is None or "concepts" in self._given:
            task = build_task(data, settings, previous)
        else:
            task, _ = rebuilt_task(previous, data, settings)
        # No mark or edit changes the linear probe's accuracy, so it is measured only once.
        probing = settings if self._probe is None else updated(settings, {"holdout.probe": False})
        model = fit_task(task, data, probing, previous)
        if held := model.card.held_out:
            self._probe = held.probe or self._probe
            model = model.with_card(held_out=replace(held, probe=self._probe))
        if previous is not None:  # They stay even where its other lists are lost.
            model = with_typed_questions(model, typed_questions(previous))
        # From here on the lists of concepts are the model's, which may gain the user's own.
        self.settings = updated(
            Settings(), {k: v for k, v in self._given.items() if k != "concepts"}
        )
        return model.with_card(settings=recorded(settings))

    def marks(self, model: Model, images: ImageSet | None = None) -> Marks:
        """The table's marks in the place of the model's, by default on the training images."""
        current = self.book.marks.replacing(model.marks or Marks.none())
        return current.on(self.training.images if images is None else images)

    def answers(self, model: Model, questions: Sequence[Mark]) -> list[Mark]:
        """The same questions, each with the answer that it has so far."""
        if not questions:
            return []
        rows = np.array([one.picture for one in questions], dtype=np.intp)
        if ((rows < 0) | (rows >= len(self.pictures))).any():
            raise WhytreeError("There is no such picture. Reload the page.")
        marks = self.marks(model, self.pictures.take(rows)).of_concepts(
            q.concept for q in questions
        )
        said = np.where(marks.values >= PRESENT_FROM, "yes", "no")
        said = np.select([marks.unsure, marks.known & ~marks.by_class], ["?", said], "")
        cells = zip(questions, said.diagonal().tolist(), strict=True)
        return [Mark(one.picture, one.concept, answer) for one, answer in cells]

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
        everywhere = [Mark(r, name) for name in passed_over for r in range(len(self.splits[0]))]
        marks = _as_if_answered(self.marks(model), [*waiting, *everywhere])
        task = replace(self._task(model), marks=marks)
        return next_questions(task, model, count, concept=concept, one_concept=True)

    def checks(self, model: Model, count: int, *, waiting: Sequence[Mark] = ()) -> list[Mark]:
        """Main reasons drawn at random, whose answers measure truth."""
        images = self._checked
        first = 0 if images is self.splits[0] else len(self.splits[0])
        waiting = [one._replace(picture=one.picture - first) for one in waiting]
        marks = _as_if_answered(self.marks(model, images), waiting)
        seed = int(marks.answered.sum())
        rows = np.random.default_rng(seed).permutation(len(images))[:_IMAGES_TO_DRAW_CHECKS_FROM]
        drawn = reasons_to_check(model, images.take(rows), marks.take(rows), count, seed)
        return [Mark(first + int(rows[one.picture]), one.concept) for one in drawn]

    def checked_truth(self, model: Model) -> Truth | None:
        """For a model that marks do not teach. Any other measures its truth as it is fitted."""
        marks = self.marks(model, self._checked)
        rows = np.flatnonzero(marks.known.any(axis=1))
        with quietly():
            return (
                truth_of(model, self._checked.take(rows), marks.take(rows)) if len(rows) else None
            )

    def most_like(self, vector: Floats, count: int) -> list[int]:
        """The training pictures nearest an embedding, the nearest first."""
        return [int(row) for row in np.argsort(-self.training.images.vectors @ vector)[:count]]

    @property
    def _checked(self) -> ImageSet:
        return self.splits[0] if self.learns_from_marks else self.shown

    @property
    def _given(self) -> dict[str, object]:
        return self.settings.model_dump(exclude_unset=True)

    def _settings_for(self, model: Model | None) -> Settings:
        return self.settings if model is None else settings_of(model, self.settings)

    def _check_images_of(self, model: Model) -> None:
        """The app saves over the model, so on other pictures it would replace it with another."""
        images = self.training.images
        if model.provenance is None:
            known, wanted = (
                sum(at >= 0 for at in match_names(model.classes, images.classes)),
                len(model.classes),
            )
        else:
            known = int(model.provenance.has_vectors(images.vectors).sum())
            wanted = len(model.provenance.sketches)
        if 2 * known < wanted:
            raise WhytreeError(
                f"{images.origin}: lacks most of the pictures that this model was fitted on, so "
                "teaching would replace it. Give those pictures, or another file as -o."
            )

    def _task(self, model: Model) -> Task:
        """Its candidates change only with their sources, and with edits."""
        key = (*(source.sha256 for source in model.sources), *model.card.edits)
        if (task := self._tasks.get(key)) is None:
            task, _ = rebuilt_task(model, self.training, self._settings_for(model))
            self._tasks = {key: task}
        return task


def _as_if_answered(marks: Marks, waiting: Sequence[Mark]) -> Marks:
    spelling = {folded(name): name for name in (*(one.concept for one in waiting), *marks.concepts)}
    known = [*map(folded, marks.concepts)]
    columns = [*known, *(key for key in spelling if key not in known)]
    marks = marks.of_concepts(spelling[key] for key in columns)
    unsure = marks.unsure.copy()
    for one in waiting:
        if 0 <= one.picture < len(marks) and not one.answer:
            unsure[one.picture, columns.index(folded(one.concept))] = True
    return replace(marks, unsure=unsure & ~marks.known)
