"""The experiment file: what it may say. docs/research/experiments.md describes it."""

from collections import Counter
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, NonNegativeInt, ValidationError, model_validator
from pydantic_core import ErrorDetails

from whytree.data.documents import read_document
from whytree.errors import WhytreeError, nearest
from whytree.research.experiments.metrics import METRICS
from whytree.settings.base import Group

Value: TypeAlias = bool | int | float | str | None
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
Measure: TypeAlias = Literal["test", "validation", "audit", "cost"]

KEYS = ("dataset", "run", "seed")
"""The columns that every result has, beside the variables of its grid."""


class RunSpec(Group):
    """One named method, at each point of its grid."""

    name: str
    settings: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, list[Value]] | list[dict[str, Value]] = Field(default_factory=dict)
    datasets: list[str] | None = None
    measure: Measure = "test"
    control: str | None = None
    explain: list[str] = Field(default_factory=list)

    @property
    def points(self) -> list[dict[str, Value]]:
        """The grid's variables at each of its points."""
        if isinstance(self.grid, list):
            return self.grid
        return [dict(zip(self.grid, row, strict=True)) for row in product(*self.grid.values())]


class TableSpec(Group):
    name: FileName
    title: str = ""
    runs: list[str] | None = None
    rows: list[str] = Field(["run"], min_length=1)
    columns: str | None = "dataset"
    values: list[str] = Field(["accuracy"], min_length=1)


class PanelSpec(Group):
    x: str
    y: str = "accuracy"
    title: str = ""
    x_label: str | None = None
    log_x: bool = False
    runs: list[str] | None = None


class FigureSpec(Group):
    name: FileName
    title: str = ""
    panels: list[PanelSpec] = Field(min_length=1)


class Experiment(Group):
    title: str = ""
    seeds: list[NonNegativeInt] = Field([0, 1, 2], min_length=1)
    datasets: list[FileName] = Field(min_length=1)
    variables: dict[str, dict[str, Value]] = Field(default_factory=dict)
    settings: dict[str, Any] = Field(default_factory=dict)
    runs: list[RunSpec] = Field(min_length=1)
    tables: list[TableSpec] = Field(default_factory=list)
    figures: list[FigureSpec] = Field(default_factory=list)

    @property
    def grid_variables(self) -> list[str]:
        """The variables of all grids, in the order they first appear."""
        return list(dict.fromkeys(name for run in self.runs for at in run.points for name in at))

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        _distinct("run", [run.name for run in self.runs])
        _distinct("seed", self.seeds)
        _distinct("data set", self.datasets)
        _distinct("table", [table.name for table in self.tables])
        _distinct("figure", [figure.name for figure in self.figures])
        if taken := {*KEYS, *METRICS, "error", "settings"}.intersection(self.grid_variables):
            raise ValueError(f"{min(taken)!r} is a column of the results, so rename that variable")
        return self

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        runs, variables = [run.name for run in self.runs], self.grid_variables
        for run in self.runs:
            _known("data set", run.datasets, self.datasets)
            _known("run", [run.control], runs)
            if not run.points:
                raise ValueError(f"the grid of {run.name!r} has no points")
        for table in self.tables:
            _known("run", table.runs, runs)
            _known("column", [*table.rows, table.columns], [*KEYS, *variables])
            _known("metric", table.values, list(METRICS))
        for panel in (panel for figure in self.figures for panel in figure.panels):
            _known("run", panel.runs, runs)
            _known("variable or metric", [panel.x], [*variables, *METRICS])
            _known("metric", [panel.y], list(METRICS))
        return self


_LISTS: dict[str, type[Group]] = {
    "runs": RunSpec,
    "tables": TableSpec,
    "figures": FigureSpec,
    "panels": PanelSpec,
}


def read_experiment(path: Path) -> Experiment:
    """Read and check the file. Its `variables` may name another file beside it."""
    document = read_document(path, typed=True)
    if not isinstance(document, Mapping):
        raise WhytreeError(f"{path}: holds no experiment. It needs `datasets` and `runs`.")
    if isinstance(shared := document.get("variables"), str):
        document = {**document, "variables": read_document(path.parent / shared, typed=True)}
    try:
        return Experiment.model_validate(document)
    except ValidationError as error:
        # A misspelt key also leaves the right one missing; the former is the better message.
        problem = min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
        raise WhytreeError(f"{path}: {_explained(problem)}") from None


def _explained(problem: ErrorDetails) -> str:
    if problem["type"] == "extra_forbidden":
        *parents, key = problem["loc"]
        fields = (_LISTS[str(parents[-2])] if parents else Experiment).model_fields
        return f"unknown key {key!r}. Did you mean {nearest(str(key), fields)!r}?"
    # Pydantic lists the types that it tried among the keys; those are the ones with brackets.
    parts = [part + 1 if isinstance(part, int) else part for part in problem["loc"]]
    place = " > ".join(str(part) for part in parts if "[" not in str(part))
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}." if place else message + ("" if message.endswith("?") else ".")


def _distinct(kind: str, names: list[Any]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"the {kind} {name!r} is listed twice. Keep one, or rename it")


def _known(kind: str, names: list[Any] | None, known: list[str]) -> None:
    for name in names or ():
        if name is not None and name not in known:
            raise ValueError(f"there is no {kind} {name!r}. Did you mean {nearest(name, known)!r}?")
