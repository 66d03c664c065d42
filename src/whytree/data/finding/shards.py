"""Hugging Face's Parquet files that hold the images themselves, unpacked into an image folder."""

import io
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from whytree.data.finding import archives
from whytree.data.finding.walking import is_litter
from whytree.data.formats import IMAGE_SUFFIXES, suffix_of
from whytree.data.parsing import parquet
from whytree.data.splits import split_named, split_of_row
from whytree.data.tables import SPLIT_COLUMNS, column_key, csv_writer
from whytree.errors import WhytreeError
from whytree.files import write_atomically
from whytree.names import listed

_LONGEST_CELL = 1_000
_NUMBERING = re.compile(r"-\d+-of-\d+.*|^\d+$")


def shards_of(path: Path) -> list[Path]:
    """Return the Parquet files of images that this file is, or that this folder holds."""
    if not path.is_dir():
        return [path] if suffix_of(path) == ".parquet" and _image_column(path) else []
    configurations: dict[Path, list[Path]] = {}
    for file in sorted(
        file for depth in range(3) for file in path.glob("*/" * depth + "*.parquet")
    ):
        is_shard = _NUMBERING.search(file.stem) or split_named(file.stem)
        if (
            is_shard
            and not any(map(is_litter, file.relative_to(path).parts))
            and _image_column(file)
        ):
            folder = file.parent.parent if file.parent.name == _split(file) else file.parent
            configurations.setdefault(folder, []).append(file)
    if len(configurations) > 1 and path / "default" not in configurations:
        raise WhytreeError(
            f"{path}: has the configurations {listed([one.name for one in configurations], 8)}. "
            "Give the folder of one."
        )
    return configurations.get(path / "default") or next(iter(configurations.values()), [])


def _split(shard: Path) -> str:
    """A shard is `SPLIT-00000-of-00002.parquet` or `SPLIT/0000.parquet`."""
    name = _NUMBERING.sub("", shard.stem)
    return name if name not in ("", "data") else shard.parent.name


def unpack_shards(path: Path, shards: list[Path]) -> Path:
    """Write each image into the cache as `SHARD/ROW`, and return a table of them."""
    with archives.unpacking(path):
        stats = [(os.path.realpath(s), s.stat().st_size, s.stat().st_mtime_ns) for s in shards]
        folder = archives.folder_for(Path(os.path.abspath(path)), repr(stats).encode())
        has_splits = len(set(map(_split, shards))) > 1
        rows = [row for shard in shards for row in _unpack_shard(shard, folder, has_splits)]
        columns = list(dict.fromkeys(column for row in rows for column in row))
        writer = csv_writer(text := io.StringIO())
        writer.writerow(columns)
        for row in rows:
            writer.writerow(row.get(column) for column in columns)
        write_atomically(folder / "metadata.csv", text.getvalue())
    return folder / "metadata.csv"


def _unpack_shard(shard: Path, folder: Path, has_splits: bool) -> list[dict[str, str]]:
    column, rows, size = _image_column(shard), [], 0
    with parquet.opened(shard) as file:
        classes = list(parquet.class_names(file))
        stem = shard.stem if _split(shard) in shard.stem else f"{_split(shard)}-{shard.stem}"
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
            relative = f"{stem.lstrip('.')}/{number:06d}{suffix}"
            if not archives.is_unpacked(folder / relative, len(content)):
                with archives.unpacking(shard):
                    archives.write_member(folder / relative, partial(io.BytesIO, content))
            cells = {key: parquet.as_text(value)[:_LONGEST_CELL] for key, value in record.items()}
            own = [cells.pop(key) for key in list(cells) if column_key(key) in SPLIT_COLUMNS]
            split = split_of_row(own[0] if own else "", _split(shard) if has_splits else "")
            ours = {"path": relative, "split": split}
            ours |= {"label": cells.pop(classes[0], "")} if len(classes) == 1 else {}
            rows.append(ours | {k: v for k, v in cells.items() if column_key(k) not in ours})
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
