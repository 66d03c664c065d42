"""Teaching over many refits: the images are read once, and the marks come from a growing file.

The saved model and the marks file are the whole state. Each refit is the one that `fit --from`
would make of them.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from whytree.api.asking import checked_truth, next_questions, reasons_to_check
from whytree.api.fitted import as_dataset
from whytree.api.mark_book import Mark, MarkBook, with_answers
from whytree.arrays import Floats
from whytree.data.concept_labels import read_concept_table
from whytree.data.dataset import Example
from whytree.data.embeddings import Embeddings
from whytree.data.recording import check_recordable
from whytree.encode.embed import embed_examples
from whytree.errors import WhytreeError
from whytree.learn.recipes import recipe_for
from whytree.learn.task import Task
from whytree.measure.truth import Truth
from whytree.model.marks import Marks
from whytree.model.model import Model
from whytree.names import folded, match_names
from whytree.settings import Settings
from whytree.settings.parsing import updated
from whytree.workflows import fit as workflow
from whytree.workflows.config import recorded, settings_after, settings_of
from whytree.workflows.earlier import rebuilt_task
from whytree.workflows.evaluate import is_training_set
from whytree.workflows.mark_records import aligned
from whytree.workflows.training_set import training_set

_IMAGES_TO_DRAW_CHECKS_FROM = 300


class Split(NamedTuple):
    images: Embeddings
    pictures: range
    """Their numbers in `Teaching.pictures`."""


class Teaching:
    """Making one checks the data and the marks file. `encode` then does the long work."""

    def __init__(self, data: Path, marks: Path, settings: Settings, model: Model | None) -> None:
        """`settings` holds only what the user has set. `model` is the one to carry on from."""
        self.data, self.marks_file, self.settings = data, marks, settings
        own = settings if model is None else settings_after(model, settings)
        self._dataset, _ = as_dataset(data, own)
        self._own, self._start = own, model
        self.learns_from_marks = recipe_for(own).reads("marks", own)
        self._probe: float | None = None
        self._tasks: dict[tuple[str, ...], Task] = {}
        splits = self._dataset.splits.values()
        if any(isinstance(split, Embeddings) for split in splits):
            raise WhytreeError(f"{data}: holds embeddings, and `teach` shows pictures. Give those.")
        check_recordable(marks)
        keys = read_concept_table(marks, blank_is_absent=False, empty_ok=True).keys
        classes = {one.label or "" for split in splits for one in split}  # type: ignore[union-attr]
        if keys and min(match_names(keys, sorted(classes))) >= 0:
            raise WhytreeError(
                f"{marks}: has a row for each class, and answers need one for each image. "
                "Give it to `fit --marks`, then teach that model with another file."
            )

    def encode(self) -> None:
        """The `test` split comes after the training images in `pictures`, and never teaches."""
        self.training = training_set(
            self._dataset, self.data, self._own, model=self._start, patches=True
        )
        self.pictures: list[Example] = list(self.training.examples or ())
        self.splits = [Split(self.training.embeddings, range(len(self.pictures)))]
        examples = self._dataset.splits.get("test", ())
        assert not isinstance(examples, Embeddings)
        patches = self.training.embeddings.patches is not None
        test = embed_examples(
            self.training.encoder, examples, strict=self._own.strict, patches=patches
        )
        if len(test):
            first = len(self.pictures)
            self.splits.append(Split(test, range(first, first + len(test))))
            by_id = {one.id: one for one in examples}
            self.pictures += [by_id[name] for name in test.names]
        self.book = MarkBook(self.marks_file, self.data, [one.images for one in self.splits])

    @property
    def shown(self) -> Split:
        """The images that a report would show."""
        return self.splits[-1]

    def is_current(self, model: Model) -> bool:
        """Whether it was fitted, and measured, on these images, settings and marks."""
        images, wanted = self.training.embeddings, recorded(self._settings_for(model))
        theirs = recorded(settings_of(model)) | {"marks": wanted["marks"]}
        if wanted != theirs or model.classes != images.classes or not model.card.get("held_out"):
            return False
        if self.learns_from_marks:
            now = self.marks(model)
            then = aligned(self.book.kept_by(model).take(np.arange(len(images))), now.concepts)
            if not np.array_equal(now.values, then.values, equal_nan=True):
                return False
        return is_training_set(model, images)

    def refit(self, earlier: Model | None) -> Model:
        """What `fit DATA --from EARLIER --marks FILE` gives."""
        settings = self._settings_for(earlier)
        if self._probe is None:
            model = workflow.fit(self.training, settings, None, earlier)
            self._probe = (model.card["held_out"] or {}).get("probe")
            self.carry_on()
            return model
        # No mark or edit changes the linear probe's accuracy, so it is measured only once.
        without_probe = updated(settings, {"holdout.probe": False})
        model = workflow.fit(self.training, without_probe, None, earlier)
        held_out = model.card["held_out"] | {"probe": self._probe}
        card = {**model.card, "settings": recorded(settings), "held_out": held_out}
        return replace(model, card=card)

    def carry_on(self) -> None:
        """From here on the sources of concepts are the model's, which may gain the user's own."""
        given = self.settings.model_dump(exclude_unset=True, exclude={"concepts"})
        self.settings = updated(Settings(), given)

    def marks(self, model: Model) -> Marks:
        """Those on the training images."""
        return self.book.marks(model, self.splits[0].pictures)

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
        marks = _as_if_answered(self.marks(model), self.splits[0], waiting)
        marks = with_answers(marks, [Mark(0, name, "?") for name in passed_over])
        closed = np.isin([*map(folded, marks.concepts)], [*map(folded, passed_over)])
        marks = replace(marks, unsure=marks.unsure | closed)
        task = replace(self._task(model), marks=marks)
        pairs = next_questions(task, model, count, concept=concept, one_concept=True)
        return [Mark(row, name) for row, name in pairs]

    def checks(self, model: Model, count: int, *, waiting: Sequence[Mark] = ()) -> list[Mark]:
        """Main reasons drawn at random, whose answers measure truth."""
        split = self._checked
        marks = _as_if_answered(self.book.marks(model, split.pictures), split, waiting)
        seed = int(marks.answered.sum())
        rows = np.random.default_rng(seed).permutation(len(split.images))
        rows = rows[:_IMAGES_TO_DRAW_CHECKS_FROM]
        pairs = reasons_to_check(model, split.images.take(rows), marks.take(rows), count, seed)
        return [Mark(split.pictures[rows[row]], name) for row, name in pairs]

    def checked_truth(self, model: Model) -> Truth | None:
        """For a model that marks do not teach. Any other measures its truth as it is fitted."""
        marks = self.book.marks(model, self._checked.pictures)
        rows = np.flatnonzero(marks.known.any(axis=1))
        if not len(rows):
            return None
        return checked_truth(model, self._checked.images.take(rows), marks.take(rows))

    def most_like(self, vector: Floats, count: int) -> list[int]:
        """The training pictures nearest an embedding, the nearest first."""
        return [int(row) for row in np.argsort(-self.training.embeddings.vectors @ vector)[:count]]

    def marked_concepts(self, model: Model) -> list[str]:
        marks = self.marks(model)
        return [name for name, one in zip(marks.concepts, marks.known.T, strict=True) if one.any()]

    @property
    def _checked(self) -> Split:
        return self.splits[0] if self.learns_from_marks else self.shown

    def _settings_for(self, earlier: Model | None) -> Settings:
        given = self.settings
        if self.learns_from_marks and self.marks_file.exists():
            given = updated(given, {"marks": self.marks_file})
        return given if earlier is None else settings_after(earlier, given)

    def _task(self, model: Model) -> Task:
        """Its candidates change only with their sources."""
        key = tuple(str(source.get("sha256")) for source in model.card.get("sources", []))
        if (task := self._tasks.get(key)) is None:
            settings = updated(self._settings_for(model), {"marks": None})
            task, _ = rebuilt_task(replace(model, marks=None), self.training, settings)
            self._tasks = {key: task}
        return task


def _as_if_answered(marks: Marks, split: Split, waiting: Sequence[Mark]) -> Marks:
    own = (one for one in waiting if one.picture in split.pictures and not one.answer)
    first = split.pictures.start
    return with_answers(marks, [Mark(one.picture - first, one.concept, "?") for one in own])
