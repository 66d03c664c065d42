"""Neural-backed decision trees (Wan et al., 2021) on a frozen encoder. They have no concepts."""

import numpy as np
from scipy.sparse import csr_array

from whytree.arrays import Floats, Ints
from whytree.learn.hierarchy import asks_for_pruning, build_tree
from whytree.learn.logistic import Loss, fit_linear
from whytree.learn.losses import LOWEST_LOG_ODDS, cross_entropy
from whytree.learn.recipes import TREE_SHAPE_SETTINGS, Recipe
from whytree.learn.task import Task
from whytree.model.bank import Bank
from whytree.model.model import Model
from whytree.model.node import unnamed_nodes
from whytree.model.tree import Tree
from whytree.settings import Settings
from whytree.settings.baselines import ProbeSettings


class Nbdt(Recipe):
    """A routed tree over a linear layer: a branch's score is the mean of its classes' scores."""

    settings = (*TREE_SHAPE_SETTINGS, "nbdt")

    def fit(self, task: Task, settings: Settings) -> Model:
        tree = _induced_tree(task, settings)
        loss = _supervised_by_tree(tree, task.labels, settings.nbdt.tree_loss)
        layer = fit_linear(task.vectors, task.n_classes, loss, settings.nbdt.penalty)
        bank = Bank.of_unnamed(tree.averaging @ layer.weights.T)
        nodes = unnamed_nodes(tree, tree.averaging @ layer.bias)
        beam = 1 if settings.nbdt.inference == "hard" else None
        return Model.build(
            task.classes, tree, bank, nodes, "routed", beam=beam, converged=layer.converged
        )


def _induced_tree(task: Task, settings: Settings) -> Tree:
    """The whole binary Ward tree of a probe's weights, unless the user asked for another."""
    changes: dict[str, object] = {}
    if "source" not in settings.hierarchy.model_fields_set:
        changes["source"] = "probe"
    if task.taxonomy is None and not asks_for_pruning(settings):
        changes["quantile"] = 0
    hierarchy = settings.hierarchy.model_copy(update=changes)
    # A weakly penalised probe sets like classes against each other, and so clusters them badly.
    probe = ProbeSettings(penalty=settings.nbdt.penalty)
    return build_tree(task, settings.model_copy(update={"hierarchy": hierarchy, "probe": probe}))


def _supervised_by_tree(tree: Tree, labels: Ints, weight: float) -> Loss:
    """Cross-entropy, plus `weight` times minus the log-probability of the true path.

    That is the sum of the cross-entropies of the nodes on the path, so the paper's soft and
    hard losses are one and the same here.
    """
    means = csr_array(tree.averaging)
    starts = [span.start for span in tree.spans]
    node_of = np.repeat(np.arange(len(tree)), [len(branches) for branches in tree.branches])
    takes, passes = tree.membership.T > 0, (tree.branch_of >= 0)[node_of].T

    def loss(scores: Floats, rows: slice) -> tuple[float, Floats]:
        value, gradient = cross_entropy(scores, labels[rows])
        steps = np.ascontiguousarray(scores @ means.T)
        steps -= np.maximum.reduceat(steps, starts, axis=1)[:, node_of]
        odds = np.exp(np.maximum(steps, LOWEST_LOG_ODDS))
        totals = np.add.reduceat(odds, starts, axis=1)[:, node_of]
        taken = takes[labels[rows]]
        value += weight * float((np.log(totals[taken]) - steps[taken]).sum(dtype=np.float64))
        return value, gradient + weight * ((odds / totals * passes[labels[rows]] - taken) @ means)

    return loss


RECIPE = Nbdt()
