"""How far the teaching of a model has come."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from whytree.model.evidence import FAIR_TRIAL, Evidence, Verdict

State: TypeAlias = Literal["sound", "class_only", "unlearned", "needs_marks"]

BESIDE_TRUTH = {
    "truth_of_class_table": "Truth of each class's usual reasons",
    "seen_where_there": "Usual signs seen where they are",
    "seen_where_missing": "Usual signs seen where they are missing",
}
"""The figures that always stand beside truth, with their titles."""

_NOT_NEEDED = "it tells the classes apart no better than the concepts in use"
_STATES: dict[Verdict, tuple[State, str, str]] = {
    "sound": ("sound", "sound", _NOT_NEEDED),
    "part": ("sound", "taught as a part", "it was not borne out on other pictures, or not needed"),
    "follows_class": ("class_only", "may only recognise the class", _NOT_NEEDED),
    "class_only": ("class_only", "only recognises the class", "it misses its class's exceptions"),
    "unlearned": ("unlearned", "cannot be learned", "the model cannot see what the yeses share"),
    "checked": ("needs_marks", "not yet shown to be sound", _NOT_NEEDED),
    "one_sided": ("needs_marks", "needs more marks", "it needs pictures with it and without"),
    "unchecked": ("needs_marks", "needs more marks", "it has too few answers of yes and no"),
}


@dataclass(frozen=True)
class ConceptState:
    """One marked concept."""

    concept: str
    state: State
    label: str
    """The state in a few words."""
    why: str
    """Why the model does not weigh it, if it does not."""
    evidence: str
    marks: int
    """On single images, with those that a yes to a rival answer settled."""
    used: bool
    """Whether the model weighs it."""
    wants_click: bool


@dataclass(frozen=True)
class Teaching:
    """The part of a card that marks filled in."""

    concepts: Mapping[str, Evidence] = field(default_factory=dict)
    enough: bool = False
    """Whether the reasons rest on so many marks that more would add little."""
    on_pictures: bool = False
    """False for embeddings, in which nobody can point."""
    leans_on_class: bool = False
    """Whether it was taught as in format 2, with a guess at the class in each score."""
    truth: float | None = None
    """A fair sample of marks, against the reasons of models that were fitted without them."""
    truth_interval: list[float] | None = None
    truth_reasons: int = 0
    truth_by_model: int = 0
    truth_beats_chance: bool = False
    truth_of_class_table: float | None = None
    seen_where_there: float | None = None
    seen_where_missing: float | None = None

    def states(self, used: Collection[str]) -> list[ConceptState]:
        return [self._state(name, name in used) for name in self.concepts]

    def wants_click(self, concept: str) -> bool:
        """Yes and no have had a fair trial and failed, as they do for a sign that is small."""
        if not (self.on_pictures and (one := self.concepts.get(concept))):
            return False
        return one.has_failed and one.checks >= FAIR_TRIAL

    @property
    def advice(self) -> str:
        if self.leans_on_class:
            return (
                "Its taught reasons lean on the class, and are called seen where they are missing. "
                "`whytree fit DATA --from MODEL` teaches it afresh from its own marks."
            )
        if not self.enough:
            return "More marks should make the reasons truer."
        check = " `whytree ask --check` draws reasons to measure how true they are."
        return "More marks would add little." + check * (self.truth is None)

    def _state(self, name: str, is_used: bool) -> ConceptState:
        one = self.concepts[name]
        state, label, why = _STATES[one.verdict]
        if self.leans_on_class:
            state, label = "class_only", "leans on the class"
        elif one.verdict == "part" and not is_used:
            state = "needs_marks"
        marks, wants_click = one.checks, self.wants_click(name)
        return ConceptState(name, state, label, why, str(one), marks, is_used, wants_click)
