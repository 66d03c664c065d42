"""What every kind of concept provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol, Self, TypeAlias

from numpy.typing import ArrayLike

from whytree.arrays import Floats, Ints
from whytree.data.features import Features

Basis: TypeAlias = Literal["phrase", "answer", "taught", "part"]

SEEN_ABOVE = 0.5
"""A concept is cited as seen only where it is more likely present than absent."""


class Graph(Protocol):
    """An ONNX graph under construction. Its inputs are named `embedding` and `patches`."""

    def add(self, operation: str, *inputs: ArrayLike, **attributes: Any) -> str:
        """Append an operation on earlier results, given by name, and constants. Name its result."""


@dataclass(frozen=True, eq=False)
class Concepts(ABC):
    """Some concepts of one kind, and all that is needed to score them on a new image.

    A kind is a frozen dataclass of arrays, plain values and other such dataclasses, which is all
    that the model file needs to store it. Its module defines `KIND` as the class.
    """

    basis: ClassVar[Basis]
    """A `phrase` scores a resemblance. Any other basis scores the probability of being visible."""

    names: tuple[str, ...]

    @abstractmethod
    def scores(self, features: Features) -> Floats:
        """(images, concepts)"""

    @abstractmethod
    def keeping(self, rows: Ints) -> Self:
        """These concepts alone, with the same scores as before."""

    @abstractmethod
    def to_onnx(self, graph: Graph) -> str:
        """Add `scores` to the graph, and return the name of the result."""

    @abstractmethod
    def heat(self, features: Features) -> Floats | None:
        """(images, concepts, rows, columns): where each score comes from, if that can be told."""

    @abstractmethod
    def blind_to(self, erased: Floats) -> Self:
        """The concepts as if these orthonormal directions were removed from every embedding."""

    @property
    def needs(self) -> tuple[str, ...]:
        """The names of the features that `scores` reads, beside the embedding."""
        return ()

    def evidence(self, name: str) -> str:
        """What stands behind a concept, in a few words, such as "right on 18 of 20 checks"."""
        return "unchecked"
