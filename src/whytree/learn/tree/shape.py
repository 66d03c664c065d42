"""The shape of the tree: wide and shallow, since every step costs a class at least one concept."""

from math import ceil, sqrt

from scipy.cluster.hierarchy import ClusterNode, linkage, to_tree

from whytree.errors import WhytreeError, warn
from whytree.learn.task import Task
from whytree.model.tree import Nested, Tree
from whytree.settings import Settings

_FEWEST_CLASSES_TO_GROUP = 7


def choose_tree(task: Task, settings: Settings, nec: float) -> Tree:
    """A tree whose paths are short enough for `nec` concepts to give each step one."""
    if nec < 1:
        raise WhytreeError(f"Every class needs a concept, so nec cannot be {nec:g}. Use 1 or more.")
    if task.taxonomy is not None:
        return task.taxonomy
    merges = to_tree(linkage(task.centroids, "ward"))
    widest = settings.tree.branches
    tree = Tree.from_nested(_grouped(merges, widest, is_root=True))
    if _mean_depth(tree) <= nec:
        return tree
    while _mean_depth(tree) > nec:
        tree = Tree.from_nested(_grouped(merges, widest, is_root=False))
        widest *= 2
    warn(
        f"nec {nec:g} is too small to give each step of the usual tree a concept, so this tree is "
        f"shallower, with up to {max(map(len, tree.branches))} branches at a node."
    )
    return tree


def _grouped(cluster: ClusterNode, widest: int, *, is_root: bool = False) -> list[Nested]:
    """Undo a cluster's last merges, first those that would make the tree a level deeper."""
    size = cluster.count
    if size > widest:
        wanted = min(widest, max(size // 2, 2))
    elif is_root and size >= _FEWEST_CLASSES_TO_GROUP:
        wanted = ceil(sqrt(size))
    else:
        wanted = size
    room = 1
    while room * widest < size:
        room *= widest

    parts = [cluster]
    while len(parts) < wanted:
        divided = max(parts, key=lambda part: (part.count > room, part.count > 1, part.dist))
        parts = [part for part in parts if part is not divided] + [divided.left, divided.right]
    parts.sort(key=lambda part: min(part.pre_order()))
    return [part.id if part.is_leaf() else _grouped(part, widest) for part in parts]


def _mean_depth(tree: Tree) -> float:
    return sum(map(len, tree.paths)) / tree.n_classes
