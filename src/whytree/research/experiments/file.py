"""The experiment file: what it may say, and the single runs that it stands for."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError, model_validator

from whytree.data.documents import read_document
from whytree.errors import WhytreeError, nearest
from whytree.research.experiments.results import KEYS, METRICS
from whytree.settings import Settings
from whytree.settings.base import Group
from whytree.settings.parsing import flattened, updated

_VARIABLE = re.compile(r"\$(\w+)")
_LITERAL = re.compile(r"true|false|null|-?(0|[1-9]\d{0,30})(\.\d+)?([eE][-+]?\d+)?", re.ASCII)


def _typed(text: str | None) -> Any:
    """A file is read as text, but a plot needs its numbers as numbers."""
    return json.loads(text) if text and _LITERAL.fullmatch(text) else text


Value: TypeAlias = Annotated[str | None, AfterValidator(_typed)]
FileName: TypeAlias = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


class Spec(Group):
    """A part of a file that the user wrote."""

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, given: Any) -> Any:
        _known("key", given if isinstance(given, Mapping) else (), cls.model_fields)
        return given


class RunSpec(Spec):
    """One named method, at each point of its grid."""

    name: str
    settings: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, list[Value]] | list[dict[str, Value]] = Field(default_factory=dict)
    datasets: list[str] | None = None
    measure: Literal["test", "validation", "audit", "cost"] = "test"
    control: str | None = None
    explain: list[str] = Field(default_factory=list)

    @property
    def points(self) -> list[dict[str, Value]]:
        """The grid's variables at each of its points."""
        if isinstance(self.grid, list):
            return self.grid
        return [dict(zip(self.grid, row, strict=True)) for row in product(*self.grid.values())]


class TableSpec(Spec):
    name: FileName
    title: str = ""
    runs: list[str] | None = None
    rows: list[str] = Field(["run"], min_length=1)
    columns: str | None = "dataset"
    values: list[str] = Field(["accuracy"], min_length=1)


class PanelSpec(Spec):
    x: str
    y: str = "accuracy"
    title: str = ""
    x_label: str | None = None
    log_x: bool = False
    runs: list[str] | None = None


class FigureSpec(Spec):
    name: FileName
    title: str = ""
    panels: list[PanelSpec] = Field(min_length=1)


class Experiment(Spec):
    title: str = ""
    seeds: list[int] = Field([0, 1, 2], min_length=1)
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
    def _names_agree(self) -> Self:
        runs, variables = [run.name for run in self.runs], self.grid_variables
        _distinct("run", runs)
        _distinct("seed", self.seeds)
        _distinct("data set", self.datasets)
        _distinct("table", [table.name for table in self.tables])
        _distinct("figure", [figure.name for figure in self.figures])
        if taken := {*KEYS, *METRICS, "error", "settings", "paths"}.intersection(variables):
            raise ValueError(f"{min(taken)!r} is a column of the results, so rename that variable")
        for run in self.runs:
            _known("data set", run.datasets, self.datasets)
            _known("run", [run.control], runs)
            if not run.points:
                raise ValueError(f"the grid of {run.name!r} has no points")
        for table in self.tables:
            _known("run", table.runs, runs)
            _known("column", [*table.rows, table.columns], [*KEYS, *variables])
            _known("metric", table.values, METRICS)
        for panel in (panel for figure in self.figures for panel in figure.panels):
            _known("run", panel.runs, runs)
            _known("variable or metric", [panel.x], [*variables, *METRICS])
            _known("metric", [panel.y], METRICS)
        return self


class Run(NamedTuple):
    """One fit."""

    spec: RunSpec
    dataset: str
    point: dict[str, Value]
    settings: dict[str, Any]
    """By dotted key, the seed among them. Files are still named as in the experiment file."""

    def __str__(self) -> str:
        point = "".join(f", {name}={value}" for name, value in self.point.items())
        return f"{self.spec.name} on {self.dataset}{point}, seed {self.settings['seed']}"


def read_experiment(path: Path) -> tuple[Experiment, list[Run]]:
    """With every run's settings checked, so that a mistake shows before any long work."""
    document = read_document(path)
    if not isinstance(document, Mapping):
        raise WhytreeError(f"{path}: holds no experiment. It needs `datasets` and `runs`.")
    if isinstance(shared := document.get("variables"), str):
        document = {**document, "variables": read_document(path.parent / shared)}
    experiment: Experiment = validated(Experiment, document, path)
    runs = []
    for dataset, spec in product(experiment.datasets, experiment.runs):
        written = dict(flattened(experiment.settings)) | dict(flattened(spec.settings))
        origin = f"{path}, run {spec.name!r}"
        points = spec.points if spec.datasets is None or dataset in spec.datasets else ()
        for point, seed in product(points, experiment.seeds):
            known = {"dataset": dataset, **experiment.variables.get(dataset, {}), **point}
            try:
                given = {key: _filled(value, known) for key, value in written.items()}
            except KeyError as error:
                raise WhytreeError(
                    f"{origin}: ${error.args[0]} has no value for {dataset}. "
                    "Give it one under `variables` or `grid`."
                ) from None
            settings = updated(Settings(), given | {"seed": seed}, origin=origin)
            chosen = flattened(settings.model_dump(mode="json", exclude_unset=True))
            runs.append(Run(spec, dataset, point, dict(chosen)))
    return experiment, runs


def validated(kind: Any, document: Any, path: Path, advice: str = "") -> Any:
    """The document as this type, or an error with the place of its first mistake."""
    try:
        return TypeAdapter(kind).validate_python(document)
    except ValidationError as error:
        problem = error.errors()[0]
    # Pydantic lists the types that it tried among the keys; those are the ones with brackets.
    parts = [str(part + 1 if isinstance(part, int) else part) for part in problem["loc"]]
    place = " > ".join(part for part in parts if "[" not in part)
    message = problem["msg"].removeprefix("Value error, ")
    ending = "" if message.endswith("?") else f".{advice}"
    raise WhytreeError(f"{path}: {place}{': ' * bool(place)}{message}{ending}")


def _filled(value: Any, variables: Mapping[str, Value]) -> Any:
    """With each `$name` spelled out. One that is null unsets its setting."""
    if isinstance(value, list):
        return [_filled(item, variables) for item in value]
    if not isinstance(value, str):
        return value
    if (alone := _VARIABLE.fullmatch(value)) and variables[alone[1]] is None:
        return None
    return _VARIABLE.sub(lambda match: str(variables[match[1]]), value)


def _distinct(kind: str, names: Iterable[Any]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"the {kind} {name!r} is listed twice. Keep one, or rename it")


def _known(kind: str, names: Iterable[Any] | None, known: Collection[str]) -> None:
    for name in names or ():
        if name is not None and name not in known:
            raise ValueError(
                f"unknown {kind} {name!r}. Did you mean {nearest(str(name), known)!r}?"
            )
