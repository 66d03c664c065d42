"""Encoded images or phrases, and the `.npz` file that holds them."""

import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeAlias, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from whytree import limits
from whytree.arrays import Floats, Ints
from whytree.data.examples import Label
from whytree.data.groups import NO_GROUPS, grouped, with_groups
from whytree.data.guards import check_unpacked_size, refusing_damage
from whytree.data.image_set import ImageSet
from whytree.data.preparation import Range
from whytree.data.splits import splits_named
from whytree.errors import WhytreeError, note
from whytree.files import PathLike, replacing

Arrays: TypeAlias = Mapping[str, NDArray[Any]]

_SMALL_BYTES = 64 << 20
# Rounding a unit vector to bfloat16 changes its length by less than this.
_LENGTH_TOLERANCE = 5e-3


class EmbeddingFile(NamedTuple):
    """The arrays of an embedding file, or of a batch on its way into one."""

    vectors: Floats
    labels: Ints
    """An index into `classes` for each row, or -1."""
    classes: tuple[str, ...]
    names: tuple[str, ...]
    """The images' ids, or the phrases."""
    backbone: str
    kind: Literal["images", "texts"] = "images"
    hashes: tuple[str, ...] | None = None
    """The SHA-256 of each picture, by which marks find it."""
    groups: tuple[str | None, ...] | None = None
    splits: tuple[str, ...] | None = None
    group_column: str | None = None
    levels: tuple[Range, ...] = ()
    label_sets: Sequence[Label] | None = None
    """Each row's labels, in the place of `labels`, where an image may have several."""

    @classmethod
    def of(cls, images: ImageSet) -> Self:
        arrays = images.vectors, images.labels, images.classes, images.ids, images.backbone
        known = images.hashes, images.groups, images.splits, images.group_column
        sets = None if images.label_sets is None else images.label_names
        return cls(*arrays, "images", *known, images.levels, sets)

    @property
    def label_names(self) -> Sequence[Label]:
        return self.label_sets or [self.classes[at] if at >= 0 else None for at in self.labels]


class _WrongArrayError(WhytreeError):
    """The file is whole, but an array in it is not what its name says."""


def is_embedding_file(path: PathLike) -> bool:
    """Say whether the file is named as an embedding file, or is one under another name."""
    path = Path(path)
    if not path.is_file() or path.suffix.lower() == ".npz":
        return path.suffix.lower() == ".npz" and not path.is_dir()
    try:
        with zipfile.ZipFile(path) as archive:
            return "embeddings.npy" in archive.namelist()
    except (OSError, ValueError, RuntimeError, zipfile.BadZipFile):
        return False


def read_embeddings(path: PathLike) -> EmbeddingFile:
    """Read an embedding file, in which only `embeddings` is required.

    Without `backbone` the encoder's name is empty; without `ids`, rows are named by number.
    """
    with _opened(path) as arrays:
        vectors = _vectors(arrays, path)
        column = partial(_column, arrays, len(vectors))
        holds_texts = "texts" in arrays and not ("ids" in arrays and arrays["ids"].size)
        return EmbeddingFile(
            vectors,
            *_labels_and_classes(arrays, len(vectors)),
            names=column("texts" if holds_texts else "ids") or (*map(str, range(len(vectors))),),
            backbone=_name(arrays, "backbone"),
            kind="texts" if holds_texts else "images",
            hashes=column("sha256") or None,
            groups=tuple(group or None for group in column("groups")) or None,
            splits=splits_named(column("splits") or column("split")) or None,
            group_column=_name(arrays, "group_column") or None,
            levels=_levels(arrays),
            label_sets=_label_sets(arrays, len(vectors)),
        )


def read_image_embeddings(
    path: PathLike, groups: str | None = None, fitted_with: str | None = None
) -> ImageSet:
    """`groups` and `fitted_with` name an array, but the array `groups` serves for any name."""
    file = read_embeddings(path)
    if file.kind != "images":
        raise WhytreeError(f"{path}: holds phrases, not images. Give it as a source of concepts.")
    images = ImageSet.of_vectors(file.vectors, file.backbone)
    images = replace(
        images,
        origin=str(path),
        ids=file.names,
        labels=file.labels,
        classes=file.classes,
        splits=file.splits or images.splits,
        hashes=file.hashes,
        levels=file.levels,
    )
    images = images.labelled(file.label_sets) if file.label_sets else images
    with _opened(path) as arrays:
        wanted = groups or fitted_with
        if file.groups and wanted not in (NO_GROUPS, *arrays):
            return grouped(images, file.groups, file.group_column or "groups", announce=not wanted)
        columns = {key: partial(_column, arrays, len(images), key) for key in arrays}
        return with_groups(images, columns, groups, fitted_with)


def write_embedding_stream(
    path: PathLike, batches: Iterable[EmbeddingFile], *, dtype: DTypeLike = np.float32
) -> int:
    """Write batches as one embedding file, and return the row count. The vectors wait on disk."""
    written: list[EmbeddingFile] = []
    with replacing(path) as draft, tempfile.TemporaryFile(dir=draft.parent) as spool:
        for batch in (batch for batch in batches if batch.names):
            if written and _origin(batch) != _origin(written[0]):
                raise WhytreeError(
                    f"{path}: cannot hold both {_origin(written[0])} and {_origin(batch)}. "
                    "Write them to separate files."
                )
            spool.write(np.ascontiguousarray(batch.vectors, dtype).data)
            written.append(batch._replace(vectors=batch.vectors[:0].copy()))
        if not written:
            raise WhytreeError(f"{path}: not written, as no input could be read. Check it.")
        spool.flush()
        vectors = np.memmap(spool, dtype, "r").reshape(-1, written[0].vectors.shape[1])
        with draft.open("wb") as stream:
            np.savez(stream, embeddings=vectors, **_other_arrays(written))
    return len(vectors)


def _label_arrays(batches: list[EmbeddingFile]) -> dict[str, Any]:
    """Classes keep the first batch's order if it knows them all, and are sorted otherwise."""
    names = [own for batch in batches for own in batch.label_names]
    if any(batch.label_sets for batch in batches):
        lists = [(own,) if isinstance(own, str) else own for own in names]
        labels = sorted({name for own in lists for name in own or ()})
        rows = [[-1 if own is None else name in own for name in labels] for own in lists]
        return {"label_sets": np.array(rows, np.int8), "classes": np.array(labels, dtype=str)}
    first, known = batches[0], {name for batch in batches for name in batch.classes}
    classes = first.classes if len(first.classes) == len(known) else sorted(known)
    index: dict[Label, int] = {name: label for label, name in enumerate(classes)}
    numbers = np.array([index.get(name, -1) for name in names], np.int32)
    return {"labels": numbers, "classes": np.array(classes, dtype=str)}


def _other_arrays(batches: list[EmbeddingFile]) -> dict[str, Any]:
    first = batches[0]
    arrays = _label_arrays(batches) | {
        "backbone": first.backbone,
        "ids" if first.kind == "images" else "texts": [n for one in batches for n in one.names],
    }
    if first.levels:
        arrays["levels"] = np.array(first.levels, dtype=str)
    if all(one.hashes for one in batches):
        arrays["sha256"] = np.array([key for one in batches for key in one.hashes or ()], "S64")
    splits = [split for one in batches for split in one.splits or ["train"] * len(one.names)]
    if set(splits) != {"train"}:
        arrays["splits"] = splits
    groups = [group or "" for one in batches for group in one.groups or [""] * len(one.names)]
    if any(groups):
        arrays |= {"groups": groups, "group_column": max(b.group_column or "" for b in batches)}
    return arrays


def _origin(batch: EmbeddingFile) -> str:
    return f"{batch.vectors.shape[1]}-wide {batch.kind} from {batch.backbone or 'no named encoder'}"


@contextmanager
def _opened(path: PathLike) -> Iterator[Arrays]:
    """Yield the file's arrays, each read when asked for, and refuse any fault in one line."""
    with (
        refusing_damage(path, "an .npz file"),
        open(path, "rb") as stream,
        np.lib.npyio.NpzFile(stream, allow_pickle=False) as arrays,
    ):
        members = (archive := cast("zipfile.ZipFile", arrays.zip)).infolist()
        # The index has no checksum, and damage to it would make an optional array seem absent.
        for member in members:
            archive.open(member).close()  # Compares the name with the member's own header.
            if member.comment or member.compress_type > zipfile.ZIP_DEFLATED:
                raise ValueError("NumPy writes no such index")
        size, packed = sum(member.file_size for member in members), Path(path).stat().st_size
        check_unpacked_size(path, size, packed, _SMALL_BYTES, limits.MAX_ARRAY_BYTES)
        try:
            yield arrays
        except _WrongArrayError as error:
            raise WhytreeError(f"{path}: {error}. Correct it, or use `whytree embed`.") from None
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            advice = "Save text as numpy.array(values, dtype=str)"
            raise WhytreeError(
                f"{path}: holds pickled objects, which are unsafe. {advice}."
            ) from None


def _vectors(arrays: Arrays, path: PathLike) -> Floats:
    """Return the rows in float32: as given if of unit length, and scaled to it if not."""
    if "embeddings" not in arrays:
        raise _WrongArrayError("has no array named 'embeddings'")
    given = arrays["embeddings"]
    if given.ndim != 2 or given.dtype.kind != "f" or not given.size:
        raise _WrongArrayError(f"'embeddings' is {given.dtype} {given.shape}, not rows of floats")
    with np.errstate(over="ignore", invalid="ignore"):
        rows = np.ascontiguousarray(given, dtype=np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    if len(unusable := np.flatnonzero(~np.isfinite(lengths) | (lengths < 1e-12))):
        raise _WrongArrayError(f"row {unusable[0]} of 'embeddings' is all zeros, NaN or infinite")
    if np.abs(lengths - 1).max() > _LENGTH_TOLERANCE:
        note(f"{path}: the rows are not of unit length, so they were scaled to it.")
        rows /= lengths[:, None]
    return rows


def _labels_and_classes(arrays: Arrays, count: int) -> tuple[Ints, tuple[str, ...]]:
    """Return each row's class index or -1, and the classes. Labels may also be the names."""
    classes = _strings(arrays["classes"]) if "classes" in arrays else ()
    labels = _one_each(arrays, count, "labels") if "labels" in arrays else np.full(count, -1)
    if labels.dtype.kind in "US":
        spelled = _strings(labels)
        classes += tuple(sorted(set(spelled) - {"", *classes}))
        index = {name: number for number, name in enumerate(classes)}
        labels = np.array([index.get(name, -1) for name in spelled])
    elif labels.dtype.kind not in "biuf" or not all(x >= -1 and x % 1 == 0 for x in set(labels)):
        raise _WrongArrayError("'labels' holds something other than whole numbers from -1 up")
    elif "classes" not in arrays:
        numbers = np.unique(labels[labels >= 0])
        classes = tuple(str(int(number)) for number in numbers)
        labels = np.where(labels >= 0, np.searchsorted(numbers, labels), -1)
    if labels.max() >= len(classes):
        raise _WrongArrayError(f"has the label {labels.max()} but {len(classes)} classes, from 0")
    if len(classes) > limits.MAX_CLASSES:
        raise _WrongArrayError(f"its classes are past the limit of {limits.MAX_CLASSES:,}")
    if len(set(classes)) < len(classes):
        raise _WrongArrayError(f"lists the class {Counter(classes).most_common(1)[0][0]!r} twice")
    return labels.astype(np.int64), classes


def _label_sets(arrays: Arrays, count: int) -> list[Label] | None:
    if "label_sets" not in arrays:
        return None
    sets, classes = arrays["label_sets"], _strings(arrays.get("classes", np.array([])))
    if sets.shape != (count, len(classes)) or not np.isin(sets, (-1, 0, 1)).all():
        raise _WrongArrayError("'label_sets' is not a 0 or 1 for each embedding and each class")
    return [None if (row < 0).any() else tuple(compress(classes, row)) for row in sets]


def _levels(arrays: Arrays) -> tuple[Range, ...]:
    """Return the black and white of each kind of deep picture, if the file says."""
    rows = arrays.get("levels", ())
    with suppress(TypeError, ValueError):
        found = tuple((str(kind), float(black), float(white)) for kind, black, white in rows)
        if all(-1e38 < black < white < 1e38 for _, black, white in found):
            return found
    raise _WrongArrayError("'levels' is not rows of a kind, its black and its white")


def _column(arrays: Arrays, count: int, key: str) -> tuple[str, ...]:
    return _strings(_one_each(arrays, count, key)) if key in arrays else ()


def _name(arrays: Arrays, key: str) -> str:
    names = _strings(arrays[key]) if key in arrays else ("",)
    if len(names) != 1:
        raise _WrongArrayError(f"{key!r} holds {len(names)} names, not one")
    return names[0]


def _one_each(arrays: Arrays, count: int, key: str) -> NDArray[Any]:
    if (array := arrays[key]).shape not in ((count,), (count, 1)):
        raise _WrongArrayError(f"{key!r} has shape {array.shape}, but there are {count} embeddings")
    return array.ravel()


def _strings(array: NDArray[Any]) -> tuple[str, ...]:
    if not array.itemsize:  # Any number of these fits in a tiny file.
        raise ValueError("an array holds values of no size")
    if array.dtype.kind == "S":
        return tuple(value.decode("utf-8", "backslashreplace") for value in array.ravel().tolist())
    # pandas keeps whole numbers with gaps as floats, with NaN for a gap.
    return tuple("" if value != value else str(value) for value in array.ravel().tolist())
