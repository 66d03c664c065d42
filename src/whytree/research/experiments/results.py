"""Results as tidy rows: a row for each run, a column for each variable and metric."""

import io
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, stdev
from typing import Any, NamedTuple, TypeAlias

from whytree.data.tables import csv_writer
from whytree.measure.controls import semantic_improvement
from whytree.research.experiments.file import KEYS
from whytree.research.experiments.metrics import METRICS
from whytree.research.experiments.runner import Result

Row: TypeAlias = dict[str, Any]


class Summary(NamedTuple):
    """A metric over seeds, scaled as it is shown."""

    mean: float
    deviation: float | None
    """The sample standard deviation; None for a single run."""
    runs: int


def tidy_rows(results: Sequence[Result]) -> list[Row]:
    """One row for each result. A run with a `control` gets its SIR against it, seed by seed."""

    def key(name: str | None, result: Result) -> tuple[Any, ...]:
        return name, result.run.dataset, result.run.seed, frozenset(result.run.point.items())

    accuracies = {key(one.run.spec.name, one): one.metrics.get("accuracy") for one in results}
    rows = []
    for result in results:
        run = result.run
        row = {"dataset": run.dataset, "run": run.spec.name, "seed": run.seed, **run.point}
        row |= result.metrics | {"error": result.error, "settings": json.dumps(run.settings)}
        control = accuracies.get(key(run.spec.control, result))
        if control and "accuracy" in result.metrics:
            row["sir"] = semantic_improvement(result.metrics["accuracy"], control)
        rows.append(row)
    return rows


def as_csv(rows: Sequence[Row], variables: Sequence[str]) -> str:
    """A cell that does not apply to a run, or was not measured, is empty."""
    metrics = [name for name in METRICS if any(name in row for row in rows)]
    columns = [*KEYS, *variables, *metrics, "error", "settings"]
    text = io.StringIO()
    writer = csv_writer(text)
    writer.writerow(columns)
    for row in rows:
        cells = (row.get(name) for name in columns)
        writer.writerow(float(f"{c:.6g}") if isinstance(c, float) else c for c in cells)
    return text.getvalue()


def of_runs(rows: Sequence[Row], runs: Sequence[str] | None) -> list[Row]:
    """The rows of these runs, in the order of the runs; None means all."""
    return list(rows) if runs is None else [row for n in runs for row in rows if row["run"] == n]


def grouped(rows: Iterable[Row], columns: Sequence[str]) -> dict[tuple[Any, ...], list[Row]]:
    """The rows by their values in these columns, in order of first appearance."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row.get(column) for column in columns)].append(row)
    return dict(groups)


def summary(rows: Iterable[Row], metric: str) -> Summary | None:
    """None if no row has the metric."""
    values = [row[metric] * METRICS[metric].scale for row in rows if metric in row]
    if not values:
        return None
    return Summary(fmean(values), stdev(values) if len(values) > 1 else None, len(values))
