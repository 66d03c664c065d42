"""Results as tidy rows: a row for each run, a column for each variable and metric."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, stdev
from typing import Any, NamedTuple, TypeAlias

Row: TypeAlias = dict[str, Any]

KEYS = ("dataset", "run", "seed")
"""The columns that every result has, beside the variables of its grid."""


class Metric(NamedTuple):
    label: str
    scale: float = 1
    """`results.csv` holds fractions; tables and figures show percentages."""
    digits: int = 1


METRICS = {
    "accuracy": Metric("Accuracy (%)", 100),
    "validation_accuracy": Metric("Validation accuracy (%)", 100),
    "nec": Metric("NEC"),
    "nec_weights": Metric("Weights per class"),
    "concepts": Metric("Concepts", digits=0),
    "inner_nodes": Metric("Nodes", digits=0),
    "cue": Metric("CUE (letters)", digits=2),
    "cue_words": Metric("CUE (words)", digits=2),
    "unexplained": Metric("Unexplained (%)", 100),
    "nodes_evaluated": Metric("Nodes evaluated"),
    "sir": Metric("SIR (%)"),
    "random_drawn": Metric("Random, drawn (%)", 100),
    "random_selected": Metric("Random, selected (%)", 100),
    "decoy_share": Metric("Decoy share (%)", 100),
    "decoy_reasons": Metric("Main reasons that are decoys (%)", 100),
    "multiply_adds": Metric("Multiply-adds (thousands)", 1e-3),
    "microseconds": Metric("CPU time per image (µs)"),
    "seconds": Metric("CPU time of the run (s)"),
}


def of_runs(rows: Sequence[Row], runs: Sequence[str] | None) -> list[Row]:
    """The rows of these runs, in the order of the runs; None means all."""
    return list(rows) if runs is None else [row for n in runs for row in rows if row["run"] == n]


def grouped(rows: Iterable[Row], columns: Sequence[str]) -> dict[tuple[Any, ...], list[Row]]:
    """The rows by their values in these columns, in order of first appearance."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row.get(column) for column in columns)].append(row)
    return groups


def summary(rows: Sequence[Row], metric: str) -> tuple[float, float]:
    """The mean and sample deviation of a metric that these rows have, scaled as it is shown."""
    values = [row[metric] * METRICS[metric].scale for row in rows]
    return fmean(values), stdev(values) if len(values) > 1 else 0
