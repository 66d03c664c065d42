"""One image's path, for someone who has not read the papers."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.text import Text

from whytree.model.explanation import Contrast, Explanation, Step
from whytree.views.terminal.lines import line, padded
from whytree.views.wording import (
    UNFAMILIAR,
    answer,
    assumptions,
    cautions,
    chance,
    largest_contribution,
    main_reasons,
    worded,
)

_BAR_CELLS = 12


def explanation_lines(explanation: Explanation, top: int = 3) -> list[Text]:
    """The answer, then each step with its `top` reasons and what else makes up its score."""
    lines = [
        line(f"{explanation.id}: ", (answer(explanation), "bold cyan")),
        *(line((text, "italic")) for text in assumptions(explanation)),
    ]
    if explanation.unfamiliar:
        lines.append(_caution("", UNFAMILIAR))
    largest = largest_contribution(explanation)
    for depth, step in enumerate(explanation.path):
        lines += _step_lines(step, "   " * depth, depth == len(explanation.path) - 1, top, largest)
    if explanation.versus is not None:
        lines += _contrast_lines(explanation.label, explanation.versus, top)
    return lines


def _step_lines(step: Step, indent: str, is_last: bool, top: int, largest: float) -> Iterator[Text]:
    yield line(
        (f"{indent}└─ ", "dim"),
        (step.branch, "bold"),
        f" ({chance(step.probability)})",
        (f", not {step.runner_up} ({chance(step.runner_up_probability)})", "dim"),
    )
    margin = indent + ("      " if is_last else "   │  ")
    shown = main_reasons(step, top, largest)
    width = max((cell_len(worded(reason)) for reason in shown), default=0)
    for reason in shown:
        cells = max(round(_BAR_CELLS * abs(reason.contribution) / largest), 1)
        yield line(
            (margin, "dim"),
            f"{padded(worded(reason), width)} {reason.contribution:+6.2f} ",
            ("█" * cells, "green") if reason.contribution > 0 else ("░" * cells, "red"),
        )
    others = [reason.contribution for reason in step.reasons if reason not in shown]
    rest = [f"{len(others)} more {sum(others):+.2f}"] if others else []
    rest += [f"unexplained {step.unexplained:+.2f}"] if step.unexplained else []
    rest += [f"bias {step.bias:+.2f}"]
    yield line((f"{margin}with {', '.join(rest)}: score {step.score:+.2f}", "dim"))
    yield from (_caution(margin, text) for text in cautions(step))


def _caution(margin: str, text: str) -> Text:
    return line((margin, "dim"), (f"! {text}", "yellow"))


def _contrast_lines(label: str, versus: Contrast, top: int) -> Iterator[Text]:
    yield line((f"Why {label} and not {versus.label} ({chance(versus.probability)})?", "bold"))
    yield line(f"  The paths part at {versus.node}: {versus.branch} or {versus.other_branch}.")
    ours = [entry for entry in versus.reasons[:top] if entry.difference > 0]
    theirs = [entry for entry in versus.reasons[::-1][:top] if entry.difference < 0]
    for side, entries in ((label, ours), (versus.label, theirs)):
        if entries:
            listed = ", ".join(f"{entry.concept} {entry.difference:+.2f}" for entry in entries)
            yield line(f"  For {side}: {listed}")
    rest = versus.margin - sum(entry.difference for entry in ours + theirs)
    yield line((f"  with all else {rest:+.2f}: a lead of {versus.margin:+.2f}", "dim"))
