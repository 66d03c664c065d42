"""Settings of the default method."""

from pydantic import Field, NonNegativeFloat, PositiveInt

from whytree.settings.base import Group


class TreeSettings(Group):
    branches: int = Field(12, ge=2)
    """At most this many branches at a node."""
    describe: bool = True
    """A concept must describe a branch before it may predict it. Turn this off for controls."""
    shortlist: PositiveInt = 250
    """A branch chooses among this many phrases: those that match its images best."""
    caution: NonNegativeFloat = 1.0
    """How much doubtful concepts are held back. More gives truer reasons and less accuracy."""
