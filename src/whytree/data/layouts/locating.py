"""Find the files that a table means, though the table was written on another system."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote

from whytree.data.formats import IMAGE_SUFFIXES
from whytree.data.layouts.walking import search_images
from whytree.data.splits import split_named
from whytree.errors import note
from whytree.names import folded

Parts: TypeAlias = tuple[str, ...]
"""A file's name and then its folders, the innermost first, without differences of case."""

_SAMPLE = 50
# Label Studio's address of a local file; that of an upload, or any other address.
_ADDRESS = re.compile(
    r".*/data/local-files/\?d=([^&]*).*|(?:.*/data/upload/\d+|\w+://[^/]*)(/[^?#]*).*"
)
_ELSEWHERE = re.compile(r"[/\\~]|\w+:|\.\.")
# Label Studio puts this before the name of each file that is uploaded to it.
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


class Endings:
    """Finds what belongs to a path by as much of the path's end as another one shares."""

    def __init__(self, paths: Iterable[tuple[str, str]]) -> None:
        """Each path comes with the value to find, such as its file or its content key."""
        self._index: dict[Parts, list[tuple[Parts, str]]] = defaultdict(list)
        for path, value in paths:
            entry = backwards(path), value
            for depth in range(1, len(entry[0]) + 1):
                self._index[entry[0][:depth]].append(entry)

    def longest(self, parts: Parts) -> tuple[int, list[tuple[Parts, str]]]:
        """Return how many of these parts any path ends in, and all such paths with their values."""
        depth = next((n for n in range(len(parts), 0, -1) if parts[:n] in self._index), 0)
        return depth, self._index.get(parts[:depth], [])


def backwards(path: str) -> Parts:
    parts = [part for part in re.split(r"[/\\]", folded(path)) if part not in ("", ".")]
    return tuple(reversed(parts)) or ("",)


def locate(table: Path, written: Sequence[str]) -> list[Path]:
    """Return the file for each path. A missing one is where it should be. If all are, nothing."""
    folder = table.parent
    above = folder.parent if folder.name not in ("", "..") else folder / ".."
    sample = written[:: max(1, len(written) // _SAMPLE)]
    # One base for all rows: mixing bases could pick a namesake from the wrong folder.
    bases = [folder, folder / table.stem, folder / "images", Path(), folder / "data", above]
    if folder.name == "annotations":
        bases.append(above / "images")
    listing = cache(_names_in)

    def find(base: Path, path: str) -> Path | None:
        """Backslashes, a name's case and Unicode form, and a missing extension do not matter."""
        if os.path.isfile(base / path):
            return base / path
        file = base / path.replace("\\", "/")
        names = listing(file.parent).get(folded(file.name), [])
        names = [name for name in names if file.name in (name, Path(name).stem)] or names
        return file.with_name(names[0]) if len(names) == 1 else None

    hits = [sum(find(base, path) is not None for path in sample) for base in bases]
    base = folder if 2 * hits[0] >= len(sample) else bases[hits.index(max(hits))]
    found = {path: file for path in written if (file := find(base, path))}
    if 2 * len(found) < len(set(written)):
        by_ending = _by_ending(written, search_images(folder))
        if len(by_ending) > len(found):
            found = {path: folder / file for path, file in by_ending.items()}
            path, file = next(iter(found.items()))
            note(f"{table}: its images were found by their names, such as {path} at {file}.")
    if not found:
        return []
    return [found.get(path) or base / path.replace("\\", "/") for path in written]


def as_path(written: str) -> str:
    """Return the path in a web, cloud or Label Studio address, or else what was written."""
    match = _ADDRESS.fullmatch(written)
    return unquote(match[1] or match[2] or "") if match else written


def _names_in(folder: Path) -> dict[str, list[str]]:
    """Return a folder's image files under each way in which a table may spell them."""
    names = defaultdict(list)
    with suppress(OSError, ValueError):
        for name in os.listdir(folder):
            stem, suffix = os.path.splitext(folded(name))
            # A spreadsheet drops the zeros in front of a number.
            spellings = {stem + suffix, stem, stem.lstrip("0") if stem.isdigit() else stem}
            for spelling in spellings if suffix in IMAGE_SUFFIXES else ():
                names[spelling].append(name)
    return names


def _by_ending(written: Iterable[str], files: Iterable[str]) -> dict[str, str]:
    """Match paths to files by the longest ending that they share. Where that is a tie, do not."""
    endings = Endings((spelling, file) for file in files for spelling in _spellings(file))
    paths = {path: backwards(as_path(path)) for path in written}
    listed_folders = {place for parts in paths.values() for place in enumerate(parts)}

    def may_be_renamed(ours: str, theirs: str, depth: int) -> bool:
        """Not if the file is in another of the table's classes, or in another split."""
        is_another_split = len({split_named(ours), split_named(theirs), None}) == 3
        return (depth, theirs) not in listed_folders and not is_another_split

    claims: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path, parts in paths.items():
        depth, namesakes = endings.longest(parts)
        if not namesakes:
            depth, namesakes = endings.longest((UPLOAD_PREFIX.sub("", parts[0]), *parts[1:]))
        fitting = {
            file
            for theirs, file in namesakes
            if depth in (len(parts), len(theirs))
            or (_ELSEWHERE.match(path) and may_be_renamed(parts[depth], theirs[depth], depth))
        }
        if len(fitting) == 1:
            claims[fitting.pop()][depth].append(path)
    best = {file: by_depth[max(by_depth)] for file, by_depth in claims.items()}
    return {rivals[0]: file for file, rivals in best.items() if len(rivals) == 1}


def _spellings(file: str) -> set[str]:
    """A table may leave out the extension, and Label Studio changes the names of its uploads."""
    folder, name = os.path.split(file)
    as_uploaded = re.sub(r"[^-\w.]", "", folded(name).replace(" ", "_"))
    return {file, os.path.splitext(file)[0], os.path.join(folder, as_uploaded)}
