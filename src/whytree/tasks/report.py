"""One HTML page about a model and some images, labelled or not."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from whytree.arrays import class_counts
from whytree.data.documents import read_document
from whytree.data.image_set import ImageSet
from whytree.errors import WhytreeError, note, warn
from whytree.files import PathLike, check_writable, write_atomically
from whytree.marks.matching import match
from whytree.marks.table import MarksTable
from whytree.measure.leaks import Overlap, overlap, say_what_was_seen
from whytree.model.decoding import Decoding
from whytree.model.explaining import explain
from whytree.model.explanation import Locations
from whytree.model.kinds.parts import Parts
from whytree.model.model import Model
from whytree.names import listed, match_names
from whytree.progress import progress
from whytree.tasks.evaluate import measured
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.crops import galleries
from whytree.tasks.steps.truth import truth_figures
from whytree.tasks.steps.where import features_to_locate, locate
from whytree.views.report.contents import AuditSummary, ReportContents
from whytree.views.report.page import render_report

_TESTED_IMAGES = 24
"""Each takes up to four passes of the encoder."""


def report(
    fitted: FittedModel,
    images: ImageSet,
    output: PathLike,
    *,
    audit: PathLike | Mapping[str, Any] | None = None,
    heat_maps: int | None = None,
    marks: MarksTable | None = None,
    coverage: float | None = None,
    crops: bool = True,
    training: ImageSet | None = None,
) -> None:
    """Write the page about the split that is there to be measured.

    `audit` is what `whytree audit --json` printed, or its file. In at most `heat_maps` images,
    the places of words are tested. `crops` shows the parts in pictures from `training`, if the
    model, the cache and `images` lack them.
    """
    model, inputs = fitted.model, (fitted.path, images.origin, audit, marks and marks.path)
    check_writable(output, [one for one in inputs if isinstance(one, str | os.PathLike)], "report")
    summary = None if audit is None else _checked_audit(audit, model)
    fitted.decoding(coverage)
    whole, images = images, fitted.to_measure(images)
    seen = overlap(model, images, whole)
    matched = images.relabelled(model.classes)
    limit = _TESTED_IMAGES if heat_maps is None else heat_maps
    cache = fitted.settings.encoder.cache
    contents = ReportContents(
        images,
        audit=summary,
        locate=None if images.sources is None else partial(_locations, fitted, images, limit),
        coverage=coverage,
        truth=None if marks is None else truth_figures(model, matched, marks),
        seen=seen,
        galleries=galleries(model, training or whole, cache=cache) if crops else {},
        marks=None if marks is None else match(marks, images).on(images),
    )
    if contents.galleries:
        note("The page holds crops of training pictures. --no-crops leaves them out.")
    contents = replace(contents, measured=_measured(model, images, seen, contents.level(model)))
    path = Path(fitted.path or "model.whytree")
    saved = date.fromtimestamp(path.stat().st_mtime) if fitted.path and path.exists() else None
    write_atomically(output, render_report(model, contents, path.name, saved))


def _measured(
    model: Model, images: ImageSet, seen: Overlap, coverage: float | None
) -> dict[str, Any] | None:
    """As `evaluate` measures it, but that images without a label are no fault."""
    matched, present = images.relabelled(model.classes), images.classes_present
    matches = zip(present, match_names(present, model.classes), strict=True)
    if unknown := [name for name, label in matches if label < 0]:
        warn(f"{images.origin}: the model has no class {listed(unknown, 6)}; shown without it.")
    if not (known := matched.labels >= 0).any():
        return None
    labelled, own = matched.take(known), Overlap(seen.trained_on[known], seen.same_group[known])
    say_what_was_seen(own, labelled)
    test, counted = (
        labelled.take(own.fair),
        Overlap(own.trained_on[own.fair], own.same_group[own.fair]),
    )
    figures = measured(model, test, Decoding(coverage=coverage)) | counted.counts()
    return figures | {"counts": class_counts(test.targets, len(model.classes))}


def _locations(
    fitted: FittedModel, images: ImageSet, limit: int, rows: Sequence[int]
) -> dict[int, Locations]:
    """Parts, found or clicked, are located in all the rows, as that costs next to nothing."""
    found = {}
    has_parts = any(isinstance(block, Parts) for block in fitted.model.bank.blocks)
    rows = rows if has_parts else rows[:limit]
    with progress("Finding the reasons' places", len(rows)) as advance:
        for rank, row in enumerate(rows):
            image = images.take(np.array([row]))
            (one,) = explain(fitted.model, image.features, image.ids)
            main = [reason.concept for reason in one.main_reasons()]
            if rank < limit and (also := features_to_locate(fitted.model.bank.keeping(main))):
                image = fitted.encode(image, also)
            if places := locate(fitted, image, one, parts_only=rank >= limit, main_only=True):
                # The normal class has no reasons, so it shows whatever signs are seen.
                boxes = {
                    name: places.boxes[name]
                    for name in main or places.boxes
                    if name in places.boxes
                }
                found[row] = replace(places, boxes=boxes)
            advance(1)
    return found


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
