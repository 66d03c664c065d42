"""A path as the user gave it, and the place on disk that it stands for."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from whytree.data.formats import ARCHIVE_SUFFIXES, suffix_of
from whytree.data.layouts import shards
from whytree.data.layouts.archives import unpack_zip
from whytree.errors import WhytreeError
from whytree.files import PathLike
from whytree.names import printable


class DataPath(NamedTuple):
    """An archive stands for its folder in the cache, and its images are named as if inside it."""

    name: Path
    path: Path
    archive: Path | None = None
    folder: Path | None = None
    """Where the archive that `name` is, or lies in, was unpacked."""

    @classmethod
    def find(cls, written: PathLike) -> "DataPath":
        """Refuse a path that does not exist. It may lead into an archive: `photos.zip/train`."""
        name = Path(os.path.expanduser(written))
        found = cls(name, name)
        if archive := next(filter(_is_zip, (name, *name.parents)), None):
            folder, inside = unpack_zip(archive), name.relative_to(archive)
            found = found if ".." in inside.parts else cls(name, folder / inside, archive, folder)
        if not (os.fspath(written) and os.path.exists(found.path)):
            raise WhytreeError(f"{written}: there is no such file or folder. Check the path.")
        if suffix_of(found.path) in ARCHIVE_SUFFIXES and not found.path.is_dir():
            raise WhytreeError(
                f"{name}: only zip archives are read. Unpack it and give the folder."
            )
        with found.in_messages():
            images = shards.unpack_shards(found.path)
        return cls(name, images / shards.TABLE, name, images) if images else found

    @contextmanager
    def in_messages(self) -> Iterator[None]:
        """Errors name the archive, and not the cache."""
        try:
            yield
        except WhytreeError as error:
            error.args = (self.renamed(str(error)),)
            raise

    def renamed(self, text: str) -> str:
        old, new = printable(str(self.folder)), printable(str(self.archive))
        return text.replace(old, new) if self.archive else text


def _is_zip(path: Path) -> bool:
    return suffix_of(path) == ".zip" and os.path.isfile(path)
