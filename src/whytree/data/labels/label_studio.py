"""Label Studio's exports. Its CSV and JSON-MIN are plain tables; its JSON is a list of tasks."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from whytree.data.tables import CLASS_COLUMNS, Table, column_key
from whytree.errors import WhytreeError
from whytree.names import listed

NAME = "Label Studio"
_OWN_COLUMNS = re.compile("annotationid|annotator|createdat|updatedat|leadtime|agreement|history")


def matches(content: Any) -> bool:
    """Say whether a document is a list of tasks."""
    first = content[0] if isinstance(content, list) and content else None
    return isinstance(first, dict) and isinstance(first.get("data"), dict)


def records(tasks: list[Any], path: Path) -> Iterator[dict[str, Any]]:
    """Yield a record for each annotation that was not skipped. A model's predictions are none."""
    answers = [[_answers(one) for one in _counted(task)] for task in tasks]
    questions = sorted({name for given in answers for one in given for name in one})
    names = [name for name in questions if name in ("label", "choice", "class")] or questions
    if len(names) > 1:
        raise WhytreeError(
            f"{path}: has the sets of choices {listed(names)}. Export it as CSV, and name the "
            "classes' column 'label'."
        )
    taken = set(map(column_key, CLASS_COLUMNS))  # A task may come with a label to be checked.
    for task, given in zip(tasks, answers, strict=True):
        data = {key: value for key, value in task["data"].items() if column_key(key) not in taken}
        for number, one in enumerate(given):
            yield data | {
                "annotator": number,
                "label": [one[name] for name in names if name in one],
            }
        if not given:
            yield data | {"label": None}


def answer_column(table: Table, columns: Sequence[int]) -> int | None:
    """Return the column of an exported table that has the answers, and not the tasks' own data."""
    keys = [column_key(name) for name in table.header.cells]
    if "annotationid" not in keys:
        return None
    others = [column for column in columns if not _OWN_COLUMNS.fullmatch(keys[column])]
    return others[0] if len(others) == 1 else table.column(["choice"])


def _counted(task: dict[str, Any]) -> list[Any]:
    annotations = task.get("annotations") or task.get("completions") or []
    kept = [one for one in annotations if "true" not in map(one.get, ("was_cancelled", "skipped"))]
    return [one for one in kept if one.get("ground_truth") == "true"] or kept


def _answers(annotation: dict[str, Any]) -> dict[str, Any]:
    return {
        result.get("from_name", ""): result["value"]
        for result in annotation["result"]
        if result.get("value", {}).keys() & {"choices", "taxonomy"} and "x" not in result["value"]
    }
