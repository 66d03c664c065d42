"""The parts of an earlier model. A new part follows one that responds to the same patches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Self

import numpy as np

from whytree.learn.parts.calibration import FittedPart
from whytree.learn.parts.pictures import Pictures
from whytree.model.edits import in_latest_words, latest_words
from whytree.model.kinds.parts import Parts, class_of_part, tokens_of
from whytree.model.model import Model

_PICTURES = 32
_SAME, _TWIN = 0.6, 0.3
"""Shares of places in common. A struck part's twin is sooner refused than a name is passed on."""


@dataclass(frozen=True, eq=False)
class PreviousParts:
    by_name: Mapping[str, Parts] = field(default_factory=dict)
    """Each block holds one part."""
    struck: frozenset[str] = frozenset()
    named: frozenset[str] = frozenset()
    """The names that the user gave."""
    taken: frozenset[str] = frozenset()
    """Every name that a part or an edit has, which no other part may get."""
    rescaled: frozenset[str] = frozenset()
    """Those with a name that were trained at another scale, and must be trained again."""

    @classmethod
    def of(cls, model: Model, feature: str) -> Self:
        # A detector means much the same at any scale of its layer.
        edits, layer = model.card.edits, feature.rpartition(":")[0]
        parts = {
            name: block.keeping(np.array([row]))
            for block in (*model.struck_parts, *model.bank.blocks)
            if isinstance(block, Parts) and block.feature.rpartition(":")[0] == layer
            for row, name in enumerate(block.names)
        }
        last = {edit.concept: edit.action for edit in in_latest_words(edits)}
        named = {latest_words(edit.concept, edits) for edit in edits if edit.reworded}
        named &= {name for name, part in parts.items() if part.basis == "part"}
        return cls(
            {name: replace(part, feature=feature) for name, part in parts.items()},
            struck=frozenset(n for n in parts if last.get(n) == "drop" and n not in model.concepts),
            named=frozenset(named),
            taken=frozenset(parts).union(edit.concept for edit in edits),
            rescaled=frozenset(name for name in named if parts[name].feature != feature),
        )

    def is_twin_of_struck(self, part: FittedPart, pictures: Pictures) -> bool:
        """A part that is more like one that the user left in is no twin."""
        shared = self._shared_places(part, pictures) if self.struck else {}
        closest = max(shared, key=shared.__getitem__, default="")
        return closest in self.struck and shared[closest] > _TWIN

    def with_names(
        self, parts: Sequence[FittedPart], pictures: Pictures, classes: Sequence[str]
    ) -> list[FittedPart]:
        """Each part takes the name of the earlier one most like it, or else the next number."""
        names, stems = [""] * len(parts), [classes[part.classes[0]] for part in parts]
        matches = [
            (share, row, name)
            for row, part in enumerate(parts)
            for name, share in self._shared_places(part, pictures).items()
            if share > _SAME and (name in self.named or class_of_part(name) == stems[row])
        ]
        for _, row, name in sorted(matches, key=lambda match: -match[0]):
            if not (names[row] or name in names or name in self.struck):
                names[row] = name
        for row, stem in enumerate(stems):
            numbered = (f"{stem} part {number}" for number in count(1))
            names[row] = names[row] or next(n for n in numbered if n not in {*names, *self.taken})
        return [part.changed(names=(name,)) for part, name in zip(parts, names, strict=True)]

    def _shared_places(self, part: FittedPart, pictures: Pictures) -> dict[str, float]:
        """For each earlier part, how often either of the two is seen at the other's best patch.

        The correlation of their logits settles a tie.
        """
        if not self.by_name:
            return {}
        joined = Parts.joined([part.block, *self.by_name.values()])
        grids = pictures.grids[np.flatnonzero(pictures.present[:, part.classes[0]])[:_PICTURES]]
        hits = np.zeros((len(joined.names), len(joined.names)))
        for grid in grids:
            logits = tokens_of(grid) @ joined.weights + joined.bias
            is_seen = logits[logits.argmax(axis=0)] > 0  # Row i is at the best patch of part i.
            hits += is_seen & is_seen.diagonal()[:, None]
        shares = (hits[0] + hits[:, 0]) / np.maximum(hits[0, 0] + hits.diagonal(), 1)
        shares += 0.01 * np.asarray(np.corrcoef((tokens_of(grids[0]) @ joined.weights).T))[0]
        return dict(zip(self.by_name, shares[1:].tolist(), strict=True))
