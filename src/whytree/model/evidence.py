"""How well a taught concept was checked."""

from dataclasses import dataclass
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

FAIR_TRIAL, ENOUGH_CHECKS = 20, 40
"""With so many marks a concept that can be learned shows it, and further ones add little."""

_CAVEATS: dict[Verdict, str] = {
    "follows_class": "may only recognise the class",
    "class_only": "only recognises the class",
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
            if self.verdict in _CAVEATS:
                words += f", but {_CAVEATS[self.verdict]}"
        if not self.by_model:
            return words
        count = "" if self.by_model == self.checks else f"{self.by_model:,} "
        return f"{words} ({count}model-labelled)"
