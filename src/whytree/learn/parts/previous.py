"""The parts of an earlier model. A new part follows one that responds to the same patches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Self

import numpy as np

from whytree.arrays import Bools, Floats
from whytree.learn.parts.checking import Found
from whytree.learn.parts.sample import Labelled, tokens_of
from whytree.model.edits import in_latest_words, latest_words
from whytree.model.kinds.parts import Parts, class_of_part
from whytree.model.model import Model

_PICTURES = 32
_SAME, _TWIN = 0.6, 0.3
"""Shares of places in common. A struck part's twin is sooner refused than a name is passed on."""


@dataclass(frozen=True, eq=False)
class PreviousParts:
    parts: tuple[Parts, ...] = ()
    """One part each."""
    struck: frozenset[str] = frozenset()
    named: frozenset[str] = frozenset()
    """The names that the user gave."""
    taken: frozenset[str] = frozenset()
    """Every name that a part or an edit has, which no other part may get."""
    rescaled: frozenset[str] = frozenset()
    """Those with a name that were trained at another scale, and must be trained again."""

    @classmethod
    def of(cls, model: Model, feature: str) -> Self:
        def layer(name: str) -> str:
            return name.rpartition(":")[0]

        edits, blocks = model.card.edits, (*model.struck_parts, *model.bank.blocks)
        parts = {
            name: block.keeping(np.array([row]))
            for block in blocks
            # A detector means much the same at any scale of its layer.
            if isinstance(block, Parts) and layer(block.feature) == layer(feature)
            for row, name in enumerate(block.names)
        }
        last = {edit.concept: edit.action for edit in in_latest_words(edits)}
        named = {latest_words(edit.concept, edits) for edit in edits if edit.reworded}
        named &= {name for name, part in parts.items() if part.basis == "part"}
        return cls(
            tuple(replace(part, feature=feature) for part in parts.values()),
            frozenset(n for n in parts if last.get(n) == "drop" and n not in model.concepts),
            frozenset(named),
            frozenset(parts).union(edit.concept for edit in edits),
            frozenset(name for name in named if parts[name].feature != feature),
        )

    def twins_of_struck(self, data: Labelled, found: Found) -> Bools:
        """A part that is more like one that the user left in is no twin."""
        is_struck = np.array([one.names[0] in self.struck for one in self.parts], dtype=bool)
        shared = self._shared_places(data, found)
        struck, left = (shared[:, own].max(axis=1, initial=0) for own in (is_struck, ~is_struck))
        return np.asarray(struck > np.maximum(left, _TWIN))

    def naming(self, data: Labelled, found: Found, labels: Sequence[str]) -> Found:
        """Each part takes the name of the earlier one most like it, or else the next number."""
        names, stems = [""] * len(found.labels), [labels[at] for at in found.labels]
        shared = self._shared_places(data, found)
        for row, column in sorted(np.argwhere(shared > _SAME), key=lambda at: -shared[*at]):
            (name,) = self.parts[column].names
            fits = name in self.named or class_of_part(name) == stems[row]
            if fits and not (names[row] or name in names or name in self.struck):
                names[row] = name
        for row, stem in enumerate(stems):
            numbered = (f"{stem} part {number}" for number in count(1))
            names[row] = names[row] or next(n for n in numbered if n not in {*names, *self.taken})
        return found._replace(parts=replace(found.parts, names=tuple(names)))

    def _shared_places(self, data: Labelled, found: Found) -> Floats:
        """(found, earlier): how often the one is seen at the other's best patch, in either order.

        The correlation of their logits settles a tie.
        """
        shared = np.zeros((len(found.labels), len(self.parts)))
        for label in np.unique(found.labels) if self.parts else ():
            rows = np.flatnonzero(found.labels == label)
            both = found.parts.keeping(rows), *self.parts
            weights = np.hstack([one.weights for one in both])
            bias = np.concatenate([one.bias for one in both])
            grids = data.grids[np.flatnonzero(data.present[:, label])[:_PICTURES]]
            seen = np.array([_seen_at_best(tokens_of(grid) @ weights + bias) for grid in grids])
            hits = (seen & seen.diagonal(axis1=1, axis2=2)[:, :, None]).sum(axis=0)
            shares = (hits + hits.T) / np.maximum(hits.diagonal()[:, None] + hits.diagonal(), 1)
            shares += 0.01 * np.corrcoef(tokens_of(grids[0]) @ weights, rowvar=False)
            shared[rows] = shares[: len(rows), len(rows) :]
        return shared


def _seen_at_best(logits: Floats) -> Bools:
    """(parts, parts): at each part's best patch, which parts are seen."""
    return np.asarray(logits[logits.argmax(axis=0)] > 0)
