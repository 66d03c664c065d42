"""One fitted model as the teaching app shows it."""

import json
import time
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from whytree.model import teaching as card
from whytree.model.edits import latest_words
from whytree.model.evidence import Evidence
from whytree.model.model import Model
from whytree.names import folded
from whytree.tasks.corrections import typed_questions
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.crops import galleries
from whytree.tasks.teach import Teaching
from whytree.views.report.contents import ReportContents
from whytree.views.report.data import views_data

_WHY_UNUSED = {
    "unchecked": "it has too few answers of yes and no",
    "one_sided": "it needs pictures with it and pictures without",
    "unlearned": "the model cannot see what your answers have in common",
}
_NOT_NEEDED = "it tells the classes apart no better than the concepts in use"


class Snapshot:
    def __init__(self, fitted: FittedModel, teaching: Teaching) -> None:
        self.fitted, self._teaching = fitted, teaching
        self.version = time.time_ns() // 1000
        """Differs between runs too, since a page may outlive its server."""
        model = fitted.model
        found = model.card.teaching or card.Teaching()
        checked = None if teaching.learns_from_marks else teaching.checked_truth(model)
        self.has_own_checks = checked is not None and checked.truth is not None
        """Whether its truth comes from the marks file, and not from its card."""
        truth = checked or found
        marks = teaching.marks(model)
        self.figures: dict[str, Any] = {
            "version": self.version,
            "heldOut": model.card.held_out and asdict(model.card.held_out),
            "truth": truth.truth,
            "truthInterval": truth.truth_interval,
            "truthReasons": truth.truth_reasons,
            "answers": int(np.count_nonzero(marks.answered & ~marks.by_class)),
            "concepts": _concepts(
                model, marks.concepts if teaching.learns_from_marks else (), found
            ),
            "enough": found.enough,
        }

    @cached_property
    def views(self) -> str:
        """The JSON of the report's views. Someone who only answers questions never needs it."""
        model, contents = self.fitted.model, ReportContents(self._teaching.shown)
        crops = galleries(model, contents.images, cache=self.fitted.settings.encoder.cache)
        return json.dumps(views_data(model, contents, crops))


def _concepts(model: Model, marked: tuple[str, ...], found: card.Teaching) -> list[dict[str, Any]]:
    """All that the user has taught or typed, each with why it is left out, if it is."""
    typed = (latest_words(one, model.card.edits) for own in typed_questions(model) for one in own)
    known = set(map(folded, found.concepts))
    untaught = {folded(name): name for name in (*typed, *marked) if folded(name) not in known}
    evidence = {
        **found.concepts,
        **dict.fromkeys(untaught.values(), Evidence("unchecked", 0, 0, 0)),
    }
    return [
        asdict(one) | {"why": _WHY_UNUSED.get(evidence[one.concept].verdict, _NOT_NEEDED)}
        for one in card.Teaching(evidence).states(model.places)
    ]
