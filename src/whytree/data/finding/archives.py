"""Unpack a zip archive into the cache, and nowhere else."""

import hashlib
import os
import re
import shutil
import stat
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from whytree import limits
from whytree.data.finding.walking import is_litter
from whytree.data.text import agreed_text
from whytree.errors import WhytreeError, note, warn
from whytree.files import cache_folder
from whytree.names import listed

_ADVICE = "Unpack it yourself, and give the folder."
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_UNIX = 3
# Photos hardly compress, so only a small archive may swell by more than this.
_MOST_EXPANSION = 100
_SMALL_BYTES = 256 << 20
_LATIN_DOS_PAGES = (437, 850, 852, 857, 775)
_ZIP64_END = re.compile(rb"PK\x06\x06.{28}(.{8}).{16}PK\x06\x07", re.DOTALL)


def unpack_zip(path: Path) -> Path:
    """Return a folder with the archive's files. Those that are there already are kept."""
    with unpacking(path), path.open("rb") as stream:
        _check_count(path, _stated_count(stream))
        with zipfile.ZipFile(stream) as archive:
            _check_count(path, len(archive.infolist()))
            members = _members(path, archive)
            check_unpacked_size(path, sum(m.file_size for m in members.values()), stream.seek(0, 2))
            index = [(name, member.file_size, member.CRC) for name, member in members.items()]
            folder = folder_for(path, repr(index).encode())
            missing = {
                folder / name: member
                for name, member in members.items()
                if not is_unpacked(folder / name, member.file_size)
            }
            if sum(one.file_size for one in missing.values()) > shutil.disk_usage(folder).free:
                raise OSError(0, "there is not enough space")
            if missing:
                note(f"{path}: unpacking it into {folder.parent}.")
            for target, member in missing.items():
                write_member(target, partial(archive.open, member))
    return folder


def check_unpacked_size(path: Path, size: int, packed_size: int) -> None:
    """Refuse an archive that would take too much room."""
    allowed = min(max(_SMALL_BYTES, _MOST_EXPANSION * packed_size), limits.MAX_ARCHIVE_BYTES)
    if size > allowed:
        raise WhytreeError(
            f"{path} would unpack to {size >> 20:,} MiB, past the limit of {allowed >> 20:,} MiB "
            f"for a file of its size. {_ADVICE}"
        )


def folder_for(path: Path, identity: bytes) -> Path:
    """Make an archive's folder in the cache. It has the archive's name, for messages to show."""
    folder = cache_folder() / "archives" / hashlib.sha256(identity).hexdigest()[:16] / path.name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def is_unpacked(target: Path, size: int) -> bool:
    """Say whether an earlier run left this file whole."""
    return target.is_file() and target.stat().st_size == size


def write_member(target: Path, open_content: Callable[[], IO[bytes]]) -> None:
    """Write a file whole or not at all, so that processes can unpack one archive at once."""
    draft = target.with_name(f".draft-{uuid.uuid4().hex}")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with open_content() as content, draft.open("wb") as stream:
            shutil.copyfileobj(content, stream)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def unpacking(path: Path) -> Iterator[None]:
    """Refuse the archive in one line if it turns out damaged, or the cache cannot take it."""
    try:
        yield
    except WhytreeError:
        raise
    except _DAMAGE as error:
        detail = " ".join(str(error).split())[:100]
        raise WhytreeError(f"{path} is damaged or cut short ({detail}). Copy it again.") from None
    except OSError as error:
        raise WhytreeError(
            f"{path}: cannot be unpacked into {cache_folder()} ({error.strerror or error}). "
            "Set WHYTREE_CACHE to another folder, or unpack it yourself."
        ) from None


def _stated_count(stream: IO[bytes]) -> int:
    """Read the number of files from a large archive's end, as listing them all takes long."""
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - 2**17))
    match = _ZIP64_END.search(stream.read())
    return int.from_bytes(match[1], "little") if match else 0


def _check_count(path: Path, count: int) -> None:
    if count > limits.MAX_ARCHIVE_FILES:
        raise WhytreeError(
            f"{path} holds {count:,} files, past the limit of {limits.MAX_ARCHIVE_FILES:,}. "
            f"{_ADVICE}"
        )


def _members(path: Path, archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """Return the archive's files by their relative paths, without litter."""
    members: dict[str, zipfile.ZipInfo] = {}
    links = []
    for member in archive.infolist():
        name = _name(path, member).replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        drive = (os.name == "nt" and ":" in name) or re.match("[A-Za-z]:/", name)
        if (name.startswith("/") and parts) or ".." in parts or drive:
            raise WhytreeError(f"{path}: {name!r} in it points outside it. Make the archive again.")
        if len(parts) > limits.MAX_TREE_DEPTH:
            raise WhytreeError(
                f"{path}: nests deeper than {limits.MAX_TREE_DEPTH} levels. Flatten it."
            )
        if name.endswith("/") or not parts or any(map(is_litter, parts)):
            continue
        if member.flag_bits & _ENCRYPTED:
            raise WhytreeError(f"{path}: needs a password. {_ADVICE}")
        # Python unpacks the other methods with no bound on memory, or not at all.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise WhytreeError(f"{path}: uses an unusual kind of compression. {_ADVICE}")
        if stat.S_ISLNK(member.external_attr >> 16):
            links.append(name)
        elif members.setdefault("/".join(parts), member).CRC != member.CRC:
            raise WhytreeError(f"{path}: holds two files named {name!r}. Make the archive again.")
    folders = {name.rpartition("/")[0] for name in members}
    folders |= {parent.as_posix() for folder in folders for parent in Path(folder).parents}
    if both := sorted(folders & members.keys()):
        raise WhytreeError(f"{path}: {both[0]!r} is a file and a folder. Make the archive again.")
    if links:
        warn(f"{path}: left out {listed(links)}, as links in an archive are not followed.")
    return members


def _name(path: Path, member: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 without saying so, and Windows the code page of its language."""
    if member.flag_bits & _UTF8_NAME:
        return member.filename
    try:
        raw = member.filename.encode("cp437")
    except UnicodeEncodeError:  # Python found the name in Unicode too, in an extra field.
        return member.filename
    if member.create_system == _UNIX:
        with suppress(UnicodeDecodeError):
            return raw.decode()
    if agreed_text(raw, _LATIN_DOS_PAGES) is None:
        raise WhytreeError(
            f"{path}: its names, such as {member.filename!r}, are in a code page that a zip does "
            "not name. Unpack it on the computer that made it, and give the folder."
        )
    return member.filename
