"""`whytree experiment`"""

from pathlib import Path
from typing import Annotated

import typer

from whytree.cli import options
from whytree.cli.setting_flags import ENCODER, with_settings


@with_settings(*ENCODER, "set")
def experiment(
    file: Annotated[Path, typer.Argument(metavar="FILE.yaml", help="What to run and to show.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the results go.")
    ],
    data: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Holds the data sets; by default the file's folder."),
    ] = None,
    cache: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Keeps finished runs; by default OUTPUT/cache."),
    ] = None,
    *,
    settings: "options.Settings",
) -> None:
    """Run a grid of data sets, methods and seeds, and write tables and figures."""
    from whytree.errors import WhytreeError, note
    from whytree.research.experiments.runner import run_experiment

    if others := settings.model_fields_set - {"encoder"}:
        raise WhytreeError(f"--set {min(others)}: put it in {file}, so that the results record it.")
    cache = cache or output / "cache"
    tables, failed = run_experiment(file, data or file.parent, output, cache, settings.encoder)
    print(tables, end="")
    note(f"Wrote the results to {output}.")
    if failed:
        raise WhytreeError(
            f"{len(failed)} run(s) failed, first {failed[0]}. {output / 'results.csv'} has "
            "the reasons and all other runs. The same command tries the failed ones again."
        )
