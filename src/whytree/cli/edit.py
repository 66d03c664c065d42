"""`whytree edit`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from whytree.cli import options


def _repeatable(metavar: str, does: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{does} Repeatable.")


def edit(
    model_file: options.ModelFile,
    output: options.Output,
    drop: Annotated[
        list[str] | None, _repeatable("CONCEPT[@NODE]", "Drop a concept, everywhere or at a node.")
    ] = None,
    erase: Annotated[
        list[str] | None,
        _repeatable("CONCEPT", "Drop it and concepts like it, and make the others blind to it."),
    ] = None,
    add: Annotated[
        list[str] | None, _repeatable("CONCEPT[@NODE]", "Add a concept where it stands out.")
    ] = None,
    rename: Annotated[list[str] | None, _repeatable("NODE=NAME", "Rename a node.")] = None,
    data: Annotated[
        Path | None, typer.Option("--data", metavar="DATA", help="Refit on these images.")
    ] = None,
    strict: options.Strict = False,
    assignments: options.Assignments = None,
) -> None:
    """Correct a model, and write the result to a new file."""
    from whytree.data.discovery import open_dataset
    from whytree.errors import WhytreeError
    from whytree.files import check_writable
    from whytree.model.file import load_model, save_model
    from whytree.views.terminal.figures import edit_lines
    from whytree.views.terminal.lines import print_lines
    from whytree.workflows.config import settings_of
    from whytree.workflows.edit import Edits
    from whytree.workflows.edit import edit as apply
    from whytree.workflows.training_set import training_set_for

    model = load_model(model_file)
    if not (drop or erase or add or rename):
        raise WhytreeError("Nothing to change. Give --drop, --erase, --add or --rename.")
    check_writable(output, inputs=[model_file, data or model_file])
    settings = options.settings_from(
        None, assignments, {"strict": strict or None}, base=settings_of(model)
    )
    training = None
    if data is not None:
        training = training_set_for(model, open_dataset(data, training=True), data, settings)
    edits = Edits(drop or (), erase or (), add or (), rename or ())
    edited = apply(model, edits, training, settings)
    save_model(edited.model, output)
    print_lines(edit_lines(edited.records, edited.before, edited.after))
    if data is None and drop:
        print("The other weights are as they were. Add --data DATA to refit them.")
    print(f"Saved {output}.")
