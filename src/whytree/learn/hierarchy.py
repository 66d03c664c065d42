"""The tree of classes: clustered and pruned as in the Concept Flow paper, or the user's own."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import linkage

from whytree.arrays import Bools, Floats, unit_rows
from whytree.data.image_set import Taxonomy
from whytree.data.taxonomy import leaves
from whytree.errors import WhytreeError, nearest, warn
from whytree.learn.probe import yardstick
from whytree.learn.task import Task
from whytree.model.tree import Nested, Tree
from whytree.names import listed, match_names
from whytree.settings import Settings

DEFAULT_NODES = 4
_LDA_IMAGES = 1000
_LDA_SHRINKAGE = 0.5


def build_tree(task: Task, settings: Settings) -> Tree:
    """The user's taxonomy, or else the Ward tree with every pruning rule that is set."""
    if task.taxonomy is not None:
        if asks_for_pruning(settings):
            warn("A taxonomy is used as it is, so `nodes` and the pruning settings are ignored.")
        return task.taxonomy
    merges = class_linkage(task, settings)
    # The merges to keep become nodes; any other hands its branches to its parent.
    lifted: list[list[Nested]] = [[label] for label in range(task.n_classes)]
    keep = _kept_merges(merges, task, settings)
    for (left, right), is_node in zip(merges[:, :2].astype(int), keep, strict=True):
        branches = lifted[left] + lifted[right]
        lifted.append([branches] if is_node else branches)
    return Tree.from_nested(lifted[-1])


def asks_for_pruning(settings: Settings) -> bool:
    """Whether the user chose a size for the tree, in any of the four ways."""
    rules = settings.hierarchy
    chosen = (settings.nodes, rules.quantile, rules.depth, rules.separability)
    return any(rule is not None for rule in chosen)


def class_linkage(task: Task, settings: Settings, *, by_direction: bool = False) -> Floats:
    """SciPy's linkage matrix for Ward clustering of one vector per class.

    `by_direction` groups classes that depart from the mean in the same way, however far.
    """
    if settings.hierarchy.source == "random":
        points: Floats = np.random.default_rng(settings.seed).normal(size=task.centroids.shape)
    elif settings.hierarchy.source == "probe":
        points = yardstick(task, settings).weights.T
    else:
        points = task.centroids
    if by_direction:
        points = unit_rows(points - points.mean(axis=0))
    return np.asarray(linkage(points.astype(np.float64), method="ward"))


def tree_from_taxonomy(taxonomy: Taxonomy, classes: Sequence[str]) -> Tree:
    """A named tree from nested groups. A group of one member is no decision, and is left out."""
    named = list(leaves(taxonomy))
    labels = dict(zip(named, match_names(named, classes), strict=True))
    _check_leaves(labels, classes)
    names: dict[tuple[int, ...], str] = {}

    def nested(group: Taxonomy) -> list[Nested]:
        members: list[Nested] = []
        for member in group:
            if isinstance(member, str):
                members.append(labels[member])
            elif under := tuple(sorted(labels[leaf] for leaf in leaves(member[1]))):
                members.append(nested(member[1]))
                names.setdefault(under, member[0])
        return members

    tree = Tree.from_nested(nested(taxonomy))
    return tree.named([names.get(tree.classes_at(node), "") for node in range(len(tree))])


def _check_leaves(labels: dict[str, int], classes: Sequence[str]) -> None:
    missing = [classes[label] for label in sorted({*range(len(classes))} - {*labels.values()})]
    if unknown := [leaf for leaf, label in labels.items() if label < 0]:
        guess = nearest(unknown[0], missing)
        advice = f"Did you mean {guess!r}?" if guess else "Remove it."
        raise WhytreeError(f"The taxonomy's {unknown[0]!r} is not a class of the data. {advice}")
    if missing:
        lacking = listed([repr(name) for name in missing])
        raise WhytreeError(f"The taxonomy lacks {lacking}. Give each class a place.")


def _kept_merges(merges: Floats, task: Task, settings: Settings) -> Bools:
    rules = settings.hierarchy
    keep = np.ones(len(merges), dtype=bool)
    if rules.quantile is not None:
        keep &= merges[:, 2] >= np.quantile(merges[:, 2], rules.quantile)
    if rules.depth is not None:
        keep &= _levels(merges) <= rules.depth
    if rules.separability is not None:
        keep &= _separabilities(merges, task, settings.seed) >= rules.separability
    keep[-1] = True  # the root
    count = settings.nodes if asks_for_pruning(settings) else DEFAULT_NODES
    if count is not None:
        keep[np.flatnonzero(keep)[:-count]] = False  # merges come in order of distance
    return keep


def _levels(merges: Floats) -> Floats:
    n_classes = len(merges) + 1
    levels = np.ones(n_classes + len(merges))
    for row in reversed(range(len(merges))):
        levels[merges[row, :2].astype(int)] = levels[n_classes + row] + 1
    return levels[n_classes:]


def _separabilities(merges: Floats, task: Task, seed: int) -> Floats:
    random = np.random.default_rng(seed)
    rows = [np.flatnonzero(task.labels == label) for label in range(task.n_classes)]
    accuracies = []
    for pair in merges[:, :2].astype(int):
        sides = [task.vectors[random.permutation(rows[side])[:_LDA_IMAGES]] for side in pair]
        accuracies.append(_lda_accuracy(*sides))
        rows.append(np.concatenate([rows[side] for side in pair]))
    return np.array(accuracies)


def _lda_accuracy(left: Floats, right: Floats) -> float:
    """Balanced, on a held-out half: with more dimensions than images, any split fits its own."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    if min(len(left), len(right)) < 3:
        return 0.0
    sides = np.repeat([0, 1], [len(left[::2]), len(right[::2])])
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=_LDA_SHRINKAGE, priors=[0.5, 0.5])
    lda.fit(np.vstack([left[::2], right[::2]]), sides)
    return float((1 - lda.predict(left[1::2]).mean() + lda.predict(right[1::2]).mean()) / 2)
