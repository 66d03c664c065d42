"""The lists that a model's candidates came from. A model keeps them, so a refit needs no file."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from whytree.arrays import Floats, Ints
from whytree.data.question import Question

FILE = "file"
"""The name of a source that the user gave, as a file or in Python."""
TYPED = "app"
"""The name of the questions that were typed into the app. Every refit has them."""

_MOST_KEPT = 20_000


@dataclass(frozen=True, eq=False)
class Source:
    """A row for each mention of a phrase. It has none where the list can be made again."""

    name: str
    """`FILE`, or a named source such as `builtin` or `llm`."""
    sha256: str
    texts: tuple[str, ...] = ()
    labels: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int32))
    """The class that each is listed under, as an index into `classes`, or -1."""
    classes: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()
    priorities: tuple[float | None, ...] = ()
    """The source's own ranking, where it has one."""
    vectors: Floats | None = None
    """Where the phrases came with them."""

    def __post_init__(self) -> None:
        count = len(self.texts)
        if (
            self.labels.shape != (count,)
            or self.labels.dtype.kind != "i"
            or not ((self.labels >= -1) & (self.labels < len(self.classes))).all()
            or len(self.priorities) not in (0, count)
            or (self.vectors is not None and self.vectors.shape[:-1] != (count,))
        ):
            raise ValueError("a list of candidates is damaged")

    @classmethod
    def of(
        cls, mentions: Iterable[tuple[str, str | None]], name: str = FILE, **fields: Any
    ) -> Self:
        """From phrases, each with the class that it is listed under, if any."""
        pairs = list(mentions)
        classes = tuple(sorted({owner for _, owner in pairs if owner is not None}))
        index: dict[str | None, int] = {owner: label for label, owner in enumerate(classes)}
        labels = np.array([index.get(owner, -1) for _, owner in pairs], dtype=np.int32)
        digest = hashlib.sha256(repr((pairs, fields.get("questions"))).encode()).hexdigest()
        return cls(name, digest, tuple(text for text, _ in pairs), labels, classes, **fields)

    @property
    def is_kept(self) -> bool:
        return bool(self.texts or self.questions)

    def to_keep(self) -> Self:
        """As small as it can be without a loss. A very long list would dwarf the model."""
        if len(self.texts) > _MOST_KEPT:
            return type(self)(self.name, self.sha256)
        if self.vectors is not None and (self.vectors.astype(np.float16) == self.vectors).all():
            return replace(self, vectors=self.vectors.astype(np.float16))
        return self
