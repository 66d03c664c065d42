"""What `discover` found, for a person to read."""

from collections.abc import Mapping
from typing import Any

from rich.text import Text

from whytree.views.terminal.lines import line, percent, table
from whytree.views.wording import counted


def discovery_lines(result: Mapping[str, Any]) -> list[Text]:
    """Each step that got new words, then the accuracy of the whole."""
    if not result["added"]:
        return [line("No candidate helps at any step, so the model is unchanged.")]
    lines = [text for node in result["nodes"] if node["added"] for text in _step_lines(node)]
    before, after = result["nec"]
    added = f"Added {counted(len(result['added']), 'concept')}"
    return [*lines, line(f"{added}; NEC went from {before:.1f} to {after:.1f}."), *_outcome(result)]


def _step_lines(node: Mapping[str, Any]) -> list[Text]:
    rows = []
    if node["confused"]:
        pairs = (f"{' and '.join(pair['classes'])} ({pair['images']})" for pair in node["confused"])
        rows.append(["confused", ", ".join(pairs)])
    for place, word in enumerate(node["added"]):
        favoured = f" (for {word['branch']})" if word["branch"] else ""
        rows.append(["" if place else "added", word["concept"] + favoured])
    change = "" if node["before"] is None else f": {_change(node)}"
    return [line((node["name"], "bold"), change), *table(rows), line()]


def _outcome(result: Mapping[str, Any]) -> list[Text]:
    if not result["images"]:
        return [line("Held-out accuracy: not measured, as no class has a second image.")]
    change = (_change(result), "bold")
    lines = [line(f"Held-out accuracy on {result['images']:,} images, by reasons alone: ", change)]
    if result["after"] <= result["before"]:
        lines.append(line("That is no gain. Keep the first model, or try other --candidates."))
    return lines


def _change(figures: Mapping[str, Any]) -> str:
    before, after, probe = (percent(figures[key]) for key in ("before", "after", "probe"))
    return f"{before} before, {after} after (a linear probe: {probe})"
