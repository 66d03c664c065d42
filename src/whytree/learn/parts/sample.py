"""Old names, until their users have moved."""

# ruff: noqa
# mypy: ignore-errors
from whytree.learn.parts.pictures import part_feature as part_feature
from whytree.learn.parts.pictures import Pictures

Labelled = Pictures
