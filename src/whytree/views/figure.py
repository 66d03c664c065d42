"""Explanations as a figure for a paper: the photo, then a card for each step."""

import base64
import io
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, Rectangle
from matplotlib.patheffects import withStroke
from PIL import Image

from whytree.errors import WhytreeError
from whytree.files import PathLike, replacing
from whytree.model.explanation import Explanation, Step
from whytree.names import displayable
from whytree.views import wording
from whytree.views.fonts import any_script, letters_that_fit
from whytree.views.report.pictures import Galleries, cropped

PHOTO_PIXELS = 640
MOST_IMAGES = 12
_CROP_PIXELS, _MOST_PIXELS, _CROPS_BESIDE = 128, 30_000, 3

# Lengths are in inches, from the top left.
_PHOTO, _CARD, _GAP, LINE, _PAD, CROP = 2.3, 2.7, 0.3, 0.2, 0.11, 0.6
_BARS, _NUMBER, _WRAPPED = 0.6, 0.36, 0.14
_INK, FAINT, _FOR, _AGAINST = "#1b1f24", "#5c6570", "#0072b2", "#b34700"
_OF_MAIN_REASONS = "#ffb000", "#56c8ff", "#ff8fd0"
_BAR_FOR: dict[str, Any] = {"facecolor": _FOR}
_BAR_OTHER: dict[str, Any] = {"fill": False, "edgecolor": FAINT}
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


def check_figure(output: PathLike, images: int) -> None:
    """Refuse a figure that cannot be drawn, before any image is explained."""
    _checked_suffix(output)
    if images > MOST_IMAGES:
        raise WhytreeError(f"{output}: a figure holds {MOST_IMAGES} images at most. Name fewer.")


def draw_figure(
    output: Path,
    explained: Sequence[tuple[Explanation, Image.Image | None]],
    galleries: Galleries,
    top: int,
) -> None:
    """Write a row for each explanation, with its photo and the places of its main reasons."""
    with drawing(output) as axes:
        y = 0.0
        for explanation, photo in explained:
            y = _draw_row(axes, explanation, photo, galleries, y, top) + _GAP
        axes.update_datalim([(_CARD, y - _GAP)])


def places_html(explanation: Explanation, photo: Image.Image, galleries: Galleries) -> str:
    """The outlined photo beside its main reasons' crops, for a notebook."""
    stream = io.BytesIO()
    with drawing(Path("the picture.png"), stream) as axes:
        _draw_photo(axes, explanation, photo, 0)
        _draw_places(axes, explanation, photo, galleries, _PHOTO + _GAP, 0)
    address = f"data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}"
    return f'<img src="{address}" alt="Where the main reasons are" style="max-height: 20em">'


@contextmanager
def drawing(output: Path, stream: IO[bytes] | None = None) -> Iterator[Axes]:
    """Axes in inches, from the top left. What is drawn on them goes to the stream, or the file."""
    suffix = _checked_suffix(output)
    with matplotlib.rc_context(_STYLE):
        figure = Figure()
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        yield axes
        width, height = (max(end, 1) + _PAD for end in axes.dataLim.max)
        figure.set_size_inches(width + _PAD, height + _PAD)
        axes.set(xlim=(-_PAD, width), ylim=(height, -_PAD), aspect="equal")
        dpi, dates = min(200, _MOST_PIXELS / height), _NO_DATES[suffix]
        target = nullcontext(stream) if stream else replacing(output)
        with any_script(figure, output), target as draft:
            figure.savefig(draft, format=suffix[1:], dpi=dpi, bbox_inches="tight", metadata=dates)


def draw_crops(axes: Axes, crops: Sequence[bytes | Image.Image], x: float, y: float) -> float:
    """A row of squares. Returns its lower edge."""
    strip, side = Image.new("RGB", (len(crops) * _CROP_PIXELS, _CROP_PIXELS), "white"), _CROP_PIXELS
    for index, one in enumerate(crops):
        crop = Image.open(io.BytesIO(one), formats=["WEBP"]) if isinstance(one, bytes) else one
        strip.paste(_fitted(crop, side - 6), (index * side, 0))
    axes.imshow(strip, extent=(x, x + len(crops) * CROP, y + CROP, y))
    return y + CROP


def _checked_suffix(output: PathLike) -> str:
    if (suffix := Path(output).suffix.lower()) not in _NO_DATES:
        raise WhytreeError(
            f"{output}: cannot draw this format. End the name in .png, .svg or .pdf."
        )
    return suffix


def _fitted(picture: Image.Image, side: int) -> Image.Image:
    width, height = (max(round(length * side / max(picture.size)), 1) for length in picture.size)
    return picture.resize((width, height))


def _draw_row(
    axes: Axes,
    explanation: Explanation,
    photo: Image.Image | None,
    galleries: Galleries,
    y: float,
    top: int,
) -> float:
    """Returns the row's lower edge."""
    axes.text(0, y, shortened(wording.answer(explanation), 60), va="top", size=11, weight="bold")
    y += 1.3 * LINE
    remarks = wording.assumptions, wording.unexplained, wording.doubts
    for remark in (remark for worded in remarks for remark in worded(explanation)):
        axes.text(0, y, shortened(remark, 90), va="top", style="italic", color=FAINT)
        y += LINE
    left, bottom = 0.0, y
    if photo is not None:
        left, bottom = _PHOTO + _GAP, _draw_photo(axes, explanation, photo, y)
    lower = y
    largest = wording.largest_contribution(explanation)
    for index, step in enumerate(explanation.path):
        x = left + index * (_CARD + _GAP)
        if x:
            arrow = {"arrowstyle": "-|>", "color": FAINT}
            axes.annotate("", (x, y + LINE), (x - _GAP, y + LINE), arrowprops=arrow)
        lower = max(lower, _draw_step(axes, step, x, y, top, largest))
    if photo is not None:
        lower = _draw_places(axes, explanation, photo, galleries, left, lower + _PAD)
    return max(bottom, lower)


def _draw_photo(axes: Axes, explanation: Explanation, photo: Image.Image, y: float) -> float:
    """With its main reasons outlined and numbered."""
    size = explanation.size or photo.size
    scale = _PHOTO / max(size)
    axes.imshow(_fitted(photo, PHOTO_PIXELS), extent=(0, scale * size[0], y + scale * size[1], y))
    halo = [withStroke(linewidth=2, foreground=_INK)]
    for rank, reason in enumerate(explanation.main_reasons()):
        boxes = scale * np.reshape(reason.boxes, (-1, 2, 2)) + (0, y)
        for start, end in boxes:
            look: dict[str, Any] = {"edgecolor": _OF_MAIN_REASONS[rank], "path_effects": halo}
            axes.add_patch(Rectangle(start, *(end - start), fill=False, **look))
        for box in boxes[:1]:  # Each reason has its own corner, as two may share a box.
            _draw_number(axes, rank, box[rank % 2, 0], box[rank // 2, 1])
    return y + scale * size[1]


def _draw_places(
    axes: Axes,
    explanation: Explanation,
    photo: Image.Image,
    galleries: Galleries,
    left: float,
    y: float,
) -> float:
    """Each main reason's place and crop, and for a part some crops of training pictures."""
    bottom = y
    for rank, reason in enumerate(explanation.main_reasons()):
        if reason.place is None:
            continue
        x = left + rank * (_CARD + _GAP)
        _draw_number(axes, rank, x + 0.08, y + LINE / 2)
        axes.text(x + 0.22, y + LINE / 2, shortened(reason.concept, 40), va="center")
        theirs = galleries.get(reason.concept, [])[:_CROPS_BESIDE]
        own = [cropped(photo, box, explanation.size or photo.size) for box in reason.boxes[:1]]
        captions: list[tuple[float, str, Sequence[bytes | Image.Image]]]
        captions = [(x, "here" if own and theirs else reason.place, own)]
        if theirs:
            captions.append((x + CROP + _PAD, "in training pictures", theirs))
        upper = y + LINE
        for start, caption, crops in captions:
            axes.text(start, upper, caption, va="top", color=FAINT, size=6.5)
            upper += 0 if crops else _WRAPPED
            lower = draw_crops(axes, crops, start, upper + _WRAPPED) if crops else upper
            bottom = max(bottom, lower)
    return bottom


def _draw_number(axes: Axes, rank: int, x: float, y: float) -> None:
    chip = {"boxstyle": "circle,pad=0.2", "facecolor": _OF_MAIN_REASONS[rank], "linewidth": 0.5}
    axes.text(x, y, str(rank + 1), ha="center", va="center", size=7, weight="bold", bbox=chip)


def _draw_step(
    axes: Axes, step: Step, left: float, upper: float, top: int, largest: float
) -> float:
    x, right, y = left + _PAD, left + _CARD - _PAD, upper + 1.2 * LINE
    axes.text(x, y, shortened(step.branch, 26), size=9, weight="bold")
    axes.text(right, y, wording.chance(step.probability), ha="right", size=9, weight="bold")
    y += 0.9 * LINE
    other = f"not {shortened(step.runner_up, 32)} ({wording.chance(step.runner_up_probability)})"
    axes.text(x, y, other, color=FAINT, size=7)
    y += 0.3 * LINE
    for text, amount, standing in wording.terms(step, top, largest):
        y += 0.3 * LINE
        _draw_bar(axes, right, y + _WRAPPED, amount, largest, is_reason=bool(standing))
        y = _draw_wrapped(axes, shortened(text, 70), x, y, 25)
        y = _draw_wrapped(axes, standing, x, y, 52, color=FAINT, size=6.5)
    if decider := wording.decider(step):
        y = _draw_wrapped(axes, decider, x, y + 0.3 * LINE, 48, size=7, style="italic")
    if lacks := wording.lacks_of_runner_up(step, top, largest):
        y = _draw_wrapped(axes, lacks, x, y + 0.3 * LINE, 48, color=FAINT, size=7)
    for caution in wording.cautions(step, top):
        look = {"color": _AGAINST, "size": 7, "style": "italic"}
        y = _draw_wrapped(axes, caution, x, y + 0.3 * LINE, 48, **look)
    y += 0.7 * LINE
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
    axes.add_patch(Rectangle(corner, length, -0.45 * LINE, linewidth=0.5, **look))
    axes.text(right, baseline, f"{amount:+.1f}".replace("-", "−"), ha="right", color=FAINT)


def shortened(text: str, most: int) -> str:
    words = displayable(" ".join(text.split()))
    most = letters_that_fit(words, most)
    return words if len(words) <= most else words[: most - 1] + "…"
