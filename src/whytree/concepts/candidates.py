"""Phrases that a model may choose its concepts from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.data.question import Question, answers_in, citing_only
from whytree.model.sources import Source
from whytree.names import folded


@dataclass(frozen=True, eq=False)
class Candidates:
    """Distinct phrases with their unit vectors."""

    texts: tuple[str, ...]
    vectors: Floats
    classes: Mapping[str, frozenset[int]] = field(default_factory=dict)
    """The classes that a phrase was listed under. A phrase not in here is open to all."""
    priorities: Mapping[str, float] = field(default_factory=dict)
    """The source's own ranking, where it has one, such as ConceptNet's edge weights."""
    origins: tuple[Source, ...] = ()
    reserves: frozenset[str] = frozenset()
    """Plain phrases that the default method keeps for the classes that no question is about."""
    questions: tuple[Question, ...] = ()
    """An answer that is no longer among `texts` is still a rival, but is never cited."""
    captions: Mapping[str, Floats] = field(default_factory=dict)
    """The vector of every caption that the questions are scored with."""
    logit_scale: float = 100.0
    """What the encoder multiplies a cosine by to make it log-odds."""

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Ints | Bools) -> Self:
        """The given rows alone."""
        chosen = np.arange(len(self))[rows]
        texts = tuple(self.texts[row] for row in chosen)
        return replace(self, texts=texts, vectors=self.vectors[chosen])

    def without(self, texts: Iterable[str]) -> Self:
        """All but these phrases, whatever their case and spacing."""
        known = set(map(folded, texts))
        return self.take(np.array([folded(text) not in known for text in self.texts], dtype=bool))

    def reworded(self, old: str, new: str) -> Self:
        """With one phrase under other words, and scored as before."""
        if folded(old) not in map(folded, self.texts):
            return self

        def renamed(texts: Iterable[str]) -> tuple[str, ...]:
            return tuple(new if folded(text) == folded(old) else text for text in texts)

        rest = self if folded(new) == folded(old) else self.without([new])
        return replace(
            rest,
            texts=renamed(rest.texts),
            classes=dict(zip(renamed(self.classes), self.classes.values(), strict=True)),
            priorities=dict(zip(renamed(self.priorities), self.priorities.values(), strict=True)),
            reserves=frozenset(renamed(self.reserves)),
            questions=tuple(one.reworded(renamed(one.answers)) for one in self.questions),
        )

    def merged(self, stand_ins: Mapping[str, str]) -> Self:
        """Without the phrases that have a stand-in. That is open wherever any of them was."""
        classes, priorities, reserves = dict(self.classes), dict(self.priorities), {*self.reserves}
        for text, stand_in in stand_ins.items():
            if text in classes and stand_in in classes:
                classes[stand_in] |= classes[text]
            else:
                classes.pop(stand_in, None)
            if text in priorities:
                priorities[stand_in] = max(priorities[text], priorities.get(stand_in, 0))
            if text not in reserves:
                reserves.discard(stand_in)
        kept = self.take(np.array([text not in stand_ins for text in self.texts], dtype=bool))
        return replace(kept, classes=classes, priorities=priorities, reserves=frozenset(reserves))

    @property
    def is_answer(self) -> Bools:
        """Which phrases answer one of the questions."""
        answers = set(map(folded, answers_in(self.questions)))
        return np.array([folded(text) in answers for text in self.texts], dtype=bool)

    def tidied(self) -> Self:
        """The same, with each of `texts` an answer to one question at most, and no other cited."""
        return replace(self, questions=tuple(citing_only(self.texts, self.questions)))

    def open_to(self, classes: Iterable[int]) -> Bools:
        """Which phrases were listed under one of these classes, or under none."""
        rows, labels = self._listings
        is_open = np.ones(len(self), dtype=bool)
        is_open[rows] = False
        is_open[rows[np.isin(labels, list(classes))]] = True
        return is_open

    @cached_property
    def _listings(self) -> Ints:
        pairs = [
            (row, c) for row, text in enumerate(self.texts) for c in self.classes.get(text, ())
        ]
        return np.array(pairs, dtype=np.intp).reshape(-1, 2).T
