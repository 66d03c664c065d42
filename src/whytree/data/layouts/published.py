"""The papers' data sets open like any other folder, but their layouts belong to `research/`.

Nothing imports that package. Like a method, its reader is looked up by name, and only here.
"""

from importlib import import_module
from pathlib import Path
from typing import Protocol

from whytree.data.layouts.example import Attributes, Example


class PublishedLayouts(Protocol):
    def read_examples(self, folder: Path) -> list[Example]:
        """The pictures with their official splits, or none if it is no known data set."""

    def read_attributes(self, folder: Path) -> Attributes:
        """A folder that has none is refused."""


def published_layouts() -> PublishedLayouts:
    return import_module("whytree.research.layouts.known")
