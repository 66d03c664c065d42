"""Old names, until their users have moved."""

# ruff: noqa
# mypy: ignore-errors
from whytree.learn.parts.taught import first_detector as first_detector
