"""Reading format 2, which differs from today's in the names of some fields."""

from typing import Any

from numpy.typing import NDArray

_NEW_NAMES = {
    "bank.parts": "blocks",
    "familiarity.neighbours.strangers": "outliers",
    "familiarity.neighbours.stranger_bar": "outlier_bar",
    "card.settings.concept_labels": "marks",
}


def migrate(header: dict[str, Any], tensors: dict[str, NDArray[Any]]) -> None:
    """Rewrite the contents of a file in place, as format 3 would hold them."""
    for path, new_name in _NEW_NAMES.items():
        *parents, name = path.split(".")
        holder = header
        for parent in parents:
            holder = holder.get(parent) or {}
        if name in holder:
            holder[new_name] = holder.pop(name)
        for key in [key for key in tensors if f"{key}.".startswith(f"{path}.")]:
            tensors[".".join([*parents, new_name]) + key.removeprefix(path)] = tensors.pop(key)
