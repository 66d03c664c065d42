"""Old name."""

from typing import Any, TypeAlias

Evaluation: TypeAlias = Any
