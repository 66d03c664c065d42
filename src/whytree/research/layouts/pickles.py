"""Read a pickle of plain values and byte arrays without letting it call anything."""

import io
import pickle
import pickletools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whytree import limits


class _Record:
    """Stands in for a NumPy class, keeping what the pickle gives it. NumPy never sees that."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _latin1(text: str, _encoding: str) -> bytes:
    """Stand in for `codecs.encode`, by which Python 3 writes bytes for Python 2 to read."""
    return text.encode("latin-1")


_ALLOWED: dict[tuple[str, str], Any] = {
    ("numpy", "dtype"): _Record,
    ("numpy", "ndarray"): _Record,
    ("numpy.core.multiarray", "_reconstruct"): _Record,
    ("numpy.core.numeric", "_frombuffer"): _Record,
    ("_codecs", "encode"): _latin1,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        allowed = _ALLOWED.get((module.replace("numpy._core", "numpy.core"), name))
        if allowed is None:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}, which is not allowed")
        # A fresh wrapper, as a pickle can set attributes on whatever it is handed.
        return lambda *arguments: allowed(*arguments)


def read_plain_pickle(path: Path) -> dict[str, Any]:
    """Return the pickled dictionary. Its values may be plain ones or arrays of integers."""
    if path.stat().st_size > limits.MAX_PICKLE_BYTES:
        raise ValueError(f"it is larger than {limits.MAX_PICKLE_BYTES >> 20} MiB")
    raw = path.read_bytes()
    _check_sizes(raw)
    content = _Unpickler(io.BytesIO(raw), encoding="latin-1").load()
    return {
        key.decode() if isinstance(key, bytes) else key: (
            _array(value) if isinstance(value, _Record) else value
        )
        for key, value in content.items()
    }


def _check_sizes(raw: bytes) -> None:
    """The unpickler allocates whatever a length or a memo index says; `genops` checks lengths."""
    for count, (opcode, argument, _) in enumerate(pickletools.genops(raw)):
        if opcode.name.endswith("PUT") and int(argument or 0) > count:
            raise ValueError("a memo index is out of range")


def _array(record: _Record) -> NDArray[Any]:
    if record.state is None:  # Protocol 5.
        content, dtype, shape, order = record.arguments[:4]
    else:
        _, shape, dtype, fortran, content = record.state
        order = "F" if fortran else "C"
    code, byte_order = dtype.arguments[0], dtype.state[1]
    if code not in ("u1", "i4", "i8") or byte_order not in ("<", ">", "|"):
        raise ValueError("it holds an array of something other than integers")
    if isinstance(content, str):  # Python 2 had one type for text and bytes.
        content = content.encode("latin-1")
    return np.frombuffer(content, dtype=byte_order + code).reshape(shape, order=order)
