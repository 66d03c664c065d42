"""Write docs/python.md from the signatures and docstrings of the public names."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import whytree

PAGE = Path(__file__).parents[1] / "docs" / "python.md"

INTRODUCTION = """\
# Python reference

<!-- Written by scripts/python_page.py. Change the docstrings in src/whytree/. -->

These names are the public interface; nothing in the subpackages is. A message that names a flag,
such as `--heat-maps`, means the argument or setting of that name. Notes and progress go to the
logger `whytree`, at level `INFO`. [The tutorial](tutorial.md#in-python) has an example.
"""
_NUMPY_HEADING = re.compile(r"^(\w+)\n-+$", re.MULTILINE)
_NUMPY_ENTRY = re.compile(r"^(\w+)\n((?:    .*\n?)+)", re.MULTILINE)


def page() -> str:
    sections = [INTRODUCTION]
    for name in whytree.__all__:
        value = getattr(whytree, name)
        has_call = not isinstance(value, type) or hasattr(value, "fit")
        sections.append(f"## `{_call(name, value) if has_call else name}`\n\n{_text(value)}\n")
        methods = vars(value).items() if isinstance(value, type) else ()
        if rows := [_row(*pair) for pair in methods if _is_ours(*pair)]:
            sections.append("Methods:\n\n" + "".join(rows))
    return "\n".join(sections)


def _is_ours(name: str, value: Any) -> bool:
    """scikit-learn adds methods of its own, such as `set_fit_request`."""
    return inspect.isfunction(value) and not name.startswith("_")


def _row(name: str, method: Callable[..., Any]) -> str:
    return f"- `{_call(name, method)}`: {' '.join(_text(method).split())}\n"


def _call(name: str, value: Callable[..., Any]) -> str:
    parameters = inspect.signature(value).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def _text(value: Any) -> str:
    """The docstring, with NumPy's lists of parameters as Markdown's."""
    text = _NUMPY_HEADING.sub(r"\1:\n", inspect.getdoc(value) or "")
    return _NUMPY_ENTRY.sub(
        lambda entry: f"- `{entry[1]}`: {' '.join(entry[2].split())}\n", text
    ).strip()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
