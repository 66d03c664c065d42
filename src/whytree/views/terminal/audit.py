"""An audit: its verdict, and then the figures behind it."""

import textwrap
from collections.abc import Mapping
from typing import Any

from rich.text import Text

from whytree.views.terminal.lines import line, percent, section, span
from whytree.views.terminal.marks import truth_lines

_CONTROLS = {
    "accuracy": "This model",
    "reasons_alone": "Its reasons alone",
    "probe": "Linear probe (no reasons)",
    "zero_shot": "Zero-shot (class names alone)",
    "random_selected": "Random phrases, selected",
    "random_drawn": "Random phrases, drawn",
}
_CONCEPT_FIGURES = {
    "seen_when_covered": ("Seen when covered", "main reasons with a place; 0% is best"),
    "seen_when_covered_elsewhere": ("Seen when covered elsewhere", "100% is best"),
    "decoy_reasons": ("Decoys in main reasons", "by contribution; 0% is best, 50% is chance"),
    "decoy_share": ("Decoy share", "of all weights, however small"),
    "stability": ("Stability", "a class's concepts that recur on a resample"),
    "anec_5": ("At NEC 5", "accuracy"),
    "anec_mean": ("At NEC 5 to 30", "mean accuracy"),
}


def audit_lines(result: Mapping[str, Any]) -> list[Text]:
    accuracies = [
        [title, percent(result[key]), span(result["intervals"][key])]
        for key, title in _CONTROLS.items()
        if result[key] is not None
    ]
    rows = [
        [title, percent(result[key]), meaning]
        for key, (title, meaning) in _CONCEPT_FIGURES.items()
        if result.get(key) is not None
    ]
    if result["sir"] is not None:
        rows.append(["SIR", f"{result['sir']:.1f}%", "gain over drawn random phrases"])
    # Passing the decoy test alone earns no green.
    colour = "green" if result["truth_grade"] == "confirmed" else ""
    style = f"bold {'red' if result['grade'] == 'noise' else colour}"
    verdict = textwrap.wrap(result["verdict"], 96, break_on_hyphens=False)
    return [
        *(line((text, style)) for text in verdict),
        line(),
        *truth_lines("Held-out truth" if result["truth_rows"] == "held_out" else "Truth", result),
        *section("The concepts", rows),
        *section(f"Accuracy on {result['images']:,} images, with 95% intervals", accuracies),
    ]
