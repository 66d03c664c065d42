"""Label-free CBM's projection from one encoder's features to another's concept scores."""

import numpy as np
import torch
from sklearn.linear_model import RidgeCV
from torch import Tensor

from whytree.arrays import Floats, unit_rows
from whytree.learn.threads import one_thread_each
from whytree.research.baselines.autograd import Optimiser, array, tensor

_HELD_OUT_SHARE = 0.2
_FEWEST_HELD_OUT = 5
_MOST_IMAGES = 20_000
_PENALTIES = (0.01, 0.1, 1.0, 10.0)
_RATE = 1e-3
_CHECKS = 20
_STEPS_BETWEEN_CHECKS = 50


@one_thread_each()  # Torch was not yet loaded when the fit set its limit.
def learn_projection(features: Floats, targets: Floats, seed: int) -> tuple[Floats, Floats]:
    """Unit directions (concepts, width), and the cos-cubed of each on held-out images.

    Adam starts from a ridge regression, not from noise, which a small set could never train
    away. It stops at the first check that shows no gain.
    """
    order = np.random.default_rng(seed).permutation(len(features))[:_MOST_IMAGES]
    held, rest = np.split(order, [int(_HELD_OUT_SHARE * len(order))])
    if len(held) < _FEWEST_HELD_OUT:
        held = rest = order
    ridge = RidgeCV(_PENALTIES).fit(features[rest], targets[rest])
    directions = tensor(unit_rows(np.atleast_2d(ridge.coef_)), learned=True)
    training, checking = ((tensor(features[rows]), tensor(targets[rows])) for rows in (rest, held))

    def fidelity(images: Tensor, wanted: Tensor) -> Tensor:
        return cos_cubed(images @ directions.T, wanted)

    optimiser = Optimiser([directions], _RATE)
    best, its_fidelity = array(directions), array(fidelity(*checking))
    for _ in range(_CHECKS):
        for _ in range(_STEPS_BETWEEN_CHECKS):
            optimiser.step(-fidelity(*training).mean())
        reached = array(fidelity(*checking))
        if reached.mean() <= its_fidelity.mean():
            break
        best, its_fidelity = array(directions), reached
    return unit_rows(best), its_fidelity


def cos_cubed(outputs: Tensor, targets: Tensor) -> Tensor:
    """For each column, the cosine of the two after centring over the images and cubing."""
    # Scaling first changes no cosine, and keeps the cubes of small scores from vanishing.
    left, right = (
        torch.nn.functional.normalize(side - side.mean(dim=0), dim=0) ** 3
        for side in (outputs, targets)
    )
    return torch.cosine_similarity(left, right, dim=0)
