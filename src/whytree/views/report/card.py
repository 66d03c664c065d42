"""The model card: how good a model is and how it was made. It names no place on anyone's disk."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, Field

from whytree.measure.handover import handover_curve
from whytree.measure.verdict import TRUTH_TITLES, Grade, TruthGrade
from whytree.model.coverage import sharing_a_bar
from whytree.model.model import Model
from whytree.model.redaction import public_name, redact
from whytree.model.summary import as_taxonomy
from whytree.model.teaching import BESIDE_TRUTH, Teaching
from whytree.views.wording import counted, edit_in_words

Share = Annotated[float, Field(ge=0, le=1)]


class AuditSummary(BaseModel):
    """The part of an audit that the card shows. An older whytree's lacks the optional keys."""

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


def model_card(
    model: Model, level: float | None, truth: Mapping[str, Any], audit: AuditSummary | None
) -> dict[str, Any]:
    """For the templates. `level` is the hand-over's, and `truth` is that on the page's images."""
    truths = {
        "On these images": truth,
        # An audit that was given no marks repeats the fit's own figure.
        "In the audit": audit.model_dump() if audit and audit.truth_rows != "held_out" else {},
        "Held out in fitting": vars(model.card.teaching or Teaching()),
    }
    held, curve = model.held_out, None
    if held is not None and not model.is_multilabel:
        curve = handover_curve(held.confidence, held.labels == held.predicted)
    return {
        "level": level,
        "audit": audit,
        "truths": {where: one for where, one in truths.items() if one.get("truth") is not None},
        "held_out_curve": curve,
        "shared_bar": sharing_a_bar(held, level, model.labels) if level else [],
        "taxonomy": as_taxonomy(model),
        "records": _records(model),
        "truth_titles": TRUTH_TITLES,
        "beside_truth": BESIDE_TRUTH,
    }


def _records(model: Model) -> dict[str, dict[str, str]]:
    """Titled groups of rows. What the model's file does not record is empty."""
    card, data, changed = model.card, model.card.data, model.card.changed_settings()
    redact(changed)
    counts = data.per_class.values()
    ends = sorted({min(counts), max(counts)}) if counts else []
    edits = {str(number): edit_in_words(edit) for number, edit in enumerate(card.edits, 1)}
    return {
        "Training data": {
            "Images": _text(data.images),
            "Images per class": " to ".join(map(_text, ends)),
            "Unreadable files skipped": _text(data.skipped or None),
            "Copies": _copies(data.copies),
            "Groups": _groups(data.named_groups, data.group_column or card.settings.get("groups")),
            "Marks": _marks(model),
        },
        "Edits": edits or {"Since fitting": "none"},
        "Model": {
            "Fingerprint": model.fingerprint,
            "Method": model.method,
            "Image encoder": public_name(model.encoder.name),
            "Encoder revision": (model.encoder.revision or "")[:12],
            "Concepts": f"{len(model.concepts):,} in all, {model.nec:.1f} a class",
            "Candidate phrases": _text(data.candidates or None),
            "Their source": _text([source.name for source in model.sources]),
            "Fitted by": f"whytree {card.whytree}" if card.whytree else "",
        },
        "Settings that differ from the defaults": {
            key: _text(value) for key, value in changed.items() if key != "method"
        },
    }


def _copies(count: int | None) -> str:
    if count is None:
        return "not looked for, so copies may have flattered the held-out accuracy"
    return f"{count:,}, each held out with its original" if count else "none found"


def _groups(count: int | None, column: str | None) -> str:
    if not count:
        return (
            "none given. If several images show one patient, plant or batch, "
            "the held-out accuracy is too high."
        )
    return f"{count:,}{f' by “{column}”' if column else ''}, each held out whole"


def _marks(model: Model) -> str:
    if model.marks is None:
        return ""
    marks, of_classes = model.marks.take(~model.marks.is_class), int(model.marks.by_class.sum())
    by_model, images = int((marks.known & marks.by_model).sum()), int(marks.known.any(axis=1).sum())
    parts = {
        f"{int(marks.known.sum()):,} on {counted(images, 'image')}": images,
        f"{by_model:,} of them model-labelled": by_model,
        f"{of_classes:,} on whole classes": of_classes,
    }
    return ", ".join(words for words, count in parts.items() if count)


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if type(value) is int:
        return f"{value:,}"
    return "" if value is None else str(value)
