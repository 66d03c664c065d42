"""Tables of mean ± deviation, in Markdown and LaTeX."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from whytree.names import displayable
from whytree.research.experiments.file import TableSpec
from whytree.research.experiments.results import METRICS, Row, grouped, of_runs, summary

EMPTY = "–"
_HEADINGS = {"dataset": "Data set", "run": "Method"}
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}"}
    | {"±": r"$\pm$", "µ": r"$\mu$", "λ": r"$\lambda$", "α": r"$\alpha$", EMPTY: "--"}
)


class Table(NamedTuple):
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
    rows = [row for row in of_runs(rows, spec.runs) if row.keys() & {"error", *spec.values}]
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


def paths_table(images: Sequence[tuple[str, list[Row]]]) -> Table:
    """A row for each step of each captioned path."""
    rows = []
    for caption, steps in images:
        for index, step in enumerate(steps):
            reasons = "; ".join(f"{text} ({size:.2f})" for text, size in step["reasons"])
            chance = f"{100 * step['probability']:.1f}"
            rows.append(["" if index else caption, step["branch"], reasons or EMPTY, chance])
    header = ["Image", "Branch taken", "Strongest concepts (contribution)", "Probability (%)"]
    return Table("Decision paths.", header, rows, text_columns=3)


def _cell(rows: Sequence[Row], metric: str, seeds: int) -> str:
    if not (own := [row for row in rows if metric in row]):
        return "failed" if any("error" in row for row in rows) else EMPTY
    # One run has no deviation.
    figures = (f"{one:.{METRICS[metric].digits}f}" for one in summary(own, metric)[: len(own)])
    return " ± ".join(figures) + ("" if len(own) == seeds else f" (n={len(own)})")


def _text(value: Any) -> str:
    return EMPTY if value is None else str(value)


def _markdown(text: str) -> str:
    return re.sub(r"([\\|*_`<>\[\]$&])", r"\\\1", displayable(" ".join(text.split())))


def _latex(text: str) -> str:
    return displayable(" ".join(text.split())).translate(_LATEX)
