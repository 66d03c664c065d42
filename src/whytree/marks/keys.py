"""Find the image that a row of marks names. Only a row without a hash goes by its path."""

import os
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from whytree.data.image_set import ImageSet
from whytree.data.images import UnreadableImageError, content_hash
from whytree.data.layouts.locating import Endings, backwards
from whytree.names import composed


class KeyFinder:
    def __init__(self, table: Path, images: ImageSet) -> None:
        self._images, self._real_folder = images, cache(os.path.realpath)
        data = Path(images.origin).expanduser().absolute()
        # The images of an archive have ids that run through it as through a folder.
        is_folder = data.is_dir() or Path(images.ids[0]).absolute().is_relative_to(data)
        self._data = data if is_folder else data.parent
        self._beside_data = os.path.dirname(os.path.realpath(self._data))
        self._table = table.absolute().parent

    def key_of(self, name: str, sha256: str = "") -> str | None:
        """A name is an image's id or its path, or else the end of just one image's path."""
        if sha256 and self._images.hashes:
            return sha256
        name = plain_path(name)
        places = [self._resolved(base, name) for base in (self._table, self._data, Path())]
        if key := next(filter(None, map(self._by_path.get, (name, *places))), None):
            return key
        for place in filter(os.path.isfile, places) if self._images.sources else ():
            with suppress(UnreadableImageError):
                return content_hash(place)
        depth, namesakes = self._endings.longest(parts := backwards(name))
        # A path from before a move still ends in the data's own folder. Nothing looser will do.
        keys = {key for theirs, key in namesakes if depth in (len(parts), len(theirs))}
        return next(iter(keys)) if len(keys) == 1 else sha256 or None

    def name_of(self, row: int) -> str:
        """What to call an image in the table: if possible, a path that a move leaves right."""
        path = Path(self._paths[row])
        if self._images.sources is None or not os.path.isfile(path):
            return self._images.ids[row]
        bases = (self._real_folder(self._table), self._beside_data)
        base = next(filter(path.is_relative_to, bases), None)
        return (path if base is None else path.relative_to(base)).as_posix()

    @cached_property
    def _paths(self) -> list[str]:
        return [self._resolved(Path(), plain_path(name)) for name in self._images.ids]

    @cached_property
    def _by_path(self) -> dict[str, str]:
        names = (*self._paths, *map(plain_path, self._images.ids))
        return dict(zip(names, 2 * self._images.keys, strict=True))

    @cached_property
    def _endings(self) -> Endings:
        # The ids in an embedding file need not be paths on this machine.
        paths = self._images.ids if self._images.sources is None else self._paths
        short = (path.removeprefix(self._beside_data + os.sep) for path in paths)
        return Endings(zip(short, self._images.keys, strict=True))

    def _resolved(self, base: Path, written: str) -> str:
        """Links among the folders are followed. A linked file keeps its own name."""
        folder, name = os.path.split(os.path.abspath(base / written.replace("\0", "")))
        return os.path.join(self._real_folder(folder), name)


def plain_path(name: str) -> str:
    return composed(name.strip()).replace("\\", "/").removeprefix("./")
