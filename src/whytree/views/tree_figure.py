"""A model's tree as a figure, with each part's crops."""

from collections.abc import Iterator
from pathlib import Path

from matplotlib.axes import Axes

from whytree.model.model import Model
from whytree.model.summary import branch_weights
from whytree.views.figure import CROP, FAINT, LINE, draw_crops, drawing, shortened
from whytree.views.pictures import Galleries

_INDENT, _COLUMNS, _CROPS = 0.25, 3, 5
_COLUMN = _CROPS * CROP + 0.3


def draw_tree(output: Path, model: Model, galleries: Galleries, top: int) -> None:
    """Each branch with its `top` concepts: the words in a line, and each part over its crops."""
    with drawing(output) as axes:
        axes.text(0, 0, shortened(model.tree.names[0], 60), va="center", size=10, weight="bold")
        y, starts = 1.5 * LINE, {0: LINE / 2}
        for depth, node, branch in _branches(model, 0, 1):
            x = depth * _INDENT
            stem = x - 0.8 * _INDENT
            axes.plot([stem, stem, x - 0.05], [starts[node], y, y], color=FAINT, linewidth=0.7)
            name = shortened(model.branch_name(node, branch), 60)
            axes.text(x, y, name, va="center", size=10, weight="bold")
            weights = list(branch_weights(model, node, branch).items())[:top]
            y = _draw_concepts(axes, dict(weights), galleries, x, y)
            if (below := model.tree.branches[node][branch][1]) is not None:
                starts[below] = y + LINE / 2
            y += 1.5 * LINE
        axes.update_datalim([(0, y - LINE)])


def _branches(model: Model, node: int, depth: int) -> Iterator[tuple[int, int, int]]:
    for branch, (_, below) in enumerate(model.tree.branches[node]):
        yield depth, node, branch
        if below is not None:
            yield from _branches(model, below, depth + 1)


def _draw_concepts(
    axes: Axes, weights: dict[str, float], galleries: Galleries, x: float, y: float
) -> float:
    names = {name: shortened("not " * (w < 0) + name, 40) for name, w in weights.items()}
    if words := [text for name, text in names.items() if name not in galleries]:
        y += LINE
        axes.text(x, y, " · ".join(words), va="center", color=FAINT)
    bottom = y
    for index, name in enumerate(name for name in names if name in galleries):
        left, y = x + index % _COLUMNS * _COLUMN, y if index % _COLUMNS else bottom + LINE
        axes.text(left, y, names[name], va="center", color=FAINT)
        bottom = draw_crops(axes, galleries[name][:_CROPS], left, y + LINE / 2)
    return bottom
