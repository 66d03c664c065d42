"""Read and write a taxonomy: groups of classes, nested, as YAML or JSON."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from whytree.data.documents import read_document
from whytree.data.formats import suffix_of
from whytree.data.image_set import Taxonomy
from whytree.data.reading import read_images
from whytree.errors import WhytreeError
from whytree.files import PathLike, write_editable

_EXAMPLE = "Write groups such as 'Fruit: [Apple, Pear]'."


def read_taxonomy(path: PathLike) -> Taxonomy:
    """Read groups from a file, or take the nesting of a folder of classes.

    A group is a key with a list or more keys under it. A key with nothing under it is a class,
    and a list within a list is a group with no name.
    """
    path = Path(path)
    if path.is_dir():
        taxonomy = read_images(path).taxonomy
        if taxonomy is None:
            raise WhytreeError(f"{path}: its class folders are not nested. Give a YAML file.")
        return taxonomy
    content = read_document(path)
    if not isinstance(content, dict | list) or not content:
        raise WhytreeError(f"{path}: holds no groups of classes. {_EXAMPLE}")
    taxonomy = _branches(content)
    for name, count in Counter(leaves(taxonomy)).items():
        if count > 1:
            raise WhytreeError(f"{path}: the class {name!r} is in {count} places. Keep one.")
    return taxonomy


def write_taxonomy(path: PathLike, taxonomy: Taxonomy) -> None:
    """Write JSON if the file is named so, and YAML otherwise."""
    content = _document(taxonomy)
    if suffix_of(path) == ".json":
        text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    else:
        text = yaml.safe_dump(content, allow_unicode=True, sort_keys=False)
    write_editable(path, text, "taxonomy")


def leaves(taxonomy: Taxonomy) -> Iterator[str]:
    """Yield the classes, from first to last."""
    for branch in taxonomy:
        yield from [branch] if isinstance(branch, str) else leaves(branch[1])


def _branches(content: Any) -> Taxonomy:
    if isinstance(content, str):
        return [line.strip().removeprefix("- ") for line in content.splitlines() if line.strip()]
    if isinstance(content, dict):
        groups = [(name.strip(), _branches(below)) for name, below in content.items()]
        return [(name, below) if below else name for name, below in groups]
    branches: list[str | tuple[str, Taxonomy]] = []
    for entry in content or []:
        below = _branches(entry)
        branches.extend([("", below)] if isinstance(entry, list) and below else below)
    return branches


def _document(taxonomy: Taxonomy) -> list[Any]:
    return [
        branch if isinstance(branch, str) else {branch[0]: _document(branch[1])}
        for branch in taxonomy
    ]
