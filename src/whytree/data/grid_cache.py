"""A byte for each value on a picture's grid of patches, and a cache that hands them out unread."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import IO, Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from whytree.data.cache import VectorCache
from whytree.errors import WhytreeError

Bytes: TypeAlias = NDArray[np.uint8]

_HEADER = 16
_SPOOLED_IN_MEMORY = 2**24


class Layout(NamedTuple):
    """A picture's own width and height, and its grid. It is the header of what is kept."""

    width: int
    height: int
    rows: int
    columns: int

    @classmethod
    def of(cls, packed: Bytes) -> Self:
        return cls(*packed[:_HEADER].view("<u4").tolist())

    def blank(self, depth: int) -> Bytes:
        """The header, and room for the codes."""
        packed = np.empty(_HEADER + self.rows * self.columns * depth, np.uint8)
        packed[:_HEADER].view("<u4")[:] = self
        return packed


def codes_of(packed: Bytes) -> Bytes:
    """(rows, columns, depth), as a view."""
    return packed[_HEADER:].reshape(*Layout.of(packed)[2:], -1)


class GridCache(VectorCache):
    """Hands out each picture's size with a function that reads its codes.

    What it cannot keep goes to a file that vanishes with those functions.
    """

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        one_by_one = map(super().get, ([key] for key in set(keys)))
        return {
            key: (Layout.of(packed)[:2], partial(self._read, key))
            for found in one_by_one
            for key, packed in found.items()
        }

    def keep(self, vectors: Mapping[str, Bytes]) -> Mapping[str, Any]:
        is_saved = self.put(vectors)
        return {
            key: (Layout.of(one)[:2], partial(self._read, key) if is_saved else self._spool(one))
            for key, one in vectors.items()
        }

    def _read(self, key: str) -> Bytes:
        if key not in (found := super().get([key])):
            raise WhytreeError(f"{self.path}: was changed or locked during this run. Run it again.")
        return codes_of(found[key])

    @cached_property
    def _file(self) -> tuple[IO[bytes], threading.Lock]:
        file = tempfile.SpooledTemporaryFile(_SPOOLED_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file, threading.Lock()

    def _spool(self, packed: Bytes) -> Callable[[], Bytes]:
        file, lock = self._file
        with lock:
            return partial(self._read_spooled, file.seek(0, 2), file.write(packed.data))

    def _read_spooled(self, start: int, length: int) -> Bytes:
        file, lock = self._file
        with lock:
            file.seek(start)
            return codes_of(np.frombuffer(file.read(length), np.uint8))
