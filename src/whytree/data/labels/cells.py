"""Read the labels in one cell."""

import re
from typing import Any, TypeAlias

from whytree.data.documents import parse_literal

Names: TypeAlias = tuple[str, ...] | None
"""A row's labels: none, one or several. None if nobody has labelled the image."""

UNKNOWN = "#N/A"
_NUMBERS = re.compile(r"\d+(\s+\d+)+")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!)")
_QUOTED = r"""'([^']*)'|"([^"]*)\""""
# As Python prints a tuple or a set, and NumPy an array.
_PRINTED_SEQUENCE = re.compile(rf"[\[({{](?:\s*+(?:{_QUOTED})\s*+,?)+\s*[\])}}]")


def labels_in(cell: str) -> Names:
    """Return the labels that a cell plainly lists: none, one or several."""
    cell = cell.replace("\u00a0", " ")
    if _SPREADSHEET_ERROR.fullmatch(cell):
        return None
    if _NUMBERS.fullmatch(cell):
        names = cell.split()
    elif _PRINTED_SEQUENCE.fullmatch(cell) and "\\" not in cell:
        names = [single or double for single, double in re.findall(_QUOTED, cell)]
    elif (content := parse_literal(cell)) is not None:
        names = _names(content)
    elif re.fullmatch(r"\[[^\[\]]*,[^\[\]]*\]|\[\d+(\s+\d+)+\]", cell):
        names = cell[1:-1].split("," if "," in cell else None)
    else:
        names = re.split("[|;\n]", cell)
    return tuple(dict.fromkeys(name.strip() for name in names if name.strip()))


def _names(content: Any) -> list[str]:
    """Return the labels in a list, or in what a labelling tool wraps them in."""
    if isinstance(content, list):
        return [name for entry in content for name in _names(entry)]
    if not isinstance(content, dict):
        return [] if content is None else [str(content)]
    if isinstance(paths := content.get("taxonomy"), list):
        return _names([path[-1:] if isinstance(path, list) else path for path in paths])
    return _names([content.get(key) for key in ("choices", "label", "labels", "classifications")])
