"""One HTML page about a model and some images, labelled or not."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import numpy as np
from pydantic import ValidationError

from whytree.data.documents import read_document
from whytree.data.features import REGIONS
from whytree.data.image_set import ImageSet
from whytree.errors import WhytreeError, WhytreeWarning, warn
from whytree.files import PathLike, check_writable, write_atomically
from whytree.marks.table import MarksTable
from whytree.measure.leaks import overlap, say_what_was_seen
from whytree.model.explaining import explain
from whytree.model.model import Model
from whytree.names import listed, match_names
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.truth import truth_figures
from whytree.tasks.steps.where import heat_maps
from whytree.views.report.contents import AuditSummary, HeatMaps, Maps, ReportContents
from whytree.views.report.page import render_report

_ALL_SHOWN_UP_TO = 1000
"""A page has room for about this many pictures at the least."""


def report(
    fitted: FittedModel,
    images: ImageSet,
    output: PathLike,
    *,
    audit: PathLike | Mapping[str, Any] | None = None,
    heat_maps: int | None = None,
    marks: MarksTable | None = None,
    coverage: float | None = None,
) -> None:
    """Write the page about the split that is there to be measured.

    `audit` is what `whytree audit --json` printed, or its file. At most `heat_maps` images get
    heat maps; None sets no limit.
    """
    model, inputs = fitted.model, (fitted.path, images.origin, audit, marks and marks.path)
    check_writable(output, [one for one in inputs if isinstance(one, str | os.PathLike)], "report")
    summary = None if audit is None else _checked_audit(audit, model)
    fitted.decoding(coverage)
    whole = images
    images, maps = _with_maps(fitted, images.to_measure(), heat_maps)
    matches = zip(
        present := images.classes_present, match_names(present, model.classes), strict=True
    )
    if unknown := [name for name, label in matches if label < 0]:
        warn(
            f"{images.origin}: the model has no class {listed(unknown, 6)}; shown without a label."
        )
    seen = overlap(model, images, whole)
    if present:
        say_what_was_seen(seen, images)
    truth = None if marks is None else truth_figures(model, images, marks)
    contents = ReportContents(images, summary, maps, coverage, truth, seen)
    name = Path(fitted.path or "model.whytree").name
    write_atomically(output, render_report(model, contents, file_name=name))


def located(fitted: FittedModel, images: ImageSet) -> Iterator[tuple[ImageSet, Maps]]:
    """Each picture with its features and its heat maps, from one pass."""
    # Regions are never cached, so they are asked for only if a concept's map needs them.
    also = [REGIONS] * (not all(block.needs for block in fitted.model.bank.blocks))
    for batch in fitted.encode_in_batches([images], also):
        for row, one in enumerate(explain(fitted.model, batch.features, batch.ids)):
            yield batch.take(np.array([row])), heat_maps(fitted, batch, row, one)


def _with_maps(
    fitted: FittedModel, images: ImageSet, limit: int | None
) -> tuple[ImageSet, HeatMaps | None]:
    if images.sources is None or limit == 0 or not fitted.model.concepts:
        return fitted.encode(images), None
    drawn: dict[str, Maps] = {}

    def draw(some: ImageSet) -> None:
        drawn.update((one.ids[0], maps) for one, maps in located(fitted, some))

    def maps_of(rows: Sequence[int]) -> dict[int, Maps]:
        names = {row: encoded.ids[row] for row in rows[:limit]}
        if missing := [row for row, name in names.items() if name not in drawn]:
            draw(encoded.take(np.array(missing)))
        return {row: drawn[name] for row, name in names.items() if name in drawn}

    if limit is None and len(images) <= _ALL_SHOWN_UP_TO:
        # This pass fills the cache, so that no image is encoded twice. The next names bad files.
        with catch_warnings(action="ignore", category=WhytreeWarning):
            draw(images)
    encoded = fitted.encode(images)
    return encoded, maps_of


def _checked_audit(given: PathLike | Mapping[str, Any], model: Model) -> AuditSummary:
    """Refuse what is no audit, or the audit of another model."""
    advice = "Write one with `whytree audit MODEL --train DATA --test DATA --json > audit.json`."
    origin = "--audit" if isinstance(given, Mapping) else given
    document = given if isinstance(given, Mapping) else read_document(Path(given), typed=True)
    try:
        audit = AuditSummary.model_validate(document)
    except ValidationError as error:
        keys = error.errors()[0]["loc"]
        fault = f" (its {keys[0]!r} is missing or wrong)" if keys else ""
        raise WhytreeError(f"{origin}: is not an audit{fault}. {advice}") from None
    if audit.model != model.fingerprint:
        raise WhytreeError(f"{origin}: is the audit of another model. {advice}")
    return audit
