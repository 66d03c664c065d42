"""Check each array of an embedding file, and bring it into the form that whytree uses."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from whytree import limits
from whytree.arrays import Floats, Ints
from whytree.data.preparation import Range
from whytree.errors import WhytreeError, note

Arrays: TypeAlias = Mapping[str, NDArray[Any]]

# Rounding a unit vector to bfloat16 changes its length by less than this.
_LENGTH_TOLERANCE = 5e-3


def vectors(arrays: Arrays, path: Path) -> Floats:
    """Return the rows in float32: as given if of unit length, and scaled to it if not."""
    if "embeddings" not in arrays:
        raise _refusal(path, "has no array named 'embeddings'")
    given = arrays["embeddings"]
    if given.ndim != 2 or given.dtype.kind != "f" or not given.size:
        raise _refusal(
            path, f"'embeddings' is {given.dtype} of shape {given.shape}, not rows of floats"
        )
    with np.errstate(over="ignore", invalid="ignore"):
        rows = np.ascontiguousarray(given, dtype=np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    unusable = np.flatnonzero(~np.isfinite(lengths) | (lengths < 1e-12))
    if len(unusable):
        raise _refusal(path, f"row {unusable[0]} of 'embeddings' is all zeros, NaN or infinite")
    if np.abs(lengths - 1).max() > _LENGTH_TOLERANCE:
        note(f"{path}: the rows are not of unit length, so they were scaled to it.")
        rows /= lengths[:, None]
    return rows


def labels_and_classes(arrays: Arrays, count: int, path: Path) -> tuple[Ints, tuple[str, ...]]:
    """Return each row's class index or -1, and the classes. Labels may also be the names."""
    classes = _strings(arrays["classes"], "classes", path) if "classes" in arrays else ()
    labels = _column(arrays.get("labels", np.full(count, -1)), "labels", count, path)
    if labels.dtype.kind in "US":
        spelled = _strings(labels, "labels", path)
        classes += tuple(sorted(set(spelled) - {"", *classes}))
        index = {name: number for number, name in enumerate(classes)}
        labels = np.array([index.get(name, -1) for name in spelled])
    elif labels.dtype.kind not in "biuf" or not _are_whole(labels):
        raise _refusal(path, "'labels' holds something other than whole numbers from -1 up")
    elif "classes" not in arrays:
        numbers = np.unique(labels[labels >= 0])
        classes = tuple(str(int(number)) for number in numbers)
        labels = np.where(labels >= 0, np.searchsorted(numbers, labels), -1)
    if labels.max() >= len(classes):
        raise _refusal(
            path, f"has the label {labels.max()} but {len(classes)} classes, counted from 0"
        )
    if len(classes) > limits.MAX_CLASSES:
        raise _refusal(
            path, f"has {len(classes):,} classes, past the limit of {limits.MAX_CLASSES:,}"
        )
    if len(set(classes)) < len(classes):
        raise _refusal(path, f"lists the class {Counter(classes).most_common(1)[0][0]!r} twice")
    return labels.astype(np.int64), classes


def names(arrays: Arrays, key: str, count: int, path: Path) -> tuple[str, ...]:
    """Return the ids or the texts; without them, the row numbers."""
    return _strings(_column(arrays.get(key, np.arange(count)), key, count, path), key, path)


def groups(arrays: Arrays, keys: Sequence[str], count: int, path: Path) -> tuple[str | None, ...]:
    """Return each row's group from the first of these arrays, or None where it is blank."""
    key = next((key for key in keys if key in arrays), None)
    if key is None:
        raise WhytreeError(
            f"{path}: has no array named {keys[0]!r} for --groups. Add one with an entry for each "
            "image, or give the images' table instead."
        )
    column = _column(arrays[key], key, count, path)
    if column.dtype.kind == "f":  # As pandas keeps whole numbers with gaps.
        column = np.where(np.isnan(column), "", column.astype(str))
    return tuple(name or None for name in _strings(column, key, path))


def backbone(arrays: Arrays, path: Path) -> str:
    """Return the encoder's name, or nothing if the file does not say."""
    given = _strings(arrays["backbone"], "backbone", path) if "backbone" in arrays else ("",)
    if len(given) != 1:
        raise _refusal(path, f"'backbone' holds {len(given)} names, not one")
    return given[0]


def levels(arrays: Arrays, path: Path) -> tuple[Range, ...]:
    """Return the black and white of each kind of deep picture, if the file says."""
    try:
        rows = arrays.get("levels", ())
        found = tuple((str(kind), float(black), float(white)) for kind, black, white in rows)
        if all(-1e38 < black < white < 1e38 for _, black, white in found):
            return found
    except (TypeError, ValueError):
        pass
    raise _refusal(path, "'levels' is not rows of a kind, its black and its white")


def _are_whole(labels: NDArray[Any]) -> bool:
    values = labels.astype(np.float64)
    return bool(((values >= -1) & (values < 2**53) & (values == np.round(values))).all())


def _column(array: NDArray[Any], key: str, count: int, path: Path) -> NDArray[Any]:
    if array.shape not in ((count,), (count, 1)):
        raise _refusal(path, f"{key!r} has shape {array.shape}, but there are {count} embeddings")
    return array.ravel()


def _strings(array: NDArray[Any], key: str, path: Path) -> tuple[str, ...]:
    flat = array.ravel()
    if flat.size and flat.dtype.kind not in "USiu":
        raise _refusal(path, f"{key!r} holds {array.dtype} values, not text")
    if flat.dtype.kind == "S":
        return tuple(value.decode("utf-8", "backslashreplace") for value in flat.tolist())
    if flat.dtype.kind == "U" and flat.view(flat.dtype.byteorder + "u4").max(initial=0) > 0x10FFFF:
        raise _refusal(path, f"{key!r} holds damaged text")
    return tuple(map(str, flat.tolist()))


def _refusal(path: Path, problem: str) -> WhytreeError:
    return WhytreeError(f"{path}: {problem}. Correct the file, or make it with `whytree embed`.")
