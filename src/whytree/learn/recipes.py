"""What a method provides. No other code switches on a method's name."""

from abc import ABC, abstractmethod
from dataclasses import replace
from importlib import import_module
from typing import ClassVar

import numpy as np

from whytree.arrays import Bools, Floats, Ints, without_directions
from whytree.concepts.candidates import Candidates
from whytree.errors import missing_extra, warn
from whytree.learn.task import Task
from whytree.learn.threads import one_thread_each
from whytree.model.bank import Bank
from whytree.model.kinds.base import Concepts
from whytree.model.model import Model
from whytree.model.tree import Tree
from whytree.names import listed
from whytree.settings import SETTINGS_OF_EVERY_METHOD, Settings
from whytree.settings.parsing import flattened

CANDIDATE_SETTINGS: tuple[str, ...] = ("concepts", "budget", "nec", "cleaning", "random")
TREE_SHAPE_SETTINGS: tuple[str, ...] = ("nodes", "hierarchy")

_OWN_METHODS = {"tree": "learn.tree.recipe", "probe": "learn.probe"}
_DENSE_FROM = 0.95


class Recipe(ABC):
    """A method's fit, its refit after an edit, and its random control."""

    settings: ClassVar[tuple[str, ...]] = ()
    """The settings and groups of settings that it reads, beside those that every method does."""
    calibrated: ClassVar[bool] = False
    """Whether its probabilities are tempered on held-out images. The papers' recipes are not."""
    teaches_on_patches: ClassVar[bool] = False
    """Whether it learns from marks through the encoder's middle layers."""
    blank_marks_are_absent: ClassVar[bool] = False
    """Whether, in a table that only ticks what is present, a blank for an image means absent."""
    takes_label_sets: ClassVar[bool] = False
    """Whether an image may have several labels."""
    takes_phrases: ClassVar[bool] = True
    """Whether an edit may add a phrase to its models."""

    @abstractmethod
    def fit(self, task: Task, settings: Settings) -> Model: ...

    def refit(self, model: Model, task: Task, settings: Settings) -> Model:
        """New weights for the model's own concepts, under the objective of `fit`.

        A weight of zero stays so. This default suits a method without concepts, which has only its
        tree to keep.
        """
        vectors = without_directions(task.vectors, model.bank.erased)
        fitted = self.fit(replace(task, vectors=vectors, taxonomy=model.tree), settings)
        bank = fitted.bank if model.bank.erased is None else fitted.bank.blind_to(model.bank.erased)
        learned = {"nodes": fitted.nodes, "class_bias": fitted.class_bias}
        return replace(model, bank=bank, converged=fitted.converged, **learned)  # type: ignore[arg-type]

    def drawn_control(
        self, model: Model, random: Candidates, task: Task, settings: Settings
    ) -> Model:
        """The Concept Flow paper's control: as many phrases as the model has, taken blindly."""
        rows = np.random.default_rng(settings.seed).permutation(len(random))[: len(model.concepts)]
        return self.fit(replace(task, candidates=random.take(rows)), settings)

    def swapped_control(
        self, model: Model, random: Candidates, task: Task, settings: Settings
    ) -> Model:
        """That control for a method that selects as it trains: each concept is swapped in place."""
        drawn = random.vectors[np.arange(len(model.concepts)) % len(random)]
        bank = Bank.of_phrases(model.concepts, drawn, model.bank.unnamed)
        return self.refit_for_control(replace(model, bank=bank), task, settings)

    def refit_for_control(self, model: Model, task: Task, settings: Settings) -> Model:
        """With weights of either sign, since a blind phrase points the wrong way half the time."""
        return self.refit(model, task, settings)

    def reads(self, key: str, settings: Settings) -> bool:
        """Whether a setting, by its dotted key, has any effect on this method."""
        known = (*SETTINGS_OF_EVERY_METHOD, *self.settings)
        return any(key == name or key.startswith(f"{name}.") for name in known)

    def further_sources(self, settings: Settings) -> tuple[str, ...]:
        """The sources of `Task.bank`, for a method that has a second list of words."""
        return ()

    def detector(self, name: str, model: Model, task: Task, settings: Settings) -> Concepts | None:
        """A concept to add to a model, where the method would not score it as a plain phrase."""
        return None

    def may_add(self, model: Model, task: Task, settings: Settings) -> Bools:
        """(branches, candidates): where `discover` may put each of the task's candidates."""
        return np.ones((len(model.tree.membership), len(task.candidates)), dtype=bool)

    def shortlists(self, task: Task, tree: Tree, budget: int, settings: Settings) -> list[Ints]:
        """The candidates of each node, for a method that selects them before it trains."""
        raise NotImplementedError

    def dense_nodes(self, model: Model) -> list[bool]:
        """For each node, whether all its branches weigh all its concepts, and so any new one."""
        return [bool((n.weights != 0).sum() >= _DENSE_FROM * n.weights.size) for n in model.nodes]

    def branch_costs(self, model: Model) -> Floats:
        """What one more concept costs on each branch, to set against its gain."""
        return np.ones(len(model.tree.membership), dtype=np.float32)


def recipe_for(settings: Settings) -> Recipe:
    return recipe_named(settings.method)


def recipe_named(method: str) -> Recipe:
    """Imported on first use, since some methods need torch."""
    module = _OWN_METHODS.get(method, f"research.methods.{method.replace('-', '_')}")
    try:
        recipe: Recipe = import_module(f"whytree.{module}").RECIPE
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise missing_extra(f"The method {method}", "torch") from error
    return recipe


def run_recipe(task: Task, settings: Settings) -> Model:
    """Fit `settings.method` on the whole task."""
    recipe = recipe_for(settings)
    with one_thread_each():
        return replace(recipe.fit(task, settings), method=settings.method)


def warn_about_unused(settings: Settings) -> None:
    """Name each setting that the user changed and the method does not read."""
    recipe, changed = recipe_for(settings), flattened(settings.model_dump(exclude_defaults=True))
    unused = [key for key, _ in changed if not recipe.reads(key, settings)]
    if unused:
        flags = [key if "." in key else f"--{key.replace('_', '-')}" for key in unused]
        warn(f"--method {settings.method} has no use for {listed(flags, len(flags))}.")
