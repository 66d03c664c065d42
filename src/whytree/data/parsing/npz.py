"""Read and write `.npz` archives without pickles, and without trusting their stated sizes."""

import shutil
import zipfile
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from whytree import limits
from whytree.errors import WhytreeError

# Real vectors hardly compress, so only a small archive may swell by more than this.
_MOST_EXPANSION = 100
_SMALL_BYTES = 64 << 20


def read_arrays(path: Path, names: Collection[str]) -> dict[str, NDArray[Any]]:
    """Return those of the named arrays that the archive holds."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_index(archive, path)
            members = {name.removesuffix(".npy"): name for name in archive.namelist()}
            return {name: _read_array(archive, members[name]) for name in names if name in members}
    except WhytreeError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise WhytreeError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except Exception as error:  # Damage raises nearly any kind, in NumPy, zipfile or zlib.
        detail = " ".join(str(error).split())[:100]
        if "allow_pickle" in detail:
            raise WhytreeError(
                f"{path}: holds pickled objects, which could run code. "
                "Save text as numpy.array(values, dtype=str)."
            ) from None
        raise WhytreeError(
            f"{path} is damaged or not an .npz file ({detail}). Copy or make it again."
        ) from None


def _check_index(archive: zipfile.ZipFile, path: Path) -> None:
    """The index has no checksum, and damage to it would make an optional array seem absent."""
    for member in archive.infolist():
        archive.open(member).close()  # Compares the name with the member's own header.
        if member.comment or member.compress_type > zipfile.ZIP_DEFLATED:
            raise ValueError("NumPy writes no such index")
    size = sum(member.file_size for member in archive.infolist())
    allowed = min(max(_SMALL_BYTES, _MOST_EXPANSION * path.stat().st_size), limits.MAX_ARRAY_BYTES)
    if size > allowed:
        raise WhytreeError(
            f"{path} would unpack to {size >> 20:,} MiB, past the limit of {allowed >> 20:,} MiB "
            "for a file of its size. Split it, or make it again."
        )


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as stream:
        array: NDArray[Any] = npy.read_array(stream, allow_pickle=False)
        if stream.read(1) or array.size > stream.tell():  # At the end, the checksum is compared.
            raise ValueError(f"{name} does not hold the values that it states")
        return array


def write_array(archive: zipfile.ZipFile, name: str, array: NDArray[Any]) -> None:
    """Add a whole array to the archive."""
    write_pieces(archive, name, array.shape, array.dtype, [array])


def write_pieces(
    archive: zipfile.ZipFile,
    name: str,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    pieces: Iterable[NDArray[Any] | IO[bytes]],
) -> None:
    """Add an array that comes as consecutive blocks of rows, or as streams of their bytes."""
    # A bare ZipInfo has a fixed date, so the same content always gives the same file.
    with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as stream:
        header = {"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
        npy.write_array_header_1_0(stream, header)
        for piece in pieces:
            if isinstance(piece, np.ndarray):
                stream.write(piece.astype(dtype, copy=False).tobytes())
            else:
                shutil.copyfileobj(piece, stream)
