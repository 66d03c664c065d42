"""One image's path, for someone who has not read the papers."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.text import Text

from whytree.model.explanation import Contrast, Explanation, Step
from whytree.names import listed
from whytree.views import wording
from whytree.views.terminal.lines import line, padded

_BAR_CELLS = 12


def explanation_lines(explanation: Explanation, top: int = 3) -> list[Text]:
    """The answer, then each step with its `top` reasons and what else makes up its score."""
    cautions = wording.unexplained(explanation) + wording.doubts(explanation)
    lines = [line(f"{explanation.id}: ", (wording.answer(explanation), "bold cyan"))]
    lines += (line((text, "italic")) for text in wording.assumptions(explanation))
    lines += (_caution("", text) for text in cautions)
    largest = wording.largest_contribution(explanation)
    for path in explanation.paths or [explanation.path]:
        for depth, step in enumerate(path):
            is_last, has_rival = depth == len(path) - 1, not explanation.paths
            lines += _step_lines(step, "   " * depth, is_last, has_rival, top, largest)
    lines += map(line, wording.not_seen(explanation))
    if explanation.versus is not None:
        lines += _contrast_lines(explanation.label, explanation.versus, top)
    return lines


def _step_lines(
    step: Step, indent: str, is_last: bool, has_rival: bool, top: int, largest: float
) -> Iterator[Text]:
    rival = f", not {step.runner_up} ({wording.chance(step.runner_up_probability)})" * has_rival
    branch = (step.branch, "bold"), f" ({wording.chance(step.probability)})"
    yield line((f"{indent}└─ ", "dim"), *branch, (rival, "dim"))
    margin = indent + ("      " if is_last else "   │  ")
    shown = wording.terms(step, top, largest)
    width = max((cell_len(term.text) for term in shown), default=0)
    for text, amount, evidence in shown:
        cells = max(round(_BAR_CELLS * abs(amount) / largest), 1)
        bar = padded("█" * cells, _BAR_CELLS) if evidence else "░" * cells
        yield line(
            (margin, "dim"),
            f"{padded(text, width)} {amount:+6.2f} ",
            (bar, "green" if evidence else "red" if amount < 0 else "dim"),
            (f" {evidence}" if evidence else "", "dim"),
        )
    if decider := wording.decider(step):
        yield line((margin, "dim"), (decider, "yellow" if step.decided_by == "look" else "dim"))
    others = sum(reason.contribution for reason in step.reasons) - sum(t.amount for t in shown)
    more = sum(reason.contribution != 0 for reason in step.reasons) - len(shown)
    rest = [f"{more} more {others:+z.2f}"] * (more > 0)
    rest += [f"overall look {step.unexplained:+z.2f}"] if step.unexplained else []
    rest += [f"bias {step.bias:+z.2f}"]
    yield line((f"{margin}with {', '.join(rest)}: score {step.score:+.2f}", "dim"))
    if lacks := wording.lacks_of_runner_up(step, top, largest):
        yield line((margin + lacks, "dim"))
    yield from (_caution(margin, text) for text in wording.cautions(step, top, has_rival))


def _caution(margin: str, text: str) -> Text:
    return line((margin, "dim"), (f"! {text}", "yellow"))


def _contrast_lines(label: str, versus: Contrast, top: int) -> Iterator[Text]:
    other = f"{versus.label} ({wording.chance(versus.probability)})"
    yield line((f"Why {label} and not {other}?", "bold"))
    yield line(f"  The paths part at {versus.node}: {versus.branch} or {versus.other_branch}.")
    # A concept that is not seen adds a little to the class that wants it, but is no reason for it.
    counted = [entry for entry in versus.reasons if entry.present or entry.seen is None]
    ours = [entry for entry in counted[:top] if entry.difference > 0]
    theirs = [entry for entry in counted[::-1][:top] if entry.difference < 0]
    for side, entries in ((label, ours), (versus.label, theirs)):
        if entries:
            yield line(f"  For {side}: {', '.join(map(wording.difference, entries))}")
    if unseen := versus.unseen[:top]:
        yield line(f"  Not seen, but would speak for {versus.label}: {listed(unseen, top)}")
    rest = versus.margin - sum(entry.difference for entry in ours + theirs)
    look = f"overall look {versus.unexplained:+z.2f}, " * bool(versus.unexplained)
    rest -= versus.unexplained
    yield line((f"  with {look}all else {rest:+.2f}: a lead of {versus.margin:+.2f}", "dim"))
