"""CVAT's exports of tags: "CVAT for images" (XML), Datumaro (JSON) and ImageNet's lists."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from whytree.data.splits import split_named
from whytree.data.tables import Row, Table
from whytree.data.text import read_text
from whytree.errors import WhytreeError

NAME = "CVAT"
_CLASS_NAMES = "synsets.txt"


def files_in(folder: Path) -> list[Path]:
    """Return the files that would hold an export's labels."""
    files = [folder / "annotations.xml"]
    if (folder / _CLASS_NAMES).is_file():
        files += [file for file in folder.glob("*.txt") if _is_subset(file.stem)]
    if (folder / "images").is_dir():
        files += [file for file in folder.glob("annotations/*.json") if _is_subset(file.stem)]
    return sorted(files)


def xml_records(path: Path) -> Iterator[dict[str, Any]]:
    """Yield a record for each image of `annotations.xml`."""
    text = read_text(path)
    if "<!DOCTYPE" in text:  # Its entities could expand without end.
        raise WhytreeError(f"{path}: has a DOCTYPE, which CVAT never writes. Remove it.")
    try:
        root = ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        raise WhytreeError(f"{path}: not valid XML ({error}). Export it again.") from None
    if root.tag != "annotations":
        raise WhytreeError(f"{path}: is not in the format 'CVAT for images'. Export it so.")
    # Subsets may also be batches of work, such as "monday".
    has_splits = any(split_named(image.get("subset", "")) for image in root.iterfind("image"))
    for image in root.iterfind("image"):
        labels = [tag.get("label") for tag in image.iterfind("tag")]
        record = _record(path.parent, image.get("subset", ""), image.get("name", ""), labels)
        yield record if has_splits else record | {"split": ""}


def matches(content: Any) -> bool:
    """Say whether a document is in Datumaro's format."""
    return isinstance(content, dict) and {"categories", "items"} <= content.keys()


def records(content: dict[str, Any], path: Path) -> Iterator[dict[str, Any]]:
    """Yield a record for each item of a Datumaro file, which is named after its subset."""
    classes = [label["name"] for label in content["categories"]["label"]["labels"]]
    for item in content["items"]:
        tags = [one["label_id"] for one in item["annotations"] if one["type"] == "label"]
        name = item.get("image", {}).get("path") or item["id"]
        yield _record(path.parent / "..", path.stem, name, [classes[int(tag)] for tag in tags])


def with_class_names(table: Table) -> Table:
    """Replace the numbers in a list such as `a.jpg 0` by the names in `synsets.txt` beside it."""
    names_file = table.path.with_name(_CLASS_NAMES)
    if table.header.cells != ("path", "label") or not names_file.is_file():
        return table
    lines = read_text(names_file).strip().split("\n")
    names = {str(number): line.strip() for number, line in enumerate(lines)}
    labels = (json.dumps([names.get(n, n) for n in row.get(1).split()]) for row in table.rows)
    rows = [Row(row.line, (row.get(0), own)) for row, own in zip(table.rows, labels, strict=True)]
    return replace(table, rows=rows)


def _is_subset(name: str) -> bool:
    return name == "default" or split_named(name) is not None


def _record(root: Path, subset: str, name: str, labels: list[Any]) -> dict[str, Any]:
    """A project's images are in a folder for each subset, and a task's are not."""
    in_subset = subset and (root / "images" / subset).is_dir()
    path = f"images/{subset}/{name}" if in_subset and name else name
    return {"path": path, "label": labels, "split": "" if subset == "default" else subset}
