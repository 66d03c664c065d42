"""`whytree report`"""

from pathlib import Path
from typing import Annotated

import typer

from whytree.cli import options


def report(
    model_file: options.ModelFile,
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="Images to show, labelled or not, or an embedding file."
        ),
    ],
    output: options.Output,
    audit: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="What `audit --json` printed.")
    ] = None,
    heat_maps: Annotated[
        int, typer.Option(min=0, max=50, help="How many examples get heat maps of their reasons.")
    ] = 3,
    backbone: options.Backbone = None,
    precision: options.Precision = None,
    device: options.Device = None,
    no_cache: options.NoCache = False,
    strict: options.Strict = False,
) -> None:
    """Write one HTML page: the tree, each image's path, the mistakes and what-if."""
    from whytree.views.report.page import write_report
    from whytree.views.terminal.lines import line, print_lines

    flags = options.encoder_flags(backbone, precision, device, no_cache)
    settings = options.settings_from(flags=flags | {"strict": strict or None})
    write_report(model_file, data, output, settings=settings, audit_file=audit, heat_maps=heat_maps)
    print_lines([line(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB).")])
