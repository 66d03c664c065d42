"""Old names, until their users have moved."""

# ruff: noqa
# mypy: ignore-errors
from whytree.learn.answers import answers_of as answers_of
