"""The flags that stand for settings. A command names its own, and is given one `Settings`."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

if TYPE_CHECKING:
    from whytree.settings import Settings

Command = Callable[..., None]

SOURCES = "Candidate phrases: a file, builtin, llm, wordnet, conceptnet or random. Repeatable."
MARKS = "A table of yes and no: a row for each image or class, a column for each concept."
COVERAGE = "Add sets of classes that hold the true one this often, such as 0.95."
REASONS_ONLY = "Leave out the overall look: only reasons decide."
_METHODS = "cfm, cbm, probe, pcbm, pcbm-h, labo, lf-cbm, nbdt, res-cbm or independent"


class Flag(NamedTuple):
    setting: str
    kind: Any
    """The type of its value or, for a switch, the value that it sets."""
    help: str
    metavar: str | None = None


_FLAGS = {
    "method": Flag("method", str, f"tree (the default), {_METHODS}."),
    "concepts": Flag("concepts", list[str], SOURCES, "SOURCE"),
    "source": Flag("concepts", list[str], SOURCES, "SOURCE"),
    "nec": Flag("nec", float, "At most this many concepts a class."),
    "budget": Flag("budget", int, "At most this many concepts in all."),
    "nodes": Flag("nodes", int, "The number of inner nodes."),
    "shots": Flag("shots", int, "Use only this many images a class."),
    "seed": Flag("seed", int, "The same seed gives the same result."),
    "marks": Flag("marks", Path, MARKS, "FILE"),
    "groups": Flag(
        "groups", str, "The column that names each patient or batch, or none.", "COLUMN"
    ),
    "none_of_these": Flag(
        "none_of_these", Path, "Images of none of the classes, to flag others like them.", "FOLDER"
    ),
    "normal": Flag("normal", str, "The class that is left when no sign is seen.", "CLASS"),
    "multilabel": Flag("multilabel", True, "An image may have several labels, or none."),
    "scale": Flag("parts.scale", float, "Look for parts at this many times a picture's own size."),
    "keep_to_classes": Flag(
        "tree.keep_to_classes", bool, "Use each phrase only for the classes that list it."
    ),
    "reasons_only": Flag("tree.overall_look", False, REASONS_ONLY),
    "keep_crops": Flag("parts.keep_crops", bool, "Keep crops of training pictures in the model."),
    "concept_backbone": Flag("concept_backbone", str, "For lf-cbm: the concepts' own encoder."),
    "count": Flag("discovery.count", int, "Add at most this many concepts; 10 by default."),
    "coverage": Flag("inference.coverage", float, COVERAGE),
    "backbone": Flag("encoder.backbone", str, "The encoder: a hub name or a folder."),
    "precision": Flag("encoder.precision", str, "auto, float32, bfloat16 or int8."),
    "device": Flag("encoder.device", str, "auto, cpu, cuda or mps."),
    "no_cache": Flag("encoder.cache", False, "Neither read nor fill the cache."),
    "strict": Flag("strict", True, "Stop at a damaged image."),
    "config": Flag("", Path, "Settings from a file.", "FILE.yaml"),
    "set": Flag("", list[str], "Any setting. Repeat it for more.", "KEY=VALUE"),
}
ENCODER = ("backbone", "precision", "device")
READING = (*ENCODER, "no_cache", "strict", "config", "set")
"""What a command that encodes images takes."""


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Put these flags in the place of a command's parameter `settings`.

    A command that has a parameter of a flag's name is given that flag's value too.
    """

    def decorate(command: Command) -> Command:
        own = signature(command).parameters

        @wraps(command)
        def run(**given: Any) -> None:
            values = {name: given[name] if name in own else given.pop(name) for name in names}
            config, assignments = values.pop("config", None), values.pop("set", None)
            flags = {_FLAGS[name].setting: _value(name, value) for name, value in values.items()}
            command(**given, settings=settings_from(config, assignments, flags))

        kept = [one for name, one in own.items() if name not in ("settings", *names)]
        parameters = [*kept, *map(_parameter, names)]
        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        return run

    return decorate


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


def _parameter(name: str) -> Parameter:
    flag = _FLAGS[name]
    kind = bool if isinstance(flag.kind, bool) else flag.kind
    # Left to name a bool itself, Typer adds --no-NAME, which a switch does not want.
    spelling = [] if flag.kind is bool else [f"--{name.replace('_', '-')}"]
    option = typer.Option(*spelling, help=flag.help, metavar=flag.metavar)
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


def _value(name: str, given: Any) -> Any:
    if isinstance(kind := _FLAGS[name].kind, bool):
        return kind if given else None
    return None if given == [] else given
