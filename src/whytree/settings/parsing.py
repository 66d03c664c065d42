"""Settings as users give them: nested or dotted, with mistakes that deserve a good message."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from whytree.errors import WhytreeError, nearest
from whytree.settings import Settings


def updated(settings: Settings, changes: Mapping[str, Any], *, origin: str = "") -> Settings:
    """Settings with `changes` laid over them. Keys may be nested, dotted, or both."""
    prefix = f"{origin}: " if origin else ""
    known = dict(flattened(settings.model_dump()))
    # Unset fields stay unset, so that a recipe can tell a user's choice from a default.
    values = settings.model_dump(exclude_unset=True)
    for key, value in flattened(changes):
        name = setting_named(key)
        if value is None and any(other.startswith(f"{name}.") for other in known):
            continue  # a group whose lines are all commented out
        if name not in known:
            raise WhytreeError(f"{prefix}unknown setting {key!r}. {_suggestion(name, list(known))}")
        *groups, leaf = name.split(".")
        target = values
        for group in groups:
            target = target.setdefault(group, {})
        target[leaf] = _without_paths(value)
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise WhytreeError(prefix + _explained(error.errors()[0], known)) from None


def setting_named(key: str) -> str:
    """A setting's own name, from one that is spelt like its flag."""
    return key.replace("-", "_")


def flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Pairs of dotted key and value."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def parse_assignment(assignment: str) -> tuple[str, str | list[str] | None]:
    """Read `key=value`. The value stays text, for the setting's own type to read."""
    key, equals, value = (part.strip() for part in assignment.partition("="))
    if not equals:
        raise WhytreeError(f"--set {assignment}: write it as key=value, such as seed=1.")
    if value.startswith("[") and value.endswith("]"):
        return key, [item.strip(" '\"") for item in value[1:-1].split(",") if item.strip()]
    return key, None if value == "null" else value


def is_default(group: BaseModel) -> bool:
    """Whether the user left a whole group of settings alone."""
    return not group.model_dump(exclude_defaults=True)


def _without_paths(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_without_paths(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _suggestion(name: str, known: list[str]) -> str:
    inside = [key for key in known if key.startswith(f"{name}.")]
    if inside:
        return f"It is a group: set one of {', '.join(inside)}."
    same_leaf = [key for key in known if key.rpartition(".")[2] == name.rpartition(".")[2]]
    return f"Did you mean {nearest(name, same_leaf or known)!r}?"


def _explained(problem: ErrorDetails, known: Mapping[str, Any]) -> str:
    location = [str(part) for part in problem["loc"]]
    while len(location) > 1 and ".".join(location) not in known:
        location.pop()
    name, given = ".".join(location), problem["input"]
    rule = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if name not in known:
        return f"invalid settings: {rule}."
    advice = ""
    if problem["type"] == "literal_error":
        choices = str(problem["ctx"]["expected"]).split("'")[1::2]
        advice = f" Did you mean {nearest(str(given), choices)!r}?"
    return f"setting {name!r} cannot be {given!r}: {rule}.{advice}"
