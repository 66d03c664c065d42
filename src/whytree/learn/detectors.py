"""Detectors are concepts whose scores are probabilities. These are a fit's candidates."""

from dataclasses import dataclass, replace
from typing import Self

from whytree.arrays import Bools, Floats, Ints
from whytree.model.kinds.base import Concepts


@dataclass(frozen=True, eq=False)
class DetectorCandidates:
    """Candidate detectors of one kind. The method chooses among them and weighs them."""

    concepts: Concepts
    scores: Floats
    """(images, concepts): the probabilities to fit the weights on, as new images would get them."""
    eligible: Bools
    """(branches, concepts), with the branches in the order of `Tree.membership`."""
    penalty_factor: Floats
    """(branches, concepts): scales the L1 penalty of a weight.

    It is 0 for a concept that surely holds for the whole branch, and about 3 for a poor one.
    """
    spread: float = 0.25
    """The penalties apply to weights on the probabilities divided by this.

    Unlike a phrase's score, a probability is not divided by its own deviation, which would let
    large weights make much of things that are never seen.
    """
    phrase_handicap: Floats | float = 0.0
    """Added to the penalty factor of every plain phrase, so that these concepts are preferred.

    It is one number, or (branches, 1).
    """

    def keeping(self, columns: Ints) -> Self:
        """These candidates alone."""
        if len(columns) == len(self.concepts.names):
            return self
        return replace(
            self,
            concepts=self.concepts.keeping(columns),
            scores=self.scores[:, columns],
            eligible=self.eligible[:, columns],
            penalty_factor=self.penalty_factor[:, columns],
        )
