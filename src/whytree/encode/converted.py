"""OpenVINO models on disk, so that an encoder is calibrated for int8 only once."""

import secrets
import shutil
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from filelock import FileLock

from whytree.encode.cache import cannot_keep
from whytree.encode.libraries import first_line, import_openvino
from whytree.errors import warn
from whytree.files import cache_folder

_SECONDS_TO_WAIT_FOR_A_BUILDER = 300


def stored_model(name: str, build: Callable[[], Any]) -> Any:
    """Read the model of that name; build and store it if it is missing or damaged."""
    folder = cache_folder() / "models" / name
    if (model := _read(folder)) is not None:
        return model
    with ExitStack() as stack:
        draft = folder.with_suffix(".draft")
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(f"{folder}.lock", _SECONDS_TO_WAIT_FOR_A_BUILDER))
        except (OSError, NotImplementedError):
            # Some file systems have no locks, or never release one. Rivals then each build it.
            draft = folder.with_suffix(f".{secrets.token_hex(4)}.draft")
        # Whoever held the lock may have built it meanwhile.
        if (model := _read(folder)) is None:
            model = build()
            _write(folder, draft, model)
    return model


def _read(folder: Path) -> Any:
    try:
        # OpenVINO would run damaged weights without a word.
        if (folder / "checksum").read_bytes() == _checksum(folder):
            return import_openvino().Core().read_model(folder / "model.xml")
    except (OSError, RuntimeError):
        pass
    return None


def _write(folder: Path, draft: Path, model: Any) -> None:
    try:
        draft.mkdir(exist_ok=True)
        import_openvino().save_model(model, draft / "model.xml", compress_to_fp16=False)
        (draft / "checksum").write_bytes(_checksum(draft))
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
    except (OSError, RuntimeError) as error:
        warn(cannot_keep("The int8 encoder", first_line(error)))
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _checksum(folder: Path) -> bytes:
    """A CRC, as this guards against accidents and is read at every start."""
    checksum = 0
    for name in ("model.xml", "model.bin"):
        with (folder / name).open("rb") as stream:
            while chunk := stream.read(2**18):
                checksum = zlib.crc32(chunk, checksum)
    return f"{checksum:08x}".encode()
