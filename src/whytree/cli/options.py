"""Arguments and options that several commands share."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from whytree.cli.setting_flags import COVERAGE, MARKS

if TYPE_CHECKING:
    from whytree.marks.table import MarksTable
    from whytree.settings import Settings as Settings
    from whytree.tasks.fitted import FittedModel

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file written by `fit`.")]
Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="Labelled images: a folder per class, a table, a known data set or an embedding file.",
    ),
]
Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT...", help="Images, folders, tables or embedding files."),
]
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Marks = Annotated[Path | None, typer.Option("--marks", metavar="FILE", help=MARKS)]
Coverage = Annotated[float | None, typer.Option(help=COVERAGE)]
Top = Annotated[int, typer.Option(min=1, help="How many concepts to print for each branch.")]
CropsFrom = Annotated[
    Path | None,
    typer.Option("--data", metavar="DATA", help="The training pictures, for the parts' crops."),
]
NoCrops = Annotated[bool, typer.Option("--no-crops", help="Show no crop of a training picture.")]
RayAddress = Annotated[
    str | None, typer.Option("--ray", metavar="ADDRESS", help="Encode on a Ray cluster.")
]


def opened(model_file: Path, settings: "Settings") -> "FittedModel":
    from whytree.tasks.fitted import FittedModel

    return FittedModel.open(model_file, settings)


def marks_in(path: Path | None) -> "MarksTable | None":
    from whytree.marks.table import read_marks

    return None if path is None else read_marks(path)


def print_json_list(items: Iterable[object]) -> None:
    """Print a list as its items come, one a line, so that memory stays flat."""
    opening = "["
    for item in items:
        print(opening, json.dumps(item), sep="\n", end="")
        opening = ","
    print("[]" if opening == "[" else "\n]")


def print_json(value: object) -> None:
    """Print a result for a program to read."""
    print(json.dumps(value, indent=2))
