"""Encoded images or phrases, and the `.npz` file that holds them."""

import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from whytree.arrays import Bools, Floats, Ints
from whytree.data.parsing import embedding_fields as fields
from whytree.data.parsing.npz import read_arrays, write_array, write_pieces
from whytree.errors import WhytreeError
from whytree.files import PathLike, replacing
from whytree.model.features import Features


@dataclass(frozen=True, eq=False)
class Embeddings:
    """Unit vectors, a row each, with their names and labels."""

    vectors: Floats
    labels: Ints
    """An index into `classes` for each row, or -1."""
    classes: tuple[str, ...]
    names: tuple[str, ...]
    """The images' ids, or the phrases."""
    backbone: str
    kind: Literal["images", "texts"] = "images"
    skipped: tuple[str, ...] = ()
    """Ids of images that could not be read. They have no row."""
    hashes: tuple[str, ...] | None = None
    """The SHA-256 of each image's content. An embedding file has none."""
    groups: tuple[str | None, ...] | None = None
    """The patient, plant or batch that each image belongs to, where the user named them."""
    patches: NDArray[Any] | None = None
    regions: Floats | None = None
    """These two are computed only on request. `Features` describes them."""

    def __len__(self) -> int:
        return len(self.vectors)

    def take(self, rows: Ints | Bools) -> Self:
        """The given rows alone."""
        chosen = np.arange(len(self))[rows]
        return replace(
            self,
            vectors=self.vectors[chosen],
            patches=None if self.patches is None else self.patches[chosen],
            regions=None if self.regions is None else self.regions[chosen],
            labels=self.labels[chosen],
            names=tuple(self.names[row] for row in chosen),
            hashes=self.hashes and tuple(self.hashes[row] for row in chosen),
            groups=self.groups and tuple(self.groups[row] for row in chosen),
        )

    @property
    def features(self) -> Features:
        named = {"patches": self.patches, "regions": self.regions}
        return Features(self.vectors, {k: v for k, v in named.items() if v is not None})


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


def read_embeddings(path: PathLike, *, groups: str | None = None) -> Embeddings:
    """Read an embedding file, in which only `embeddings` is required.

    Without `backbone` the encoder's name is empty; without `ids`, rows are named by number.
    `groups` names the array that holds each image's group; an array "groups" serves for any name.
    """
    path = Path(path)
    group_keys = (groups, "groups") if groups else ()
    arrays = read_arrays(
        path, ("embeddings", "labels", "classes", "backbone", "ids", "texts", *group_keys)
    )
    vectors = fields.vectors(arrays, path)
    labels, classes = fields.labels_and_classes(arrays, len(vectors), path)
    holds_texts = "texts" in arrays and not ("ids" in arrays and arrays["ids"].size)
    names = fields.names(arrays, "texts" if holds_texts else "ids", len(vectors), path)
    backbone = fields.backbone(arrays, path)
    return Embeddings(
        vectors,
        labels,
        classes,
        names,
        backbone,
        "texts" if holds_texts else "images",
        groups=fields.groups(arrays, group_keys, len(vectors), path) if groups else None,
    )


def write_embedding_stream(
    path: PathLike, batches: Iterable[Embeddings], *, dtype: DTypeLike = np.float32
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
        self._first: Embeddings | None = None
        self._numbers: dict[str, int] = {}
        self._labels: list[NDArray[np.int32]] = []
        self._longest_name = 1

    def add(self, batch: Embeddings) -> None:
        if not len(batch):
            return
        if self._first is None:
            self._first = batch.take(np.arange(0))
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
        self.count += len(batch)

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
            key = "ids" if first.kind == "images" else "texts"
            text = np.dtype((str, self._longest_name))
            write_pieces(archive, key, (self.count,), text, self._names())

    def _names(self) -> Iterator[NDArray[np.str_]]:
        self._name_file.seek(0)
        for _ in self._labels:
            yield np.load(self._name_file)


def _origin(batch: Embeddings) -> str:
    return f"{batch.vectors.shape[1]}-wide {batch.kind} from {batch.backbone or 'no named encoder'}"
