"""A question about a picture, whose answers exclude one another."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Question:
    """At most one answer holds for any picture."""

    answers: tuple[str, ...]
    about: str | None = None
    """What a picture must show for the question to apply, such as "a garment with sleeves"."""
    others: tuple[str, ...] = ()
    """Rivals that are never cited: the ways to answer "none of these"."""
    caption: str | None = None
    """The words that the encoder reads, with {} for an answer: "a photo of a bird with {}"."""
    wordings: tuple[tuple[str, str], ...] = ()
    """(answer, words) pairs, for answers that the caption words otherwise, in one way or more."""
    odds: float = 1.0
    """The odds of each answer before the picture is seen. Something rare needs more proof."""
    first_words: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """(answer, words) pairs, for answers that were reworded. The encoder reads the old words."""

    @property
    def names_whole_things(self) -> bool:
        """Whether its captions read like "a long-sleeved shirt", whose rival is just "a shirt"."""
        return bool(self.about and self.wordings)
