"""Settings of Res-CBM and the baselines."""

from whytree.settings.base import Group


class ProbeSettings(Group):
    pass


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
