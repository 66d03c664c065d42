"""A whole experiment: plan, run, and write the folder of results."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from whytree.errors import WhytreeError, saying_nothing_twice
from whytree.files import check_writable, write_atomically
from whytree.research.experiments.figures import draw_figure
from whytree.research.experiments.file import Experiment, TableSpec, read_experiment
from whytree.research.experiments.paths import draw_paths, explained_images, paths_table
from whytree.research.experiments.plan import planned_runs
from whytree.research.experiments.results import as_csv, tidy_rows
from whytree.research.experiments.runner import Result, Runner
from whytree.research.experiments.tables import summary_table
from whytree.settings.encoder import EncoderSettings


def run_experiment(
    file: Path, data: Path, output: Path, cache: Path | None, encoder: EncoderSettings
) -> tuple[str, list[Result]]:
    """Write everything to `output`. Returns the tables as Markdown, and the runs that failed."""
    experiment = read_experiment(file)
    runs = planned_runs(experiment, file)
    if not data.is_dir():
        raise WhytreeError(f"{data}: is not a folder. Give --data the folder of the data sets.")
    cache = cache or output / "cache"
    _check_output(experiment, output)
    check_writable(cache / "runs" / "any.json")

    runner = Runner(data, file.parent, cache, encoder)
    with saying_nothing_twice():
        results = runner.run_all(experiment, runs)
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
    return _write_results(experiment, results, output), [one for one in results if one.error]


def _check_output(experiment: Experiment, output: Path) -> None:
    """Files are replaced only in a folder that an earlier experiment has written to."""
    check_writable(output / "results.csv")
    with suppress(OSError, ValueError, LookupError, TypeError):
        if json.loads((output / "record.json").read_bytes())["versions"]["whytree"]:
            return
    tables = [spec.name for spec in experiment.tables] or ["table"]
    figures = [spec.name for spec in experiment.figures]
    paths = ["paths"] if any(run.explain for run in experiment.runs) else []
    names = ["results.csv", "record.json"]
    names += [f"{name}{suffix}" for name in tables + paths for suffix in (".md", ".tex")]
    names += [f"{name}{suffix}" for name in figures + paths for suffix in (".png", ".pdf")]
    for name in names:
        if (output / name).exists():
            raise WhytreeError(
                f"{output / name}: is from no experiment, and would be lost. "
                "Give -o another folder."
            )


def _write_results(experiment: Experiment, results: Sequence[Result], output: Path) -> str:
    rows, variables = tidy_rows(results), experiment.grid_variables
    write_atomically(output / "results.csv", as_csv(rows, variables))
    specs = experiment.tables or [TableSpec(name="table", rows=["run", *variables])]
    tables = {spec.name: summary_table(spec, rows, len(experiment.seeds)) for spec in specs}
    if images := explained_images(results, experiment.seeds[0]):
        tables["paths"] = paths_table(images)
        draw_paths(images, output / "paths")
    tables = {name: table for name, table in tables.items() if table.rows}
    for name, table in tables.items():
        write_atomically(output / f"{name}.md", table.markdown())
        write_atomically(output / f"{name}.tex", table.latex())
    for figure in experiment.figures:
        draw_figure(figure, rows, variables, output)
    return "\n".join(table.markdown() for table in tables.values())
