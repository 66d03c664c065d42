"""An image classifier that says why.

The names in `__all__` are the public interface, beside the command line and the file formats.
Everything in the subpackages may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from whytree.errors import WhytreeError, WhytreeWarning
from whytree.version import __version__ as __version__

if TYPE_CHECKING:
    from whytree.estimator import ConceptFlowClassifier, load
    from whytree.functions import embed, write_candidates
    from whytree.progress import on_progress
    from whytree.views.notebook import Explanation

__all__ = [
    "ConceptFlowClassifier",
    "Explanation",
    "WhytreeError",
    "WhytreeWarning",
    "embed",
    "load",
    "on_progress",
    "write_candidates",
]

_MODULE_OF = {"embed": "functions", "write_candidates": "functions", "on_progress": "progress"}


def __getattr__(name: str) -> Any:
    # Imported on first use: scikit-learn takes a second, which the command line should not pay.
    if name in __all__:
        return getattr(import_module(f"whytree.{_MODULE_OF.get(name, 'estimator')}"), name)
    raise AttributeError(f"module 'whytree' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
