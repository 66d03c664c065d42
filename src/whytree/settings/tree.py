"""Settings of the default method."""

from pydantic import Field, NonNegativeFloat, PositiveInt

from whytree.settings.base import Group


class TreeSettings(Group):
    branches: int = Field(12, ge=2)
    """At most this many branches at a node."""
    describe: bool = True
    """A concept must describe a branch before it may predict it. Turn this off for controls."""
    shortlist: PositiveInt = 600
    """A branch chooses among this many phrases: those that match its images best."""
    caution: NonNegativeFloat = 1.0
    """How much concepts that describe a branch poorly are held back, for truth over accuracy."""
    class_names: bool = True
    """Where a class has under 4 images, lean on what the encoder knows of its name."""
    keep_to_classes: bool = True
    """Use a phrase only for the classes that its source lists it under."""
    overall_look: bool = True
    """Let the overall look decide what the reasons leave open. Off, it is a pure bottleneck."""
