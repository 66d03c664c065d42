"""Res-CBM's two layers, and the training of both its stages (Shang et al., 2024)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from whytree.arrays import Floats
from whytree.learn.task import Task
from whytree.model.bank import Bank
from whytree.model.node import PER_IMAGE_EPSILON, Node
from whytree.research.baselines.autograd import Optimiser, Schedule, array, batches, tensor
from whytree.settings import Settings

_L1 = 1e-5
_STAGE_ONE = Schedule(0.01, 0.6, 10)
_ROUND_BASE = Schedule(0.001, 0.5, 3)
_ROUND_RESIDUAL = Schedule(0.01, 0.5, 3)
_POST_HOC_BASE_SHARE = 0.6


@dataclass(frozen=True, eq=False)
class Head:
    """A linear layer from scores to classes."""

    weights: Tensor
    bias: Tensor

    @classmethod
    def of(cls, weights: Floats, bias: Floats) -> Self:
        return cls(tensor(weights, learned=True), tensor(bias, learned=True))

    @classmethod
    def drawn(cls, n_scores: int, n_classes: int, random: np.random.Generator) -> Self:
        """As torch starts a linear layer, but without touching its global seed."""
        values = random.uniform(-1, 1, (n_scores + 1, n_classes)) / np.sqrt(n_scores)
        return cls.of(values[1:], values[0])

    @property
    def parameters(self) -> list[Tensor]:
        return [self.weights, self.bias]

    def __call__(self, scores: Tensor) -> Tensor:
        return torch.addmm(self.bias, scores, self.weights)

    def penalty(self) -> Tensor:
        return _L1 * (self.weights.abs().sum() + self.bias.abs().sum())


class ResidualNetwork:
    """A bank of named concepts and some free vectors, each with a head of its own."""

    def __init__(self, task: Task, settings: Settings, bank: Floats, n_residuals: int) -> None:
        self._task, self._settings, self._options = task, settings, settings.res_cbm
        self._random = np.random.default_rng(settings.seed)
        self._images = tensor(task.vectors)
        self._labels = torch.tensor(task.labels, dtype=torch.long)
        self._bank = tensor(bank)
        self._scores = self._images @ self._bank.T
        self._vectors = tensor(self._random.normal(size=(n_residuals, bank.shape[1])), learned=True)
        self._base = Head.drawn(len(bank), task.n_classes, self._random)
        self._residual = Head.drawn(n_residuals, task.n_classes, self._random)

    def train_stage_one(self) -> None:
        """The base head learns alone, and the free vectors learn what it leaves."""
        mode, epochs = self._options.mode, self._options.epochs
        switch = round(_POST_HOC_BASE_SHARE * epochs) if mode == "post-hoc" else 0
        moved = [*self._residual.parameters, self._vectors]
        first = Optimiser(self._base.parameters, _STAGE_ONE)
        second = Optimiser(moved + self._base.parameters * (mode == "direct"), _STAGE_ONE)
        for epoch in range(epochs):
            for rows in batches(self._task, self._settings, self._random):
                known = self._scores[rows]
                if mode == "in-process" or epoch < switch:
                    first.step(self._base_loss(known, rows), epoch)
                if epoch >= switch:
                    loss = self._full_loss(known, rows)
                    loss = loss + self._base.penalty() if mode == "direct" else loss
                    second.step(loss, epoch - switch)

    def discover(self, words: Floats, class_vectors: Floats, *, keep_residual: bool) -> int:
        """Trade the last free vector for one of these words, and return its row.

        The residual head has no bearing on which word is found, so it is trained only if
        `keep_residual` says that some of it will be left in the end.
        """
        vector = self._start_round(class_vectors)
        candidates = tensor(words)
        first = Optimiser([*self._base.parameters, vector], _ROUND_BASE)
        second = Optimiser(self._residual.parameters, _ROUND_RESIDUAL)
        nearest_by_loss = []
        for epoch in range(self._options.round_epochs):
            losses = []
            for rows in batches(self._task, self._settings, self._random):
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
        """What the base head sees of each training image."""
        return array(_per_image(self._scores))

    def replace_base(self, weights: Floats, bias: Floats) -> None:
        """Take a new base head, and let what is left of the residual adapt to it."""
        self._base = Head.of(weights, bias)
        if not len(self._vectors):
            return
        optimiser = Optimiser([*self._residual.parameters, self._vectors], _STAGE_ONE)
        for epoch in range(self._options.epochs):
            for rows in batches(self._task, self._settings, self._random):
                optimiser.step(self._full_loss(self._scores[rows], rows), epoch)

    def bank_and_node(self, names: list[str]) -> tuple[Bank, Node]:
        """Both heads as one node, with the free vectors as its unnamed directions."""
        bias = self._base.bias + self._residual.bias if len(self._vectors) else self._base.bias
        weights = array(torch.vstack([self._base.weights, self._residual.weights]))
        unnamed = range(len(self._vectors))
        node = Node.build(names, weights, unnamed=unnamed, bias=array(bias), scaler="per_image")
        return Bank.of_phrases(names, array(self._bank), array(normalize(self._vectors))), node

    def _start_round(self, class_vectors: Floats) -> Tensor:
        """Drop a free vector, and give the base head a row for a new one near the bank's mean."""
        self._vectors = tensor(array(self._vectors)[:-1], learned=True)
        self._residual = Head.of(array(self._residual.weights)[:-1], array(self._residual.bias))
        start = array(self._bank).mean(axis=0)
        start += self._options.noise * self._random.normal(size=len(start))
        cosines = class_vectors @ start / np.linalg.norm(start)
        self._base = Head.of(
            np.vstack([array(self._base.weights), cosines]), array(self._base.bias)
        )
        return tensor(start, learned=True)

    def _with_score(self, vector: Tensor, rows: Tensor) -> Tensor:
        return torch.column_stack(
            [self._scores[rows], self._images[rows] @ normalize(vector, dim=0)]
        )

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
