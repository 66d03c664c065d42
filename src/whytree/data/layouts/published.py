"""Published data sets, whose layouts only `research/` knows."""

from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from whytree.arrays import Floats
from whytree.data.layouts.contents import Contents


class Layouts(Protocol):
    def read_known_layout(self, folder: Path) -> Contents | None: ...

    def read_attributes(self, folder: Path) -> tuple[list[str], list[str], Floats]: ...


def published_layouts() -> Layouts:
    return cast("Layouts", import_module("whytree.research.layouts.known"))
