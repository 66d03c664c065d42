"""Settings of the concept sources."""

from whytree.settings.base import Group


class CleaningSettings(Group):
    pass


class NamingSettings(Group):
    pass


class LlmSettings(Group):
    pass


class WordnetSettings(Group):
    pass


class ConceptnetSettings(Group):
    pass


class RandomSettings(Group):
    pass
