"""Old names, until their users have moved."""

# ruff: noqa
# mypy: ignore-errors
from whytree.learn.parts.pictures import CLICKS as CLICKS
from whytree.learn.parts.pictures import LEAST_GROUPS as LEAST_GROUPS
