"""One HTML page about a model and some images, labelled or not."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from whytree.data.documents import read_json
from whytree.data.image_set import ImageSet
from whytree.errors import WhytreeError, note, warn
from whytree.files import PathLike, check_writable, write_atomically
from whytree.marks.matching import match
from whytree.marks.table import MarksTable
from whytree.measure.leaks import Overlap, overlap
from whytree.model.decoding import Decoding
from whytree.model.explaining import explain
from whytree.model.explanation import Locations
from whytree.model.kinds.parts import Parts
from whytree.model.model import Model
from whytree.names import listed, match_names
from whytree.progress import progress
from whytree.tasks.evaluate import Evaluation, evaluation, truth_figures
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.crops import galleries
from whytree.tasks.steps.where import features_to_locate, locate
from whytree.views.report.answers import answers_for, figures, handover_level
from whytree.views.report.card import AuditSummary, model_card
from whytree.views.report.model_data import model_data
from whytree.views.report.page import render_report
from whytree.views.report.sample import sample_data, thumbnails_that_fit

_TESTED_IMAGES = 24
"""Each takes up to four passes of the encoder."""


def report(
    fitted: FittedModel,
    images: ImageSet,
    training: ImageSet | None = None,
    *,
    output: PathLike,
    audit: PathLike | Mapping[str, Any] | None = None,
    marks: MarksTable | None = None,
    heat_maps: int | None = None,
    crops: bool = True,
) -> None:
    """Write the page about the split that is there to be measured.

    `audit` is what `whytree audit --json` printed, or its file. In at most `heat_maps` images,
    the places of words are tested. `crops` shows the parts in pictures from `training`, if the
    model, the cache and `images` lack them.
    """
    model, inputs = fitted.model, (fitted.path, images.origin, audit, marks and marks.path)
    check_writable(output, [one for one in inputs if isinstance(one, str | os.PathLike)], "report")
    audited = None if audit is None else _checked_audit(audit, model)
    level = handover_level(model, fitted.decoding().coverage)
    whole, images = images, fitted.to_measure(images)
    seen, labelled = overlap(model, images, whole), images.relabelled(model.classes)
    truth = {} if marks is None else truth_figures(model, labelled, marks)
    cache = fitted.settings.encoder.cache
    shown_crops = galleries(model, training or whole, cache=cache) if crops else {}
    if shown_crops:
        note("The page holds crops of training pictures. --no-crops leaves them out.")

    path = Path(fitted.path or "model.whytree")
    unknown = Counter(filter(None, images.take(labelled.labels < 0).label_names))
    card = model_card(model, level, truth, audited) | {
        "measured": _measured(model, images, seen, level),
        "unknown": unknown.most_common(),
        "skipped": len(images.skipped),
        "saved": fitted.path and path.exists() and date.fromtimestamp(path.stat().st_mtime),
    }
    own_marks = None if marks is None else match(marks, images).on(images)
    answers = answers_for(model, images, level, seen=seen, marks=own_marks)
    data = {
        "model": model_data(model, shown_crops),
        "modelFile": path.name,
        "figures": figures(model, answers),
        "checked": truth.get("truth_by_concept", {}),
    }
    thumbnails = thumbnails_that_fit(model, images, answers, beside=data)
    limit = _TESTED_IMAGES if heat_maps is None else heat_maps
    locations = _locations(fitted, images, [*thumbnails], limit) if images.sources else {}
    data |= sample_data(model, images, answers, thumbnails, locations)
    write_atomically(output, render_report(model, data, card))


def _measured(
    model: Model, images: ImageSet, seen: Overlap, level: float | None
) -> Evaluation | None:
    """As `evaluate` measures it, but that images without one of the model's labels are no fault."""
    present, labelled = images.classes_present, images.relabelled(model.classes)
    matches = zip(present, match_names(present, model.classes), strict=True)
    if unknown := [name for name, label in matches if label < 0]:
        warn(f"{images.origin}: the model has no class {listed(unknown, 6)}; shown without it.")
    if not (known := labelled.labels >= 0).any():
        return None
    return evaluation(model, labelled.take(known), seen.take(known), Decoding(coverage=level))


def _locations(
    fitted: FittedModel, images: ImageSet, rows: Sequence[int], limit: int
) -> dict[int, Locations]:
    """Words are tested in the first rows. Parts are located in all, for next to nothing."""
    model, found = fitted.model, {}
    if not any(isinstance(block, Parts) for block in model.bank.blocks):
        rows = rows[:limit]
    with progress("Finding the reasons' places", len(rows)) as advance:
        for rank, row in enumerate(rows):
            image = images.take(slice(row, row + 1))
            (one,) = explain(model, image.features, image.ids)
            main = [reason.concept for reason in one.main_reasons()]
            if rank < limit and (also := features_to_locate(model.bank.keeping(main))):
                image = fitted.encode(image, also)
            if places := locate(fitted, image, one, parts_only=rank >= limit, main_only=True):
                # The normal class has no reasons, so it shows whatever signs are seen.
                shown = [name for name in main or places.boxes if name in places.boxes]
                found[row] = replace(places, boxes={name: places.boxes[name] for name in shown})
            advance(1)
    return found


def _checked_audit(given: PathLike | Mapping[str, Any], model: Model) -> AuditSummary:
    """Refuse what is no audit, or the audit of another model."""
    advice = "Write one with `whytree audit MODEL --train DATA --test DATA --json > audit.json`."
    origin = "--audit" if isinstance(given, Mapping) else given
    document = given if isinstance(given, Mapping) else read_json(given)
    try:
        audit = AuditSummary.model_validate(document)
    except ValidationError as error:
        keys = error.errors()[0]["loc"]
        fault = f" (its {keys[0]!r} is missing or wrong)" if keys else ""
        raise WhytreeError(f"{origin}: is not an audit{fault}. {advice}") from None
    if audit.model != model.fingerprint:
        raise WhytreeError(f"{origin}: is the audit of another model. {advice}")
    return audit
