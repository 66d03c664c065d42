"""The model card: how a model was made, in rows of text that name no place on its owner's disk."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from whytree.data.examples import Label
from whytree.data.image_set import ImageSet
from whytree.measure.handover import handover_curve
from whytree.model.edits import Edit
from whytree.model.model import Model
from whytree.model.places import hide_places, public_name
from whytree.model.teaching import Teaching
from whytree.views.report.contents import ReportContents


def card_rows(model: Model) -> dict[str, list[tuple[str, str]]]:
    """Titled groups of (what, value). What the model's file does not record is left out."""
    changed = model.card.changed_settings()
    hide_places(changed)
    groups = {
        "Training data": _data_rows(model),
        "Edits": [_edit_row(edit) for edit in model.card.edits] or [("Since fitting", "none")],
        "Model": _model_rows(model),
        "Settings that differ from the defaults": [
            (key, _text(value)) for key, value in changed.items() if key != "method"
        ],
    }
    return {
        title: kept for title, rows in groups.items() if (kept := [row for row in rows if row[1]])
    }


def truths(model: Model, contents: ReportContents) -> dict[str, Any]:
    """Each measurement of truth that there is, the one closest to this page's images first."""
    audit = contents.audit  # Given no marks, it repeats the fit's own figure.
    measured = {
        "On these images": contents.truth,
        "In the audit": audit.model_dump() if audit and audit.truth_rows != "held_out" else None,
        "Held out in fitting": vars(model.card.teaching or Teaching()),
    }
    return {where: one for where, one in measured.items() if one and one.get("truth") is not None}


def unknown_classes(model: Model, images: ImageSet) -> Sequence[tuple[Label, int]]:
    """The classes that the model lacks, each with its number of images."""
    strangers = images.take(images.relabelled(model.classes).labels < 0)
    return Counter(name for name in strangers.label_names if name).most_common()


def held_out_curve(model: Model) -> list[dict[str, float]] | None:
    """What handing over would buy, for a report whose own images cannot show it."""
    if (held := model.held_out) is None or model.is_multilabel:
        return None
    return handover_curve(held.confidence, held.labels == held.predicted)


def _data_rows(model: Model) -> list[tuple[str, str]]:
    data = model.card.data
    counts = data.per_class.values()
    ends = sorted({min(counts), max(counts)}) if counts else []
    return [
        ("Images", _text(data.images)),
        ("Images per class", " to ".join(map(_text, ends))),
        ("Unreadable files skipped", _text(data.skipped or None)),
        ("Copies", _copies(data.copies)),
        ("Groups", _groups(model, data.named_groups)),
        ("Marks", _marks(model)),
    ]


def _copies(count: int | None) -> str:
    if count is None:
        return "not looked for, so copies may have flattered the held-out accuracy"
    return f"{count:,}, each held out with its original" if count else "none found"


def _groups(model: Model, count: int | None) -> str:
    if not count:
        return (
            "none given. If several images show one patient, plant or batch, "
            "the held-out accuracy is too high."
        )
    column = model.card.data.group_column or model.card.settings.get("groups")
    return f"{count:,}{f' by “{column}”' if column else ''}, each held out whole"


def _marks(model: Model) -> str:
    if model.marks is None:
        return ""
    marks, of_classes = model.marks.take(~model.marks.is_class), int(model.marks.by_class.sum())
    by_model, images = int((marks.known & marks.by_model).sum()), int(marks.known.any(axis=1).sum())
    parts = {
        f"{int(marks.known.sum()):,} on {images:,} image{'s' * (images != 1)}": images,
        f"{by_model:,} of them model-labelled": by_model,
        f"{of_classes:,} on whole classes": of_classes,
    }
    return ", ".join(words for words, count in parts.items() if count)


def _model_rows(model: Model) -> list[tuple[str, str]]:
    sources = [source.name for source in model.sources]
    candidates = model.card.data.candidates
    return [
        ("Fingerprint", model.fingerprint),
        ("Method", model.method),
        ("Image encoder", public_name(model.encoder.name)),
        ("Encoder revision", (model.encoder.revision or "")[:12]),
        ("Concepts", f"{len(model.concepts):,} in all, {model.nec:.1f} a class"),
        ("Candidate phrases", _text(candidates or None)),
        ("Their source", _text(sources)),
        ("Fitted by", f"whytree {model.card.whytree}" if model.card.whytree else ""),
    ]


def _edit_row(edit: Edit) -> tuple[str, str]:
    if edit.reworded:
        return "Reword", f"“{edit.concept}” to “{edit.reworded}”"
    words = {"“{}”": edit.concept, "at “{}”": edit.node or edit.class_, "to “{}”": edit.name}
    return edit.action.capitalize(), " ".join(form.format(n) for form, n in words.items() if n)


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if type(value) is int:
        return f"{value:,}"
    return "" if value is None else str(value)
