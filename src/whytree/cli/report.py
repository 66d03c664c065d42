"""`whytree report`"""

from pathlib import Path
from typing import Annotated

import typer

from whytree.cli import options
from whytree.cli.setting_flags import ENCODER, with_settings


@with_settings(*ENCODER, "no_cache", "strict", "coverage")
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
        int | None,
        typer.Option(
            min=0, help="Test the places of words in this many images.", show_default="24"
        ),
    ] = None,
    training: options.CropsFrom = None,
    no_crops: options.NoCrops = False,
    marks: options.Marks = None,
    *,
    settings: "options.Settings",
) -> None:
    """Write one HTML page: a model card, each class's signs and each image's reasons."""
    from whytree.tasks import report as task
    from whytree.views.terminal.lines import line, print_lines

    fitted = options.opened(model_file, settings)
    task.report(
        fitted,
        fitted.read_any(data),
        fitted.read_any(training) if training else None,
        output=output,
        audit=audit,
        heat_maps=heat_maps,
        marks=options.marks_in(marks),
        crops=not no_crops,
    )
    print_lines([line(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB).")])
