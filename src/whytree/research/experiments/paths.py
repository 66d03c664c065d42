"""Decision paths of single images, as a table and as a figure."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

from matplotlib.axes import Axes

from whytree.research.experiments.figures import COLOURS, drawing
from whytree.research.experiments.runner import Result
from whytree.research.experiments.tables import EMPTY, Table


def explained_images(results: Sequence[Result], seed: int) -> list[tuple[str, list[Any]]]:
    """A caption and the steps of each image that the runs with this seed explained."""
    return [
        (
            f"{path['truth']} ({result.run.dataset}), {result.run.spec.name}{_verdict(path)}",
            path["steps"],
        )
        for result in results
        if result.run.seed == seed
        for path in result.paths
    ]


def paths_table(images: Sequence[tuple[str, list[Any]]]) -> Table:
    """A row for each step."""

    def rows() -> Iterator[list[str]]:
        for caption, steps in images:
            for index, step in enumerate(steps):
                reasons = "; ".join(f"{text} ({size:.2f})" for text, size in step["reasons"])
                chance = f"{100 * step['probability']:.1f}"
                yield ["" if index else caption, step["branch"], reasons or EMPTY, chance]

    header = ["Image", "Branch taken", "Strongest concepts (contribution)", "Probability (%)"]
    return Table("Decision paths.", header, list(rows()), text_columns=3)


def draw_paths(images: Sequence[tuple[str, list[Any]]], stem: Path) -> None:
    """A row of small bar charts for each image, a step to each, on one scale."""
    depth = max(len(steps) for _, steps in images)
    with drawing(stem, max(3.3 * depth, 6), 0.3 + 1.6 * len(images)) as figure:
        bands = figure.subfigures(len(images), 1, squeeze=False)[:, 0]
        for band, (caption, steps) in zip(bands, images, strict=True):
            band.suptitle(caption, x=0.005, ha="left", fontweight="bold", fontsize=10)
            largest = max((size for step in steps for _, size in step["reasons"]), default=1)
            for index, axes in enumerate(band.subplots(1, depth, squeeze=False)[0]):
                axes.set_axis_off()
                if index < len(steps):
                    _draw_step(axes, steps[index], largest)
        figure.supxlabel(
            "Bars: each concept's contribution to the branch's score, on one scale for each row",
            fontsize=9,
        )


def _verdict(path: dict[str, Any]) -> str:
    return "" if path["truth"] == path["label"] else f": taken for {path['label']}"


def _draw_step(axes: Axes, step: dict[str, Any], largest: float) -> None:
    axes.set_title(fill(f"→ {step['branch']} ({step['probability']:.0%})", 38), loc="left")
    for place, (text, size) in enumerate(step["reasons"]):
        axes.barh(place, size, height=0.8, color=COLOURS[0], alpha=0.3)
        label = axes.text(0.02 * largest, place, f"{text}  {size:.2f}", va="center", clip_on=True)
        label.set_in_layout(False)
    axes.set(xlim=(0, 1.05 * largest), ylim=(2.5, -0.5))
