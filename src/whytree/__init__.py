"""An image classifier that says why."""

__version__ = "0.1.0"
