"""The way to the layouts of the papers' data sets, which only `research/` knows."""

from importlib import import_module
from typing import Any


def published_layouts() -> Any:
    return import_module("whytree.research.layouts.known")
