"""Telling the user that a method has no use for a flag."""

from whytree.errors import warn
from whytree.names import listed
from whytree.settings import Settings
from whytree.settings.base import Group
from whytree.settings.parsing import is_default

CONCEPT_FLAGS = ("concepts", "budget", "nec")
TREE_SETTINGS = ("nodes", "hierarchy")
CFM_SETTINGS = ("allocation", "selection", "training")


def warn_if_set(settings: Settings, *names: str) -> None:
    """Warn about those of these flags or groups of settings that are not at their defaults."""
    given = []
    for name in names:
        value = getattr(settings, name)
        if isinstance(value, Group):
            given += [] if is_default(value) else [f"the {name} settings"]
        elif value != Settings.model_fields[name].default:
            given.append(f"--{name}")
    if given:
        warn(f"--method {settings.method} has no use for {listed(given, 6)}.")
