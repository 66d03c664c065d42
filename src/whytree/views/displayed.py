"""An explanation that shows itself, in a terminal and in a notebook."""

from whytree.model import explanation
from whytree.views.terminal.explanation import explanation_lines
from whytree.views.terminal.lines import as_html, plain


class Explanation(explanation.Explanation):
    """An image's way down the tree. Print it, display it, or read it with `to_dict()`.

    Its attributes are the keys of `whytree explain --json`.
    """

    def __str__(self) -> str:
        return plain(explanation_lines(self))

    def _repr_html_(self) -> str:
        return as_html(explanation_lines(self))
