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
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE.png|svg|pdf", help="Draw it, with its parts' crops."
        ),
    ] = None,
    data: options.CropsFrom = None,
) -> None:
    """Print the tree and its concepts."""
    from whytree.errors import note
    from whytree.files import check_writable
    from whytree.model.file import load_model
    from whytree.model.summary import as_taxonomy, summary
    from whytree.views.terminal.lines import print_lines
    from whytree.views.terminal.tree import model_lines

    model = load_model(model_file)
    if taxonomy is not None:
        from whytree.data.taxonomy import write_taxonomy

        check_writable(taxonomy, inputs=[model_file])
        write_taxonomy(taxonomy, [(model.tree.names[0], as_taxonomy(model))])
        note(f"Wrote {taxonomy}. Edit it, then fit with --set hierarchy.taxonomy={taxonomy}")
    if output is not None:
        from whytree.data.reading import read_images
        from whytree.tasks.steps.crops import galleries
        from whytree.views.tree_figure import draw_tree

        check_writable(output, [model_file], "figure")
        training = read_images(data, need_labels=False) if data else None
        draw_tree(output, model, galleries(model, training), top)
        note(f"Drew {output}.")
    if as_json:
        options.print_json(summary(model))
    else:
        print_lines(model_lines(model, top))
