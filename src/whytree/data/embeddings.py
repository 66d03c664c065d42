"""The `.npz` file that holds encoded images or phrases."""

import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, compress
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from whytree import limits
from whytree.arrays import Floats, Ints
from whytree.data.groups import NO_GROUPS, grouped, with_groups
from whytree.data.guards import check_unpacked_size, refusing_damage
from whytree.data.image_set import ImageSet, Label
from whytree.data.preparation import Range
from whytree.data.splits import splits_named
from whytree.errors import WhytreeError, note
from whytree.files import PathLike, replacing

_SMALL_BYTES = 64 << 20
# Rounding a unit vector to bfloat16 changes its length by less than this.
_LENGTH_TOLERANCE = 5e-3


class EncodedPhrases(NamedTuple):
    texts: tuple[str, ...]
    vectors: Floats
    labels: Ints
    """An index into `classes` for each phrase, or -1."""
    classes: tuple[str, ...]
    backbone: str
    """The encoder's name, if it is known."""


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


def read_phrase_embeddings(path: PathLike) -> EncodedPhrases:
    with _opened(path) as file:
        if not file.holds_phrases():
            raise WhytreeError(
                f"{path}: holds images, not phrases. Encode phrases with `whytree embed --texts`."
            )
        texts, (labels, classes) = file.column("texts"), file.labels_and_classes()
        return EncodedPhrases(texts, file.vectors, labels, classes, file.name("backbone"))


def read_image_embeddings(
    path: PathLike, groups: str | None = None, fitted_with: str | None = None
) -> ImageSet:
    """`groups` and `fitted_with` name an array, but the array `groups` serves for any name."""
    with _opened(path) as file:
        if file.holds_phrases():
            raise WhytreeError(
                f"{path}: holds phrases, not images. Give it as a source of concepts."
            )
        bare = ImageSet.of_vectors(file.vectors, file.name("backbone"))
        labels, classes = file.labels_and_classes()
        images = replace(
            bare,
            origin=str(path),
            ids=file.column("ids") or bare.ids,
            labels=labels,
            classes=classes,
            splits=splits_named(file.column("splits") or file.column("split")) or bare.splits,
            hashes=file.column("sha256") or None,
            levels=file.levels(),
        )
        if "label_sets" in file.arrays:
            images = images.labelled(file.label_sets(classes))
        wanted = groups or fitted_with
        if "groups" in file.arrays and wanted not in (NO_GROUPS, *file.arrays):
            column = file.name("group_column") or "groups"
            return grouped(images, file.column("groups"), column, announce=not wanted)
        columns = {key: partial(file.column, key) for key in file.arrays}
        return with_groups(images, columns, groups, fitted_with)


def write_phrase_embeddings(path: PathLike, phrases: EncodedPhrases) -> int:
    """Write an embedding file, and return its number of rows."""
    with replacing(path) as draft, draft.open("wb") as stream:
        np.savez(
            stream,
            embeddings=np.asarray(phrases.vectors, np.float32),
            labels=np.asarray(phrases.labels, np.int32),
            classes=np.array(phrases.classes, dtype=str),
            backbone=phrases.backbone,
            texts=phrases.texts,
        )
    return len(phrases.texts)


def write_image_embeddings(path: PathLike, batches: Iterable[ImageSet]) -> int:
    """Write batches as one embedding file, and return its number of rows.

    The vectors wait on disk, so that any number of them fits.
    """
    written: list[ImageSet] = []
    encoding, width = "", 0
    with replacing(path) as draft, tempfile.TemporaryFile(dir=draft.parent) as spool:
        for batch in filter(len, batches):
            width = batch.vectors.shape[1]
            its_encoding = f"{width}-wide images from {batch.backbone or 'no named encoder'}"
            if written and its_encoding != encoding:
                raise WhytreeError(
                    f"{path}: cannot hold both {encoding} and {its_encoding}. "
                    "Write them to separate files."
                )
            encoding = its_encoding
            spool.write(np.ascontiguousarray(batch.vectors, np.float32).data)
            written.append(replace(batch, encoded=None))
        if not written:
            raise WhytreeError(f"{path}: not written, as no input could be read. Check it.")
        spool.flush()
        vectors = np.memmap(spool, np.float32, "r").reshape(-1, width)
        with draft.open("wb") as stream:
            np.savez(stream, embeddings=vectors, **_label_arrays(written), **_other_arrays(written))
    return len(vectors)


def _label_arrays(batches: Sequence[ImageSet]) -> dict[str, Any]:
    """Classes keep the first batch's order if it knows them all, and are sorted otherwise."""
    names = [own for batch in batches for own in batch.label_names]
    if any(batch.label_sets is not None for batch in batches):
        lists = [(own,) if isinstance(own, str) else own for own in names]
        labels = sorted({name for own in lists for name in own or ()})
        rows = [[-1 if own is None else name in own for name in labels] for own in lists]
        return {"label_sets": np.array(rows, np.int8), "classes": np.array(labels, dtype=str)}
    first, known = batches[0], {name for batch in batches for name in batch.classes}
    classes = first.classes if len(first.classes) == len(known) else sorted(known)
    index: dict[Label, int] = {name: label for label, name in enumerate(classes)}
    numbers = np.array([index.get(name, -1) for name in names], np.int32)
    return {"labels": numbers, "classes": np.array(classes, dtype=str)}


def _other_arrays(batches: Sequence[ImageSet]) -> dict[str, Any]:
    """Those that would say nothing are left out."""

    def joined(field: str) -> list[Any]:
        return list(chain.from_iterable(getattr(batch, field) for batch in batches))

    arrays: dict[str, Any] = {"backbone": batches[0].backbone, "ids": joined("ids")}
    if batches[0].levels:
        arrays["levels"] = np.array(batches[0].levels, dtype=str)
    if all(batch.hashes for batch in batches):
        arrays["sha256"] = np.array(joined("hashes"), "S64")
    if set(splits := joined("splits")) != {"train"}:
        arrays["splits"] = splits
    if any(groups := joined("groups")):
        arrays["groups"] = [group or "" for group in groups]
        arrays["group_column"] = max(batch.group_column or "" for batch in batches)
    return arrays


@contextmanager
def _opened(path: PathLike) -> Iterator["_File"]:
    """Any fault that shows within the block is refused in one line."""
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
            yield _File(path, arrays)
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            raise WhytreeError(
                f"{path}: holds pickled objects, which are unsafe. "
                "Save text as numpy.array(values, dtype=str)."
            ) from None


class _File:
    """Only `embeddings` is required. Each other array is read and checked when it is asked for."""

    def __init__(self, path: PathLike, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.path, self.arrays = path, arrays
        self.vectors = self._unit_rows()

    def holds_phrases(self) -> bool:
        return "texts" in self.arrays and not ("ids" in self.arrays and self.arrays["ids"].size)

    def column(self, key: str) -> tuple[str, ...]:
        """A text for each row, or none at all."""
        return _strings(self._one_each(key)) if key in self.arrays else ()

    def name(self, key: str) -> str:
        names = _strings(self.arrays[key]) if key in self.arrays else ("",)
        if len(names) != 1:
            raise self._wrong(f"{key!r} holds {len(names)} names, not one")
        return names[0]

    def labels_and_classes(self) -> tuple[Ints, tuple[str, ...]]:
        """Each row's class index or -1, and the classes. Labels may also be the names."""
        classes = _strings(self.arrays["classes"]) if "classes" in self.arrays else ()
        has_labels = "labels" in self.arrays
        labels = self._one_each("labels") if has_labels else np.full(len(self.vectors), -1)
        if labels.dtype.kind in "US":
            spelled = _strings(labels)
            classes += tuple(sorted(set(spelled) - {"", *classes}))
            index = {name: number for number, name in enumerate(classes)}
            labels = np.array([index.get(name, -1) for name in spelled])
        elif labels.dtype.kind not in "biuf" or any(x < -1 or x % 1 != 0 for x in set(labels)):
            raise self._wrong("'labels' holds something other than whole numbers from -1 up")
        elif "classes" not in self.arrays:
            numbers = np.unique(labels[labels >= 0])
            classes = tuple(str(int(number)) for number in numbers)
            labels = np.where(labels >= 0, np.searchsorted(numbers, labels), -1)
        if labels.max() >= len(classes):
            raise self._wrong(f"has the label {labels.max()} but {len(classes)} classes, from 0")
        if len(classes) > limits.MAX_CLASSES:
            raise self._wrong(f"its classes are past the limit of {limits.MAX_CLASSES:,}")
        if len(set(classes)) < len(classes):
            raise self._wrong(f"lists the class {Counter(classes).most_common(1)[0][0]!r} twice")
        return labels.astype(np.int64), classes

    def label_sets(self, classes: Sequence[str]) -> list[Label]:
        sets = self.arrays["label_sets"]
        if sets.shape != (len(self.vectors), len(classes)) or not np.isin(sets, (-1, 0, 1)).all():
            raise self._wrong("'label_sets' is not a 0 or 1 for each embedding and each class")
        return [None if (row < 0).any() else tuple(compress(classes, row)) for row in sets]

    def levels(self) -> tuple[Range, ...]:
        """The black and white of each kind of deep picture, if the file says."""
        rows = self.arrays.get("levels", ())
        with suppress(TypeError, ValueError):
            found = tuple((str(kind), float(black), float(white)) for kind, black, white in rows)
            if all(-1e38 < black < white < 1e38 for _, black, white in found):
                return found
        raise self._wrong("'levels' is not rows of a kind, its black and its white")

    def _unit_rows(self) -> Floats:
        """In float32: as given if of unit length, and scaled to it if not."""
        if "embeddings" not in self.arrays:
            raise self._wrong("has no array named 'embeddings'")
        given = self.arrays["embeddings"]
        if given.ndim != 2 or given.dtype.kind != "f" or not given.size:
            raise self._wrong(f"'embeddings' is {given.dtype} {given.shape}, not rows of floats")
        with np.errstate(over="ignore", invalid="ignore"):
            rows = np.ascontiguousarray(given, dtype=np.float32)
            lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        if len(unusable := np.flatnonzero(~np.isfinite(lengths) | (lengths < 1e-12))):
            raise self._wrong(f"row {unusable[0]} of 'embeddings' is all zeros, NaN or infinite")
        if np.abs(lengths - 1).max() > _LENGTH_TOLERANCE:
            note(f"{self.path}: the rows are not of unit length, so they were scaled to it.")
            rows /= lengths[:, None]
        return rows

    def _one_each(self, key: str) -> NDArray[Any]:
        array, count = self.arrays[key], len(self.vectors)
        if array.shape not in ((count,), (count, 1)):
            raise self._wrong(f"{key!r} has shape {array.shape}, but there are {count} embeddings")
        return array.ravel()

    def _wrong(self, problem: str) -> WhytreeError:
        return WhytreeError(f"{self.path}: {problem}. Correct it, or use `whytree embed`.")


def _strings(array: NDArray[Any]) -> tuple[str, ...]:
    if not array.itemsize:  # Any number of these fits in a tiny file.
        raise ValueError("an array holds values of no size")
    if array.dtype.kind == "S":
        return tuple(value.decode("utf-8", "backslashreplace") for value in array.ravel().tolist())
    # pandas keeps whole numbers with gaps as floats, with NaN for a gap.
    return tuple("" if value != value else str(value) for value in array.ravel().tolist())
