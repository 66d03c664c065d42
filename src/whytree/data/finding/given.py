"""A path as the user gave it, and the place on disk that it stands for."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from whytree.data.examples import Example, printable
from whytree.data.finding.archives import unpack_zip
from whytree.data.finding.shards import shards_of, unpack_shards
from whytree.data.formats import ARCHIVE_SUFFIXES, first_bytes, suffix_of
from whytree.errors import WhytreeError
from whytree.files import PathLike


@dataclass(frozen=True)
class Given:
    """An archive stands for its folder in the cache, and its images are named as if inside it."""

    name: Path
    path: Path
    archive: tuple[Path, Path] | None = None
    """The archive that `name` is or lies in, and its folder in the cache."""

    @classmethod
    def find(cls, written: PathLike) -> Self:
        """Refuse a path that does not exist. It may lead into an archive: `photos.zip/train`."""
        name = Path(os.path.expanduser(written))
        if os.fspath(written) and os.path.exists(name):
            return cls(name, name)
        for archive in filter(_is_zip, name.parents):
            folder = unpack_zip(archive)
            inside = name.relative_to(archive)
            if ".." not in inside.parts and os.path.exists(folder / inside):
                return cls(name, folder / inside, (archive, folder))
        raise WhytreeError(f"{written}: there is no such file or folder. Check the path.")

    @contextmanager
    def opened(self) -> Iterator[Self]:
        """Yield the same with any archive unpacked. Errors then name the archive, not the cache."""
        place = self
        if _is_zip(self.path):
            place = place._unpacked_into(unpack_zip(self.path))
        elif suffix_of(self.path) in ARCHIVE_SUFFIXES and not self.path.is_dir():
            raise WhytreeError(
                f"{self.name}: only zip archives are read. Unpack it and give the folder."
            )
        if shards := shards_of(place.path):
            table = unpack_shards(place.path, shards)
            place = replace(place._unpacked_into(table.parent), path=table)
        try:
            yield place
        except WhytreeError as error:
            error.args = (place._renamed(str(error)),)
            raise

    def named(self, example: Example) -> Example:
        """Return the example with an id that starts with the path that the user gave."""
        return replace(example, id=self._renamed(example.id)) if self.archive else example

    def _unpacked_into(self, folder: Path) -> Self:
        return replace(self, path=folder, archive=(self.name, folder))

    def _renamed(self, text: str) -> str:
        if self.archive is None:
            return text
        archive, folder = (printable(str(path)) for path in self.archive)
        return text.replace(folder, archive)


def _is_zip(path: Path) -> bool:
    """Workbooks are zip files too, so one under another name counts only if it has no extension."""
    if suffix_of(path) == ".zip":
        return os.path.isfile(path)
    return not suffix_of(path) and first_bytes(path).startswith(b"PK\x03\x04")
