"""`whytree embed`: images or phrases to an embedding file."""

from pathlib import Path
from typing import Annotated

import typer

from whytree.cli import options
from whytree.cli.setting_flags import READING, with_settings


@with_settings("multilabel", *READING)
def embed(
    output: options.Output,
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[INPUT]...", help="Images, folders, tables or known data sets."),
    ] = None,
    texts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Encode this file's phrases instead.")
    ] = None,
    ray: options.RayAddress = None,
    *,
    settings: "options.Settings",
) -> None:
    """Encode images or phrases once, for use in any other command."""
    from whytree.tasks import embed as task

    count = task.embed(inputs or [], output, settings, texts=texts, ray_address=ray)
    print(f"Wrote {count:,} {'phrase' if texts else 'image'}{'s' * (count != 1)} to {output}")
