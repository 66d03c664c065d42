"""The plain concept bottleneck: one linear layer over the scores of a bank of phrases."""

from whytree.learn.recipes import CANDIDATE_SETTINGS
from whytree.learn.task import Task
from whytree.model.model import Model
from whytree.research.baselines.flat import FlatRecipe, bank_size, choose_bank, fit_bottleneck
from whytree.settings import Settings


class Cbm(FlatRecipe):
    """Dense, unless `nec` is set."""

    settings = CANDIDATE_SETTINGS

    def fit(self, task: Task, settings: Settings) -> Model:
        bank = choose_bank(task.candidates, task.centroids, bank_size(task, settings))
        return fit_bottleneck(task, settings, bank.texts, bank.vectors, self.strength(settings))

    def strength(self, settings: Settings) -> float:
        """Of the elastic net."""
        return 0.0


RECIPE = Cbm()
