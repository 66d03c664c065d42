"""Post-hoc concept bottleneck models (Yuksekgonul et al., 2023)."""

from whytree.research.methods.cbm import Cbm
from whytree.settings import Settings


class Pcbm(Cbm):
    """A concept bottleneck made sparse by an elastic net."""

    settings = (*Cbm.settings, "pcbm.strength")

    def strength(self, settings: Settings) -> float:
        return settings.pcbm.strength


RECIPE = Pcbm()
