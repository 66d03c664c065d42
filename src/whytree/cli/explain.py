"""`whytree explain`"""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from whytree.cli import options
from whytree.cli.setting_flags import ANSWERING, READING, with_settings
from whytree.errors import WhytreeError, note


@with_settings(*ANSWERING, *READING)
def explain(
    model_file: options.ModelFile,
    inputs: options.Inputs,
    as_json: options.AsJson = False,
    versus: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Say why it is not this class.")
    ] = None,
    assume: Annotated[
        list[str] | None,
        typer.Option(metavar="CONCEPT=present|absent", help="What if it were? Repeatable."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE.png|svg|pdf", help="Draw a figure."),
    ] = None,
    where: Annotated[
        bool, typer.Option("--where", help="Draw a figure, and add each main reason's map.")
    ] = False,
    data: options.CropsFrom = None,
    top: options.Top = 3,
    *,
    settings: "options.Settings",
) -> None:
    """Print each image's path down the tree, and the reasons at each step with their places."""
    from whytree.data.reading import read_inputs
    from whytree.model.explanation import Explanation
    from whytree.tasks import explain as task
    from whytree.views.terminal.explanation import explanation_lines
    from whytree.views.terminal.lines import line, print_lines

    fitted = options.opened(model_file, settings)
    assumed, images = dict(map(_assumption, assume or [])), list(read_inputs(inputs))
    training = fitted.read_any(data) if data else None
    explanations: Iterable[Explanation] = task.explain(
        fitted, images, assume=assumed, versus=versus, where=where
    )
    if where and output is None:
        from whytree.views.figure import MOST_IMAGES

        # JSON holds the maps themselves, so it is not limited to the images that a figure holds.
        if not (as_json and sum(map(len, images)) > MOST_IMAGES):
            output = Path(f"{model_file.stem}-where.png")
    if output is not None:
        explanations = task.draw(fitted, output, explanations, images, top, training)
        note(f"Drew {output}.")
    if as_json:
        options.print_json_list(explanation.to_dict() for explanation in explanations)
        return
    for number, explanation in enumerate(explanations):
        print_lines([line()] * bool(number) + explanation_lines(explanation, top))
        if versus is not None and explanation.versus is None and not explanation.stopped:
            note(
                f"{explanation.id}: {versus} is the answer itself, so there is nothing to compare."
            )


def _assumption(text: str) -> tuple[str, str]:
    concept, equals, state = text.rpartition("=")
    if not equals:
        raise WhytreeError(f'--assume {text}: write it as "{text}=present" or "{text}=absent".')
    return concept.strip(), state
