"""Folders and servers stay out of a model's file. The machine that saves it remembers them."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from whytree.errors import WhytreeError
from whytree.files import cache_folder, write_atomically
from whytree.model.packing import put
from whytree.settings import SERVER_SETTINGS

LOCAL = "(a local folder)"
"""What an encoder that is not from the hub is called outside its machine."""

_ROOT = r"(?:[/\\~.]|[A-Za-z]:[/\\])"
_FOLDER_IN_FEATURE = re.compile(rf"(?<=^tokens:){_ROOT}.*(?=@)")
_NAMES_OF_NETWORKS = ("encoder.name", "concept_backbone", "llm.model")


def public_name(network: str) -> str:
    return LOCAL if re.match(_ROOT, network) or os.path.exists(network) else network


def redact(header: dict[str, Any]) -> dict[str, str]:
    """Take them out of a model's header, and return them by dotted key."""
    hidden = {}
    for key, holder, at in _texts(header):
        text, setting = holder[at], key.removeprefix("card.settings.")
        if setting in SERVER_SETTINGS:
            holder[at] = None
        elif setting in _NAMES_OF_NETWORKS:
            holder[at] = public_name(text)
        else:
            holder[at] = _FOLDER_IN_FEATURE.sub(LOCAL, text)
        if holder[at] != text:
            hidden[key] = text
    return hidden


def remember_redacted(checksum: str, hidden: dict[str, str]) -> None:
    if hidden:
        with suppress(WhytreeError):  # They are then asked for, as on another machine.
            write_atomically(_file(checksum), json.dumps(hidden))


def restore_redacted(header: dict[str, Any]) -> None:
    """Put back what this machine remembers of a model whose checksum is right."""
    with suppress(OSError, ValueError):
        for key, text in json.loads(_file(header["checksum"]).read_bytes()).items():
            put(header, key, text)


def _file(checksum: str) -> Path:
    return cache_folder() / "places" / f"{checksum}.json"


def _texts(holder: Any, prefix: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each string's dotted key, the list or mapping that holds it, and its place there."""
    for at, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(value, str):
            yield f"{prefix}{at}", holder, at
        elif isinstance(value, dict | list):
            yield from _texts(value, f"{prefix}{at}.")
