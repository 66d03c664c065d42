"""Explanations as a figure for a paper: the photo, then a card for each step."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, Rectangle
from PIL import Image

from whytree.errors import WhytreeError
from whytree.files import PathLike, replacing
from whytree.model.explanation import Explanation, Step
from whytree.names import displayable
from whytree.views import wording
from whytree.views.fonts import any_script, letters_that_fit
from whytree.views.heatmap import overlay

PHOTO_PIXELS = 640
MOST_IMAGES = 12

# Lengths are in inches, from the top left.
_PHOTO, _CARD, _GAP, _LINE, _PAD = 1.6, 2.7, 0.3, 0.2, 0.11
_BARS, _NUMBER, _WRAPPED = 0.6, 0.36, 0.14
_INK, _FAINT, _FOR, _AGAINST = "#1b1f24", "#5c6570", "#0072b2", "#b34700"
_BAR_FOR: dict[str, Any] = {"facecolor": _FOR}
_BAR_OTHER: dict[str, Any] = {"fill": False, "edgecolor": _FAINT}
_BAR_AGAINST: dict[str, Any] = {"fill": False, "edgecolor": _AGAINST, "hatch": "/////"}
_FRAME: dict[str, Any] = {
    "boxstyle": "round,pad=0,rounding_size=0.06",
    "facecolor": "#f6f8fa",
    "edgecolor": "#c9d1d9",
    "linewidth": 0.7,
    "zorder": 0,
}
_NO_DATES: dict[str, dict[str, None]] = {
    ".png": {},
    ".svg": {"Date": None},
    ".pdf": {"CreationDate": None},
}
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "pdf.fonttype": 42,
    "svg.hashsalt": "whytree",
    "text.color": _INK,
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "text.usetex": False,
}


@dataclass(frozen=True)
class _Row:
    explanation: Explanation
    photo: Image.Image | None
    spotlights: dict[str, Image.Image]


def check_figure(output: PathLike, explanations: Iterable[Explanation]) -> list[Explanation]:
    """The explanations, once it is clear that this file can hold them."""
    if Path(output).suffix.lower() not in _NO_DATES:
        raise WhytreeError(
            f"{output}: cannot draw this format. End the name in .png, .svg or .pdf."
        )
    drawn = list(islice(explanations, MOST_IMAGES + 1))
    if len(drawn) > MOST_IMAGES:
        raise WhytreeError(f"{output}: a figure holds {MOST_IMAGES} images at most. Name fewer.")
    return drawn


def draw_figure(
    output: Path, explained: Sequence[tuple[Explanation, Image.Image | None]], top: int
) -> None:
    """Write a row for each explanation, with its photo and any heat maps that its reasons have."""
    rows, suffix = [_row(*pair) for pair in explained], output.suffix.lower()
    with matplotlib.rc_context(_STYLE):
        figure = _figure(rows, top)
        with any_script(figure, output), replacing(output) as draft:
            figure.savefig(draft, dpi=200, bbox_inches="tight", metadata=_NO_DATES[suffix])


def _row(explanation: Explanation, photo: Image.Image | None) -> _Row:
    if photo is None:
        return _Row(explanation, None, {})
    scale = PHOTO_PIXELS / max(photo.size)
    photo = photo.resize((max(round(photo.width * scale), 1), max(round(photo.height * scale), 1)))
    located = (reason for reason in explanation.main_reasons() if reason.map is not None)
    return _Row(explanation, photo, {r.concept: overlay(photo, np.array(r.map)) for r in located})


def _figure(rows: Sequence[_Row], top: int) -> Figure:
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    y = 0.0
    for row in rows:
        y = _draw_row(axes, row, y, top) + _GAP
    width = max(axes.dataLim.x1, _CARD) + _PAD
    figure.set_size_inches(width + _PAD, y - _GAP + 2 * _PAD)
    axes.set(xlim=(-_PAD, width), ylim=(y - _GAP + _PAD, -_PAD), aspect="equal")
    return figure


def _draw_row(axes: Axes, row: _Row, y: float, top: int) -> float:
    """Returns the row's lower edge."""
    explanation = row.explanation
    axes.text(0, y, _shortened(wording.answer(explanation), 60), va="top", size=11, weight="bold")
    y += 1.3 * _LINE
    remarks = wording.assumptions, wording.unexplained, wording.doubts
    for remark in (remark for worded in remarks for remark in worded(explanation)):
        axes.text(0, y, _shortened(remark, 90), va="top", style="italic", color=_FAINT)
        y += _LINE
    left, bottom = 0.0, y
    if row.photo is not None:
        left, bottom = _PHOTO + _GAP, _draw_photo(axes, row.photo, 0, y)
    largest = wording.largest_contribution(explanation)
    for index, step in enumerate(explanation.path):
        x = left + index * (_CARD + _GAP)
        if x:
            arrow = {"arrowstyle": "-|>", "color": _FAINT}
            axes.annotate("", (x, y + _LINE), (x - _GAP, y + _LINE), arrowprops=arrow)
        bottom = max(bottom, _draw_step(axes, step, x, y, top, largest))
    y = bottom + _PAD
    for index, (concept, picture) in enumerate(row.spotlights.items()):
        x = index * (_PHOTO + _GAP)
        axes.text(x, y + _LINE / 2, _shortened(concept, 30), va="center")
        bottom = _draw_photo(axes, picture, x, y + _LINE)
    return bottom


def _draw_photo(axes: Axes, photo: Image.Image, x: float, y: float) -> float:
    width, height = (_PHOTO * side / max(photo.size) for side in photo.size)
    axes.imshow(photo, extent=(x, x + width, y + height, y))
    return y + height


def _draw_step(
    axes: Axes, step: Step, left: float, upper: float, top: int, largest: float
) -> float:
    x, right, y = left + _PAD, left + _CARD - _PAD, upper + 1.2 * _LINE
    axes.text(x, y, _shortened(step.branch, 26), size=9, weight="bold")
    axes.text(right, y, wording.chance(step.probability), ha="right", size=9, weight="bold")
    y += 0.9 * _LINE
    other = f"not {_shortened(step.runner_up, 32)} ({wording.chance(step.runner_up_probability)})"
    axes.text(x, y, other, color=_FAINT, size=7)
    y += 0.3 * _LINE
    for text, amount, standing in wording.terms(step, top, largest):
        y += 0.3 * _LINE
        _draw_bar(axes, right, y + _WRAPPED, amount, largest, is_reason=bool(standing))
        y = _draw_wrapped(axes, _shortened(text, 70), x, y, 25)
        y = _draw_wrapped(axes, standing, x, y, 52, color=_FAINT, size=6.5)
    if decider := wording.decider(step):
        y = _draw_wrapped(axes, decider, x, y + 0.3 * _LINE, 48, size=7, style="italic")
    if lacks := wording.lacks_of_runner_up(step, top, largest):
        y = _draw_wrapped(axes, lacks, x, y + 0.3 * _LINE, 48, color=_FAINT, size=7)
    for caution in wording.cautions(step, top):
        look = {"color": _AGAINST, "size": 7, "style": "italic"}
        y = _draw_wrapped(axes, caution, x, y + 0.3 * _LINE, 48, **look)
    y += 0.7 * _LINE
    axes.add_patch(FancyBboxPatch((left, upper), _CARD, y - upper, **_FRAME))
    return y


def _draw_wrapped(axes: Axes, text: str, x: float, y: float, letters: int, **look: Any) -> float:
    """Returns the last line's baseline."""
    for part in textwrap.wrap(displayable(text), letters_that_fit(text, letters)):
        y += _WRAPPED
        axes.text(x, y, part, **look)
    return y


def _draw_bar(
    axes: Axes, right: float, baseline: float, amount: float, largest: float, *, is_reason: bool
) -> None:
    corner, length = (right - _NUMBER - _BARS, baseline), _BARS * min(abs(amount) / largest, 1)
    look = _BAR_FOR if is_reason else _BAR_OTHER if amount > 0 else _BAR_AGAINST
    axes.add_patch(Rectangle(corner, length, -0.45 * _LINE, linewidth=0.5, **look))
    axes.text(right, baseline, f"{amount:+.1f}".replace("-", "−"), ha="right", color=_FAINT)


def _shortened(text: str, most: int) -> str:
    words = displayable(" ".join(text.split()))
    most = letters_that_fit(words, most)
    return words if len(words) <= most else words[: most - 1] + "…"
