"""Old names, until their users have moved."""

# ruff: noqa
# mypy: ignore-errors
from whytree.learn.teaching.concepts import yes_no_marks

teachable = yes_no_marks
