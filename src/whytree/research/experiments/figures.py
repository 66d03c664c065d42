"""Plots of the results, with the deviation over seeds as error bars, and of decision paths."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from textwrap import fill
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from whytree.files import replacing
from whytree.names import displayable
from whytree.research.experiments.file import FigureSpec, PanelSpec
from whytree.research.experiments.results import METRICS, Row, grouped, of_runs, summary

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's, which stay apart for colour-blind readers. Markers differ too."""
_MARKERS = "osD^vPX*"
_MOST_TICKS = 10
_WIDE_RANGE = 300
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a dollar sign in a user's name is just that
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,
}


@contextmanager
def _drawing(stem: Path, width: float, height: float) -> Iterator[Figure]:
    """Yield a figure of so many inches, and save it as PNG and PDF."""
    with rc_context(_STYLE):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        for text in figure.findobj(Text):
            text.set_text("\n".join(map(displayable, text.get_text().split("\n"))))
        for suffix, metadata in ((".png", {}), (".pdf", {"CreationDate": None})):
            with replacing(f"{stem}{suffix}") as draft:
                figure.savefig(draft, dpi=150, metadata=metadata)


def draw_figure(
    spec: FigureSpec, rows: Sequence[Row], variables: Sequence[str], folder: Path
) -> None:
    """Each panel is drawn once for every data set that has results for it."""
    panels = [
        (panel, dataset, plotted)
        for panel in spec.panels
        for (dataset,), own in grouped(of_runs(rows, panel.runs), ["dataset"]).items()
        if (plotted := [row for row in own if panel.y in row])
    ]
    if not panels:
        return
    names = dict.fromkeys(row["run"] for _, _, own in panels for row in own)
    styles = {
        name: {"color": colour, "marker": marker, "label": name}
        for name, colour, marker in zip(names, cycle(_COLOURS), cycle(_MARKERS))
    }
    across = 2 if len(panels) == 4 else min(len(panels), 3)
    down = -(-len(panels) // across)
    entries: dict[str, Any] = {}
    with _drawing(folder / spec.name, 1.6 + 3.2 * across, 0.8 + 2.8 * down) as figure:
        for place, (panel, dataset, own) in enumerate(panels, start=1):
            axes = figure.add_subplot(down, across, place)
            for (name,), series in grouped(own, ["run"]).items():
                _draw_series(axes, panel, grouped(series, variables).values(), styles[name])
            _label(axes, panel, dataset, own)
            handles, labels = axes.get_legend_handles_labels()
            entries |= zip(labels, handles, strict=True)
        columns = min(len(entries), 2 * across)
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)
        figure.suptitle(spec.title, fontweight="bold", wrap=True)


def _draw_series(axes: Axes, panel: PanelSpec, points: Iterable[list[Row]], style: Row) -> None:
    """A run that has no place on the x axis, such as a probe, is a level line."""
    placed = []
    for rows in points:
        y, deviation = summary(rows, panel.y)
        if own := [row for row in rows if row.get(panel.x) is not None]:
            x = summary(own, panel.x)[0] if panel.x in METRICS else own[0][panel.x]
            placed.append((x, y, deviation))
        else:
            axes.axhline(y, ls="--", lw=1, color=style["color"], label=style["label"])
    if placed:
        line = "-" if len(placed) > 1 else ""
        xs, means, deviations = zip(*placed, strict=True)
        axes.errorbar(xs, means, deviations, ls=line, lw=1.3, ms=5, capsize=2, **style)


def _label(axes: Axes, panel: PanelSpec, dataset: str, rows: Sequence[Row]) -> None:
    axes.set_title(f"{panel.title} ({dataset})" if panel.title else dataset)
    axes.set_xlabel(panel.x_label or (METRICS[panel.x].label if panel.x in METRICS else panel.x))
    axes.set_ylabel(METRICS[panel.y].label)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    values = {row[panel.x] for row in rows if isinstance(row.get(panel.x), int | float)}
    if panel.log_x and values:
        axes.set_xscale("log")
        is_narrow = max(values) < _WIDE_RANGE * min(values)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_narrow else (1,)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_locator(NullLocator())
    if panel.x not in METRICS and 0 < len(values) <= _MOST_TICKS:
        axes.set_xticks(sorted(values))
    elif values and not panel.log_x:
        whole = all(isinstance(value, int) for value in values)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=whole, steps=[1, 2, 5, 10]))


def draw_paths(images: Sequence[tuple[str, list[Row]]], stem: Path) -> None:
    """A row of small bar charts for each image, a step to each, on one scale."""
    depth = max(len(steps) for _, steps in images)
    with _drawing(stem, max(3.3 * depth, 6), 0.3 + 1.6 * len(images)) as figure:
        bands = figure.subfigures(len(images), 1, squeeze=False)[:, 0]
        for band, (caption, steps) in zip(bands, images, strict=True):
            band.suptitle(caption, x=0.005, ha="left", fontweight="bold", fontsize=10)
            largest = max((size for step in steps for _, size in step["reasons"]), default=1)
            for index, axes in enumerate(band.subplots(1, depth, squeeze=False)[0]):
                axes.set_axis_off()
                if index < len(steps):
                    _draw_step(axes, steps[index], largest)
        key = "Bars: each concept's contribution to the branch's score, on one scale for each row"
        figure.supxlabel(key, fontsize=9)


def _draw_step(axes: Axes, step: Row, largest: float) -> None:
    axes.set_title(fill(f"→ {step['branch']} ({step['probability']:.0%})", 38), loc="left")
    for place, (text, size) in enumerate(step["reasons"]):
        axes.barh(place, size, height=0.8, color=_COLOURS[0], alpha=0.3)
        label = axes.text(0.02 * largest, place, f"{text}  {size:.2f}", va="center", clip_on=True)
        label.set_in_layout(False)
    axes.set(xlim=(0, 1.05 * largest), ylim=(2.5, -0.5))
