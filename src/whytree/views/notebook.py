"""An explanation that shows itself, in a terminal and in a notebook."""

from collections.abc import Callable
from typing import Self

from whytree.model import explanation
from whytree.views.terminal.explanation import explanation_lines
from whytree.views.terminal.lines import as_html, plain


class Explanation(explanation.Explanation):
    """An image's way down the tree. Print it, display it, or read it with `to_dict()`.

    Its attributes are the keys of `whytree explain --json`.
    """

    _picture_html: Callable[[], str] = str

    @classmethod
    def of(cls, found: explanation.Explanation, picture_html: Callable[[], str]) -> Self:
        """The picture is drawn only if a notebook asks for it."""
        shown = cls(**vars(found))
        shown._picture_html = picture_html
        return shown

    def __getstate__(self) -> dict[str, object]:
        """A copy leaves the picture and the model behind."""
        return {name: value for name, value in vars(self).items() if name != "_picture_html"}

    def __str__(self) -> str:
        return plain(explanation_lines(self))

    def _repr_html_(self) -> str:
        return as_html(explanation_lines(self)) + self._picture_html()
