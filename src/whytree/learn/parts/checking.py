"""Old names, until their users have moved."""

# ruff: noqa
# mypy: ignore-errors
from typing import Any

Found = Any


def too_few(data: Any, least: int) -> set[int]:
    return set(range(data.present.shape[1])) - set(data.labels_with_enough(least))
