"""Settings of the default method."""

from whytree.settings.base import Group


class TreeSettings(Group):
    pass
