"""`whytree discover`"""

from typing import Annotated

import typer

from whytree.cli import options
from whytree.cli.setting_flags import SOURCES, Flag, with_settings

_COUNT = Flag("discovery.count", int, "Add at most this many concepts; 10 by default.")


@with_settings("seed", "strict", "set", count=_COUNT)
def discover(
    model_file: options.ModelFile,
    data: options.Data,
    output: options.Output,
    candidates: Annotated[list[str] | None, typer.Option(metavar="SOURCE", help=SOURCES)] = None,
    as_json: options.AsJson = False,
    *,
    settings: "options.Settings",
) -> None:
    """Find words for what a model's concepts miss, and add them."""
    from whytree.settings.parsing import updated
    from whytree.tasks import discover as task
    from whytree.tasks.save import check_replaceable, save, work_in
    from whytree.views.terminal.discovery import discovery_lines
    from whytree.views.terminal.lines import line, print_lines

    # The words to try are not the candidates that the model was fitted from.
    asked = updated(settings, {"concepts": candidates} if candidates else {})
    fitted = options.opened(model_file, settings)
    check_replaceable(output, work_in(fitted.model), [data, *asked.concepts])
    grown, result = task.discover(fitted, fitted.read(data, training=True), asked)
    save(grown, output)
    if as_json:
        options.print_json(result)
    else:
        print_lines([*discovery_lines(result), line(), line(f"Saved {output}.")])
