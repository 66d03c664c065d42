"""Hugging Face's Parquet files that hold the images themselves, unpacked into an image folder."""

import io
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from whytree.data.examples import split_named
from whytree.data.finding import archives
from whytree.data.formats import IMAGE_SUFFIXES, suffix_of
from whytree.data.parsing import parquet
from whytree.data.tables import csv_writer
from whytree.errors import WhytreeError
from whytree.files import write_atomically

_SHARD = "*-[0-9]*-of-[0-9]*.parquet"


def shards_of(path: Path) -> list[Path]:
    """Return the Parquet files of images that this file is, or that this folder holds."""
    if path.is_dir():
        files = sorted([*path.glob(_SHARD), *path.glob(f"data/{_SHARD}")])
    else:
        files = [path] if suffix_of(path) == ".parquet" else []
    return [file for file in files if _image_column(file)]


def unpack_shards(path: Path, shards: list[Path]) -> Path:
    """Return a folder in the cache with each image as `SHARD/ROW`, and a `metadata.csv`."""
    with archives.unpacking(path):
        stats = [(os.path.realpath(s), s.stat().st_size, s.stat().st_mtime_ns) for s in shards]
        folder = archives.folder_for(Path(os.path.abspath(path)), repr(stats).encode())
        rows = []
        for shard in shards:
            split = split_named(re.split(r"[-.]", shard.name)[0]) if len(shards) > 1 else None
            rows += [row | {"split": split or "train"} for row in _unpack_shard(shard, folder)]
        columns = list(dict.fromkeys(column for row in rows for column in row))
        writer = csv_writer(text := io.StringIO())
        writer.writerow(columns)
        for row in rows:
            writer.writerow(row.get(column) for column in columns)
        write_atomically(folder / "metadata.csv", text.getvalue())
    return folder


def _unpack_shard(shard: Path, folder: Path) -> list[dict[str, str]]:
    column, rows, size = _image_column(shard), [], 0
    with parquet.opened(shard) as file:
        for number, record in enumerate(parquet.records(file, shard)):
            image: Any = record.pop(column or "") or b""
            content, name = (
                (image, "") if isinstance(image, bytes) else (image["bytes"], image["path"])
            )
            if content is None:
                raise WhytreeError(f"{shard}, row {number + 1}: has no image. Export it again.")
            size += len(content)
            archives.check_unpacked_size(shard, size, shard.stat().st_size)
            suffix = suffix_of(name or "") if suffix_of(name or "") in IMAGE_SUFFIXES else ".jpg"
            relative = f"{shard.stem.lstrip('.')}/{number:06d}{suffix}"
            if not archives.is_unpacked(folder / relative, len(content)):
                with archives.unpacking(shard):
                    archives.write_member(folder / relative, partial(io.BytesIO, content))
            cells = {key: parquet.as_text(value) for key, value in record.items()}
            # Other columns of paths name files that are not there, and long cells are no labels.
            kept = {k: v for k, v in cells.items() if "path" not in k and len(v) < 1000}
            rows.append(kept | {"file_name": relative})
    return rows


def _image_column(path: Path) -> str | None:
    """Return the column that holds the images' bytes."""
    with parquet.opened(path) as file:
        for field in file.schema_arrow:
            kind = str(field.type)
            plain = kind.endswith("binary") and field.name in ("image", "img")
            if plain or re.fullmatch(r"struct<bytes: \w*binary, path: \w*string>", kind):
                first = next(parquet.records(file, path, [field.name]), {}).get(field.name)
                if first and (plain or first["bytes"]):
                    return str(field.name)
    return None
