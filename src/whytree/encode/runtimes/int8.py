"""The image network in int8, kept on disk so that it is calibrated only once."""

import shutil
import tempfile
import zlib
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from whytree.data.cache import cannot_keep, entry_name
from whytree.data.features import EMBEDDING, PATCHES, REGIONS
from whytree.encode.checkpoints.checkpoint import Checkpoint
from whytree.encode.libraries import first_line, import_nncf, import_openvino
from whytree.encode.networks.images import PATCH_RECIPE, picture_graph
from whytree.encode.runtimes.choice import Runtime
from whytree.encode.runtimes.cpu import openvino_model, openvino_network
from whytree.encode.runtimes.network import Network
from whytree.encode.runtimes.quantisation import quantise
from whytree.errors import warn
from whytree.files import cache_folder

_OUTPUTS = (EMBEDDING, PATCHES, REGIONS)
"""One stored network gives them all."""
_SECONDS_TO_WAIT_FOR_A_BUILDER = 300


def int8_network(checkpoint: Checkpoint, names: Collection[str], runtime: Runtime) -> Network:
    identity = {
        "revision": checkpoint.revision,
        "openvino": import_openvino().get_version(),
        "calibration": runtime.calibration,
        "readouts": f"{PATCH_RECIPE}, regions 1",
    }
    folder = cache_folder() / "models" / entry_name(f"{checkpoint.label}-images-int8", identity)
    model = _read(folder) or _built(folder, checkpoint, runtime)
    for name, result in zip(_OUTPUTS, model.get_results(), strict=True):
        if name not in names:
            model.remove_result(result)  # What only it needs is then never computed.
    return openvino_network(model, [name for name in _OUTPUTS if name in names], runtime)


def _built(folder: Path, checkpoint: Checkpoint, runtime: Runtime) -> Any:
    import_nncf()  # So that a missing extra is refused before any download.
    with ExitStack() as stack:
        # Some file systems have no locks, or never release one. Rivals then each build it.
        with suppress(OSError, NotImplementedError):
            folder.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(f"{folder}.lock", _SECONDS_TO_WAIT_FOR_A_BUILDER))
        if (model := _read(folder)) is None:  # Whoever held the lock may have built it meanwhile.
            graph = picture_graph(checkpoint, "standard", _OUTPUTS, merging=runtime.merges_tokens)
            model = quantise(openvino_model(graph), checkpoint.preprocessing)
            _write(folder, model)
    return model


def _read(folder: Path) -> Any:
    """None if it is missing or damaged. OpenVINO would run damaged weights without a word."""
    with suppress(OSError, RuntimeError):
        if (folder / "checksum").read_bytes() == _checksum(folder):
            return import_openvino().Core().read_model(folder / "model.xml")
    return None


def _write(folder: Path, model: Any) -> None:
    try:
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "draft")
            import_openvino().save_model(model, draft / "model.xml", compress_to_fp16=False)
            (draft / "checksum").write_bytes(_checksum(draft))
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
    except (OSError, RuntimeError) as error:
        warn(cannot_keep("The int8 encoder", first_line(error)))


def _checksum(folder: Path) -> bytes:
    """A CRC, as this guards against accidents and is read at every start."""
    checksum = 0
    for name in ("model.xml", "model.bin"):
        with (folder / name).open("rb") as stream:
            while chunk := stream.read(2**18):
                checksum = zlib.crc32(chunk, checksum)
    return f"{checksum:08x}".encode()
