"""`whytree predict`"""

import sys
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from whytree.cli import options
from whytree.cli.setting_flags import ANSWERING, READING, with_settings
from whytree.names import displayable

_ONLY_IN_JSON = ("probabilities", "set_name", "model", "sha256")


@with_settings(*ANSWERING, *READING)
def predict(
    model_file: options.ModelFile,
    inputs: options.Inputs,
    as_json: options.AsJson = False,
    scores: Annotated[bool, typer.Option("--scores", help="Add each concept's score.")] = False,
    ray: options.RayAddress = None,
    *,
    settings: "options.Settings",
) -> None:
    """Classify images. Prints CSV, in input order."""
    from whytree.data.reading import read_inputs
    from whytree.data.tables import csv_line
    from whytree.tasks import predict as task

    fitted = options.opened(model_file, settings)
    task.name_shared_bars(fitted)
    rows = task.predict(fitted, read_inputs(inputs), ray, scores=scores)
    if as_json:
        options.print_json_list(rows)
        return
    on_terminal = sys.stdout.isatty()
    for number, row in enumerate(rows):
        columns = _columns(row)
        if number == 0:
            print(csv_line(_cell(name, on_terminal) for name, _ in columns), end="")
        print(csv_line(_cell(value, on_terminal) for _, value in columns), end="")


def _columns(row: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """The row's keys in their order, with a column for each concept in the place of `scores`."""
    kept = ((key, value) for key, value in row.items() if key not in _ONLY_IN_JSON)
    return [
        column
        for key, value in kept
        for column in (value.items() if key == "scores" else [(key, value)])
    ]


def _cell(value: Any, on_terminal: bool) -> Any:
    if isinstance(value, list):
        value = "|".join(value)
    if isinstance(value, str) and on_terminal:
        return displayable(value)
    return round(value, 6) if isinstance(value, float) else value
