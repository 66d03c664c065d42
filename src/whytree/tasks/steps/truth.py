"""Old names."""

from types import SimpleNamespace
from typing import Any

from whytree.measure import truth
from whytree.measure.truth import taught_by
from whytree.tasks.evaluate import truth_figures

__all__ = ["taught_by", "truth_figures", "truth_of"]


def truth_of(*given: Any) -> Any:
    return SimpleNamespace(**truth.truth_of(*given))
