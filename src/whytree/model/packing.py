"""A model as nested dictionaries and lists, and back. Its type hints say what each must hold.

Nothing in a file chooses what code runs: the classes come from the hints, and a kind of concept
from the modules of `model.kinds`.
"""

import pkgutil
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, TypeAdapter, ValidationError

from whytree.model import kinds
from whytree.model.kinds.base import Concepts


def packed(value: Any, name: str, tensors: dict[str, NDArray[Any]]) -> Any:
    """The value as JSON. Its arrays go into `tensors`, under dotted names that start at `name`."""
    if isinstance(value, np.ndarray):
        tensors[name] = np.array(value, order="C")
        return "tensor"
    if is_dataclass(value):
        content = {
            _key(field.name): packed(getattr(value, field.name), f"{name}.{field.name}", tensors)
            for field in fields(value)
            if field.metadata.get("stored", True)
        }
        if isinstance(value, Concepts):
            return {"kind": type(value).__module__.rpartition(".")[2], **content}
        return content
    if isinstance(value, Mapping):
        return {key: packed(item, f"{name}.{key}", tensors) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [packed(item, f"{name}.{index}", tensors) for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def put(document: Any, name: str, value: Any) -> None:
    """Set the entry that has this dotted name."""
    key, _, rest = name.partition(".")
    at = int(key) if isinstance(document, list) else key
    if rest:
        put(document[at], rest, value)
    else:
        document[at] = value


def validated(cls: Any, content: Any) -> Any:
    """A dataclass, from what `packed` gave with its arrays `put` back. A misfit is a ValueError.

    A field that the content lacks takes its default, so that a later version may add one.
    """
    try:
        return _adapter(cls).validate_python([content])[0]
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, (cls.__name__, *first["loc"][1:])))
        raise ValueError(f"{where} is malformed: {first['msg']}") from None


def concepts_from(content: Mapping[str, Any]) -> Any:
    """A block of the bank, as the kind that it names."""
    if content["kind"] not in {one.name for one in pkgutil.iter_modules(kinds.__path__)} - {"base"}:
        raise ValueError("it holds an unknown kind of concept")
    return validated(import_module(f"{kinds.__name__}.{content['kind']}").KIND, content)


def _key(name: str) -> str:
    """A field that would be a keyword ends in an underscore."""
    return name.rstrip("_")


@cache
def _adapter(cls: Any) -> TypeAdapter[Any]:
    # pydantic takes no configuration for a bare dataclass, so it is given a list of one.
    config = ConfigDict(arbitrary_types_allowed=True, alias_generator=_key)
    return TypeAdapter(list[cls], config=config)
