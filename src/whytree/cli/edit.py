"""`whytree edit`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from whytree.cli import options
from whytree.cli.setting_flags import with_settings

_PLACED = "CONCEPT[@NODE|@CLASS]"


def _repeatable(metavar: str, does: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{does} Repeatable.")


@with_settings("strict", "set")
def edit(
    model_file: options.ModelFile,
    output: options.Output,
    drop: Annotated[
        list[str] | None,
        _repeatable(_PLACED, "Drop a concept: everywhere, at a node or for a class."),
    ] = None,
    erase: Annotated[
        list[str] | None,
        _repeatable("CONCEPT", "Drop it and concepts like it, and make the others blind to it."),
    ] = None,
    add: Annotated[
        list[str] | None,
        _repeatable(_PLACED, "Add a concept: where it stands out, at a node or for a class."),
    ] = None,
    rename: Annotated[
        list[str] | None, _repeatable("OLD=NEW", "Name a node, class or part.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option("--data", metavar="DATA", help="Refit on these images.")
    ] = None,
    *,
    settings: "options.Settings",
) -> None:
    """Correct a model, and write the result to a new file."""
    from whytree.files import check_writable
    from whytree.tasks import edit as task
    from whytree.tasks.save import save, work_in
    from whytree.tasks.steps.edit_requests import EditRequests
    from whytree.views.terminal.edits import edit_lines
    from whytree.views.terminal.lines import print_lines

    fitted = options.opened(model_file, settings)
    check_writable(output, [model_file, data], "model")
    requests = EditRequests(drop or (), erase or (), add or (), rename or ())
    edited = task.edit(fitted, requests, fitted.read(data, training=True) if data else None)
    save(edited.model, output, work_in(fitted.model))
    print_lines(edit_lines(edited.edits, edited.before, edited.after))
    if data is None and drop:
        print("The other weights are as they were. Add --data DATA to refit them.")
    print(f"Saved {output}.")
