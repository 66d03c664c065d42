"""`whytree audit`"""

from pathlib import Path
from typing import Annotated

import typer

from whytree.cli import options
from whytree.cli.setting_flags import with_settings


@with_settings("concepts", "strict", "set")
def audit(
    model_file: options.ModelFile,
    train: Annotated[Path, typer.Option(metavar="DATA", help="What the model was fitted on.")],
    test: Annotated[Path, typer.Option(metavar="DATA", help="Images that it has not seen.")],
    as_json: options.AsJson = False,
    random: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Your own random phrases.")
    ] = None,
    marks: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Marks on the test images, or each concept's rate in each class.",
        ),
    ] = None,
    resamples: Annotated[int, typer.Option(min=0, help="Fits that measure stability.")] = 3,
    anec: Annotated[
        bool, typer.Option("--anec", help="Also fit at NEC 5, 10, ... 30, and give the accuracies.")
    ] = False,
    *,
    settings: "options.Settings",
) -> None:
    """Check the reasons against marks, and the concepts against random decoys."""
    from whytree.tasks import audit as task
    from whytree.views.terminal.audit import audit_lines
    from whytree.views.terminal.lines import print_lines

    fitted = options.opened(model_file, settings)
    result = task.audit(
        fitted,
        fitted.read(train, training=True),
        fitted.read(test),
        random=random,
        marks=options.marks_in(marks),
        resamples=resamples,
        anec=anec,
    )
    if as_json:
        options.print_json(result)
    else:
        print_lines(audit_lines(result))
