"""The model card: how a model was made, in rows of text that name no place on its owner's disk."""

import re
from collections.abc import Mapping
from typing import Any

from whytree.model.model import Model
from whytree.views.terminal.figures import held_out_lines
from whytree.workflows.config import changes_in

_SEPARATOR = re.compile(r"[/\\]")
_ROOTED = re.compile(r"[/\\~.]|[A-Za-z]:[/\\]")


def card_rows(model: Model) -> dict[str, list[tuple[str, str]]]:
    """Titled groups of (what, value). What the model's file does not record is left out."""
    groups = {
        "Training data": _data_rows(model),
        "Model": _model_rows(model),
        "Settings that differ from the defaults": [
            (key, _text(value)) for key, value in changes_in(model).items() if key != "method"
        ],
        "Edits since fitting": [
            _edit_row(edit) for edit in model.card.get("edits") or [] if isinstance(edit, Mapping)
        ],
    }
    return {
        title: kept for title, rows in groups.items() if (kept := [row for row in rows if row[1]])
    }


def _data_rows(model: Model) -> list[tuple[str, str]]:
    data = model.card.get("data") or {}
    per_class = data.get("per_class")
    recorded = per_class.values() if isinstance(per_class, Mapping) else []
    counts = [count for count in recorded if isinstance(count, int)]
    ends = sorted({min(counts), max(counts)}) if counts else []
    held_out = ". ".join(line.plain for line in held_out_lines(model))
    return [
        ("Images", _text(data.get("images"))),
        ("Classes", _text(len(model.classes))),
        ("Images per class", " to ".join(map(_text, ends))),
        ("Unreadable files skipped", _text(data.get("skipped") or None)),
        ("Held-out accuracy", held_out.removeprefix("Held-out accuracy: ")),
    ]


def _model_rows(model: Model) -> list[tuple[str, str]]:
    sources = [s.get("source") for s in model.card.get("sources") or [] if isinstance(s, Mapping)]
    candidates = (model.card.get("data") or {}).get("candidates")
    return [
        ("Method", model.method),
        ("Image encoder", _text(model.encoder.name)),
        ("Encoder revision", (model.encoder.revision or "")[:12]),
        ("Decisions in the tree", _text(len(model.nodes))),
        ("Concepts", f"{len(model.concepts):,} in all, {model.nec:.1f} a class"),
        ("Candidate phrases", _text(candidates or None)),
        ("Their source", _text(sources)),
        ("Fitted by", f"whytree {model.card['whytree']}" if "whytree" in model.card else ""),
    ]


def _edit_row(edit: Mapping[str, Any]) -> tuple[str, str]:
    words = {"concept": "“{}”", "node": "at “{}”", "name": "to “{}”"}
    details = [form.format(edit[key]) for key, form in words.items() if edit.get(key)]
    return str(edit.get("action", "edit")).capitalize(), " ".join(details)


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if isinstance(value, str):
        return _without_place(value)
    if type(value) is int:
        return f"{value:,}"
    return "" if value is None else str(value)


def _without_place(text: str) -> str:
    """A path's last part. Text with a single slash, such as a hub name, is no path."""
    if "://" in text:
        return "(a web address)"
    parts = _SEPARATOR.split(text.rstrip("/\\"))
    return parts[-1] if _ROOTED.match(text) or len(parts) > 2 else text
