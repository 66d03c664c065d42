"""Writing files so that a kill or a full disk never leaves half of one."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from whytree.errors import WhytreeError

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft's path, with the same suffix; it replaces `path` once it is whole."""
    check_writable(path)
    target = Path(os.path.realpath(path))  # write through a link, not over it
    draft = target.with_name(f".draft-{uuid.uuid4().hex}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with draft.open("r+b") as stream:
            os.fsync(stream.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise WhytreeError(
            f"{path}: cannot be written ({error.strerror or error}). "
            "Free some space or choose another place."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_atomically(path: PathLike, content: bytes | str) -> None:
    """Write bytes, or text as UTF-8, all at once or not at all."""
    if isinstance(content, str):
        content = content.encode("utf-8", errors="backslashreplace")
    with replacing(path) as draft:
        draft.write_bytes(content)


def check_writable(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a destination that cannot work, or that is one of the inputs, before long work."""
    target = Path(path).absolute()
    if any(
        os.path.isfile(one) and os.path.realpath(one) == os.path.realpath(path) for one in inputs
    ):
        raise WhytreeError(f"{path}: is an input too, and would be lost. Write to another file.")
    if os.path.exists(target) and not os.path.isfile(target):
        kind = "a folder" if target.is_dir() else "not an ordinary file"
        raise WhytreeError(f"{path}: is {kind}. Give the name of a file to write.")
    folder = next(parent for parent in target.parents if os.path.exists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise WhytreeError(f"{path}: cannot write in {folder}. Choose another place.")
