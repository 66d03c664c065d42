"""From what the user has to vectors that a fitted model can take."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from whytree.data.dataset import Dataset, Example, SplitName
from whytree.data.embeddings import Embeddings, is_embedding_file
from whytree.data.formats import is_image_file
from whytree.data.images import ImageSource
from whytree.data.reading import iter_inputs, open_dataset
from whytree.encode.embed import embed_examples, embed_stream
from whytree.encode.embed_files import count_images
from whytree.encode.encoder import Encoder, same_backbone
from whytree.encode.patches import PATCH_RECIPE
from whytree.errors import WhytreeError, note, warn
from whytree.files import PathLike
from whytree.model.model import Model
from whytree.names import listed, match_names
from whytree.settings import Settings

Images: TypeAlias = Sequence[Example] | Embeddings

_ROWS_AT_A_TIME = 4096


class Sample(NamedTuple):
    """Encoded images to measure a model on."""

    images: Embeddings
    sources: Sequence[ImageSource] | None
    """The picture of each row. An embedding file has none."""
    origin: PathLike


class ModelInputs:
    """Encodes images as a model's training images were, and refuses vectors from elsewhere."""

    def __init__(self, model: Model, settings: Settings, encoder: Encoder | None = None) -> None:
        self._model = model
        self._settings = settings
        self._loaded_encoder = encoder

    @cached_property
    def encoder(self) -> Encoder:
        if {getattr(part, "patch_recipe", "") for part in self._model.bank.blocks} - {
            "",
            PATCH_RECIPE,
        }:
            raise WhytreeError(
                "This model's concepts were taught on features of a newer whytree. Upgrade whytree."
            )
        return self._loaded_encoder or Encoder.for_record(
            self._model.encoder, self._settings.encoder
        )

    def embed(self, images: Images, origin: PathLike, *, strict: bool = False) -> Embeddings:
        """All the images at once. `origin` names them in messages."""
        if not isinstance(images, Embeddings):
            strict, patches = strict or self._settings.strict, bool(self._model.bank.needs)
            images = embed_examples(self.encoder, images, strict=strict, patches=patches)
            count_skipped(images.skipped, origin)
        else:
            self._check(images, origin)
        if not len(images):
            raise _nothing_readable(origin)
        return images

    def test_images(self, path: PathLike) -> Embeddings:
        """The images of DATA to measure on."""
        return self.test_sample(path).images

    def test_sample(self, path: PathLike) -> Sample:
        """The same with their pictures, and their groups where the model has such a column."""
        try:
            dataset = open_dataset(path, groups=self._settings.groups or self._model_groups)
        except WhytreeError:
            if self._settings.groups or not self._model_groups:
                raise
            dataset = open_dataset(path)  # The data need not have the training data's column.
        return self.sample(testing_split(dataset, path), path)

    def sample(self, images: Images, origin: PathLike, *, strict: bool = False) -> Sample:
        encoded = self.embed(images, origin, strict=strict)
        if isinstance(images, Embeddings):
            return Sample(encoded, None, origin)
        by_id = {example.id: example.source for example in images}
        return Sample(encoded, [by_id[name] for name in encoded.names], origin)

    @property
    def _model_groups(self) -> str | None:
        column = self._model.card.get("settings", {}).get("groups")
        return column if isinstance(column, str) else None

    def stream(
        self, paths: Sequence[PathLike], ray_address: str | None = None
    ) -> Iterator[Embeddings]:
        """Batches in input order, in memory that does not grow with the input."""
        origin = str(paths[0]) if len(paths) == 1 else "The input"
        skipped: list[str] = []
        any_read = False
        for batch in self._batches(paths, ray_address):
            skipped += batch.skipped
            if len(batch):
                any_read = True
                yield batch
        if not any_read:
            raise _nothing_readable(origin)
        count_skipped(skipped, origin)

    def _batches(self, paths: Sequence[PathLike], ray_address: str | None) -> Iterator[Embeddings]:
        # A lone image has nothing to go on with, so its own fault is the error.
        strict = self._settings.strict or (len(paths) == 1 and is_image_file(Path(paths[0])))
        total = count_images(paths)
        for are_vectors, run in groupby(self._items(paths), lambda x: isinstance(x, Embeddings)):
            if are_vectors:
                yield from _in_batches(item for item in run if isinstance(item, Embeddings))
            else:
                examples = (item for item in run if isinstance(item, Example))
                yield from embed_stream(
                    self.encoder,
                    examples,
                    strict=strict,
                    total=total,
                    ray_address=ray_address,
                    patches=bool(self._model.bank.needs),
                )

    def _items(self, paths: Sequence[PathLike]) -> Iterator[Example | Embeddings]:
        embedding_files = (path for path in paths if is_embedding_file(Path(path)))
        for item in iter_inputs(paths):
            if isinstance(item, Embeddings):
                self._check(item, next(embedding_files))
            yield item

    def _check(self, embeddings: Embeddings, origin: PathLike) -> None:
        ours, theirs = self._model.encoder.name, embeddings.backbone
        if ours and theirs and not same_backbone(ours, theirs):
            raise WhytreeError(
                f"{origin}: encoded by {theirs}, but the model was fitted with {ours}. "
                f"Encode the images again with `whytree embed --backbone {ours}`."
            )
        if embeddings.vectors.shape[1] != self._model.width:
            raise WhytreeError(
                f"{origin}: its vectors are {embeddings.vectors.shape[1]} wide, but the model "
                f"takes {self._model.width}. Encode the images with the model's encoder."
            )
        if bool(self._model.bank.needs) and embeddings.patches is None:
            raise WhytreeError(
                f"{origin}: holds embeddings, but this model's taught concepts read the encoder's "
                "middle layers. Give the images themselves."
            )


def testing_split(dataset: Dataset, origin: PathLike) -> Images:
    """The split to measure on: `test`, else `val`, else all there is."""
    preference: tuple[SplitName, ...] = ("test", "val", "train")
    name = next(name for name in preference if name in dataset.splits)
    if name == "val" and "train" in dataset.splits:
        warn(
            f"{origin}: has no test split. `fit` learns from val too, so figures on it may flatter."
        )
    elif len(dataset.splits) > 1:
        note(f"{origin}: using its {name} split.")
    return dataset.splits[name]


def relabelled(embeddings: Embeddings, classes: Sequence[str]) -> Embeddings:
    """Labels as indices into `classes`, matched by name; -1 where there is no such class."""
    lookup = np.array([*match_names(embeddings.classes, classes), -1])
    return replace(embeddings, labels=lookup[embeddings.labels], classes=tuple(classes))


def with_known_labels(images: Embeddings, classes: Sequence[str], origin: PathLike) -> Embeddings:
    """The images of these classes alone, labelled by them. It says what it leaves out."""
    theirs = labelled_classes(images)
    matches = match_names(theirs, classes)
    unknown = [name for name, index in zip(theirs, matches, strict=True) if index < 0]
    if not theirs:
        raise no_labels(origin)
    if len(unknown) == len(theirs):
        raise WhytreeError(
            f"{origin}: none of its classes ({listed(theirs)}) is one of the model's "
            f"({listed(classes)}). Name the folders or labels as in the training data."
        )
    if unknown:
        warn(f"{origin}: left out {listed(unknown, 6)}, as the model has no such class.")
    if unlabelled := int((images.labels < 0).sum()):
        note(f"{origin}: left out {unlabelled} image(s) without a label.")
    matched = relabelled(images, classes)
    return matched if matched.labels.min() >= 0 else matched.take(matched.labels >= 0)


def joined(parts: Sequence[Embeddings]) -> Embeddings:
    """Batches that list the same classes, as one."""
    if len(parts) == 1:
        return parts[0]
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("vectors", "labels", "patches")
        if getattr(parts[0], name) is not None
    }
    texts: dict[str, Any] = {
        name: tuple(text for part in parts for text in getattr(part, name) or [None] * len(part))
        for name in ("names", "hashes", "groups")
        if any(getattr(part, name) for part in parts)
    }
    return replace(parts[0], **arrays, **texts)


def labelled_classes(embeddings: Embeddings) -> list[str]:
    """The classes that have an image."""
    return [embeddings.classes[label] for label in np.unique(embeddings.labels) if label >= 0]


def count_skipped(skipped: Sequence[str], origin: PathLike) -> None:
    if skipped:
        note(f"{origin}: skipped {len(skipped)} unreadable file(s). --strict stops instead.")


def _in_batches(files: Iterable[Embeddings]) -> Iterator[Embeddings]:
    for file in files:
        for start in range(0, len(file), _ROWS_AT_A_TIME):
            yield file.take(np.arange(start, min(start + _ROWS_AT_A_TIME, len(file))))


def _nothing_readable(origin: PathLike) -> WhytreeError:
    return WhytreeError(f"{origin}: holds no image that can be read. Check the path and the files.")


def no_labels(origin: PathLike) -> WhytreeError:
    return WhytreeError(f"{origin}: has no labels. Put the images in a folder per class.")
