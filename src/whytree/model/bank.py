"""The concept bank: each concept once, with the way to score it. Only the bank sees features."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from whytree.arrays import Bools, Floats, without_directions
from whytree.data.features import Features
from whytree.model.kinds.base import SEEN_ABOVE, Concepts
from whytree.model.kinds.phrases import Phrases

SUREST = 0.999
"""No probability counts for more than this one, since the encoder is never that reliable."""


@dataclass(frozen=True, eq=False)
class Bank:
    """Turns features into a matrix of scores: the named concepts, then the unnamed directions."""

    blocks: tuple[Concepts, ...]
    unnamed: Floats
    """(directions, width): learned directions, whose part in an answer is "unexplained"."""
    rivals: tuple[tuple[str, ...], ...] = ()
    """Sets of concepts that answer one question, so that at most one of each is cited."""
    erased: Floats | None = None
    """Orthonormal directions of the embedding that an edit made every concept blind to."""
    erased_concepts: Floats | None = None
    """The direction of each concept that was erased. The overall look ignores what goes with it."""

    @classmethod
    def of_phrases(
        cls, names: Sequence[str], directions: ArrayLike, unnamed: ArrayLike | None = None
    ) -> Self:
        """`directions` is (names, width), and may have no rows."""
        named = np.array(directions, dtype=np.float32, order="C")
        others = named[:0] if unnamed is None else np.array(unnamed, dtype=np.float32, order="C")
        return cls((Phrases(tuple(names), named),) if len(names) else (), others)

    @classmethod
    def of_unnamed(cls, directions: Floats) -> Self:
        """The bank of a model that gives no reasons."""
        return cls.of_phrases((), directions[:0], directions)

    @property
    def width(self) -> int:
        """The length of the embeddings that it takes."""
        return int(self.unnamed.shape[1])

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(name for block in self.blocks for name in block.names)

    @cached_property
    def column_of(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    @cached_property
    def block_of(self) -> dict[str, Concepts]:
        """The block that holds each concept, which knows its basis and its evidence."""
        return {name: block for block in self.blocks for name in block.names}

    @cached_property
    def evidence(self) -> dict[str, str]:
        """What stands behind each concept, in a few words."""
        return {name: block.evidence(name) for name, block in self.block_of.items()}

    @cached_property
    def rivals_of(self) -> dict[str, frozenset[str]]:
        """For each answer to a question, the other answers."""
        found: dict[str, frozenset[str]] = {}
        for answers in self.rivals:
            for name in answers:
                found[name] = found.get(name, frozenset()).union(answers) - {name}
        return found

    @property
    def needs(self) -> tuple[str, ...]:
        """The names of the features to ask the encoder for, beside the embedding."""
        return tuple(sorted({name for block in self.blocks for name in block.needs}))

    @cached_property
    def phrases(self) -> dict[str, Floats]:
        """The direction of each concept whose score is linear in the embedding."""
        linear = (block for block in self.blocks if isinstance(block, Phrases) and block.is_linear)
        return {
            name: direction
            for block in linear
            for name, direction in zip(block.names, block.directions, strict=True)
        }

    @cached_property
    def directions(self) -> Floats | None:
        """(columns, width), if all the scores are linear in the embedding."""
        if len(self.phrases) < len(self.names):
            return None
        return np.vstack([*self.phrases.values(), self.unnamed])

    def scores(self, features: Features) -> Floats:
        """(images, columns)"""
        named = [block.scores(features) for block in self.blocks]
        return np.hstack([*named, features.vectors @ self.unnamed.T])

    @cached_property
    def contests(self) -> list[list[int]]:
        """The columns of each set of rivals."""
        return [[self.column_of[name] for name in answers] for answers in self.rivals]

    @cached_property
    def is_probability(self) -> Bools:
        """(columns,)"""
        named = [block.basis != "phrase" for block in self.blocks for _ in block.names]
        return np.array(named + [False] * len(self.unnamed), dtype=bool)

    def strengths(self, scores: Floats) -> Floats:
        """The scores as `gated` nodes take them, with zero for a concept that loses to a rival.

        A probability becomes one half plus its log-odds: what is clearly seen counts for more.
        """
        kept, columns = scores.copy(), self.is_probability
        odds = np.clip(scores[:, columns], 1 - SUREST, SUREST)
        kept[:, columns] = SEEN_ABOVE + np.log(odds / (1 - odds))
        for rivals in self.contests:
            kept[:, rivals] *= scores[:, rivals].argmax(axis=1)[:, None] == range(len(rivals))
        return kept

    def heat(self, features: Features, names: Collection[str]) -> dict[str, Floats]:
        """For the first image, a (rows, columns) map of each of these concepts that has one."""
        maps: dict[str, Floats] = {}
        for block in self.keeping(names).blocks:
            if (heat := block.heat(features)) is not None:
                maps |= dict(zip(block.names, heat[0], strict=True))
        return {name: maps[name] for name in names if name in maps}

    def keeping(self, names: Iterable[str], unnamed: Sequence[int] | None = None) -> Self:
        """These concepts alone, in the bank's order, and the given unnamed directions or all."""
        wanted, blocks = set(names), []
        for block in self.blocks:
            rows = np.flatnonzero([name in wanted for name in block.names])
            if len(rows):
                blocks.append(block if len(rows) == len(block.names) else block.keeping(rows))
        rivals = (tuple(name for name in answers if name in wanted) for answers in self.rivals)
        return replace(
            self,
            blocks=tuple(blocks),
            unnamed=self.unnamed if unnamed is None else self.unnamed[list(unnamed)],
            rivals=tuple(dict.fromkeys(answers for answers in rivals if len(answers) > 1)),
        )

    def adding(self, concepts: Concepts) -> Self:
        """With these concepts too, which are made blind to whatever was erased."""
        blind = concepts if self.erased is None else concepts.blind_to(self.erased)
        return replace(self, blocks=(*self.blocks, blind))

    def blind_to(self, erased: Floats) -> Self:
        """As if these orthonormal directions, which span any erased before, left the embedding."""
        return replace(
            self,
            blocks=tuple(block.blind_to(erased) for block in self.blocks),
            unnamed=without_directions(self.unnamed, erased),
            erased=erased,
        )
