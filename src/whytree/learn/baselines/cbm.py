"""The plain concept bottleneck: one linear layer over the scores of a bank of phrases."""

from whytree.learn.baselines.flat import bank_size, choose_bank, fit_concept_node, flat_model
from whytree.learn.baselines.unused import CFM_SETTINGS, TREE_SETTINGS, warn_if_set
from whytree.learn.task import Task
from whytree.model.model import Model
from whytree.settings import Settings


def fit_cbm(task: Task, settings: Settings, *, strength: float = 0.0) -> Model:
    """Dense, unless `nec` or an elastic net's `strength` is set."""
    warn_if_set(settings, *TREE_SETTINGS, *CFM_SETTINGS)
    bank = choose_bank(task.candidates, task.centroids, bank_size(task, settings))
    return flat_model(task, fit_concept_node(task, settings, bank.texts, bank.vectors, strength))
