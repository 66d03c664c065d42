"""The words for an explanation, the same in a terminal and in a figure."""

from whytree.model.explanation import Explanation, Reason, Step

UNFAMILIAR = "This image is unlike the training images: doubt the answer."

_WORTH_A_MENTION = 0.2
"""What counts against a branch is listed if it is this large beside the largest contribution."""


def chance(probability: float) -> str:
    """A probability that never rounds to certainty."""
    return ">99%" if probability > 0.995 else "<1%" if probability < 0.005 else f"{probability:.0%}"


def answer(explanation: Explanation) -> str:
    if explanation.stopped and not explanation.path:
        return "unsure from the first step"
    kind_of = "some kind of " if explanation.stopped else ""
    return f"{kind_of}{explanation.label} ({chance(explanation.probability)})"


def assumptions(explanation: Explanation) -> list[str]:
    return [
        f"Assuming that {concept} is {'present' if is_present else 'absent'}."
        for concept, is_present in explanation.assumed.items()
    ]


def cautions(step: Step) -> list[str]:
    close = [f"A close call against {step.runner_up}."] * step.close_call
    overruled = f"These reasons alone favour {step.favoured}; the rest of the path decided."
    return close if step.agrees else [*close, overruled]


def largest_contribution(explanation: Explanation) -> float:
    """The scale for the bars of a whole path; never zero."""
    sizes = [abs(reason.contribution) for step in explanation.path for reason in step.reasons]
    return max([*sizes, 1e-9])


def main_reasons(step: Step, top: int, largest: float) -> list[Reason]:
    """The `top` reasons for the branch, then the weightiest against it."""
    against = [r for r in step.reasons if r.contribution < -_WORTH_A_MENTION * largest]
    return [r for r in step.reasons[:top] if r.contribution > 0] + against[-max(top // 3, 1) :]


def worded(reason: Reason) -> str:
    """A concept, and whether it counts by being there or by not being there."""
    if reason.contribution > 0:
        return reason.concept if reason.weight > 0 else f"lack of {reason.concept}"
    return f"{'missing' if reason.weight > 0 else 'against'}: {reason.concept}"
