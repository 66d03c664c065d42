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
    from whytree.tasks import discover as task
    from whytree.tasks.save import check_replaceable, save, work_in
    from whytree.views.terminal.discovery import discovery_lines
    from whytree.views.terminal.lines import line, print_lines

    flags = {"discovery.count": count, "seed": seed, "strict": strict or None}
    # The words to try are not the candidates that the model was fitted from.
    asked = options.settings_from(None, assignments, flags | {"concepts": candidates or None})
    fitted = options.opened(model_file, None, assignments, flags)
    check_replaceable(output, work_in(fitted.model), [data, *asked.concepts])
    grown, result = task.discover(fitted, fitted.read(data, training=True), asked)
    save(grown, output)
    if as_json:
        options.print_json(result)
    else:
        print_lines([*discovery_lines(result), line(), line(f"Saved {output}.")])
