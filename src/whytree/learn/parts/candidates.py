"""Old names, until their users have moved."""

# ruff: noqa
# mypy: ignore-errors
from whytree.learn.parts.fit import part_columns as part_columns
