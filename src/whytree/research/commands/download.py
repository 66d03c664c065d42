"""`whytree download`"""

from pathlib import Path
from typing import Annotated

import typer

from whytree.cli import options
from whytree.cli.setting_flags import ENCODER, with_settings


@with_settings(*ENCODER, "set")
def download(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A data set of the catalogue.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="The experiments' data folder.")
    ],
    catalogue: Annotated[
        Path | None,
        typer.Option(metavar="FILE.yaml", help="Your own addresses and checksums."),
    ] = None,
    *,
    settings: "options.Settings",
) -> None:
    """Download a paper's public data set, check it, and encode it for `experiment`."""
    from whytree.errors import WhytreeError
    from whytree.research.experiments.datasets import download_dataset
    from whytree.views.terminal.lines import line, print_lines

    if others := settings.model_fields_set - {"encoder"}:
        raise WhytreeError(f"--set {min(others)}: only encoder.* applies here. Leave it out.")
    train, test = download_dataset(name, output, settings.encoder, catalogue)
    print_lines([line(f"Wrote {train} and {test}. Give `whytree experiment` --data {output}.")])
