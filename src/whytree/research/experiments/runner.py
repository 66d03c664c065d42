"""A whole experiment: each run is saved as it ends, none is paid for twice, and results follow."""

import json
import os
import platform
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any

from whytree.concepts.gather import file_digest
from whytree.concepts.saved import SavedAnswers
from whytree.data.tables import csv_line
from whytree.errors import WhytreeError, warn
from whytree.files import check_writable, write_atomically
from whytree.measure.controls import semantic_improvement
from whytree.progress import progress
from whytree.research.experiments.datasets import MissingInputError, Splits, find_splits
from whytree.research.experiments.figures import draw_figure, draw_paths
from whytree.research.experiments.file import Experiment, Run, TableSpec, read_experiment
from whytree.research.experiments.measuring import measured
from whytree.research.experiments.results import KEYS, METRICS, Row
from whytree.research.experiments.tables import paths_table, summary_table
from whytree.settings import FILE_SETTINGS, NOT_FILES
from whytree.settings.encoder import EncoderSettings
from whytree.version import __version__

_SUFFIXES = ("", ".npz", ".json", ".csv", ".txt", ".yaml")


def run_experiment(
    file: Path, data: Path, output: Path, cache: Path, encoder: EncoderSettings
) -> tuple[str, list[Run]]:
    """Write everything to `output`. Returns the tables as Markdown, and the runs that failed."""
    experiment, runs = read_experiment(file)
    if not data.is_dir():
        raise WhytreeError(f"{data}: is not a folder. Give --data the folder of the data sets.")
    _check_output(experiment, output)
    check_writable(cache / "runs" / "any.json")
    runner = _Runner(data, file.parent, cache)
    results = list(runner.results(experiment, runs, encoder))
    if not results:
        raise WhytreeError(
            f"{data}: holds nothing that {file.name} can run on. The warnings say what it needs."
        )
    record = {
        "experiment": file.name,
        "title": experiment.title,
        "seeds": experiment.seeds,
        "versions": runner.versions,
        "sha256": {path.name: digest for path, digest in runner.hashes.items()},
        "skipped": runner.skipped,
    }
    write_atomically(output / "record.json", json.dumps(record, indent=2) + "\n")
    failed = [run for run, outcome in results if "error" in outcome]
    return _write_results(experiment, _tidy_rows(results), output), failed


class _Runner:
    """Finds each run's inputs, and keeps track of what was used and what was missing."""

    def __init__(self, data: Path, beside: Path, cache: Path) -> None:
        self._data, self._beside, self._cache = data, beside, cache
        libraries = ["numpy", "scipy", "scikit-learn", *filter(find_spec, ["torch"])]
        self.versions = {"whytree": __version__, "python": platform.python_version()}
        self.versions |= {name: version(name) for name in libraries}
        self.hashes: dict[Path, str] = {}
        self.skipped: list[str] = []

    def results(
        self, experiment: Experiment, runs: Sequence[Run], encoder: EncoderSettings
    ) -> Iterator[tuple[Run, Row]]:
        """Each run whose inputs are there, with what was measured or why it failed."""
        for name, group in groupby(runs, lambda run: run.dataset):
            own, pattern = list(group), str(experiment.variables.get(name, {}).get("folder") or "")
            try:
                splits = find_splits(name, pattern, self._data, self._cache, encoder)
            except WhytreeError as error:
                if failure := self._failure(error, name, name):
                    yield from ((run, failure) for run in own)
                continue
            with progress(f"Runs on {name}", len(own)) as advance:
                for run in own:
                    try:
                        yield run, self._outcome(run, splits)
                    except Exception as error:  # whatever it is, the other runs are still wanted
                        if failure := self._failure(error, str(run), f"{run.spec.name} on {name}"):
                            yield run, failure
                    advance(1)

    def _failure(self, error: Exception, failed: str, skipped: str) -> Row | None:
        """None if an input is missing, which is no failure."""
        reason = str(error) if isinstance(error, WhytreeError) else repr(error)
        if not isinstance(error, MissingInputError):
            warn(f"{failed} failed: {reason}")
            return {"error": reason}
        if (what := f"{skipped}: {reason}") not in self.skipped:
            self.skipped.append(what)
            warn(f"Skipped {what}.")
        return None

    def _outcome(self, run: Run, splits: Splits) -> Row:
        files = list(splits)

        def located(name: Any) -> Any:
            if isinstance(name, list):
                return [located(one) for one in name]
            if name is None or name in NOT_FILES:
                return name
            places = (at / f"{name}{end}" for at in (self._data, self._beside) for end in _SUFFIXES)
            if (found := next(filter(os.path.exists, places), None)) is None:
                raise MissingInputError(f"there is no file {name}")
            files.extend(filter(Path.is_file, [found]))
            return str(found.absolute())

        settings = {k: located(v) if k in FILE_SETTINGS else v for k, v in run.settings.items()}
        self.hashes |= {path: file_digest(path) for path in files if path not in self.hashes}
        identity = run.spec.model_dump(include={"measure", "explain"}) | self.versions
        identity |= {"settings": run.settings, "inputs": [self.hashes[path] for path in files]}
        saved = SavedAnswers(self._cache.absolute() / "runs")
        if not isinstance(outcome := saved.get(identity), dict):
            if settings.get("method") == "cfm":
                settings.setdefault("selection.cache", str(self._cache / "rankings"))
            saved.put(identity, outcome := measured(run.spec, settings, *splits))
        return dict(outcome)


def _check_output(experiment: Experiment, output: Path) -> None:
    """Files are replaced only in a folder that an earlier experiment has written to."""
    check_writable(output / "results.csv")
    with suppress(OSError, ValueError, LookupError, TypeError):
        if json.loads((output / "record.json").read_bytes())["versions"]["whytree"]:
            return
    paths = ["paths"] if any(run.explain for run in experiment.runs) else []
    tables = ([spec.name for spec in experiment.tables] or ["table"]) + paths
    figures = [spec.name for spec in experiment.figures] + paths
    names = [f"{name}.{suffix}" for name in tables for suffix in ("md", "tex")]
    names += [f"{name}.{suffix}" for name in figures for suffix in ("png", "pdf")]
    for path in filter(Path.exists, map(output.joinpath, ["results.csv", "record.json", *names])):
        raise WhytreeError(
            f"{path}: is from no experiment, and would be lost. Give -o another folder."
        )


def _tidy_rows(results: Sequence[tuple[Run, Row]]) -> list[Row]:
    """A run with a `control` gets its SIR against it, seed by seed."""

    def key(name: str | None, run: Run) -> tuple[Any, ...]:
        return name, run.dataset, run.settings["seed"], frozenset(run.point.items())

    accuracies = {key(run.spec.name, run): outcome.get("accuracy") for run, outcome in results}
    rows = []
    for run, outcome in results:
        row = {"dataset": run.dataset, "run": run.spec.name, "seed": run.settings["seed"]}
        rows.append(row | run.point | outcome | {"settings": json.dumps(run.settings)})
        if (control := accuracies.get(key(run.spec.control, run))) and "accuracy" in outcome:
            rows[-1]["sir"] = semantic_improvement(outcome["accuracy"], control)
    return rows


def _write_results(experiment: Experiment, rows: Sequence[Row], output: Path) -> str:
    variables, seeds = experiment.grid_variables, experiment.seeds
    metrics = [name for name in METRICS if any(name in row for row in rows)]
    columns = [*KEYS, *variables, *metrics, "error", "settings"]
    cells = ([_rounded(row.get(column)) for column in columns] for row in rows)
    write_atomically(output / "results.csv", csv_line(columns) + "".join(map(csv_line, cells)))

    specs = experiment.tables or [TableSpec(name="table", rows=["run", *variables])]
    tables = {spec.name: summary_table(spec, rows, len(seeds)) for spec in specs}
    images = [
        (f"{path['truth']} ({row['dataset']}), {row['run']}{path['verdict']}", path["steps"])
        for row in rows
        for path in (row.get("paths", ()) if row["seed"] == seeds[0] else ())
    ]
    if images:
        tables["paths"] = paths_table(images)
        draw_paths(images, output / "paths")
    tables = {name: table for name, table in tables.items() if table.rows}
    for name, table in tables.items():
        write_atomically(output / f"{name}.md", table.markdown())
        write_atomically(output / f"{name}.tex", table.latex())
    for figure in experiment.figures:
        draw_figure(figure, rows, variables, output)
    return "\n".join(table.markdown() for table in tables.values())


def _rounded(cell: object) -> object:
    return float(f"{cell:.6g}") if isinstance(cell, float) else cell
