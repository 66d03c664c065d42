"""What an edit changed, and what that did to held-out accuracy."""

from collections.abc import Sequence

from rich.text import Text

from whytree.model.card import HeldOutFigures
from whytree.model.edits import Edit
from whytree.views.terminal.evaluation import held_out_images
from whytree.views.terminal.lines import line, percent

_DONE = {"drop": "Dropped", "erase": "Erased", "add": "Added"}


def edit_lines(
    edits: Sequence[Edit], before: HeldOutFigures | None, after: HeldOutFigures | None
) -> list[Text]:
    lines = []
    for edit in edits:
        if edit.action == "rename":
            old = edit.node or edit.class_ or edit.concept
            lines.append(line(f"Renamed {old} to {edit.name}."))
        else:
            lines.append(line(f"{_DONE[edit.action]} {edit.concept!r} {_place(edit)}."))
        if edit.with_:
            lines.append(line((f"  Dropped with it: {', '.join(edit.with_)}.", "dim")))
    if before and after:
        change = f"{percent(before.accuracy)} before, {percent(after.accuracy)} after"
        lines.append(line("Accuracy: ", (change, "bold"), f" on {held_out_images(after)}"))
    return lines


def _place(edit: Edit) -> str:
    if edit.class_:
        return f"for {edit.class_}"
    if edit.node is not None:
        return f"at {edit.node}"
    return "where it stands out" if edit.action == "add" else "everywhere"
