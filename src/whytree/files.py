"""Writing files: never half of one, and never over one that the user made."""

import hashlib
import os
import re
import secrets
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeAlias

import platformdirs

from whytree.errors import WhytreeError

PathLike: TypeAlias = str | os.PathLike[str]
OutputKind: TypeAlias = Literal["model", "embedding file", "ONNX export", "report", "figure"]

# What the two ends of a file hold if whytree wrote it, in this release or an earlier one.
_SIGNATURES: dict[OutputKind, bytes] = {
    "model": rb'\A.{8}\{"__metadata__":.*"whytree',
    "embedding file": rb"\APK.*embeddings\.npy",
    "ONNX export": rb"\A\x08.\x12\x07whytree",
    "report": rb"\A\s*<!doctype html>.*whytree report</title>",
    "figure": rb"\A(\x89PNG|%PDF|<\?xml).*Matplotlib v",
}
_BYTES_AT_EACH_END = 1 << 16


def cache_folder() -> Path:
    """`WHYTREE_CACHE`, or the system's usual place."""
    chosen = os.environ.get("WHYTREE_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("whytree")


def private_key() -> bytes:
    """A secret that is made once, and stays in the cache folder. Without one it is not kept."""
    path = cache_folder() / "private-key"
    with suppress(OSError):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft:
                draft.write(secrets.token_bytes(32))
                os.link(draft.name, path)  # This never replaces a key, as a rename could.
    with suppress(OSError):
        return path.read_bytes()
    return secrets.token_bytes(32)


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


def write_editable(path: PathLike, text: str, kind: str) -> None:
    """Write a file that is meant to be edited, unless that would undo the user's edits.

    The cache keeps a receipt for each text written, by which an untouched file is known later.
    """
    check_writable(path)
    content = text.encode("utf-8", errors="backslashreplace")
    earlier = Path(path).read_bytes() if os.path.exists(path) else b""
    if earlier not in (b"", content) and not os.path.exists(_receipt(earlier, kind)):
        raise WhytreeError(
            f"{path}: was edited, or is not a {kind} that whytree wrote here, and would be lost. "
            "Write to another file, or delete this one first."
        )
    write_atomically(path, content)
    with suppress(WhytreeError):  # Without a receipt the file is merely protected more strictly.
        write_atomically(_receipt(content, kind), b"")


def check_writable(
    path: PathLike, inputs: Iterable[PathLike | None] = (), kind: OutputKind | None = None
) -> None:
    """Refuse, before long work, a destination that cannot be written or must not be replaced.

    An input is never replaced. With a `kind`, only an earlier output of that kind is.
    """
    target = Path(path).absolute()
    if any(one is not None and _is_same_file(one, target) for one in inputs):
        raise WhytreeError(f"{path}: is an input too, and would be lost. Write to another file.")
    if os.path.exists(target) and not os.path.isfile(target):
        what = "a folder" if target.is_dir() else "not an ordinary file"
        raise WhytreeError(f"{path}: is {what}. Give the name of a file to write.")
    # The superuser may write to anything, so the mode is looked at too.
    if os.path.exists(target) and not (
        os.access(target, os.W_OK) and target.stat().st_mode & 0o222
    ):
        raise WhytreeError(f"{path}: is read-only. Write to another file, or make it writable.")
    folder = next(parent for parent in target.parents if os.path.exists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise WhytreeError(f"{path}: cannot write in {folder}. Choose another place.")
    if kind and target.exists() and not _is_empty_or_of_kind(target, kind):
        raise WhytreeError(
            f"{path}: exists and is no whytree {kind}, so it would be lost. "
            "Write to another file, or delete this one first."
        )


@contextmanager
def locked(path: PathLike, seconds: float, holder: str) -> Iterator[None]:
    """Keep other writers out. The system releases the lock however the process ends.

    `holder` says who else may have it, and the way out.
    """
    import filelock  # Most commands lock nothing, and would only start later.

    target = Path(os.path.realpath(path))
    lock = filelock.FileLock(_lock_file(target))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        held = lock.acquire(seconds)
    except filelock.Timeout:
        raise WhytreeError(f"{path}: {holder}") from None
    except OSError as error:
        raise WhytreeError(
            f"{path}: cannot be locked for writing ({error.strerror}). Choose another place."
        ) from None
    with held:
        yield


def check_unlocked(path: PathLike, holder: str) -> None:
    if _lock_file(Path(os.path.realpath(path))).exists():
        with locked(path, 0, holder):
            pass


def _lock_file(target: Path) -> Path:
    return target.with_name(f".{target.name}.lock")


def _is_same_file(first: PathLike, second: PathLike) -> bool:
    """True also through a hard link, or a change of case that the file system ignores."""
    return os.path.isfile(first) and os.path.isfile(second) and os.path.samefile(first, second)


def _is_empty_or_of_kind(path: Path, kind: OutputKind) -> bool:
    with path.open("rb") as stream:
        start = stream.read(_BYTES_AT_EACH_END)
        stream.seek(max(stream.tell(), path.stat().st_size - _BYTES_AT_EACH_END))
        ends = start + stream.read()
    return not ends or re.search(_SIGNATURES[kind], ends, re.DOTALL) is not None


def _receipt(content: bytes, kind: str) -> Path:
    return cache_folder() / "written" / hashlib.sha256(kind.encode() + content).hexdigest()
