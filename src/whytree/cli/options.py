"""Arguments and options that several commands share."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from whytree.marks.table import MarksTable
    from whytree.settings import Settings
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
Sources = Annotated[
    list[str] | None,
    typer.Option(
        metavar="SOURCE",
        help="Candidate phrases: a file, builtin, llm, wordnet, conceptnet or random. Repeatable.",
    ),
]
Marks = Annotated[
    Path | None,
    typer.Option(
        "--marks",
        metavar="FILE",
        help="A table of yes and no: a row for each image or class, a column for each concept.",
    ),
]
Groups = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN", help="The column that names each patient, plant or batch, or none."
    ),
]
Coverage = Annotated[
    float | None,
    typer.Option(help="Add sets of classes that hold the true one this often, such as 0.95."),
]
ReasonsOnly = Annotated[
    bool, typer.Option("--reasons-only", help="Leave out the overall look: only reasons decide.")
]
Top = Annotated[int, typer.Option(min=1, help="How many concepts to print for each branch.")]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same result.")]
Strict = Annotated[bool, typer.Option("--strict", help="Stop at a damaged image.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE.yaml", help="Settings from a file.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any setting. Repeat it for more."),
]
Backbone = Annotated[str | None, typer.Option(help="The encoder: a hub name or a folder.")]
Precision = Annotated[str | None, typer.Option(help="auto, float32, bfloat16 or int8.")]
Device = Annotated[str | None, typer.Option(help="auto, cpu, cuda or mps.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor fill the cache.")]
CropsFrom = Annotated[
    Path | None,
    typer.Option("--data", metavar="DATA", help="The training pictures, for the parts' crops."),
]
NoCrops = Annotated[bool, typer.Option("--no-crops", help="Show no crop of a training picture.")]
RayAddress = Annotated[
    str | None, typer.Option("--ray", metavar="ADDRESS", help="Encode on a Ray cluster.")
]


def encoder_flags(
    backbone: str | None = None,
    precision: str | None = None,
    device: str | None = None,
    no_cache: bool = False,
) -> dict[str, Any]:
    """The encoder's options, as settings for `settings_from`."""
    return {
        "encoder.backbone": backbone,
        "encoder.precision": precision,
        "encoder.device": device,
        "encoder.cache": False if no_cache else None,
    }


def settings_from(
    config: Path | None = None,
    assignments: list[str] | None = None,
    flags: dict[str, Any] | None = None,
) -> "Settings":
    """Defaults, then the file, then `--set`, then the flags that were given (those not None)."""
    from whytree.settings import Settings
    from whytree.settings.parsing import parse_assignment, updated

    settings = Settings()
    if config is not None:
        from whytree.tasks.config import read_config

        settings = read_config(config)
    changes: dict[str, Any] = dict(map(parse_assignment, assignments or []))
    changes |= {key: value for key, value in (flags or {}).items() if value is not None}
    return updated(settings, changes)


def opened(
    model_file: Path,
    config: Path | None = None,
    assignments: list[str] | None = None,
    flags: dict[str, Any] | None = None,
) -> "FittedModel":
    """The model, to be run with the settings that the command was given."""
    from whytree.tasks.fitted import FittedModel

    return FittedModel.open(model_file, settings_from(config, assignments, flags))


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
