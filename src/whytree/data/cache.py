"""Vectors on disk, by content. A cache that fails costs time, never a result."""

import hashlib
import json
import re
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whytree.errors import warn
from whytree.files import cache_folder

_SECONDS_TO_WAIT_FOR_A_WRITER = 30
_SCHEMA = "CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB, checksum INT)"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_LOCKED = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)

_stuck_folders: set[Path] = set()
"""Where a lock did not clear, as on some network shares. Every further try would wait as long."""


def entry_name(label: str, identity: Mapping[str, Any]) -> str:
    """A file name that a person can recognise and that changes with anything in `identity`."""
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', label)[-60:]}-{digest[:24]}"


class VectorCache:
    """One SQLite file, which processes may share. With no path, it keeps nothing."""

    def __init__(self, path: Path | None, dtype: str = "<f4") -> None:
        self.path = path
        self._dtype = dtype
        self._has_warned = False

    def get(self, keys: Iterable[str]) -> dict[str, NDArray[Any]]:
        """The vectors that are there and intact."""
        wanted, found = set(keys), {}

        def read(database: sqlite3.Connection) -> None:
            for key in wanted:
                query = "SELECT CAST(vector AS BLOB), checksum FROM vectors WHERE key = ?"
                data, checksum = database.execute(query, (key,)).fetchone() or (None, None)
                if data is not None and _checksum(key, data) == checksum:
                    found[key] = np.frombuffer(data, dtype=self._dtype)

        self._attempt(read)
        return found

    def put(self, vectors: Mapping[str, NDArray[Any]]) -> bool:
        """Store all of them or none, and say whether that worked."""
        if self.path is None or not vectors:
            return False
        blobs = {key: np.ascontiguousarray(one, self._dtype).data for key, one in vectors.items()}
        rows = [(key, data, _checksum(key, data)) for key, data in blobs.items()]
        query = "REPLACE INTO vectors VALUES (?, ?, ?)"
        return self._attempt(lambda database: database.executemany(query, rows))

    def keep(self, vectors: Mapping[str, NDArray[Any]]) -> Mapping[str, Any]:
        """Store them if it can, and return them as `get` would."""
        self.put(vectors)
        return vectors

    def _attempt(self, work: Callable[[sqlite3.Connection], object]) -> bool:
        if self.path is None or self.path.parent in _stuck_folders:
            return False
        try:
            try:
                _transact(self.path, work)
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                if getattr(error, "sqlite_errorcode", _DAMAGE[0]) & 0xFF not in _DAMAGE:
                    raise
                warn(f"{self.path}: this cache was damaged, so it starts afresh.")
                with suppress(FileNotFoundError):  # Another process may have got there first.
                    self.path.unlink()
                _transact(self.path, work)
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _LOCKED:
                _stuck_folders.add(self.path.parent)
                warn(
                    f"{self.path}: stays locked, so this run goes on without the cache. "
                    "If it is on a network drive, set WHYTREE_CACHE to a local folder."
                )
            elif not self._has_warned:
                self._has_warned = True
                warn(cannot_keep("Vectors", error))
            return False
        return True


def cannot_keep(what: str, cause: object) -> str:
    """The warning for a cache that is full, read-only or otherwise out of order."""
    return (
        f"{what} cannot be kept in {cache_folder()} ({cause}), so the next run will repeat this "
        "work. Free some space, or set WHYTREE_CACHE to another folder."
    )


def _transact(path: Path, work: Callable[[sqlite3.Connection], object]) -> None:
    # A connection for each batch suits threads and forks. The default journal, unlike a
    # write-ahead log, also works in a home folder on a network drive.
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        closing(sqlite3.connect(path, timeout=_SECONDS_TO_WAIT_FOR_A_WRITER)) as database,
        database,
    ):
        database.execute(_SCHEMA)
        database.execute("BEGIN")
        work(database)


def _checksum(key: str, data: bytes | memoryview) -> int:
    """SQLite notices damage to its structure, but not to the values in it."""
    return zlib.crc32(data, zlib.crc32(key.encode()))
