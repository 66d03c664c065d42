"""Old names, until their users have moved."""

# ruff: noqa
# mypy: ignore-errors
from whytree.learn.answers import on_subject as on_subject
from whytree.learn.answers import unanswered_note as unanswered_note
