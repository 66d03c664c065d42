"""What a report is about: the images, their places, their marks and an audit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, Field

from whytree.data.image_set import ImageSet
from whytree.errors import WhytreeError
from whytree.marks.marks import Marks
from whytree.measure.leaks import Overlap
from whytree.measure.verdict import Grade, TruthGrade
from whytree.model.coverage import checked
from whytree.model.explanation import Locations
from whytree.model.model import Model
from whytree.views.report.pictures import Galleries

USUAL_COVERAGE = 0.95

Share = Annotated[float, Field(ge=0, le=1)]

Locate: TypeAlias = Callable[[Sequence[int]], dict[int, Locations]]
"""Given rows, the most wanted first: where the main reasons are, in each that can tell."""


class AuditSummary(BaseModel):
    """The part of an audit that the page shows. An older whytree's lacks the optional keys."""

    verdict: str
    grade: Grade
    images: int
    model: str
    """The fingerprint of the model that was audited."""
    accuracy: Share
    probe: Share | None
    zero_shot: Share | None
    random_selected: Share | None
    random_drawn: Share | None
    decoy_share: Share | None
    decoy_reasons: Share | None = None
    decoy_grade: Grade | None = None
    stability: Share | None = None
    truth: Share | None = None
    truth_interval: tuple[Share, Share] | None = None
    truth_reasons: int | None = None
    truth_by_model: int | None = None
    truth_rows: str | None = None
    truth_of_class_table: Share | None = None
    seen_where_there: Share | None = None
    seen_where_missing: Share | None = None
    seen_when_covered: Share | None = None
    seen_when_covered_elsewhere: Share | None = None
    truth_grade: TruthGrade = "unchecked"


@dataclass(frozen=True, eq=False)
class ReportContents:
    """All that a report shows beside the model itself."""

    images: ImageSet
    """Their labels are matched to the model's classes by name."""
    audit: AuditSummary | None = None
    locate: Locate | None = None
    coverage: float | None = None
    truth: Mapping[str, Any] | None = None
    """How marks on these images judge the main reasons, under the keys of `evaluate --json`."""
    seen: Overlap | None = None
    """Which images the model was trained on. Without this, their vectors alone decide."""
    galleries: Galleries | None = None
    marks: Marks | None = None
    """A row for each image."""
    measured: Mapping[str, Any] | None = None
    """What `evaluate --json` gives at that `level`, if any image has a label."""

    def level(self, model: Model) -> float | None:
        """The coverage of the class sets: as asked, or else the usual if the model can give it."""
        try:
            checked(model.held_out, self.coverage or USUAL_COVERAGE)
        except WhytreeError:
            return None
        return self.coverage or USUAL_COVERAGE
