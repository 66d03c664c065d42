"""Explanations as a figure for a paper: the photo, then a card for each step."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from PIL import Image

from whytree.errors import WhytreeError
from whytree.files import PathLike, replacing
from whytree.model.explanation import MAIN_REASONS, Explanation, Reason, Step
from whytree.names import displayable
from whytree.views import wording
from whytree.views.fonts import any_script, letters_that_fit
from whytree.views.pictures import Galleries, cropped, data_address

MOST_IMAGES = 12
_PHOTO_PIXELS, _CROP_PIXELS, _MOST_PIXELS = 1800, 128, 30_000
_CROPS_BESIDE, _CARDS_ACROSS = 3, 3

# Lengths are in inches, from the top left.
_PHOTO, _CARD, _GAP, LINE, _PAD, CROP = 3.0, 2.7, 0.2, 0.2, 0.11, 0.6
_BARS, _NUMBER, _WRAPPED = 0.6, 0.36, 0.14
_INK, FAINT, _FOR, _AGAINST = "#1b1f24", "#5c6570", "#0072b2", "#b34700"
_MARKS = "#ffb000", "#56c8ff", "#ff8fd0", "#7de08a"
_NO_DATES: dict[str, Any] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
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
            y = _Row(axes, explanation, photo, galleries, top).draw(y) + 2 * _GAP
        axes.update_datalim([(_CARD, y - 2 * _GAP)])


def places_html(explanation: Explanation, photo: Image.Image, galleries: Galleries) -> str:
    """The figure of one explanation, for a notebook."""
    stream = io.BytesIO()
    with drawing(Path("the picture.png"), stream) as axes:
        _Row(axes, explanation, photo, galleries, MAIN_REASONS).draw(0)
    address = data_address(stream.getvalue(), "image/png")
    return f'<img src="{address}" alt="Where the main reasons are" style="max-height: 32em">'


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
    strip, side = Image.new("RGBA", (len(crops) * _CROP_PIXELS, _CROP_PIXELS)), _CROP_PIXELS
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


@dataclass
class _Row:
    """One explanation: its answer, its photo, and a card for each step or label."""

    axes: Axes
    explanation: Explanation
    photo: Image.Image | None
    galleries: Galleries
    top: int
    numbered: list[Reason] = field(default_factory=list)
    """The main reasons that the cards have shown so far."""

    def draw(self, y: float) -> float:
        """Like the methods below, it returns the lower edge of what it drew."""
        one = self.explanation
        y = self._write(wording.answer(one), 0, y, 70, size=11, weight="bold")
        for worded in (wording.assumptions, wording.unexplained, wording.doubts, wording.not_seen):
            y = self._write(" ".join(worded(one)), 0, y + 0.02, 100, style="italic", color=FAINT)
        y += _PAD
        # A strip gets the area of any other photo, and so the width of all the cards.
        aspect = self.photo.width / self.photo.height if self.photo else 0
        widest = _CARDS_ACROSS * (_CARD + _GAP) - _GAP
        width = min(_PHOTO * aspect**0.5, 2 * _PHOTO * aspect, widest)
        end = y + (aspect and width / aspect)
        left, lower = (0, end + _GAP) if width > 1.5 * _PHOTO else (width and width + _GAP, y)
        upper = lower
        for index, step in enumerate(one.steps()):
            if index and not index % _CARDS_ACROSS:
                upper = lower + _GAP
            x = left + index % _CARDS_ACROSS * (_CARD + _GAP)
            lower = max(lower, self._card(step, x, upper))
        if self.photo:
            self._outlined(self.photo, width, y)
        return max(end, lower)

    def _outlined(self, photo: Image.Image, width: float, y: float) -> None:
        size = self.explanation.size or photo.size
        scale, halo = width / size[0], [withStroke(linewidth=1.8, foreground=_INK)]
        self.axes.imshow(_fitted(photo, _PHOTO_PIXELS), extent=(0, width, y + scale * size[1], y))
        for rank, reason in reversed([*enumerate(self.numbered)]):
            boxes = scale * np.reshape(reason.boxes, (-1, 2, 2)) + (0, y)
            boxes += rank % len(_MARKS) * np.array([[-0.02], [0.02]])  # Two may share a box.
            look: dict[str, Any] = {"edgecolor": _MARKS[rank % len(_MARKS)], "path_effects": halo}
            for start, end in boxes:
                self.axes.add_patch(Rectangle(start, *(end - start), fill=False, **look))
            # Each number has its own corner of the first box, outside it, to hide no small defect.
            corner = np.array([rank % 2, rank // 2 % 2])
            self._number(rank, *(boxes[0, corner, [0, 1]] + 0.1 * corner - 0.05))

    def _card(self, step: Step, left: float, upper: float) -> float:
        x, right, y = left + _PAD, left + _CARD - _PAD, upper + 1.2 * LINE
        bold: dict[str, Any] = {"size": 9, "weight": "bold"}
        self.axes.text(x, y, shortened(step.branch, 26), **bold)
        self.axes.text(right, y, wording.chance(step.probability), ha="right", **bold)
        if not self.explanation.paths:
            other = f"not {step.runner_up} ({wording.chance(step.runner_up_probability)})"
            y = self._write(other, x, y + 0.03, 48, color=FAINT, size=7)
        others = [abs(term.amount) for one in self.explanation.steps() for term in _unnamed(one)]
        largest = max([wording.largest_contribution(self.explanation), *others])
        for text, amount, evidence in wording.terms(step, self.top, largest) + _unnamed(step):
            y += 0.4 * LINE
            colour = _FOR if evidence else FAINT if amount > 0 else _AGAINST
            corner, length = (right - _NUMBER - _BARS, y + _WRAPPED), _BARS * abs(amount) / largest
            bar = Rectangle(corner, length, -0.09, color=colour, fill=amount > 0, lw=0.5)
            self.axes.add_patch(bar)
            self.axes.text(right, y + _WRAPPED, f"{amount:+.1f}".replace("-", "−"), ha="right")
            y = self._reason(text, evidence, x, y)
        notes = [wording.decider(step), wording.lacks_of_runner_up(step, self.top, largest)]
        for note in filter(None, notes + wording.cautions(step, self.top)):
            y = self._write(note, x, y + 0.3 * LINE, 48, size=7, style="italic")
        y += 0.7 * LINE
        frame = Rectangle((left, upper), _CARD, y - upper, fc="#f6f8fa", ec="#c9d1d9", zorder=-1)
        self.axes.add_patch(frame)
        return y

    def _reason(self, text: str, evidence: str, x: float, y: float) -> float:
        """A main reason gets its number and its crops where it is first listed."""
        main = (r for r in self.explanation.main_reasons() if r not in self.numbered)
        reason = next((r for r in main if r.concept == text and self.photo), None)
        crops: list[bytes | Image.Image] = [*self.galleries.get(text, [])[:_CROPS_BESIDE]]
        caption, indent = "in training pictures" * bool(crops), 0.0
        if reason and reason.boxes and self.photo:
            self._number(len(self.numbered), x + 0.06, y + 0.1)
            self.numbered.append(reason)
            size = self.explanation.size or self.photo.size
            crops.insert(0, cropped(self.photo, reason.boxes[0], size))
            caption, indent = "here" + ", and " * bool(caption) + caption, 0.19
        y = self._write(shortened(text, 70), x + indent, y, 22)
        y = self._write(evidence, x, y, 52, color=FAINT, size=6.5)
        if reason and crops:
            y = draw_crops(self.axes, crops, x, y + 0.05)
            y = self._write(caption, x, y - 0.05, 52, color=FAINT, size=6.5)
        return y

    def _number(self, rank: int, x: float, y: float) -> None:
        chip = {"boxstyle": "circle,pad=0.2", "facecolor": _MARKS[rank % len(_MARKS)], "lw": 0.5}
        self.axes.text(x, y, str(rank + 1), ha="center", va="center", size=7, bbox=chip)

    def _write(self, text: str, x: float, y: float, letters: int, **look: Any) -> float:
        for part in textwrap.wrap(displayable(text), letters_that_fit(text, letters)):
            y += _WRAPPED * max(look.get("size", 8) / 8, 1)
            self.axes.text(x, y, part, **look)
        return y


def _unnamed(step: Step) -> list[wording.Term]:
    """What is no reason, and still needs a bar: the overall look, and the bias if that decided."""
    terms = {
        "the overall look": step.unexplained,
        "a head start": step.bias * (step.decided_by == "bias"),
    }
    return [wording.Term(text, amount) for text, amount in terms.items() if amount]


def shortened(text: str, most: int) -> str:
    words = displayable(" ".join(text.split()))
    most = letters_that_fit(words, most)
    return words if len(words) <= most else words[: most - 1] + "…"
