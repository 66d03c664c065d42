"""The shape of a model: which classes lie down which branch."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.errors import WhytreeError
from whytree.limits import MAX_TREE_DEPTH

Nested: TypeAlias = "int | Sequence[Nested]"


class Branch(NamedTuple):
    """One way out of a node."""

    classes: tuple[int, ...]
    node: int | None
    """The node that it leads to, or None if it ends in its one class."""


@dataclass(frozen=True)
class Tree:
    """Inner nodes, the root first and each after its parent. Classes are numbered from 0."""

    branches: tuple[tuple[Branch, ...], ...]
    names: tuple[str, ...]
    """One for each node; empty until it is named."""

    @classmethod
    def from_nested(cls, nested: Sequence[Nested]) -> Self:
        """Build from lists, as in `[[0, 2], 1]`. Nodes are numbered breadth first."""
        queue = [(_unwrapped(nested), 1)]
        groups: list[list[tuple[int, int | None]]] = []
        for group, depth in queue:
            if depth > MAX_TREE_DEPTH:
                raise WhytreeError(f"The tree is over {MAX_TREE_DEPTH} levels deep. Prune it.")
            if not isinstance(group, list | tuple | range) or len(group) < 2:
                raise WhytreeError("Each node of a tree needs two branches or more.")
            groups.append([])
            for child in map(_unwrapped, group):
                if isinstance(child, Sequence):
                    groups[-1].append((-1, len(queue)))
                    queue.append((child, depth + 1))
                else:
                    groups[-1].append((operator.index(child), None))

        branches: dict[int, tuple[Branch, ...]] = {}
        for node in reversed(range(len(groups))):
            branches[node] = tuple(
                Branch((label,) if below is None else _classes_of(branches[below]), below)
                for label, below in groups[node]
            )
        classes = _classes_of(branches[0])
        if classes != tuple(range(len(classes))):
            raise WhytreeError("A tree must hold each class exactly once.")
        return cls(tuple(branches[node] for node in range(len(groups))), ("",) * len(groups))

    @classmethod
    def flat(cls, n_classes: int) -> Self:
        """One node with a branch for each class."""
        return cls.from_nested(range(n_classes))

    def to_nested(self, node: int = 0) -> list[Nested]:
        """The lists that `from_nested` builds this shape from."""
        return [
            branch.classes[0] if branch.node is None else self.to_nested(branch.node)
            for branch in self.branches[node]
        ]

    def __len__(self) -> int:
        return len(self.branches)

    def named(self, names: Sequence[str]) -> Self:
        """The same shape with other names."""
        return replace(self, names=tuple(names))

    def classes_at(self, node: int) -> tuple[int, ...]:
        """The classes under a node."""
        return _classes_of(self.branches[node])

    @cached_property
    def n_classes(self) -> int:
        return len(self.classes_at(0))

    @cached_property
    def branch_of(self) -> Ints:
        """(nodes, classes): the branch that a class takes at a node, or -1 if it lies elsewhere."""
        table = np.full((len(self), self.n_classes), -1, dtype=np.int32)
        for node, branches in enumerate(self.branches):
            for index, branch in enumerate(branches):
                table[node, list(branch.classes)] = index
        return table

    @cached_property
    def paths(self) -> tuple[tuple[tuple[int, int], ...], ...]:
        """For each class, its (node, branch) pairs from the root down."""
        return tuple(
            tuple((node, int(taken[node])) for node in np.flatnonzero(taken >= 0).tolist())
            for taken in self.branch_of.T
        )

    @cached_property
    def spans(self) -> tuple[slice, ...]:
        """Each node's columns when all branches are laid side by side."""
        ends = np.cumsum([len(branches) for branches in self.branches]).tolist()
        return tuple(map(slice, [0, *ends[:-1]], ends))

    @cached_property
    def membership(self) -> Floats:
        """(all branches, classes): 1 where the class lies down the branch."""
        table = np.zeros((self.spans[-1].stop, self.n_classes), dtype=np.float32)
        for row, branch in enumerate(branch for node in self.branches for branch in node):
            table[row, list(branch.classes)] = 1
        return table

    @cached_property
    def averaging(self) -> Floats:
        """(all branches, classes): takes the mean over each branch's classes."""
        return np.asarray(self.membership / self.membership.sum(axis=1, keepdims=True))

    def branches_over(self, label: int | None) -> list[int]:
        """The rows of `membership` that are on a class's path."""
        return [] if label is None else np.flatnonzero(self.membership[:, label]).tolist()

    def part_at(self, node: int, first: Ints, second: Ints) -> Bools:
        """Which pairs of classes both reach this node, and leave it by different branches."""
        one, other = self.branch_of[node, first], self.branch_of[node, second]
        return np.asarray((one != other) & (one >= 0) & (other >= 0))


def _unwrapped(nested: Nested) -> Nested:
    """A group of one is no decision, so it stands for its member."""
    while isinstance(nested, list | tuple | range) and len(nested) == 1:
        nested = nested[0]
    return nested


def _classes_of(branches: Sequence[Branch]) -> tuple[int, ...]:
    return tuple(sorted(label for branch in branches for label in branch.classes))
