"""The table of methods."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module

from whytree.learn.task import Task
from whytree.model.model import Model
from whytree.settings import Method, Settings


@dataclass(frozen=True)
class Recipe:
    """Where a method lives, and what the workflow must do for it."""

    location: str
    """`module:function` under this package. It is imported when used, since most need torch."""
    uses_candidates: bool = True
    drops_near_duplicates: bool = True
    """Whether cleaning also removes phrases whose vectors lie close together."""
    calibrated: bool = False
    """Whether its probabilities are tempered on held-out images. The papers' recipes are not."""


RECIPES: dict[Method, Recipe] = {
    "tree": Recipe("tree.recipe:fit_tree", drops_near_duplicates=False, calibrated=True),
    "cfm": Recipe("cfm:fit_cfm"),
    "cbm": Recipe("baselines.cbm:fit_cbm"),
    "probe": Recipe("baselines.probe:fit_probe", uses_candidates=False),
    "pcbm": Recipe("baselines.pcbm:fit_pcbm"),
    "pcbm-h": Recipe("baselines.pcbm:fit_hybrid_pcbm"),
    "labo": Recipe("baselines.labo:fit_labo"),
    "lf-cbm": Recipe("baselines.label_free:fit_label_free"),
    "nbdt": Recipe("baselines.nbdt:fit_nbdt", uses_candidates=False),
    "res-cbm": Recipe("baselines.residual:fit_res_cbm"),
    "independent": Recipe("baselines.independent:fit_independent", uses_candidates=False),
}


def run_recipe(task: Task, settings: Settings) -> Model:
    """Fit `settings.method` on the whole task."""
    module, _, function = RECIPES[settings.method].location.partition(":")
    recipe: Callable[[Task, Settings], Model] = getattr(
        import_module(f"whytree.learn.{module}"), function
    )
    return replace(recipe(task, settings), method=settings.method)
