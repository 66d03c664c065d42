"""From an experiment file to single runs, with every variable and file name filled in."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whytree.errors import WhytreeError
from whytree.research.experiments.file import Experiment, RunSpec, Value
from whytree.settings import FILE_SETTINGS, NOT_FILES, Settings
from whytree.settings.parsing import flattened, updated

_VARIABLE = re.compile(r"\$(\w+)")
_SUFFIXES = ("", ".npz", ".json", ".csv", ".txt", ".yaml")


class MissingInputError(WhytreeError):
    """A data set or file is not there, so the runs that need it are skipped."""


@dataclass(frozen=True)
class Run:
    """One fit."""

    spec: RunSpec
    dataset: str
    point: dict[str, Value]
    seed: int
    settings: dict[str, Any]
    """By dotted key. Files are still named as in the experiment file."""

    def __str__(self) -> str:
        point = "".join(f", {name}={value}" for name, value in self.point.items())
        return f"{self.spec.name} on {self.dataset}{point}, seed {self.seed}"


def planned_runs(experiment: Experiment, origin: Path) -> list[Run]:
    """Every run, its settings checked, so that a mistake shows before any long work."""
    runs = list(_runs(experiment, origin))
    for run in runs:
        updated(Settings(), run.settings, origin=f"{origin}, run {run.spec.name!r}")
    return runs


def with_files(
    settings: Mapping[str, Any], folders: list[Path]
) -> tuple[dict[str, Any], list[Path]]:
    """The settings with each file looked up in these folders, and those files."""
    files: list[Path] = []

    def located(name: Any) -> Any:
        if isinstance(name, list):
            return [located(one) for one in name]
        if name is None or name in NOT_FILES:
            return name
        places = (folder / f"{name}{suffix}" for folder in folders for suffix in _SUFFIXES)
        found = next(filter(os.path.exists, places), None)
        if found is None:
            raise MissingInputError(f"there is no file {name}")
        files.append(found)
        return str(found.absolute())

    found = {key: located(settings[key]) for key in FILE_SETTINGS if key in settings}
    return {**settings, **found}, [path for path in files if path.is_file()]


def _runs(experiment: Experiment, origin: Path) -> Iterator[Run]:
    for dataset in experiment.datasets:
        for spec in experiment.runs:
            if spec.datasets is not None and dataset not in spec.datasets:
                continue
            written = dict(flattened(experiment.settings)) | dict(flattened(spec.settings))
            for point in spec.points:
                known = {"dataset": dataset, **experiment.variables.get(dataset, {}), **point}
                try:
                    settings = {key: _filled(value, known) for key, value in written.items()}
                except KeyError as error:
                    raise WhytreeError(
                        f"{origin}, run {spec.name!r}: ${error.args[0]} has no value for "
                        f"{dataset}. Give it one under `variables` or `grid`."
                    ) from None
                for seed in experiment.seeds:
                    yield Run(spec, dataset, point, seed, settings | {"seed": seed})


def _filled(value: Any, variables: Mapping[str, Value]) -> Any:
    """`$name` alone keeps its variable's type; inside other text it is spelled out."""
    if isinstance(value, list):
        return [_filled(item, variables) for item in value]
    if not isinstance(value, str):
        return value
    if alone := _VARIABLE.fullmatch(value):
        return variables[alone[1]]
    return _VARIABLE.sub(lambda match: str(variables[match[1]]), value)
