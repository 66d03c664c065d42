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


class Flag(NamedTuple):
    setting: str
    kind: Any
    """The type of its value or, for a switch, the value that it sets."""
    help: str
    metavar: str | None = None

    def parameter(self, name: str) -> Parameter:
        kind = bool if isinstance(self.kind, bool) else self.kind
        # Left to name a bool itself, Typer adds --no-NAME, which a switch does not want.
        spelling = [] if self.kind is bool else [f"--{name.replace('_', '-')}"]
        option = typer.Option(*spelling, help=self.help, metavar=self.metavar)
        return Parameter(
            name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
        )

    def value(self, given: Any) -> Any:
        """The setting's value, or None if the flag was not given."""
        if isinstance(self.kind, bool):
            return self.kind if given else None
        return None if given == [] else given


_SHARED = {
    "concepts": Flag("concepts", list[str], SOURCES, "SOURCE"),
    "seed": Flag("seed", int, "The same seed gives the same result."),
    "groups": Flag(
        "groups", str, "The column that names each patient or batch, or none.", "COLUMN"
    ),
    "normal": Flag("normal", str, "The class that is left when no sign is seen.", "CLASS"),
    "multilabel": Flag("multilabel", True, "An image may have several labels, or none."),
    "scale": Flag("parts.scale", float, "Look for parts at this many times a picture's own size."),
    "reasons_only": Flag("inference.reasons_only", True, REASONS_ONLY),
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
ANSWERING = ("coverage", "reasons_only")


def with_settings(*shared: str, **own: Flag) -> Callable[[Command], Command]:
    """Put a command's own flags, and shared ones by name, in the place of its `settings`.

    A command that has a parameter of a flag's name is given that flag's value too.
    """

    flags = own | {name: _SHARED[name] for name in shared}

    def decorate(command: Command) -> Command:
        declared = signature(command).parameters

        @wraps(command)
        def run(**given: Any) -> None:
            values = {name: given[name] if name in declared else given.pop(name) for name in flags}
            config, assignments = values.pop("config", None), values.pop("set", None)
            chosen = {flags[name].setting: flags[name].value(one) for name, one in values.items()}
            command(**given, settings=settings_from(config, assignments, chosen))

        parameters = [one for name, one in declared.items() if name not in ("settings", *flags)]
        parameters += [flag.parameter(name) for name, flag in flags.items()]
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
