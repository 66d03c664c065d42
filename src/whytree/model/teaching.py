"""How far the teaching of a model has come."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from whytree.model.evidence import Evidence, Verdict

State: TypeAlias = Literal["sound", "class_only", "unlearned", "needs_marks"]

_STATES: dict[Verdict, tuple[State, str]] = {
    "sound": ("sound", "sound"),
    "follows_class": ("class_only", "may only recognise the class"),
    "class_only": ("class_only", "only recognises the class"),
    "unlearned": ("unlearned", "cannot be learned"),
    "checked": ("needs_marks", "not yet shown to be sound"),
    "one_sided": ("needs_marks", "needs more marks"),
    "unchecked": ("needs_marks", "needs more marks"),
}


@dataclass(frozen=True)
class ConceptState:
    """One marked concept."""

    concept: str
    state: State
    label: str
    """The state in a few words."""
    evidence: str
    marks: int
    """On single images, with those that a yes to a rival answer settled."""
    used: bool
    """Whether the model weighs it."""


@dataclass(frozen=True)
class Teaching:
    """The part of a card that marks filled in."""

    concepts: Mapping[str, Evidence] = field(default_factory=dict)
    enough: bool = False
    """Whether the reasons rest on so many marks that more would add little."""
    truth: float | None = None
    """The marks of held-out images against the reasons of models that were fitted without them."""
    truth_interval: list[float] | None = None
    truth_reasons: int = 0
    truth_by_model: int = 0

    def states(self, used: Collection[str]) -> list[ConceptState]:
        return [
            ConceptState(name, *_STATES[one.verdict], str(one), one.checks, name in used)
            for name, one in self.concepts.items()
        ]

    @property
    def advice(self) -> str:
        if self.enough:
            return "More marks would add little. Check some reasons to measure how true they are."
        return "More marks should make the reasons truer."
