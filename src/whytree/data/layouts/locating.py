"""Find the files that a table means, though the table was written on another system."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from whytree.data.formats import IMAGE_SUFFIXES
from whytree.data.layouts.walking import search_images
from whytree.data.splits import split_named
from whytree.errors import note
from whytree.names import folded

_SAMPLE = 50
# Label Studio's address of a local file; that of an upload, or any other address.
_ADDRESS = re.compile(
    r".*/data/local-files/\?d=([^&]*).*|(?:.*/data/upload/\d+|\w+://[^/]*)(/[^?#]*).*"
)
_ELSEWHERE = re.compile(r"[/\\~]|\w+:|\.\.")
# Label Studio puts this before the name of each file that is uploaded to it.
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def locate(table: Path, written: Sequence[str]) -> list[Path]:
    """Return the file for each path. A missing one is where it should be. If all are, nothing."""
    folder = table.parent
    above = folder.parent if folder.name not in ("", "..") else folder / ".."
    sample = written[:: max(1, len(written) // _SAMPLE)]
    # One base for all rows: mixing bases could pick a namesake from the wrong folder.
    bases = [folder, folder / table.stem, folder / "images", Path(), folder / "data", above]
    bases += [above / "images"] * (folder.name == "annotations")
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
    names: dict[str, list[str]] = defaultdict(list)
    with suppress(OSError, ValueError):
        for name in os.listdir(folder):
            stem, suffix = os.path.splitext(folded(name))
            # A spreadsheet drops the zeros in front of a number.
            for key in {stem + suffix, stem, stem.lstrip("0") if stem.isdigit() else stem}:
                names[key] += [name] * (suffix in IMAGE_SUFFIXES)
    return names


def _by_ending(written: Iterable[str], files: Iterable[str]) -> dict[str, str]:
    """Match paths to files by the longest ending that they share. Where that is a tie, do not."""
    by_name = defaultdict(list)
    for file in files:
        name, *folders = _backwards(file)
        as_uploaded = re.sub(r"[^-\w.]", "", name.replace(" ", "_"))
        for key in {name, os.path.splitext(name)[0], as_uploaded}:
            by_name[key].append((file, folders))
    paths = {path: _backwards(as_path(path)) for path in written}
    known = {place for _, *folders in paths.values() for place in enumerate(folders)}
    claims = defaultdict(list)
    for path, (name, *folders) in paths.items():
        namesakes = by_name.get(name) or by_name.get(UPLOAD_PREFIX.sub("", name), [])
        moved = bool(_ELSEWHERE.match(path))
        fits = [(_fit(folders, theirs, moved, known), file) for file, theirs in namesakes]
        if best := _sole_best(fits):
            claims[best[1]].append((best[0], path))
    return {best[1]: file for file, rivals in claims.items() if (best := _sole_best(rivals))}


def _fit(ours: list[str], theirs: list[str], moved: bool, known: set[tuple[int, str]]) -> int:
    """Count the innermost folders that agree; -1 if the file is in another class or split."""
    for depth, (our, their) in enumerate(zip(ours, theirs, strict=False)):
        if our != their:
            another_split = len({split_named(our), split_named(their), None}) == 3
            return depth if moved and (depth, their) not in known and not another_split else -1
    return min(len(ours), len(theirs))


def _sole_best(fits: list[tuple[int, str]]) -> tuple[int, str] | None:
    best, *rest = sorted(fits, reverse=True) or [(-1, "")]
    return best if best[0] >= 0 and not (rest and rest[0][0] == best[0]) else None


def _backwards(path: str) -> list[str]:
    parts = [part for part in re.split(r"[/\\]", folded(path)) if part not in ("", ".")]
    return parts[::-1] or [""]
