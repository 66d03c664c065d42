"""The words that a terminal, a figure and a page share, mostly those for an explanation."""

from typing import NamedTuple

from whytree.model.edits import Edit
from whytree.model.explanation import Difference, Explanation, Overruling, Reason, Step
from whytree.names import listed

UNFAMILIAR = "This image is unlike the training images: doubt the answer."

_WORTH_A_MENTION = 0.2
"""A term that is not a reason is listed if it is this large beside the path's largest one."""


class Term(NamedTuple):
    """A part of a branch's score, in words."""

    text: str
    amount: float
    evidence: str = ""
    """What stands behind it. Only a reason has this."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def edit_in_words(edit: Edit) -> str:
    place = edit.node or edit.class_
    if edit.action == "rename":
        return f"Renamed “{place or edit.concept}” to “{edit.name}”"
    if edit.reworded:
        return f"Reworded “{edit.concept}” as “{edit.reworded}”"
    verb = {"drop": "Struck out", "erase": "Erased", "discover": "Discovered"}.get(edit.action)
    return f"{verb or 'Added'} “{edit.concept}”" + (f" at “{place}”" if place else "")


def chance(probability: float) -> str:
    """A probability that never rounds to certainty."""
    return ">99%" if probability > 0.995 else "<1%" if probability < 0.005 else f"{probability:.0%}"


def answer(explanation: Explanation) -> str:
    if explanation.stopped and not explanation.path:
        return "unsure from the first step"
    if explanation.paths:
        return ", ".join(f"{one.branch} ({chance(one.probability)})" for one in explanation.steps())
    kind_of = "some kind of " if explanation.stopped else ""
    return f"{kind_of}{explanation.label} ({chance(explanation.probability)})"


def assumptions(explanation: Explanation) -> list[str]:
    return [
        f"Assuming that {concept} is {'present' if is_present else 'absent'}."
        for concept, is_present in explanation.assumed.items()
    ]


def unexplained(explanation: Explanation) -> list[str]:
    """Why the answer is not explained, if it is not."""
    if explanation.explained or not explanation.path:
        return []
    if explanation.not_seen is not None:
        return ["Not explained: a sign of something else is seen."]
    paths = explanation.paths or [explanation.path]
    if bare := [p for p in paths if not any(r.cited for step in p for r in step.reasons)]:
        what = listed([path[-1].branch for path in bare], 6) if explanation.paths else "it"
        return [f"Not explained: no reason for {what} is seen."]
    return ["Not explained: the seen reasons alone give another answer."]


def not_seen(explanation: Explanation, most: int = 12) -> list[str]:
    """The explanation of the normal class."""
    signs = explanation.not_seen
    return [f"Looked for and not seen: {listed(signs, most)}."] if signs else []


def decider(step: Step) -> str | None:
    """What decided a step, unless its own reasons did."""
    if step.decided_by == "look":
        return "Decided by overall look."
    if any(reason.cited for reason in step.reasons):
        return None
    if step.decided_by == "bias":
        return "Nothing is seen for it: it is what the other branches leave."
    return "Nothing is seen at this step: the reasons below decide."


def doubts(explanation: Explanation) -> list[str]:
    """Why a person should look at this image, if one should."""
    found = [UNFAMILIAR] * explanation.unfamiliar
    if explanation.labels is not None:
        given = (explanation.label, *explanation.labels)
        unsettled = [name for name in explanation.set or () if name not in given]
        maybe = f": it may also show {listed(unsettled, 6)}" if unsettled else ""
        return found + [f"Ask a person{maybe}."] * bool(explanation.review)
    if explanation.set is not None and len(explanation.set) != 1:
        found.append(f"Ask a person: it is {explanation.set_name}.")
    elif explanation.review:
        found.append("Ask a person.")
    return found


def cautions(step: Step, top: int, has_rival: bool = True) -> list[str]:
    against = f" against {step.runner_up}" * has_rival
    close = [f"A close call{against}."] * step.close_call
    return close if step.overruled is None else [*close, _overruling(step, step.overruled, top)]


def largest_contribution(explanation: Explanation) -> float:
    """The scale for the bars of a whole path; never zero."""
    sizes = [abs(reason.contribution) for step in explanation.steps() for reason in step.reasons]
    return max([*sizes, 1e-9])


def terms(step: Step, top: int, largest: float) -> list[Term]:
    """The `top` reasons for the branch, then the other terms that are too large to leave out."""
    cited = [reason for reason in step.reasons if reason.cited][:top]
    # A term that outweighs a reason shown is shown too, unless both are tiny.
    least = min([*(reason.contribution for reason in cited), _WORTH_A_MENTION * largest])
    least = max(least, _WORTH_A_MENTION**2 * largest)
    others = [r for r in step.reasons if not r.cited and abs(r.contribution) >= least]
    others = sorted(others, key=lambda reason: -abs(reason.contribution))[:top]
    reasons = [Term(reason.concept, reason.contribution, _evidence(reason)) for reason in cited]
    return reasons + [Term(_worded(reason), reason.contribution) for reason in others]


def lacks_of_runner_up(step: Step, top: int, largest: float) -> str | None:
    """What the runner-up lost by being absent, where that weighs as much as a reason shown."""
    cited = [reason.contribution for reason in step.reasons if reason.cited][:top]
    least = max(min(cited, default=0), _WORTH_A_MENTION * largest)
    lacks = [r for r in step.runner_up_lacks if -r.contribution >= least][:top]
    listing = ", ".join(f"{reason.concept} {reason.contribution:+.2f}" for reason in lacks)
    return f"absent, which counts against {step.runner_up}: {listing}" if lacks else None


def _evidence(reason: Reason) -> str:
    """Such as "top left; seen, right on 18 of 20 checks" or "resembles, unchecked"."""
    verb = "resembles" if reason.seen is None else "seen"
    grounds = reason.evidence if reason.evidence.startswith(verb) else f"{verb}, {reason.evidence}"
    return f"{reason.place}; {grounds}" if reason.place else grounds


def difference(entry: Difference) -> str:
    """A concept that tells two classes apart, worded as absent if it is."""
    if entry.present:
        return f"{entry.concept} {entry.difference:+.2f}"
    absent = f"lack of {entry.concept}" if entry.seen is None else f"{entry.concept} (not seen)"
    return f"{absent} {entry.difference:+.2f}"


def _worded(reason: Reason) -> str:
    """A concept that is no reason, and whether it counts by being there or by not being there."""
    if reason.present:
        return f"against: {reason.concept}"
    if reason.seen is not None:
        return f"not seen ({chance(reason.seen)}): {reason.concept}"
    return f"lack of {reason.concept}" if reason.contribution > 0 else f"missing: {reason.concept}"


def _overruling(step: Step, how: Overruling, top: int) -> str:
    shown = [entry for entry in how.reasons[:top] if entry.difference > 0]
    rest = how.margin + how.behind - sum(entry.difference for entry in shown)
    later = [*map(difference, shown), f"{'all else' if shown else 'their sum'} {rest:+.2f}"]
    return (
        f"This step alone favours {step.favoured} by {how.behind:.2f}. Later steps decided, with "
        f"{listed(later, len(later))}: a lead of {how.margin:+.2f} over {how.label}."
    )
