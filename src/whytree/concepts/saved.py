"""Answers that were slow or costly to get, kept so that nothing is asked twice."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from whytree.data.cache import cannot_keep, entry_name
from whytree.errors import WhytreeError, warn
from whytree.files import cache_folder, write_atomically


class SavedAnswers:
    """A JSON file for each question, in a folder of the cache unless its path is absolute."""

    def __init__(self, folder: str | Path, *, enabled: bool = True) -> None:
        self.folder, self._enabled = cache_folder() / folder, enabled

    def get(self, question: dict[str, Any]) -> Any:
        """The saved answer, or None if there is none or it is damaged."""
        try:
            return json.loads(self._path(question).read_bytes()) if self._enabled else None
        except (OSError, ValueError):
            return None

    def put(self, question: dict[str, Any], answer: Any) -> None:
        if self._enabled:
            try:
                write_atomically(self._path(question), json.dumps(answer))
            except WhytreeError:
                warn(cannot_keep("Answers", "it is full or read-only"))

    def forget(self, question: dict[str, Any]) -> None:
        if self._enabled:
            with suppress(OSError):
                self._path(question).unlink()

    def _path(self, question: dict[str, Any]) -> Path:
        return self.folder / f"{entry_name('answer', question)}.json"


def not_saved(source: str, server: str) -> WhytreeError:
    """The error for a question that the user has not allowed to be sent."""
    return WhytreeError(
        f"The model's concepts came from `{source}` at {server}, whose answers for this data are "
        f"not in the cache. Nothing was sent. Write them to a file with `whytree concepts "
        f"--source {source}`, and give that as --concepts."
    )
