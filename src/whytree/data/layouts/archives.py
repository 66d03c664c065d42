"""Unpack a zip archive into the cache, and nowhere else."""

import hashlib
import os
import re
import shutil
import stat
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from whytree import limits
from whytree.data.guards import check_unpacked_size, refusing_damage
from whytree.data.layouts.walking import is_litter
from whytree.errors import WhytreeError, note, warn
from whytree.files import cache_folder
from whytree.names import listed

SMALL_BYTES = 256 << 20
_ADVICE = "Unpack it yourself, and give the folder."
_ENCRYPTED, _UTF8_NAME, _UNIX = 0x1, 0x800, 3
_ZIP64_END = re.compile(rb"PK\x06\x06.{28}(.{8}).{16}PK\x06\x07", re.DOTALL)


def unpack_zip(path: Path) -> Path:
    """Return a folder with the archive's files."""
    with refusing_damage(path, "a zip archive"), path.open("rb") as stream:
        # A large archive states its number of files at its end. Listing them all takes long.
        stream.seek(max(0, (packed := stream.seek(0, os.SEEK_END)) - 2**17))
        if stated := _ZIP64_END.search(stream.read()):
            _check_count(path, int.from_bytes(stated[1], "little"))
        _check_count(path, len((archive := zipfile.ZipFile(stream)).infolist()))
        members = _members(path, archive)
        size = sum(member.file_size for member in members.values())
        check_unpacked_size(path, size, packed, SMALL_BYTES, limits.MAX_ARCHIVE_BYTES)
        index = [(name, member.file_size, member.CRC) for name, member in members.items()]
        return unpacked(path, index, members, lambda to: archive.extractall(to, members.values()))


def unpacked(
    path: Path, identity: object, names: Iterable[str], fill: Callable[[Path], None]
) -> Path:
    """Return a file's folder in the cache, which is filled unless it has all those names.

    It appears whole or not at all, so that processes can unpack one archive at once.
    """
    home = cache_folder() / "archives" / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    folder = home / Path(os.path.abspath(path)).name
    if (was_there := folder.is_dir()) and all(os.path.isfile(folder / name) for name in names):
        return folder
    note(f"{path}: unpacking it into {home}.")
    try:
        home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=home) as scratch:
            (draft := Path(scratch, "files")).mkdir()
            fill(draft)
            if was_there:
                shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):  # Another process was quicker.
                draft.rename(folder)
    except OSError as error:
        raise WhytreeError(
            f"{path}: cannot be unpacked into {cache_folder()} ({error.strerror or error}). "
            "Set WHYTREE_CACHE to another folder, or unpack it yourself."
        ) from None
    return folder


def _check_count(path: Path, count: int) -> None:
    if count > (most := limits.MAX_ARCHIVE_FILES):
        raise WhytreeError(f"{path} is past the limit of {most:,} files. {_ADVICE}")


def _members(path: Path, archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """Return the archive's files by their relative paths, without litter."""
    members: dict[str, zipfile.ZipInfo] = {}
    links = []
    for member in archive.infolist():
        name = _name(path, member).replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if (parts and re.match("/|[A-Za-z]:/", name)) or ".." in parts:
            raise WhytreeError(f"{path}: {name!r} in it points outside it. Make the archive again.")
        if name.endswith("/") or not parts or any(map(is_litter, parts)):
            continue
        # Python unpacks the other methods with no bound on memory, or not at all.
        if member.flag_bits & _ENCRYPTED or member.compress_type > zipfile.ZIP_DEFLATED:
            raise WhytreeError(f"{path}: has a password or a rare kind of compression. {_ADVICE}")
        member.filename = "/".join(parts)
        if stat.S_ISLNK(member.external_attr >> 16):
            links.append(name)
        elif members.setdefault(member.filename, member).CRC != member.CRC:
            raise WhytreeError(f"{path}: holds two files named {name!r}. Make the archive again.")
    folders = {one.as_posix() for name in members for one in Path(name).parents}
    if both := sorted(folders & members.keys()):
        raise WhytreeError(f"{path}: {both[0]!r} is a file and a folder. Make the archive again.")
    if links:
        warn(f"{path}: left out {listed(links)}, as links in an archive are not followed.")
    return members


def _name(path: Path, member: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 without saying so, and Windows the code page of its language."""
    raw = member.filename.encode("cp437", "replace")
    # Python may have found the name in Unicode too, in an extra field.
    if raw.isascii() or member.flag_bits & _UTF8_NAME or raw.decode("cp437") != member.filename:
        return member.filename
    if member.create_system == _UNIX:
        with suppress(UnicodeDecodeError):
            return raw.decode()
    raise WhytreeError(
        f"{path}: its names, such as {member.filename!r}, are in a code page that a zip does "
        "not name. Unpack it on the computer that made it, and give the folder."
    )
