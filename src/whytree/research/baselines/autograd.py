"""What the recipes whose gradients come from torch share: batches, and Adam on a schedule."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from whytree.arrays import Floats
from whytree.learn.sampling import shuffled_batches
from whytree.learn.task import Task
from whytree.research.solvers.adam import Adam
from whytree.settings import Settings

BATCH = 256


class Schedule(NamedTuple):
    """A learning rate that is multiplied by `factor` after every `period` epochs."""

    rate: float
    factor: float = 1.0
    period: int = 1


class Optimiser:
    """Adam over some of a model's parameters. A loss moves these and no others."""

    def __init__(self, parameters: Sequence[Tensor], schedule: Schedule) -> None:
        self._parameters = list(parameters)
        self._schedule = schedule
        self._adams = [Adam(one.detach().numpy(), schedule.rate) for one in parameters]

    def step(self, loss: Tensor, epoch: int = 0) -> None:
        rate, factor, period = self._schedule
        gradients = torch.autograd.grad(loss, self._parameters)
        for adam, gradient in zip(self._adams, gradients, strict=True):
            adam.rates = rate * factor ** (epoch // period)
            adam.step(gradient.numpy())


def batches(task: Task, settings: Settings, random: np.random.Generator) -> Iterator[Tensor]:
    """One shuffled pass over the rows. With `shots`, a batch is as large as the class count."""
    size = task.n_classes if settings.shots else BATCH
    return map(torch.from_numpy, shuffled_batches(len(task.labels), size, random))


def tensor(values: ArrayLike, *, learned: bool = False) -> Tensor:
    """A float32 copy."""
    return torch.from_numpy(np.array(values, dtype=np.float32, order="C")).requires_grad_(learned)


def array(values: Tensor) -> Floats:
    """A copy that later steps leave alone."""
    return values.detach().numpy().copy()
