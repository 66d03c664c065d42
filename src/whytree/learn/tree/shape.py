"""The shape of the tree: wide and shallow, since every step costs a class at least one concept."""

from collections.abc import Sequence
from math import ceil, sqrt

from scipy.cluster.hierarchy import ClusterNode, to_tree

from whytree.errors import WhytreeError, warn
from whytree.learn.hierarchy import asks_for_pruning, build_tree, class_linkage
from whytree.learn.task import Task
from whytree.model.tree import Nested, Tree
from whytree.settings import Settings

_FEWEST_CLASSES_TO_GROUP = 7
"""Fewer classes are easier to read side by side, and a group would cost each of them a concept."""


def choose_tree(task: Task, settings: Settings, nec: float) -> Tree:
    """A tree whose paths are short enough for `nec` concepts to give each step one."""
    if nec < 1:
        raise WhytreeError(f"Every class needs a concept, so nec cannot be {nec:g}. Use 1 or more.")
    if task.label_sets is not None:
        return Tree.flat(task.n_classes)
    if task.taxonomy is not None or asks_for_pruning(settings):
        return _tree_asked_for(task, settings, nec)

    # A group shares its concepts, and a concept is a direction.
    merges = to_tree(class_linkage(task, settings, by_direction=True))
    size, widest = task.n_classes, settings.tree.branches
    at_root = min(widest, size // 2 if size >= _FEWEST_CLASSES_TO_GROUP else size)
    tree = _with_normal_at_root(_grouped(merges, at_root, widest), task.normal)
    if mean_depth(tree) <= nec:
        return tree
    while mean_depth(tree) > nec:
        tree = _with_normal_at_root(_grouped(merges, min(widest, size), widest), task.normal)
        widest *= 2
    warn(
        f"nec {nec:g} is too small to give each step of the usual tree a concept, so this tree is "
        f"shallower, with up to {max(map(len, tree.branches))} branches at a node."
    )
    return tree


def mean_depth(tree: Tree) -> float:
    """The number of steps on a class's path, on average."""
    return sum(map(len, tree.paths)) / tree.n_classes


def _with_normal_at_root(branches: list[Nested], normal: int | None) -> Tree:
    """It has no sign, so it would keep any group that it lay in from having one."""

    def without(group: Sequence[Nested]) -> list[Nested]:
        kept = (one for one in group if one != normal)
        return [without(one) if isinstance(one, Sequence) else one for one in kept]

    return Tree.from_nested(branches if normal is None else [*without(branches), normal])


def _tree_asked_for(task: Task, settings: Settings, nec: float) -> Tree:
    tree = build_tree(task, settings)
    if (depth := mean_depth(tree)) > nec:
        raise WhytreeError(
            f"This tree's paths have {depth:.1f} steps on average, and nec {nec:g} cannot give "
            f"each a concept. Use --nec {ceil(depth)} or more, or a shallower tree."
        )
    return tree


def _grouped(cluster: ClusterNode, count: int, widest: int) -> list[Nested]:
    """`count` branches, by undoing the last merges: first those that would cost another level."""
    room = 1
    while room * widest < cluster.count:
        room *= widest
    parts = [cluster]
    while len(parts) < count:
        divided = max(parts, key=lambda part: (part.count > room, part.count > 1, part.dist))
        parts = [part for part in parts if part is not divided] + [divided.left, divided.right]
    parts.sort(key=lambda part: min(part.pre_order()))
    return [
        part.id if part.is_leaf() else _grouped(part, _branch_count(part.count, widest), widest)
        for part in parts
    ]


def _branch_count(n_classes: int, widest: int) -> int:
    return n_classes if n_classes <= widest else min(widest, ceil(sqrt(n_classes)))
