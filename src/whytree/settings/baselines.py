"""Settings of Res-CBM and the baselines."""

from pydantic import PositiveFloat

from whytree.settings.base import Group


class ProbeSettings(Group):
    penalty: PositiveFloat = 0.03
    """The L2 penalty of the linear probe, which `nbdt` starts from too."""


class PcbmSettings(Group):
    pass


class LaboSettings(Group):
    pass


class LfCbmSettings(Group):
    pass


class NbdtSettings(Group):
    pass


class ResCbmSettings(Group):
    pass


class IndependentSettings(Group):
    pass


class DiscoverySettings(Group):
    pass
