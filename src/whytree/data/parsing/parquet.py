"""Read a Parquet file's rows, within the limits of a text file."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from whytree import limits
from whytree.data.parsing.workbooks import cell_text
from whytree.errors import WhytreeError, missing_extra

_NOT_TEXT = re.compile(r"^\w*binary|list<.*(float|double|binary)")
_ROW_NUMBERS_OF_PANDAS = "__index_level_0__"


def read_rows(path: Path) -> list[list[str]]:
    """Return the header and the rows as text, without columns of bytes or of many numbers."""
    with opened(path) as file:
        columns = [field.name for field in file.schema_arrow if _is_text(field)]
        if not columns:
            raise WhytreeError(f"{path} has no column of text. Save paths and labels as strings.")
        rows, size = [columns], 0
        for record in records(file, path, columns):
            rows.append([as_text(record[column]) for column in columns])
            size += sum(map(len, rows[-1])) + len(columns)
            if size > limits.MAX_TEXT_BYTES:
                raise WhytreeError(
                    f"{path} holds more than the limit of {limits.MAX_TEXT_BYTES >> 20} MiB of "
                    "text. Split it, or leave out some columns."
                )
        return rows


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Open the file, and refuse it in one line if it turns out damaged."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise missing_extra(f"{path}: Parquet", "parquet") from None
    try:
        with path.open("rb") as stream:
            yield pyarrow.parquet.ParquetFile(stream)
    except WhytreeError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        detail = " ".join(str(error).split())[:100]
        raise WhytreeError(f"{path} is damaged or not Parquet ({detail}). Copy it again.") from None


def records(file: Any, path: Path, columns: list[str] | None = None) -> Iterator[dict[str, Any]]:
    """Yield each row. Where Hugging Face noted the names of numbered classes, they are given."""
    if file.metadata.num_rows > limits.MAX_LINES:
        raise WhytreeError(
            f"{path} has more than the limit of {limits.MAX_LINES:,} rows. Split it."
        )
    named = class_names(file)
    for batch in file.iter_batches(batch_size=256, columns=columns):
        for record in batch.to_pylist():
            for column, names in named.items():
                if isinstance(record.get(column), int):
                    record[column] = names.get(record[column], record[column])
            yield record


def class_names(file: Any) -> dict[str, dict[int, str | None]]:
    """Return Hugging Face's columns of classes, each with the name for each number."""
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        features = json.loads(file.schema_arrow.metadata[b"huggingface"])["info"]["features"]
        return {
            column: dict(enumerate(feature["names"])) | {-1: None}
            for column, feature in features.items()
            if "names" in feature
        }
    return {}


def as_text(value: Any) -> str:
    """Return a value as a cell: a list as JSON, and Hugging Face's image as its path."""
    if isinstance(value, dict):
        value = value.get("path", value)
    return json.dumps(value, default=str) if isinstance(value, list | dict) else cell_text(value)


def _is_text(field: Any) -> bool:
    return not _NOT_TEXT.search(str(field.type)) and field.name != _ROW_NUMBERS_OF_PANDAS
