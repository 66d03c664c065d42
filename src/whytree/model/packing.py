"""Dataclasses of arrays and plain values as JSON plus tensors, and back, led by their type hints.

Nothing in a file chooses what code runs: the classes come from the hints, and a kind of concept
from the modules of `model.kinds`.
"""

import pkgutil
from collections.abc import Mapping
from dataclasses import Field, fields, is_dataclass
from functools import cache
from importlib import import_module
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from whytree.model import kinds
from whytree.model.kinds.base import Concepts

_TENSOR = "tensor"


def packed(value: Any, name: str, tensors: dict[str, NDArray[Any]]) -> Any:
    """The value as JSON. Its arrays go into `tensors`, under dotted names that start at `name`."""
    if isinstance(value, np.ndarray):
        tensors[name] = np.array(value, order="C")
        return _TENSOR
    if is_dataclass(value):
        content = {
            _key(field): packed(getattr(value, field.name), f"{name}.{field.name}", tensors)
            for field in fields(value)
            if field.init and field.metadata.get("stored", True)
        }
        if isinstance(value, Concepts):
            return {"kind": type(value).__module__.rpartition(".")[2], **content}
        return content
    if isinstance(value, Mapping):
        return {key: packed(item, f"{name}.{key}", tensors) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [packed(item, f"{name}.{index}", tensors) for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def unpacked(hint: Any, content: Any, name: str, tensors: Mapping[str, NDArray[Any]]) -> Any:
    """The value of that type that `packed` wrote. What does not fit raises a ValueError."""
    hint = getattr(hint, "__value__", hint)  # NumPy's NDArray is an alias
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        if content is None and NoneType in arguments:
            return None
        fitting = [one for one in arguments if one is type(content)] or arguments
        return unpacked(fitting[0], content, name, tensors)
    if origin is np.ndarray and content == _TENSOR and name in tensors:
        return tensors[name]
    if is_dataclass(origin) and isinstance(content, dict):
        return _instance(origin, content, name, tensors)
    if origin is Mapping and isinstance(content, dict):
        return {k: unpacked(arguments[1], v, f"{name}.{k}", tensors) for k, v in content.items()}
    if origin in (tuple, list) and isinstance(content, list):
        if arguments == (str, ...) and set(map(type, content)) <= {str}:  # There may be many.
            return tuple(content)
        is_uniform = origin is list or arguments[-1] is Ellipsis
        hints = [arguments[0]] * len(content) if is_uniform else arguments
        pairs = enumerate(zip(hints, content, strict=True))
        return origin(unpacked(h, item, f"{name}.{at}", tensors) for at, (h, item) in pairs)
    if origin is float and type(content) is int:
        return float(content)
    is_choice = origin is Literal and content in arguments
    if hint is Any or is_choice or type(content) is origin:
        return content
    raise ValueError(f"{name} is missing or malformed")


def _instance(
    cls: Any, content: dict[str, Any], name: str, tensors: Mapping[str, NDArray[Any]]
) -> Any:
    if cls is Concepts:
        if content["kind"] not in _kinds():
            raise ValueError("it holds an unknown kind of concept")
        cls = import_module(f"{kinds.__name__}.{content['kind']}").KIND
    hints = _hints(cls)
    # A field that the file lacks takes its default, so that a later version may add one.
    stored = {f.name: content[_key(f)] for f in fields(cls) if f.init and _key(f) in content}
    return cls(**{k: unpacked(hints[k], v, f"{name}.{k}", tensors) for k, v in stored.items()})


def _key(field: "Field[Any]") -> str:
    """A field that would be a keyword ends in an underscore."""
    return field.name.rstrip("_")


@cache
def _kinds() -> set[str]:
    return {module.name for module in pkgutil.iter_modules(kinds.__path__)} - {"base"}


_hints = cache(get_type_hints)
