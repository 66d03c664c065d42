"""One fitted model as the teaching app shows it."""

import json
import time
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from whytree.model import teaching as card
from whytree.tasks.fitted import FittedModel
from whytree.tasks.teach import Teaching
from whytree.views.report.contents import ReportContents
from whytree.views.report.data import views_data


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
            "concepts": [asdict(one) for one in found.states(model.places)],
            "used": model.concepts,
            "enough": found.enough,
        }

    @cached_property
    def views(self) -> str:
        """The JSON of the report's views. Someone who only answers questions never needs it."""
        contents = ReportContents(self._teaching.shown)
        return json.dumps(views_data(self.fitted.model, contents))
