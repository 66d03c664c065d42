"""`whytree show`"""

from pathlib import Path
from typing import Annotated

import typer

from whytree.cli import options


def show(
    model_file: options.ModelFile,
    as_json: options.AsJson = False,
    top: options.Top = 5,
    taxonomy: Annotated[
        Path | None,
        typer.Option(metavar="FILE.yaml", help="Also write the tree, to edit and fit with."),
    ] = None,
) -> None:
    """Print the tree and its concepts."""
    from whytree.model.file import load_model
    from whytree.model.summary import as_taxonomy, summary
    from whytree.views.terminal.lines import print_lines
    from whytree.views.terminal.tree import model_lines

    model = load_model(model_file)
    if taxonomy is not None:
        from whytree.data.taxonomy import write_taxonomy
        from whytree.errors import note
        from whytree.files import check_writable

        check_writable(taxonomy, inputs=[model_file])
        write_taxonomy(taxonomy, [(model.tree.names[0], as_taxonomy(model))])
        note(f"Wrote {taxonomy}. Edit it, then fit with --set hierarchy.taxonomy={taxonomy}")
    if as_json:
        options.print_json(summary(model))
    else:
        print_lines(model_lines(model, top))
