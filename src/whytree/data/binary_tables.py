"""Read the cells of an Excel workbook or a Parquet file as text, within the limits of text."""

import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from pathlib import Path
from typing import Any

from whytree import limits
from whytree.data.guards import refusing_damage
from whytree.errors import WhytreeError, missing_extra

_FILLED_CELL = re.compile(rb"<(?:\w+:)?c r=.([A-Z]{1,7})(\d{1,10})[^<>]*(?<!/)>")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_USE_OF_SHARED_TEXT = re.compile(rb"\bt=.s.[^<>]*>\s*<(?:\w+:)?v>(\d{1,9})<")
_NOT_TEXT = re.compile(r"^\w*binary|list<.*(float|double|binary)")
_ROW_NUMBERS_OF_PANDAS = "__index_level_0__"


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """Return the rows of each visible sheet. A cell merged down a column fills all its rows."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with refusing_damage(path, "a workbook"), path.open("rb") as stream:
        _measure_workbook(path)
        book = CalamineWorkbook.from_filelike(stream)
        return {
            sheet.name: _rows(book.get_sheet_by_name(sheet.name))
            for sheet in book.sheets_metadata
            if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        }


def read_parquet(path: Path) -> list[list[str]]:
    """Return the header and the rows, without columns of bytes or of many numbers."""
    with opened_parquet(path) as file:
        fields = (one for one in file.schema_arrow if not _NOT_TEXT.search(str(one.type)))
        columns = [field.name for field in fields if field.name != _ROW_NUMBERS_OF_PANDAS]
        rows, size = [columns], 0
        for record in parquet_records(file, columns):
            rows.append([cell_text(record[column]) for column in columns])
            size += sum(map(len, rows[-1])) + len(columns)
            _check(path, size >> 20, limits.MAX_TEXT_BYTES >> 20, "MiB of text")
        return rows


@contextmanager
def opened_parquet(path: Path) -> Iterator[Any]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise missing_extra(f"{path}: Parquet", "parquet") from None
    with refusing_damage(path, "Parquet"), path.open("rb") as stream:
        file = pyarrow.parquet.ParquetFile(stream)
        _check(path, file.metadata.num_rows, limits.MAX_LINES, "rows")
        yield file


def parquet_records(file: Any, columns: list[str] | None = None) -> Iterator[dict[str, Any]]:
    """Yield each row. Where Hugging Face noted the names of numbered classes, they are given."""
    named = class_names(file)
    for batch in file.iter_batches(batch_size=256, columns=columns):
        for record in batch.to_pylist():
            for column in named.keys() & record.keys():
                name, value = named[column].get, record[column]
                is_list = isinstance(value, list)
                record[column] = [*map(name, value, value)] if is_list else name(value, value)
            yield record


def class_names(file: Any) -> dict[str, dict[int, str | None]]:
    """Return Hugging Face's columns of a class or a list of them, with each number's name."""
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        features = json.loads(file.schema_arrow.metadata[b"huggingface"])["info"]["features"]
        return {
            column: dict(enumerate(names)) | {-1: None}
            for column, own in features.items()
            if isinstance(own, dict) and (names := own.get("feature", own).get("names"))
        }
    return {}


def cell_text(value: Any) -> str:
    """Return a value as a spreadsheet shows it, a list as JSON, and an image as its path."""
    value = value.get("path", value) if isinstance(value, dict) else value
    if value is None or value != value:
        return ""
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _rows(sheet: Any) -> list[list[str]]:
    rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _measure_workbook(path: Path) -> None:
    """The reader makes room for every cell up to the last, and copies shared text into each."""
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise WhytreeError(f"{path} is no workbook. Save it as .xlsx or CSV, or unzip it.")
        parts = [part for part in archive.infolist() if "/media/" not in part.filename]
        size, cells = sum(part.file_size for part in parts), 0
        _check(path, size >> 20, limits.MAX_TEXT_BYTES >> 20, "MiB of text")
        texts = list(map(archive.read, parts))
    shared = dict(enumerate(len(one) for xml in texts for one in _SHARED_TEXT.split(xml)[1:]))
    for xml in texts:
        size += sum(shared.get(int(use[1]), 0) for use in _USE_OF_SHARED_TEXT.finditer(xml))
        height = max((int(cell[2]) for cell in _FILLED_CELL.finditer(xml)), default=0)
        columns = {cell[1] for cell in _FILLED_CELL.finditer(xml)} | {b""}
        cells += height * max(reduce(lambda n, c: 26 * n + c - 64, name, 0) for name in columns)
    _check(path, cells, limits.MAX_WORKBOOK_CELLS, "cells")
    _check(path, size >> 20, limits.MAX_TEXT_BYTES >> 20, "MiB of text")


def _check(path: Path, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise WhytreeError(
            f"{path} is past the limit of {limit:,} {unit}. Split it, or delete any stray cells."
        )
