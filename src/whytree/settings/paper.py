"""Settings of the Concept Flow recipe."""

from whytree.settings.base import Group


class HierarchySettings(Group):
    pass


class AllocationSettings(Group):
    pass


class SelectionSettings(Group):
    pass


class TrainingSettings(Group):
    pass
