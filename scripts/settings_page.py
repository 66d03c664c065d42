"""Write docs/settings.md from the settings' own types, defaults and docstrings."""

import ast
import inspect
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

from whytree.settings import Settings

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"

INTRODUCTION = """\
# Settings

<!-- Written by scripts/settings_page.py. Change the docstrings in src/whytree/settings/. -->

A setting can be given in three ways. A flag such as `--nec` wins over `--set`,
which wins over the file.

| Where | Example |
|---|---|
| A YAML or JSON file, with `--config` | `training: {epochs: 50}` or `training.epochs: 50` |
| The command line | `--set training.epochs=50`; lists as `[a, b]`; `null` unsets |
| Python | `ConceptFlowClassifier(settings={"training.epochs": 50})` |

A path in a file may be relative to that file. A model records the settings that made it,
except `encoder`, `inference`, `strict` and `selection.cache`, which say how to run it.
Each default stands in brackets.
"""


def page() -> str:
    defaults = Settings()
    groups = {name: value for name, value in defaults if isinstance(value, BaseModel)}
    sections = [("General", _rows(defaults, ""))]
    sections += [(f"`{name}`", _rows(group, f"{name}.")) for name, group in groups.items()]
    return INTRODUCTION + "".join(f"\n## {title}\n\n{''.join(rows)}" for title, rows in sections)


def _rows(group: BaseModel, prefix: str) -> Iterator[str]:
    meanings = _docstrings(type(group))
    for name, value in group:
        if isinstance(value, BaseModel):
            continue
        meaning, kind = meanings[name], type(group).model_fields[name].annotation
        if get_origin(kind) is Literal:
            meaning += f" One of {', '.join(f'`{choice}`' for choice in get_args(kind))}."
        default = "" if value in (None, ()) else f" (`{json.dumps(value)}`)".replace('"', "")
        yield f"- `{prefix}{name}`{default}: {meaning}\n"


def _docstrings(group: type) -> dict[str, str]:
    (definition,) = ast.parse(inspect.getsource(group)).body
    return {
        field.target.id: " ".join(below.value.value.split())
        for field, below in itertools.pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
