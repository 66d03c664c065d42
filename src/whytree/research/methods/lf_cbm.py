"""The Label-free CBM (Oikarinen et al., 2023): filters, a learned projection, a sparse layer."""

import numpy as np

from whytree.arrays import Bools, Floats, class_means
from whytree.concepts.candidates import Candidates
from whytree.encode.libraries import import_torch
from whytree.errors import WhytreeError
from whytree.learn.recipes import CANDIDATE_SETTINGS
from whytree.learn.task import Task
from whytree.model.model import Model
from whytree.research.baselines.flat import FlatRecipe, bank_size, choose_bank, fit_bottleneck
from whytree.settings import Settings
from whytree.settings.baselines import LfCbmSettings

_BEST_IMAGES = 5
_SCORES_AT_ONCE = 2**24


class LabelFree(FlatRecipe):
    """Each concept is a direction among the features that imitates its image-text score."""

    settings = (*CANDIDATE_SETTINGS, "lf_cbm", "concept_backbone")

    def fit(self, task: Task, settings: Settings) -> Model:
        options = settings.lf_cbm
        space = task.vectors if task.concept_space is None else task.concept_space
        centroids = class_means(space, task.labels, task.n_classes)
        bank = choose_bank(_filtered(task, space, options), centroids, bank_size(task, settings))
        # With one encoder for both jobs, each phrase's own vector is the exact projection.
        directions = bank.vectors
        if task.concept_space is not None:
            import_torch("lf-cbm with a second encoder")
            from whytree.research.baselines.projection import learn_projection

            targets = space @ bank.vectors.T
            directions, fidelity = learn_projection(task.vectors, targets, settings.seed)
            faithful = fidelity > options.min_fidelity
            bank, directions = _kept(bank, faithful, "min_fidelity", "Lower"), directions[faithful]
        return fit_bottleneck(task, settings, bank.texts, directions, options.strength)

    def drawn_control(
        self, model: Model, random: Candidates, task: Task, settings: Settings
    ) -> Model:
        if task.concept_space is None:  # The filters would choose among the drawn phrases.
            return self.swapped_control(model, random, task, settings)
        return super().drawn_control(model, random, task, settings)


def _filtered(task: Task, space: Floats, options: LfCbmSettings) -> Candidates:
    """Cleaning has already removed class names and near-duplicates."""
    short = np.array([len(text) <= options.max_length for text in task.candidates.texts])
    pool = _kept(task.candidates, short, "max_length", "Raise")
    if options.class_similarity < 1:
        likeness = (pool.vectors @ task.class_vectors().T).max(axis=1)
        pool = _kept(pool, likeness <= options.class_similarity, "class_similarity", "Raise")
    activity = _activity(pool.vectors, space)
    return pool.take(activity >= np.quantile(activity, options.inactive_share, method="lower"))


def _activity(phrases: Floats, images: Floats) -> Floats:
    """Each phrase's mean score on the few images that show it most."""
    best = min(_BEST_IMAGES, len(images))
    parts = np.array_split(phrases, 1 + len(phrases) * len(images) // _SCORES_AT_ONCE)
    return np.concatenate(
        [np.partition(part @ images.T, -best, axis=1)[:, -best:].mean(axis=1) for part in parts]
    )


def _kept(pool: Candidates, passes: Bools, setting: str, remedy: str) -> Candidates:
    if not passes.any():
        raise WhytreeError(
            f"None of {len(pool)} concepts passes the filter lf_cbm.{setting}. "
            f"{remedy} it with --set, or give other --concepts."
        )
    return pool.take(passes)


RECIPE = LabelFree()
