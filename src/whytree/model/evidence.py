"""Old names, until their users have moved."""

# ruff: noqa
# mypy: ignore-errors
from whytree.model.teaching import Evidence as Evidence

ENOUGH_CHECKS = 40
