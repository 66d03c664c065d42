"""One model as the teaching app shows it, with its answers for the pictures and its figures."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from whytree.arrays import Bools, Floats, are_equal, as_label_sets
from whytree.data.image_set import ImageSet
from whytree.errors import WhytreeError, quietly
from whytree.marks.cells import Answer
from whytree.marks.marks import PRESENT_FROM, Marks
from whytree.marks.writing import Mark
from whytree.measure.truth import truth_of
from whytree.model.decoding import Decoded, decode
from whytree.model.edits import latest_words
from whytree.model.kinds.parts import Parts
from whytree.model.model import Model
from whytree.model.teaching import BESIDE_TRUTH, Teaching
from whytree.tasks.fitted import FittedModel
from whytree.tasks.teaching.marks_file import MarksFile
from whytree.tasks.teaching.refitter import Refitter

_TRUTH = ("truth", "truth_interval", "truth_reasons", *BESIDE_TRUTH)
_SIMILAR_PICTURES = 60


@dataclass(eq=False)
class Snapshot:
    """Making one costs nothing. The model and the labels stay, but the marks are the latest."""

    model: Model
    refitter: Refitter
    marks_file: MarksFile
    version: int = field(init=False, default_factory=lambda: time.time_ns() // 1000)
    """Differs between runs too, since a page may outlive its server."""
    measures: dict[str, Any] = field(init=False, default_factory=dict)
    """What `measure` last found."""
    trial_detectors: dict[bytes, tuple[Parts, Floats]] = field(init=False, default_factory=dict)
    """By the places that each was made from, with its scores on the training pictures."""

    @cached_property
    def fitted(self) -> FittedModel:
        return self.refitter.fitted(self.model)

    @cached_property
    @quietly()
    def images(self) -> ImageSet:
        """All the pictures, with the labels that the marks correct."""
        corrected = self._keyed_marks.correcting(self.fitted.admit(self.refitter.pictures))
        return corrected.relabelled(self.model.classes)

    @cached_property
    def training(self) -> ImageSet:
        return self.images.take(slice(self.refitter.first_test))

    @cached_property
    def in_class(self) -> Bools:
        """(training pictures, classes)"""
        return as_label_sets(self.training.targets, len(self.model.classes))

    @cached_property
    def strengths(self) -> dict[str, Floats]:
        """For each concept, how clearly each picture shows it. It is zero where it is not seen."""
        scores = self.model.node_scores(self.images.features)
        present = self.model.presence(scores)
        return {
            concept: scores[node][:, row] * present[node][:, row]
            for concept, ((node, row), *_) in self.model.positions.items()
        }

    @cached_property
    def decoded(self) -> Decoded:
        return decode(self.model, self.images.features)

    @property
    def rows_to_check(self) -> range:
        """The test pictures if there are any, and else the training pictures."""
        return range(len(self.training), len(self.images)) or range(len(self.training))

    def marks(self, images: ImageSet | None = None) -> Marks:
        """A row for each of the images, by default for all the pictures."""
        return self._keyed_marks.on(self.images if images is None else images)

    def most_like(self, vector: Floats) -> list[int]:
        """The training pictures that are nearest to an embedding."""
        return [*map(int, np.argsort(-self.training.vectors @ vector)[:_SIMILAR_PICTURES])]

    def check_pictures(self, rows: Iterable[int]) -> None:
        if not all(0 <= row < len(self.images) for row in rows):
            raise WhytreeError("There is no such picture. Reload the page.")

    def answered(self, questions: Sequence[Mark]) -> list[Mark]:
        """The same questions, each with the answer and the places that it has so far."""
        self.check_pictures(one.picture for one in questions)
        marks = self.marks().of_concepts(dict.fromkeys(one.concept for one in questions))
        marks, found = marks.only(~marks.by_class), []
        for one in questions:
            cell = marks.cell(one.picture, marks.concepts.index(one.concept))
            known: Answer = "yes" if cell.value >= PRESENT_FROM else "no"
            said: Answer = "" if not cell.answered else "?" if np.isnan(cell.value) else known
            found.append(one._replace(answer=said, checked=cell.checked, places=cell.places))
        return found

    def measure(self) -> dict[str, Any]:
        """What the curve of the rounds is drawn from. Truth counts only the random checks."""
        marks, card, rows = self.marks(), self.model.card, np.array(self.rows_to_check)
        truth = vars(card.teaching or Teaching())
        # Checks that teach the model are measured as it is fitted, on held-out pictures.
        if marks.checked[rows].any() and not (rows[0] == 0 and self.refitter.learns_from_marks):
            checks = marks.only(marks.checked).take(rows)
            truth = dict(truth_of(self.model, self.images.take(rows), checks))
        self.measures = {key: truth[key] for key in _TRUTH} | {
            "accuracy": card.held_out and card.held_out.accuracy,
            "right_and_explained": card.held_out and card.held_out.right_and_explained,
            "answers": int(np.count_nonzero(marks.answered & ~marks.by_class)),
            "checks": int(marks.checked.sum()),
        }
        return self.measures

    def figures(self) -> dict[str, Any]:
        model, card, answers = self.model, self.model.card, self.decoded.answers
        is_wrong = ~are_equal(answers, self.images.targets) & (self.images.labels >= 0)
        is_explained = as_label_sets(answers, len(model.classes)) & self.decoded.explained[:, None]
        classes = [
            {
                "name": model.classes[label],
                "normal": label == model.normal,
                "explained": float(is_explained[rows, label].mean()) if len(rows) else None,
                "why": card.unfound.get(model.classes[label]),
                "pictures": rows.tolist(),
            }
            for label, rows in enumerate(map(np.flatnonzero, self.in_class.T))
        ]
        return (self.measures or self.measure()) | {
            "heldOut": card.held_out and asdict(card.held_out),
            "enough": bool(card.teaching and card.teaching.enough),
            "mistakes": int(is_wrong.sum()),
            "multilabel": model.is_multilabel,
            "classes": classes,
        }

    def changes_since(self, earlier: Self) -> dict[str, Any]:
        """What a refit did to the signs, and to the answers for all the pictures."""
        if self.model.classes != earlier.model.classes:
            return {"classes": self.model.classes}
        edits, now = self.model.card.edits, self.strengths
        then = {latest_words(name, edits): own for name, own in earlier.strengths.items()}
        counts = [(c, int((then[c] > 0).sum()), int((now[c] > 0).sum())) for c in now if c in then]
        is_same = are_equal(self.decoded.answers, earlier.decoded.answers)
        return {
            "gained": [name for name in now if name not in then],
            "lost": [name for name in then if name not in now],
            "moved": max(counts, key=lambda one: abs(one[1] - one[2]), default=None),
            "answers": int((~is_same).sum()),
        }

    @property
    def _keyed_marks(self) -> Marks:
        return self.marks_file.marks.replacing(self.model.marks or Marks.none())
