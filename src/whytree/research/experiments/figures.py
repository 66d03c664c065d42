"""Line and scatter plots of the results, with the deviation over seeds as error bars."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from whytree.files import replacing
from whytree.names import displayable
from whytree.research.experiments.file import FigureSpec, PanelSpec
from whytree.research.experiments.metrics import METRICS
from whytree.research.experiments.results import Row, grouped, of_runs, summary

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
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
def drawing(stem: Path, width: float, height: float) -> Iterator[Figure]:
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
        (panel, dataset, own)
        for panel in spec.panels
        for (dataset,), own in grouped(_plotted(panel, rows), ["dataset"]).items()
    ]
    if not panels:
        return
    names = dict.fromkeys(row["run"] for _, _, own in panels for row in own)
    styles = {
        name: {"color": colour, "marker": marker, "label": name}
        for name, colour, marker in zip(names, cycle(COLOURS), cycle(_MARKERS))
    }
    across = 2 if len(panels) == 4 else min(len(panels), 3)
    down = -(-len(panels) // across)
    with drawing(folder / spec.name, 1.6 + 3.2 * across, 0.8 + 2.8 * down) as figure:
        for place, (panel, dataset, own) in enumerate(panels, start=1):
            axes = figure.add_subplot(down, across, place)
            for (name,), series in grouped(own, ["run"]).items():
                _draw_series(axes, panel, list(grouped(series, variables).values()), styles[name])
            _label(axes, panel, dataset, own)
        entries: dict[str, Any] = {}
        for axes in figure.axes:
            handles, labels = axes.get_legend_handles_labels()
            entries |= dict(zip(labels, handles, strict=True))
        figure.legend(
            entries.values(),
            list(entries),
            loc="outside lower center",
            ncols=min(len(entries), 2 * across),
        )
        figure.suptitle(spec.title, fontweight="bold", wrap=True)


def _plotted(panel: PanelSpec, rows: Sequence[Row]) -> list[Row]:
    return [row for row in of_runs(rows, panel.runs) if panel.y in row]


def _draw_series(
    axes: Axes, panel: PanelSpec, points: Sequence[Sequence[Row]], style: dict[str, Any]
) -> None:
    """A run that has no place on the x axis, such as a probe, is a level line."""
    placed = []
    for rows in points:
        x, y = _x(panel, rows), summary(rows, panel.y)
        if y is not None and x is None:
            axes.axhline(y.mean, ls="--", lw=1, color=style["color"], label=style["label"])
        elif y is not None:
            placed.append((x, y.mean, y.deviation or 0))
    if placed:
        line = "-" if len(placed) > 1 else ""
        xs, means, deviations = zip(*placed, strict=True)
        axes.errorbar(
            xs, means, deviations, linestyle=line, linewidth=1.3, markersize=5, capsize=2, **style
        )


def _x(panel: PanelSpec, rows: Sequence[Row]) -> Any:
    if panel.x not in METRICS:
        return rows[0].get(panel.x)
    found = summary(rows, panel.x)
    return None if found is None else found.mean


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
