"""The labelled, encoded images that a fit starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whytree.arrays import Bools, Ints
from whytree.data.checks import warn_about_repeats
from whytree.data.dataset import Dataset, Example, Taxonomy
from whytree.data.embeddings import Embeddings
from whytree.encode.embed import embed_examples
from whytree.encode.encoder import Encoder, same_backbone
from whytree.errors import WhytreeError, note, warn
from whytree.files import PathLike
from whytree.model.model import Model
from whytree.names import listed, match_names
from whytree.settings import Settings
from whytree.workflows.inputs import (
    Images,
    ModelInputs,
    count_skipped,
    labelled_classes,
    relabelled,
)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Every row has a label, and every class has a row outside `validation`."""

    embeddings: Embeddings
    validation: Bools
    """The rows that came from the data's own `val` split."""
    examples: Sequence[Example] | None
    """The image of each row; None for an embedding file."""
    encoder: Encoder
    taxonomy: Taxonomy | None
    origin: str


def training_set(
    dataset: Dataset, origin: PathLike, settings: Settings, classes: Sequence[str] | None = None
) -> TrainingSet:
    """Encode the `train` and `val` splits. Classes are sorted by name unless they are given."""
    encoder = _encoder_for(_train_split(dataset, origin), origin, settings)
    return _assembled(dataset, origin, settings, encoder, classes)


def training_set_for(
    model: Model, dataset: Dataset, origin: PathLike, settings: Settings
) -> TrainingSet:
    """The same, to fit a model again: with its encoder, and its classes in its order."""
    inputs, train = ModelInputs(model, settings), _train_split(dataset, origin)
    if isinstance(train, Embeddings):
        inputs.embed(train, origin)
    encoder = inputs.encoder if model.encoder.name else Encoder(settings.encoder)
    return _assembled(dataset, origin, settings, encoder, model.classes)


def _assembled(
    dataset: Dataset,
    origin: PathLike,
    settings: Settings,
    encoder: Encoder,
    classes: Sequence[str] | None,
) -> TrainingSet:
    splits = [_train_split(dataset, origin)]
    if settings.shots:
        splits = [_few_shots(splits[0], settings.shots, settings.seed)]
    elif "val" in dataset.splits:
        splits.append(dataset.splits["val"])
    encoded = [
        split
        if isinstance(split, Embeddings)
        else embed_examples(encoder, split, strict=settings.strict)
        for split in splits
    ]
    skipped = tuple(name for split in encoded for name in split.skipped)
    count_skipped(skipped, origin)
    warn_about_repeats(dict(zip(("train", "val"), encoded, strict=False)))
    classes = _classes(encoded[0], classes, origin)
    parts = [with_known_labels(split, classes, origin) for split in encoded]
    joined = parts[0]
    if len(parts) > 1:
        joined = replace(
            joined,
            vectors=np.concatenate([part.vectors for part in parts]),
            labels=np.concatenate([part.labels for part in parts]),
            names=tuple(name for part in parts for name in part.names),
        )
    by_id = {one.id: one for split in splits if not isinstance(split, Embeddings) for one in split}
    return TrainingSet(
        embeddings=replace(joined, skipped=skipped),
        validation=np.arange(len(joined)) >= len(parts[0]),
        examples=[by_id[name] for name in joined.names] if by_id else None,
        encoder=encoder,
        taxonomy=dataset.taxonomy,
        origin=str(origin),
    )


def with_known_labels(images: Embeddings, classes: Sequence[str], origin: PathLike) -> Embeddings:
    """The images of these classes alone, labelled by them. It says what it leaves out."""
    theirs = labelled_classes(images)
    matches = match_names(theirs, classes)
    unknown = [name for name, index in zip(theirs, matches, strict=True) if index < 0]
    if not theirs:
        raise _no_labels(origin)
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


def _train_split(dataset: Dataset, origin: PathLike) -> Images:
    if "train" not in dataset.splits:
        raise WhytreeError(f"{origin}: has no train split. Give the folder that holds the classes.")
    return dataset.splits["train"]


def _encoder_for(images: Images, origin: PathLike, settings: Settings) -> Encoder:
    if not isinstance(images, Embeddings):
        return Encoder(settings.encoder)
    asked = settings.encoder.backbone
    if asked and images.backbone and not same_backbone(asked, images.backbone):
        raise WhytreeError(
            f"{origin}: encoded by {images.backbone}, not {asked}. "
            "Leave --backbone out, or encode the images again."
        )
    return Encoder(settings.encoder.model_copy(update={"backbone": images.backbone or asked}))


def _classes(train: Embeddings, wanted: Sequence[str] | None, origin: PathLike) -> Sequence[str]:
    present = labelled_classes(train)
    if not len(train):
        raise WhytreeError(f"{origin}: none of its images can be read. See the warnings above.")
    if not present:
        raise _no_labels(origin)
    if wanted is not None:
        found = set(match_names(present, wanted))
        if missing := [name for index, name in enumerate(wanted) if index not in found]:
            raise WhytreeError(
                f"{origin}: has no image of {listed(missing)}. Give images of every class."
            )
    elif empty := sorted(set(train.classes) - set(present)):
        warn(f"{origin}: left out {listed(empty, 6)}, for lack of images.")
    if len(present) < 2:
        raise WhytreeError(
            f"{origin}: has images of one class only ({present[0]}). Add a second class."
        )
    return sorted(present) if wanted is None else wanted


def _few_shots(images: Images, shots: int, seed: int) -> Images:
    """Drawn before encoding, so that the rest cost nothing. More shots include the fewer."""
    if isinstance(images, Embeddings):
        labels = [images.classes[label] if label >= 0 else "" for label in images.labels]
    else:
        labels = [example.label or "" for example in images]
    order = np.random.default_rng(seed).permutation(len(labels))
    shuffled = np.array(labels)[order]
    rows: Ints = np.sort(np.concatenate([order[shuffled == c][:shots] for c in set(labels)]))
    return images.take(rows) if isinstance(images, Embeddings) else [images[row] for row in rows]


def _no_labels(origin: PathLike) -> WhytreeError:
    return WhytreeError(f"{origin}: has no labels. Put the images in a folder per class.")
