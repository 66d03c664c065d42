"""Treat the images that a JSON or YAML document lists as the rows of a table."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from whytree.data.formats import IMAGE_SUFFIXES, suffix_of
from whytree.data.labels.cells import UNKNOWN
from whytree.data.splits import split_named
from whytree.data.tables import Row, Table, column_key
from whytree.errors import WhytreeError

_MOST_KEYS = 1_000


def plain_records(content: Any, path: Path) -> Iterator[Any]:
    """Accept records, paths, `{path: label}`, `{label: [paths]}` and `{split: [records]}`."""
    if isinstance(content, list):
        yield from ({"path": entry} if isinstance(entry, str) else entry for entry in content)
        return
    if not isinstance(content, dict):
        raise WhytreeError(f"{path}: lists no images. Give a 'path' and a 'label' for each.")
    if {"images", "annotations", "categories"} <= content.keys():
        raise WhytreeError(
            f"{path}: is in COCO's format, which labels objects and not whole images. "
            "Export the data for classification."
        )
    has_splits = any(map(split_named, content))
    for key, value in content.items():
        if suffix_of(key) in IMAGE_SUFFIXES or not isinstance(value, list):
            yield {"path": key, **(value if isinstance(value, dict) else {"label": value})}
        elif all(isinstance(entry, str) for entry in value):
            yield from ({"path": entry, "label": key} for entry in value)
        else:
            split = {"split": key} if has_splits else {}
            yield from (split | entry if isinstance(entry, dict) else entry for entry in value)


def table_of_records(path: Path, records: Iterable[Any]) -> Table:
    """Lay out each record as a row. A list or a mapping becomes JSON, as in exported CSV files."""
    columns: dict[str, tuple[int, str]] = {}
    rows = []
    for number, record in enumerate(records, start=1):
        if not isinstance(record, dict):
            raise WhytreeError(
                f"{path}, entry {number}: expected keys and values. Give all entries one form."
            )
        cells = {
            columns.setdefault(column_key(name), (len(columns), name))[0]: (
                UNKNOWN if (name, value) == ("label", None) else _cell(value)
            )
            for name, value in record.items()
        }
        if len(columns) > _MOST_KEYS:
            raise WhytreeError(
                f"{path}: its entries have more than {_MOST_KEYS:,} different keys. "
                "Give each a 'path' and a 'label'."
            )
        rows.append(Row(number, tuple(cells.get(column, "") for column in range(len(columns)))))
    header = Row(1, tuple(name for _, name in columns.values()))
    return Table(path, [], header, rows, named=True, unit="entry")


def _cell(value: Any) -> str:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False) if value else ""
    return "" if value is None else str(value).strip()
