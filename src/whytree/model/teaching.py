"""How well each taught concept was checked, and how far the teaching of a model has come."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Verdict: TypeAlias = Literal[
    "sound", "checked", "follows_class", "class_only", "unlearned", "one_sided", "unchecked", "part"
]
"""What the checks show:

- `sound`: within a class, it tells images with the thing from images without, beyond chance.
- `checked`: nothing is known against it, but the checks are too few to say more.
- `follows_class`: its marks never differ within a class, so it may only recognise the class.
- `class_only`: they do differ, and it cannot tell which images of a class show the thing.
- `unlearned`: it does no better than chance might.
- `one_sided`: all its marks are yes, or all are no.
- `unchecked`: it has too few marks on single images to check it at all.
- `part`: its marks taught a part, which held-out pictures judge.
"""

FAIR_TRIAL, _ENOUGH_CHECKS = 20, 40
"""With so many marks a concept that can be learned shows it, and further ones add little."""

State: TypeAlias = Literal["sound", "class_only", "unlearned", "needs_marks"]

BESIDE_TRUTH = {
    "truth_of_class_table": "Truth of each class's usual reasons",
    "seen_where_there": "Usual signs seen where they are",
    "seen_where_missing": "Usual signs seen where they are missing",
}
"""The figures that always stand beside truth, with their titles."""

_NOT_NEEDED = "it tells the classes apart no better than the concepts in use"
# For each verdict: the state, that in a few words, and why the model may not weigh the concept.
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
class Evidence:
    """A check is a mark on one image, compared with the concept as taught without that mark."""

    verdict: Verdict
    yes: int
    no: int
    """These two count the checks, by their mark."""
    right: int
    by_model: int = 0
    """How many of the checks a vision-language model gave."""
    auc: float | None = None
    """How often an image marked yes scores above one marked no, with both marks left out."""
    auc_within_class: float | None = None
    """The same, for two images of one class."""

    @property
    def checks(self) -> int:
        return self.yes + self.no

    @property
    def has_failed(self) -> bool:
        """Whether its checks show that it does not see the thing, so that it may not be cited."""
        return self.verdict in ("unlearned", "class_only")

    @property
    def is_hopeless(self) -> bool:
        """Yes and no have had a fair trial and failed, as they do for a sign that is small."""
        return self.has_failed and self.checks >= FAIR_TRIAL

    @property
    def is_settled(self) -> bool:
        """Whether further marks would add little."""
        return self.checks >= _ENOUGH_CHECKS or self.verdict in ("sound", "follows_class", "part")

    def __str__(self) -> str:
        if self.verdict == "part":
            words = f"taught by {self.checks:,} marks"
        elif self.verdict in ("unchecked", "one_sided"):
            words = "unchecked"
            if self.verdict == "one_sided":
                words += f", as it was only ever marked {'yes' if self.yes else 'no'}"
        elif self.verdict == "unlearned":
            words = f"could not be learned from {self.checks:,} marks"
        else:
            words = f"right on {self.right:,} of {self.checks:,} checks"
            state, label, _ = _STATES[self.verdict]
            if state == "class_only":
                words += f", but {label}"
        if not self.by_model:
            return words
        count = "" if self.by_model == self.checks else f"{self.by_model:,} "
        return f"{words} ({count}model-labelled)"


@dataclass(frozen=True)
class ConceptState:
    """One marked concept."""

    concept: str
    state: State
    label: str
    """The state in a few words."""
    why: str
    """Why the model does not weigh it, if it does not."""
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
        """Whether a place would teach it more than a yes."""
        return self.on_pictures and concept in self.concepts and self.concepts[concept].is_hopeless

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
        verdict = self.concepts[name].verdict
        state, label, why = _STATES[verdict]
        if self.leans_on_class:
            state, label = "class_only", "leans on the class"
        elif verdict == "part" and not is_used:
            state = "needs_marks"
        return ConceptState(name, state, label, why, is_used, self.wants_click(name))
