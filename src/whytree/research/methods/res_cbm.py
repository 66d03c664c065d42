"""Res-CBM (Shang et al., 2024): free vectors beside a base bank, then a word for each of them."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from whytree.arrays import Floats
from whytree.errors import WhytreeError, warn
from whytree.learn.logistic import Layer
from whytree.learn.recipes import CANDIDATE_SETTINGS
from whytree.learn.task import Task
from whytree.model.bank import Bank
from whytree.model.model import Model
from whytree.model.node import PER_IMAGE_EPSILON, Node
from whytree.progress import progress
from whytree.research.baselines.autograd import Optimiser, array, batches, tensor
from whytree.research.baselines.flat import FlatRecipe, choose_bank, fit_head, flat_model
from whytree.settings import Settings

_L1 = 1e-5
# Each optimiser's rate, and the factor by which it falls after so many epochs.
_STAGE_ONE = (0.01, 0.6, 10)
_ROUND_BASE = (0.001, 0.5, 3)
_ROUND_RESIDUAL = (0.01, 0.5, 3)
_POST_HOC_BASE_SHARE = 0.6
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
        further = task.further_candidates
        words = (task.candidates if further is None or not rounds else further).without(base.texts)
        if len(words) < rounds:
            warn(
                f"Res-CBM has {len(words)} word(s) to discover from, so {rounds - len(words)} "
                "residual vector(s) stay unnamed. Give more with --set res_cbm.candidates=SOURCE."
            )
            rounds = len(words)

        network = _Network(task, settings, base.vectors, n_residuals)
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
        layer = fit_head(network.named_scores(), task, settings)
        network.replace_base(layer)
        return flat_model(task, *network.bank_and_node(names, layer.l1), layer.converged)


def _sizes(task: Task, settings: Settings) -> tuple[int, int, int]:
    """Residual vectors, rounds and base concepts. Without a budget they are near the paper's."""
    options, available = settings.res_cbm, len(task.candidates)
    total = settings.budget or 220 + 2 * task.n_classes
    usual = min(max(round(0.15 * task.n_classes), 10), 30)
    room = min(total, available) if task.further_candidates is None else total
    n_residuals = options.residuals or max(options.rounds or 1, min(usual, room // 4))
    rounds = n_residuals if options.rounds is None else options.rounds
    if rounds > n_residuals:
        raise WhytreeError(
            f"res_cbm.rounds is {rounds}, but each round uses up one of {n_residuals} residual "
            "vectors. Lower it, or raise res_cbm.residuals."
        )
    # Without a bank of its own, discovery needs some of the candidates left to choose from.
    spare = min(2 * rounds, max(available - _SMALLEST_BASE, 0))
    if task.further_candidates is not None:
        spare = 0
    base_size = min(total - rounds, available - spare)
    if base_size < _SMALLEST_BASE:
        raise WhytreeError(
            f"Res-CBM needs {_SMALLEST_BASE} base concepts beside the {rounds} that it discovers. "
            "Raise --budget, or give more --concepts."
        )
    return n_residuals, rounds, base_size


class _Head:
    """A linear layer from scores to classes."""

    def __init__(self, weights: Floats, bias: Floats) -> None:
        self.weights, self.bias = self.parameters = [
            tensor(one, learned=True) for one in (weights, bias)
        ]

    def __call__(self, scores: Tensor) -> Tensor:
        return torch.addmm(self.bias, scores, self.weights)

    def penalty(self) -> Tensor:
        return _L1 * (self.weights.abs().sum() + self.bias.abs().sum())


class _Network:
    """A bank of named concepts and some free vectors, each with a head of its own."""

    def __init__(self, task: Task, settings: Settings, bank: Floats, n_residuals: int) -> None:
        self._options, self._random = settings.res_cbm, np.random.default_rng(settings.seed)
        self._batches = partial(batches, task, settings, self._random)
        self._images, self._labels = tensor(task.vectors), torch.tensor(task.labels).long()
        self._bank = tensor(bank)
        self._scores = self._images @ self._bank.T
        self._vectors = tensor(self._random.normal(size=(n_residuals, bank.shape[1])), learned=True)

        def drawn(n_scores: int) -> _Head:
            """As torch starts a linear layer, but without touching its global seed."""
            values = self._random.uniform(-1, 1, (n_scores + 1, task.n_classes)) / np.sqrt(n_scores)
            return _Head(values[1:], values[0])

        self._base, self._residual = drawn(len(bank)), drawn(n_residuals)

    def train_stage_one(self) -> None:
        """The base head learns alone, and the free vectors learn what it leaves."""
        mode, epochs = self._options.mode, self._options.epochs
        switch = round(_POST_HOC_BASE_SHARE * epochs) if mode == "post-hoc" else 0
        moved = [*self._residual.parameters, self._vectors]
        first = Optimiser(self._base.parameters, *_STAGE_ONE)
        second = Optimiser(moved + self._base.parameters * (mode == "direct"), *_STAGE_ONE)
        for epoch, rows in self._batches(epochs):
            known = self._scores[rows]
            if mode == "in-process" or epoch < switch:
                first.step(self._base_loss(known, rows), epoch)
            if epoch >= switch:
                loss = self._full_loss(known, rows)
                second.step(
                    loss + self._base.penalty() if mode == "direct" else loss, epoch - switch
                )

    def discover(self, words: Floats, class_vectors: Floats, *, keep_residual: bool) -> int:
        """Trade the last free vector for one of these words, and return its row.

        The residual head has no bearing on which word is found, so it is trained only if
        `keep_residual` says that some of it will be left in the end.
        """
        vector, candidates = self._start_round(class_vectors), tensor(words)
        first = Optimiser([*self._base.parameters, vector], *_ROUND_BASE)
        second = Optimiser(self._residual.parameters, *_ROUND_RESIDUAL)
        nearest_by_loss = []
        for epoch in range(self._options.round_epochs):
            losses = []
            for _, rows in self._batches(1):
                loss = self._base_loss(self._with_score(vector, rows), rows)
                loss = loss + self._similarity_loss(vector, candidates)
                first.step(loss, epoch)
                losses.append(loss.item())
                if keep_residual:
                    known = self._with_score(vector.detach(), rows)
                    second.step(self._full_loss(known, rows), epoch)
            nearest_by_loss.append((np.mean(losses), int((candidates @ vector).argmax())))
        found = min(nearest_by_loss)[1]
        self._bank = torch.vstack([self._bank, candidates[found]])
        self._scores = torch.column_stack([self._scores, self._images @ candidates[found]])
        return found

    def named_scores(self) -> Floats:
        return array(_per_image(self._scores))

    def replace_base(self, layer: Layer) -> None:
        """Take another base head, and let what is left of the residual adapt to it."""
        self._base = _Head(layer.weights, layer.bias)
        optimiser = Optimiser([*self._residual.parameters, self._vectors], *_STAGE_ONE)
        for epoch, rows in self._batches(self._options.epochs if len(self._vectors) else 0):
            optimiser.step(self._full_loss(self._scores[rows], rows), epoch)

    def bank_and_node(self, names: list[str], l1: float = 0) -> tuple[Bank, Node]:
        """Both heads as one node, with the free vectors as its unnamed directions."""
        unnamed = range(len(self._vectors))
        bias = array(self._base.bias + self._residual.bias if unnamed else self._base.bias)
        weights = array(torch.vstack([self._base.weights, self._residual.weights]))
        node = Node.build(
            names, weights, unnamed=unnamed, penalties=l1, bias=bias, scaler="per_image"
        )
        return Bank.of_phrases(names, array(self._bank), array(normalize(self._vectors))), node

    def _start_round(self, class_vectors: Floats) -> Tensor:
        """Drop a free vector, and give the base head a row for a new one near the bank's mean."""
        self._vectors = tensor(array(self._vectors)[:-1], learned=True)
        self._residual = _Head(array(self._residual.weights)[:-1], array(self._residual.bias))
        start = array(self._bank).mean(axis=0)
        start += self._options.noise * self._random.normal(size=len(start))
        cosines = class_vectors @ start / np.linalg.norm(start)
        self._base = _Head(np.vstack([array(self._base.weights), cosines]), array(self._base.bias))
        return tensor(start, learned=True)

    def _with_score(self, vector: Tensor, rows: Tensor) -> Tensor:
        score = self._images[rows] @ normalize(vector, dim=0)
        return torch.column_stack([self._scores[rows], score])

    def _similarity_loss(self, vector: Tensor, candidates: Tensor) -> Tensor:
        count = min(self._options.neighbours, len(candidates))
        nearest = candidates[(candidates @ vector.detach()).topk(count).indices]
        return self._options.similarity_weight * (1 - nearest @ normalize(vector, dim=0)).sum()

    def _base_loss(self, known: Tensor, rows: Tensor) -> Tensor:
        logits = self._base(_per_image(known))
        return cross_entropy(logits, self._labels[rows]) + self._base.penalty()

    def _full_loss(self, known: Tensor, rows: Tensor) -> Tensor:
        free = self._images[rows] @ normalize(self._vectors).T
        named, unnamed = _per_image(torch.hstack([known, free])).tensor_split([known.shape[1]], 1)
        logits = self._base(named) + self._residual(unnamed)
        return cross_entropy(logits, self._labels[rows]) + self._residual.penalty()


def _per_image(scores: Tensor) -> Tensor:
    """Each image's scores standardised across the concepts, as `Node` does it."""
    centred = scores - scores.mean(dim=1, keepdim=True)
    deviation = centred.norm(dim=1, keepdim=True) / (scores.shape[1] - 1) ** 0.5
    return torch.div(centred, deviation + PER_IMAGE_EPSILON)


RECIPE = ResCbm()
