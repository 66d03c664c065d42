"""Hugging Face's Parquet files that hold the images themselves, unpacked into an image folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from whytree import limits
from whytree.data.binary_tables import cell_text, class_names, opened_parquet, parquet_records
from whytree.data.formats import IMAGE_SUFFIXES, suffix_of
from whytree.data.guards import check_unpacked_size
from whytree.data.layouts.archives import SMALL_BYTES, unpacked
from whytree.data.layouts.walking import is_litter
from whytree.data.splits import split_named, split_of_row
from whytree.data.tables import SPLIT_COLUMNS, column_key, csv_line
from whytree.errors import WhytreeError
from whytree.names import listed

TABLE = "metadata.csv"
_LONGEST_CELL = 1_000
_NUMBERING = re.compile(r"-\d+-of-\d+.*|^\d+$")


def unpack_shards(path: Path) -> Path | None:
    """Return a folder with the images and their `TABLE`, if the path is or holds such files."""
    if not (shards := _shards_of(path)):
        return None

    def fill(folder: Path) -> None:
        has_splits = len(set(map(_split, shards))) > 1
        rows = [row for shard in shards for row in _unpack_shard(shard, folder, has_splits)]
        columns = list(dict.fromkeys(column for row in rows for column in row))
        with (folder / TABLE).open("w", encoding="utf-8", newline="") as stream:
            for cells in (columns, *(map(row.get, columns) for row in rows)):
                stream.write(csv_line(cells))

    stats = [(os.path.realpath(s), s.stat().st_size, s.stat().st_mtime_ns) for s in shards]
    return unpacked(path, (stats, TABLE), [TABLE], fill)


def _shards_of(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if suffix_of(path) == ".parquet" and _image_column(path) else []
    configurations: dict[Path, list[Path]] = {}
    for file in sorted(one for depth in range(3) for one in path.glob("*/" * depth + "*.parquet")):
        is_shard = _NUMBERING.search(file.stem) or split_named(file.stem)
        is_hidden = any(map(is_litter, file.relative_to(path).parts))
        if is_shard and not is_hidden and _image_column(file):
            folder = file.parent.parent if file.parent.name == _split(file) else file.parent
            configurations.setdefault(folder, []).append(file)
    if len(configurations) > 1 and path / "default" not in configurations:
        names = listed([one.name for one in configurations], 8)
        raise WhytreeError(f"{path}: has the configurations {names}. Give the folder of one.")
    return configurations.get(path / "default") or next(iter(configurations.values()), [])


def _split(shard: Path) -> str:
    """A shard is `SPLIT-00000-of-00002.parquet` or `SPLIT/0000.parquet`."""
    name = _NUMBERING.sub("", shard.stem)
    return name if name not in ("", "data") else shard.parent.name


def _unpack_shard(shard: Path, folder: Path, has_splits: bool) -> Iterator[dict[str, str]]:
    """Write each image as `SHARD/ROW`, and yield its row of the table."""
    column, split = _image_column(shard) or "", _split(shard)
    size, packed = 0, shard.stat().st_size
    stem = (shard.stem if split in shard.stem else f"{split}-{shard.stem}").lstrip(".")
    (folder / stem).mkdir(exist_ok=True)
    for number, (record, class_columns) in enumerate(_records(shard)):
        image = record.pop(column)
        image = image if isinstance(image, dict) else {"bytes": image, "path": ""}
        size += len(content := image["bytes"] or b"")
        check_unpacked_size(shard, size, packed, SMALL_BYTES, limits.MAX_ARCHIVE_BYTES)
        suffix = suffix_of(image["path"] or "")
        relative = f"{stem}/{number:06d}{suffix if suffix in IMAGE_SUFFIXES else '.jpg'}"
        (folder / relative).write_bytes(content)

        cells = {key: cell_text(value)[:_LONGEST_CELL] for key, value in record.items()}
        own = [cells.pop(key) for key in list(cells) if column_key(key) in SPLIT_COLUMNS]
        its_split = split_of_row(own[0] if own else "", split if has_splits else "")
        ours = {"path": relative, "split": its_split}
        if len(class_columns) == 1:
            ours["label"] = cells.pop(class_columns[0], "")
        yield ours | {key: cell for key, cell in cells.items() if column_key(key) not in ours}


def _records(shard: Path) -> Iterator[tuple[dict[str, Any], list[str]]]:
    """Read apart from the writing, so that a full disk is not taken for a damaged file."""
    with opened_parquet(shard) as file:
        classes = list(class_names(file))
        yield from ((record, classes) for record in parquet_records(file))


def _image_column(path: Path) -> str | None:
    """Return the column that holds the images' bytes."""
    with opened_parquet(path) as file:
        for field in file.schema_arrow:
            plain = str(field.type).endswith("binary") and field.name in ("image", "img")
            if plain or re.fullmatch(r"struct<bytes: \w*binary, path: \w*string>", str(field.type)):
                first = next(parquet_records(file, [field.name]), {}).get(field.name)
                if first and (plain or first["bytes"]):
                    return str(field.name)
    return None
