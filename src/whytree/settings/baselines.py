"""Settings of Res-CBM, the baselines and `discover`."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from whytree.settings.base import Group
from whytree.settings.sources import Sources


class ProbeSettings(Group):
    penalty: PositiveFloat = 0.03
    """The L2 penalty of the linear probe, and of the dense layers of the other baselines."""


class PcbmSettings(Group):
    strength: NonNegativeFloat = 0.001
    """The elastic net's strength, on standardised scores. 0 is dense; `nec` overrides it."""
    residual_penalty: PositiveFloat = 0.1
    """The L2 penalty on the layer of `pcbm-h` that bypasses the concepts."""


class LaboSettings(Group):
    scale: PositiveFloat = 1000.0
    """What a class's weights add up to."""
    rate: PositiveFloat = 0.03
    """Adam's learning rate."""
    epochs: PositiveInt = 40
    """Passes over the training images."""


class LfCbmSettings(Group):
    max_length: PositiveInt = 30
    """Drop phrases of more characters than this."""
    class_similarity: float = Field(0.9, gt=0, le=1)
    """Drop phrases whose cosine to a class's name is above this. 1 skips the filter."""
    inactive_share: float = Field(0.25, ge=0, lt=1)
    """Drop this share of the phrases: those whose five best images score lowest."""
    min_fidelity: float = Field(0.45, ge=-1, lt=1)
    """Drop concepts whose projection reaches no more than this cos-cubed on held-out images."""
    strength: NonNegativeFloat = 0.0007
    """The elastic net's strength, on standardised scores. 0 is dense; `nec` overrides it."""


class NbdtSettings(Group):
    inference: Literal["soft", "hard"] = "soft"
    """Weigh every path, or follow the best branch at each node."""
    tree_loss: NonNegativeFloat = 1.0
    """The weight of the tree's loss beside the ordinary cross-entropy."""
    penalty: PositiveFloat = 0.3
    """The L2 penalty of the layer under the tree, and of the probe that shapes the tree."""


class ResCbmSettings(Group):
    residuals: PositiveInt | None = None
    """How many residual vectors to learn. By default 15 for 100 classes, and from 10 to 30."""
    rounds: NonNegativeInt | None = None
    """How many of them to turn into words; by default all. 0 stops after stage 1."""
    candidates: Sources = ()
    """Sources of those words. By default, what the base bank leaves of `concepts`."""
    mode: Literal["in-process", "post-hoc", "direct"] = "in-process"
    """Train base and residual in turn on each batch, one after the other, or as one layer."""
    epochs: PositiveInt = 50
    """Passes over the training images in stage 1."""
    round_epochs: PositiveInt = 20
    """Passes over the training images for each word."""
    noise: NonNegativeFloat = 0.1
    """The deviation of the noise on each coordinate of a new vector."""
    similarity_weight: NonNegativeFloat = 0.1
    """The weight of the loss that draws a new vector to its nearest candidates."""
    neighbours: PositiveInt = 5
    """How many candidates draw it."""


class IndependentSettings(Group):
    penalty: PositiveFloat = 0.1
    """The L2 penalty of each concept's detector."""


class DiscoverySettings(Group):
    count: PositiveInt = 10
    """How many concepts `discover` adds, at most."""
