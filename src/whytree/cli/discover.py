"""`whytree discover`"""

from typing import Annotated

import typer

from whytree.cli import options


def discover(
    model_file: options.ModelFile,
    data: options.Data,
    output: options.Output,
    candidates: options.Sources = None,
    count: Annotated[
        int | None, typer.Option(help="Add at most this many concepts; 10 by default.")
    ] = None,
    seed: options.Seed = None,
    as_json: options.AsJson = False,
    strict: options.Strict = False,
    assignments: options.Assignments = None,
) -> None:
    """Find words for what a model's concepts miss, and add them."""
    from whytree.data.discovery import open_dataset
    from whytree.files import check_writable
    from whytree.model.file import load_model, save_model
    from whytree.views.terminal.discovery import discovery_lines
    from whytree.views.terminal.lines import line, print_lines
    from whytree.workflows.discover import discover as add_words
    from whytree.workflows.discover import discovery_settings
    from whytree.workflows.training_set import training_set_for

    model = load_model(model_file)
    flags = {
        "concepts": candidates or None,
        "discovery.count": count,
        "seed": seed,
        "strict": strict or None,
    }
    settings = options.settings_from(None, assignments, flags, base=discovery_settings(model))
    check_writable(output, inputs=[data, *settings.concepts])
    training = training_set_for(model, open_dataset(data, training=True), data, settings)
    grown, result = add_words(model, training, settings)
    save_model(grown, output)
    if as_json:
        options.print_json(result)
    else:
        print_lines([*discovery_lines(result), line(), line(f"Saved {output}.")])
