"""`whytree embed`: images or phrases to an embedding file."""

from pathlib import Path
from typing import Annotated

import typer

from whytree.cli import options


def embed(
    output: options.Output,
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[INPUT]...", help="Images, folders, tables or known data sets."),
    ] = None,
    texts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Encode this file's phrases instead.")
    ] = None,
    backbone: options.Backbone = None,
    precision: options.Precision = None,
    device: options.Device = None,
    no_cache: options.NoCache = False,
    ray: options.RayAddress = None,
    strict: options.Strict = False,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Encode images or phrases once, for use in any other command."""
    from whytree.tasks import embed as task

    flags = options.encoder_flags(backbone, precision, device, no_cache)
    settings = options.settings_from(config, assignments, flags | {"strict": strict or None})
    count = task.embed(inputs or [], output, settings, texts=texts, ray_address=ray)
    print(f"Wrote {count:,} {'phrase' if texts else 'image'}{'s' * (count != 1)} to {output}")
