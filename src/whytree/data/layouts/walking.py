"""List folders and their images in a fixed order, past litter and around loops of links."""

import os
import re
import unicodedata
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from whytree import limits
from whytree.data.formats import IMAGE_SUFFIXES, is_image_file, suffix_of
from whytree.errors import WhytreeError, warn

_LITTER = re.compile(
    r"\..*|~\$.*|.*~|.*\.(bak|tmp|part|crdownload)|.*[:\uf03a]Zone\.Identifier|Icon\r"
    r"|__MACOSX|__pycache__|@eaDir|@__thumb|#recycle|\$RECYCLE\.BIN|System Volume Information"
    r"|lost\+found|(eh)?Thumbs\.db|desktop\.ini|DICOMDIR",
    re.IGNORECASE | re.DOTALL,
)
_MOST_FILES_SEARCHED = 1_000_000


def is_litter(name: str) -> bool:
    """Say whether a file or folder is hidden, or was left by a system or an editor."""
    return bool(_LITTER.fullmatch(name))


def sort_key(name: str) -> tuple[str, str]:
    """Order names the same way whether or not their accents are stored apart."""
    return unicodedata.normalize("NFC", name), name


def scan(folder: Path) -> tuple[list[str], list[str]]:
    """Return the names of the subfolders and of the files."""
    _, folders, files = next(os.walk(folder, onerror=_refuse))
    for names in (folders, files):
        names[:] = sorted((name for name in names if not is_litter(name)), key=sort_key)
    return folders, files


def subfolders(folder: Path) -> list[Path]:
    return [folder / name for name in scan(folder)[0]]


def image_names(folder: Path) -> list[str]:
    return [name for name in scan(folder)[1] if is_image_file(os.path.join(folder, name))]


def candidate_roots(folder: Path, most: int = 3) -> list[Path]:
    """Return the folder, and those that it merely wraps: archives unpack that way."""
    roots = [folder]
    while len(roots) < most and len(inner := subfolders(roots[-1])) == 1:
        roots += inner
    return roots


def search_images(root: Path) -> Iterator[str]:
    """Yield the relative paths of the files that are named like images, passing over any fault."""
    seen = 0
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(name for name in inner if not is_litter(name))
        relative = os.path.relpath(folder, root)
        for name in names:
            if suffix_of(name) in IMAGE_SUFFIXES and not is_litter(name):
                yield os.path.join(relative, name)
        if (seen := seen + 1 + len(names)) > _MOST_FILES_SEARCHED:
            return


def walk(root: Path) -> dict[tuple[str, ...], list[str]]:
    """Return the files of every folder, by its path below the root, with parents first.

    Each is visited once. Links wait until last, so that a folder keeps its real name.
    """
    found: dict[tuple[str, ...], list[str]] = {}
    seen: dict[str, Path] = {}
    waiting: deque[tuple[str, ...]] = deque([()])
    while waiting:
        path = root.joinpath(*(parts := waiting.popleft()))
        if len(parts) > limits.MAX_TREE_DEPTH:
            raise WhytreeError(
                f"{root}: folders nest over {limits.MAX_TREE_DEPTH} deep. Flatten it."
            )
        real, is_link = os.path.realpath(path), parts and path.is_symlink()
        if is_link and any(one.resolve().is_relative_to(real) for one in (root, path.parent)):
            warn(f"{path}: ignored, as it links back to a folder that holds it.")
        elif seen.setdefault(real, path) != path:
            warn(f"{path}: ignored, as it is the same folder as {seen[real]}.")
        else:
            folders, found[parts] = scan(path)
            for name in folders:
                waiting.insert(len(waiting) if (path / name).is_symlink() else 0, (*parts, name))
    return {parts: found[parts] for parts in sorted(found, key=lambda one: [*map(sort_key, one)])}


def _refuse(error: OSError) -> None:
    raise WhytreeError(
        f"{error.filename}: cannot be listed ({error.strerror}). Make it readable, or move it away."
    )
