"""List folders and their images in a fixed order, past litter and around loops of links."""

import os
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from whytree import limits
from whytree.data.formats import (
    IMAGE_SUFFIXES,
    first_bytes,
    format_by_content,
    is_image_file,
    suffix_of,
)
from whytree.errors import WhytreeError, warn

_LITTER = re.compile(
    r"\..*|~\$.*|.*~|.*\.(bak|tmp|part|crdownload)|.*[:\uf03a]Zone\.Identifier|Icon\r"
    r"|__MACOSX|__pycache__|@eaDir|@__thumb|#recycle|\$RECYCLE\.BIN|System Volume Information"
    r"|lost\+found|(eh)?Thumbs\.db|desktop\.ini|DICOMDIR",
    re.IGNORECASE | re.DOTALL,
)
_NO_PICTURES = (".xlsx", ".xlsm", ".parquet", ".npz", ".whytree", ".onnx", ".db", ".cache")
_NOT_TEXT = re.compile(rb"%PDF|(?!\xff\xfe|\xfe\xff).*[\0-\x08]", re.DOTALL)
_MOST_FILES_SEARCHED = 1_000_000


@dataclass(frozen=True)
class Folder:
    """A folder somewhere under a root."""

    parts: tuple[str, ...]
    """Its path below the root."""
    has_images: bool
    other_files: tuple[str, ...]
    """Those that are neither images, nor text, nor tables: videos and archives, for example."""


def is_litter(name: str) -> bool:
    """Say whether a file or folder is hidden, or was left by a system or an editor."""
    return bool(_LITTER.fullmatch(name))


def sort_key(name: str) -> str:
    """Order names the same way whether or not their accents are stored apart."""
    return unicodedata.normalize("NFC", name)


def subfolders(folder: Path) -> list[Path]:
    """Return the folders directly inside this one."""
    return [folder / name for name in _sorted(_scan(folder)[0])]


def image_names(folder: Path) -> list[str]:
    """Return the names of the images directly inside a folder."""
    return [name for name in file_names(folder) if is_image_file(os.path.join(folder, name))]


def file_names(folder: Path) -> list[str]:
    """Return the names of the files directly inside a folder."""
    return _sorted(_scan(folder)[1])


def search_images(root: Path) -> Iterator[str]:
    """Yield the relative paths of the files that are named like images, passing over any fault."""
    seen = 0
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(name for name in subfolders if not is_litter(name))
        relative = os.path.relpath(folder, root)
        for name in names:
            if suffix_of(name) in IMAGE_SUFFIXES and not is_litter(name):
                yield os.path.join(relative, name)
        if (seen := seen + 1 + len(names)) > _MOST_FILES_SEARCHED:
            return


def walk(root: Path) -> list[Folder]:
    """Return the root and every folder under it, parents first, without listing their images.

    Each is visited once. Links wait until last, so that a folder keeps its real name.
    """
    found: list[Folder] = []
    seen: dict[str, Path] = {}
    waiting: deque[tuple[str, ...]] = deque([()])
    while waiting:
        parts = waiting.popleft()
        path = root.joinpath(*parts)
        if len(parts) > limits.MAX_TREE_DEPTH:
            raise WhytreeError(
                f"{root}: folders nest deeper than {limits.MAX_TREE_DEPTH} levels. Flatten them."
            )
        real = os.path.realpath(path)
        if parts and path.is_symlink() and _leads_up(Path(real), path, root):
            warn(f"{path}: ignored, as it links back to a folder that holds it.")
        elif real in seen:
            warn(f"{path}: ignored, as it is the same folder as {seen[real]}.")
        else:
            seen[real] = path
            folders, files = _scan(path)
            found.append(_survey(path, parts, files))
            for name in _sorted(folders):
                (waiting.append if (path / name).is_symlink() else waiting.appendleft)(
                    (*parts, name)
                )
    return sorted(found, key=lambda folder: [(sort_key(name), name) for name in folder.parts])


def _leads_up(target: Path, link: Path, root: Path) -> bool:
    return any(start.resolve().is_relative_to(target) for start in (root, link.parent))


def _sorted(names: Iterable[str]) -> list[str]:
    return sorted(sorted(names), key=sort_key)


def _survey(folder: Path, parts: tuple[str, ...], files: list[str]) -> Folder:
    unsure = [name for name in files if suffix_of(name) not in IMAGE_SUFFIXES]
    has_images, others = len(unsure) < len(files), []
    for name in _sorted(unsure):
        start = first_bytes(folder / name)
        if format_by_content(start):
            has_images = True
        elif not start and not os.path.exists(folder / name):
            warn(f"{folder / name}: ignored, as the link leads nowhere.")
        elif _NOT_TEXT.match(start) and suffix_of(name) not in _NO_PICTURES:
            others.append(name)
    return Folder(parts, has_images, tuple(others))


def _scan(folder: Path) -> tuple[list[str], list[str]]:
    """Return the names of the subfolders and of the files."""
    folders: list[str] = []
    files: list[str] = []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if not is_litter(entry.name):
                    # `DirEntry.is_dir` raises on a link to itself.
                    is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
                    (folders if is_folder else files).append(entry.name)
    except OSError as error:
        raise WhytreeError(
            f"{folder}: cannot be listed ({error.strerror}). Make it readable, or move it away."
        ) from None
    return folders, files


def candidate_roots(folder: Path, most: int = 3) -> list[Path]:
    """Return the folder, and those that it merely wraps: archives unpack that way."""
    roots = [folder]
    while len(roots) < most and len(inner := subfolders(roots[-1])) == 1:
        roots += inner
    return roots
