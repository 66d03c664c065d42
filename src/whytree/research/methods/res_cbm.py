"""Res-CBM (Shang et al., 2024): free vectors beside a base bank, then a word for each of them."""

from dataclasses import replace

import numpy as np

from whytree.errors import WhytreeError, warn
from whytree.learn.recipes import CANDIDATE_SETTINGS
from whytree.learn.task import Task
from whytree.model.model import Model
from whytree.progress import progress
from whytree.research.baselines.flat import FlatRecipe, choose_bank, fit_head, flat_model
from whytree.research.baselines.residual_network import ResidualNetwork
from whytree.settings import Settings

_SMALLEST_BASE = 3
"""Two scores that are standardised against each other can only say which is the larger."""


class ResCbm(FlatRecipe):
    """One node: the base bank, the discovered words in order, then any vectors left unnamed."""

    settings = (*CANDIDATE_SETTINGS, "res_cbm")
    drawn_control = FlatRecipe.swapped_control

    def further_sources(self, settings: Settings) -> tuple[str, ...]:
        return settings.res_cbm.candidates

    def fit(self, task: Task, settings: Settings) -> Model:
        n_residuals, rounds, base_size = _sizes(task, settings)
        base = choose_bank(task.candidates, task.centroids, base_size)
        words = (task.bank() if task.bank and rounds else task.candidates).without(base.texts)
        if len(words) < rounds:
            warn(
                f"Res-CBM has {len(words)} word(s) to discover from, so {rounds - len(words)} "
                "residual vector(s) stay unnamed. Give more with --set res_cbm.candidates=SOURCE."
            )
            rounds = len(words)

        network = ResidualNetwork(task, settings, base.vectors, n_residuals)
        network.train_stage_one()
        names = list(base.texts)
        with progress("Discovering concepts", rounds) as advance:
            for _ in range(rounds):
                found = network.discover(
                    words.vectors, task.class_vectors(), keep_residual=rounds < n_residuals
                )
                names.append(words.texts[found])
                words = words.take(np.arange(len(words)) != found)
                advance(1)
        if not rounds and settings.nec is None:
            return flat_model(task, *network.bank_and_node(names))
        # The head was trained on free vectors. The model must stand on the words themselves.
        layer = fit_head(network.named_scores(), task.labels, task.n_classes, settings)
        network.replace_base(layer.weights, layer.bias)
        bank, node = network.bank_and_node(names)
        node = replace(node, penalties=np.full_like(node.weights, layer.l1))
        return flat_model(task, bank, node, layer.converged)


def _sizes(task: Task, settings: Settings) -> tuple[int, int, int]:
    """Residual vectors, rounds and base concepts. Without a budget they are near the paper's."""
    options, available = settings.res_cbm, len(task.candidates)
    total = settings.budget or 220 + 2 * task.n_classes
    usual = min(max(round(0.15 * task.n_classes), 10), 30)
    room = total if task.bank else min(total, available)
    n_residuals = options.residuals or max(options.rounds or 1, min(usual, room // 4))
    rounds = n_residuals if options.rounds is None else options.rounds
    if rounds > n_residuals:
        raise WhytreeError(
            f"res_cbm.rounds is {rounds}, but each round uses up one of {n_residuals} residual "
            "vectors. Lower it, or raise res_cbm.residuals."
        )
    # Without a bank of its own, discovery needs some of the candidates left to choose from.
    spare = 0 if task.bank else min(2 * rounds, max(available - _SMALLEST_BASE, 0))
    base_size = min(total - rounds, available - spare)
    if base_size < _SMALLEST_BASE:
        raise WhytreeError(
            f"Res-CBM needs {_SMALLEST_BASE} base concepts beside the {rounds} that it discovers. "
            "Raise --budget, or give more --concepts."
        )
    return n_residuals, rounds, base_size


RECIPE = ResCbm()
