"""Encoded images or phrases, and the `.npz` file that holds them."""

import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from whytree.arrays import Floats, Ints
from whytree.data.image_set import ImageSet
from whytree.data.parsing import embedding_fields as fields
from whytree.data.parsing.npz import read_arrays, write_array, write_pieces
from whytree.data.preparation import Range
from whytree.errors import WhytreeError
from whytree.files import PathLike, replacing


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
    levels: tuple[Range, ...] = ()

    @classmethod
    def of(cls, images: ImageSet) -> Self:
        arrays = images.vectors, images.labels, images.classes, images.ids
        return cls(*arrays, images.backbone, hashes=images.hashes, levels=images.levels)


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


def read_embeddings(path: PathLike, *, groups: str | None = None) -> EmbeddingFile:
    """Read an embedding file, in which only `embeddings` is required.

    Without `backbone` the encoder's name is empty; without `ids`, rows are named by number.
    `groups` names the array that holds each image's group; an array "groups" serves for any name.
    """
    path = Path(path)
    group_keys = (groups, "groups") if groups else ()
    keys = ("embeddings", "labels", "classes", "backbone", "ids", "texts", "sha256", "levels")
    arrays = read_arrays(path, (*keys, *group_keys))
    vectors = fields.vectors(arrays, path)
    labels, classes = fields.labels_and_classes(arrays, len(vectors), path)
    holds_texts = "texts" in arrays and not ("ids" in arrays and arrays["ids"].size)
    names = fields.names(arrays, "texts" if holds_texts else "ids", len(vectors), path)
    backbone = fields.backbone(arrays, path)
    return EmbeddingFile(
        vectors,
        labels,
        classes,
        names,
        backbone,
        "texts" if holds_texts else "images",
        hashes=fields.names(arrays, "sha256", len(vectors), path) if "sha256" in arrays else None,
        groups=fields.groups(arrays, group_keys, len(vectors), path) if groups else None,
        levels=fields.levels(arrays, path),
    )


def read_image_embeddings(path: PathLike, groups: str | None = None) -> ImageSet:
    file = read_embeddings(path, groups=groups)
    if file.kind != "images":
        raise WhytreeError(f"{path}: holds phrases, not images. Give it as a source of concepts.")
    images = ImageSet.of_vectors(file.vectors, file.backbone)
    return replace(
        images,
        origin=str(path),
        ids=file.names,
        labels=file.labels,
        classes=file.classes,
        groups=file.groups or images.groups,
        hashes=file.hashes,
        levels=file.levels,
    )


def write_embedding_stream(
    path: PathLike, batches: Iterable[EmbeddingFile], *, dtype: DTypeLike = np.float32
) -> int:
    """Write batches as one embedding file, holding one at a time, and return the row count.

    Classes keep the first batch's order if it knows them all, and are sorted otherwise.
    """
    # An array's header states its length, so the rows wait in nameless files until the last is in.
    with (
        replacing(path) as draft,
        tempfile.TemporaryFile(dir=draft.parent) as vector_file,
        tempfile.TemporaryFile(dir=draft.parent) as name_file,
    ):
        spool = _Spool(path, vector_file, name_file, np.dtype(dtype))
        for batch in batches:
            spool.add(batch)
        spool.write(draft)
    return spool.count


class _Spool:
    def __init__(
        self, path: PathLike, vector_file: IO[bytes], name_file: IO[bytes], dtype: np.dtype[Any]
    ) -> None:
        self.count = 0
        self._path = path
        self._vector_file = vector_file
        self._name_file = name_file
        self._dtype = dtype
        self._first: EmbeddingFile | None = None
        self._numbers: dict[str, int] = {}
        self._labels: list[NDArray[np.int32]] = []
        self._longest_name = 1
        self._hashes = bytearray()

    def add(self, batch: EmbeddingFile) -> None:
        if not batch.names:
            return
        if self._first is None:
            self._first = batch._replace(vectors=batch.vectors[:0].copy())
        if _origin(batch) != _origin(self._first):
            raise WhytreeError(
                f"{self._path}: cannot hold both {_origin(self._first)} and {_origin(batch)}. "
                "Write them to separate files."
            )
        numbers = [self._numbers.setdefault(name, len(self._numbers)) for name in batch.classes]
        self._labels.append(np.array([*numbers, -1], dtype=np.int32)[batch.labels])
        self._vector_file.write(np.ascontiguousarray(batch.vectors, self._dtype).data)
        np.save(self._name_file, np.array(batch.names, dtype=str))
        self._longest_name = max(self._longest_name, *map(len, batch.names))
        self._hashes += "".join(batch.hashes or ()).encode()
        self.count += len(batch.names)

    def write(self, draft: Path) -> None:
        first = self._first
        if first is None:
            raise WhytreeError(f"{self._path}: not written, as no input could be read. Check it.")
        classes = first.classes
        if len(classes) < len(self._numbers):
            classes = tuple(sorted(self._numbers))
        position = {name: index for index, name in enumerate(classes)}
        renumber = np.array([*(position[name] for name in self._numbers), -1], dtype=np.int32)
        self._vector_file.seek(0)
        with zipfile.ZipFile(draft, "w") as archive:
            shape = (self.count, first.vectors.shape[1])
            write_pieces(archive, "embeddings", shape, self._dtype, [self._vector_file])
            write_array(archive, "labels", renumber[np.concatenate(self._labels)])
            write_array(archive, "classes", np.array(classes, dtype=str))
            write_array(archive, "backbone", np.array(first.backbone, dtype=str))
            if first.levels:
                write_array(archive, "levels", np.array(first.levels, dtype=str))
            key = "ids" if first.kind == "images" else "texts"
            text = np.dtype((str, self._longest_name))
            write_pieces(archive, key, (self.count,), text, self._names())
            if len(self._hashes) == 64 * self.count:
                write_array(archive, "sha256", np.frombuffer(self._hashes, "S64"))

    def _names(self) -> Iterator[NDArray[np.str_]]:
        self._name_file.seek(0)
        for _ in self._labels:
            yield np.load(self._name_file)


def _origin(batch: EmbeddingFile) -> str:
    return f"{batch.vectors.shape[1]}-wide {batch.kind} from {batch.backbone or 'no named encoder'}"
