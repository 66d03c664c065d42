"""Detectors are concepts whose scores are probabilities. These are a fit's candidates."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

from whytree.arrays import Bools, Floats, Ints
from whytree.model.kinds.base import Concepts


class Preference(IntEnum):
    """A concept costs more on a branch as far as those of an earlier sort tell it apart."""

    TAUGHT = 0
    WORDS = 1
    UNNAMED = 2


@dataclass(frozen=True, eq=False)
class DetectorCandidates:
    """Candidate detectors of one kind. The method chooses among them and weighs them."""

    concepts: Concepts
    scores: Floats
    """(images, concepts): the probabilities to fit the weights on, as new images would get them.

    The fit sets those that are not seen to zero.
    """
    eligible: Bools
    """(branches, concepts), with the branches in the order of `Tree.membership`."""
    penalty_factor: Floats
    """(branches, concepts): scales the L1 penalty of a weight.

    It is 0 for a concept that surely holds for the whole branch, and about 3 for a poor one.
    """
    preference: Preference = Preference.WORDS

    def on(self, rows: Ints) -> Self:
        """With the scores of these images."""
        return replace(self, scores=self.scores[rows])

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
