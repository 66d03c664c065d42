"""Tables of mean ± deviation, in Markdown and LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from whytree.names import displayable
from whytree.research.experiments.file import TableSpec
from whytree.research.experiments.metrics import METRICS
from whytree.research.experiments.results import Row, grouped, of_runs, summary

EMPTY = "–"
_HEADINGS = {"dataset": "Data set", "run": "Method"}
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}"}
    | {"±": r"$\pm$", "µ": r"$\mu$", "λ": r"$\lambda$", "α": r"$\alpha$", EMPTY: "--"}
)


@dataclass(frozen=True)
class Table:
    """Cells as plain text."""

    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int
    """So many columns are aligned left, and the rest right."""

    def markdown(self) -> str:
        rule = ["---"] * self.text_columns + ["--:"] * (len(self.header) - self.text_columns)
        header, *rows = ([_markdown(cell) for cell in row] for row in (self.header, *self.rows))
        lines = [f"| {' | '.join(cells)} |\n" for cells in (header, rule, *rows)]
        return f"{_markdown(self.title)}\n\n{''.join(lines)}"

    def latex(self) -> str:
        """It needs the booktabs package."""
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (self.header, *self.rows))
        columns = "l" * self.text_columns + "r" * (len(self.header) - self.text_columns)
        lines = [
            *(r"\begin{table}", r"\centering", rf"\caption{{{_latex(self.title)}}}"),
            *(rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows),
            *(r"\bottomrule", r"\end{tabular}", r"\end{table}"),
        ]
        return "\n".join(lines) + "\n"


def summary_table(spec: TableSpec, rows: Sequence[Row], seeds: int) -> Table:
    """A cell that does not rest on one run per seed says how many it does rest on."""
    rows = [
        row
        for row in of_runs(rows, spec.runs)
        if row["error"] or any(metric in row for metric in spec.values)
    ]
    across = [spec.columns] if spec.columns else []
    columns = [(key, metric) for key in grouped(rows, across) for metric in spec.values]
    header = [_HEADINGS.get(name, name) for name in spec.rows]
    for key, metric in columns:
        label = [METRICS[metric].label] if len(spec.values) > 1 or not key else []
        header.append(": ".join([*map(_text, key), *label]))
    body = []
    for name, own in grouped(rows, spec.rows).items():
        cells = grouped(own, across)
        figures = (_cell(cells.get(key, []), metric, seeds) for key, metric in columns)
        body.append([*map(_text, name), *figures])
    what = f"{METRICS[spec.values[0]].label}: mean" if len(spec.values) == 1 else "Mean"
    title = f"{spec.title} {what} ± standard deviation over {seeds} seed{'s' * (seeds > 1)}."
    return Table(title.strip(), header, body, len(spec.rows))


def _cell(rows: Sequence[Row], metric: str, seeds: int) -> str:
    found, digits = summary(rows, metric), METRICS[metric].digits
    if found is None:
        return "failed" if any(row["error"] for row in rows) else EMPTY
    deviation = "" if found.deviation is None else f" ± {found.deviation:.{digits}f}"
    count = "" if found.runs == seeds else f" (n={found.runs})"
    return f"{found.mean:.{digits}f}{deviation}{count}"


def _text(value: Any) -> str:
    return EMPTY if value is None else str(value)


def _markdown(text: str) -> str:
    return re.sub(r"([\\|*_`<>\[\]$&])", r"\\\1", _one_line(text))


def _latex(text: str) -> str:
    return _one_line(text).translate(_LATEX)


def _one_line(text: str) -> str:
    return displayable(" ".join(text.split()))
