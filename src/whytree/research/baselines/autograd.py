"""What the recipes whose gradients come from torch share: batches, and Adam on a schedule."""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from whytree.arrays import Floats
from whytree.learn.sampling import shuffled_batches
from whytree.learn.task import Task
from whytree.research.adam import Adam
from whytree.settings import Settings

BATCH = 256
"""With `shots`, a batch is as large as the class count instead."""


class Optimiser:
    """Adam over some of a model's parameters. A loss moves these and no others.

    The rate is multiplied by `factor` after every `period` epochs.
    """

    def __init__(
        self, parameters: Sequence[Tensor], rate: float, factor: float = 1.0, period: int = 1
    ) -> None:
        self._parameters, self._schedule = parameters, (rate, factor, period)
        self._adams = [Adam(one.detach().numpy(), rate) for one in parameters]

    def step(self, loss: Tensor, epoch: int = 0) -> None:
        rate, factor, period = self._schedule
        gradients = torch.autograd.grad(loss, self._parameters)
        for adam, gradient in zip(self._adams, gradients, strict=True):
            adam.rates = rate * factor ** (epoch // period)
            adam.step(gradient.numpy())


def batches(
    task: Task, settings: Settings, random: np.random.Generator, epochs: int, least: int = 0
) -> Iterator[tuple[int, Tensor]]:
    """Each batch's epoch and rows, for further epochs until there have been `least` batches."""
    size, count = task.n_classes if settings.shots else BATCH, len(task.labels)
    for epoch in range(max(epochs, ceil(least / ceil(count / size)))):
        yield from ((epoch, torch.from_numpy(one)) for one in shuffled_batches(count, size, random))


def tensor(values: ArrayLike, *, learned: bool = False) -> Tensor:
    """A float32 copy."""
    return torch.from_numpy(np.array(values, dtype=np.float32, order="C")).requires_grad_(learned)


def array(values: Tensor) -> Floats:
    """A copy that later steps leave alone."""
    return values.detach().numpy().copy()
