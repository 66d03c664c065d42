"""The labelled, encoded images that a fit starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.data.dataset import Dataset, Example, Taxonomy
from whytree.data.embeddings import Embeddings
from whytree.encode.embed import embed_examples
from whytree.encode.embed_files import embed_paths
from whytree.encode.encoder import Encoder, same_backbone
from whytree.errors import WhytreeError, warn
from whytree.files import PathLike
from whytree.learn.recipes import recipe_for
from whytree.learn.threads import one_thread_each
from whytree.measure.blank_frames import blank_vectors
from whytree.measure.leaks import provenance_of, training_groups, unseen_validation
from whytree.measure.thumbnails import read_thumbnails
from whytree.model.familiarity import Familiarity
from whytree.model.marks import Marks
from whytree.model.model import Model
from whytree.model.provenance import Provenance
from whytree.names import listed, match_names
from whytree.settings import Settings
from whytree.workflows.inputs import (
    Images,
    ModelInputs,
    count_skipped,
    joined,
    labelled_classes,
    no_labels,
    with_known_labels,
)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Every row has a label, and every class has a row outside `validation`."""

    embeddings: Embeddings
    validation: Bools
    """The rows that came from the data's own `val` split, and share no group with the others."""
    examples: Sequence[Example] | None
    """The image of each row; None for an embedding file."""
    encoder: Encoder
    taxonomy: Taxonomy | None
    origin: str
    groups: Ints
    """Rows with one number are copies, or of one patient or batch, and are held out together."""
    counts: dict[str, int]
    """Of the copies and groups, for the model's card."""
    provenance: Provenance
    outliers: Floats | None = None
    """The vectors of the user's "none of these" images."""
    marks: Marks | None = None
    """Marks that were given in memory, and not as a file."""

    @property
    def known_encoder(self) -> Encoder | None:
        """The encoder, unless the vectors came without word of which one made them."""
        return self.encoder if self.embeddings.backbone else None

    @cached_property
    def familiarity(self) -> Familiarity:
        images, encoder = self.embeddings, None if self.examples is None else self.encoder
        blanks = blank_vectors(images.backbone, images.vectors.shape[1], encoder)
        with one_thread_each():
            return Familiarity.of(images.vectors, images.labels, self.groups, self.outliers, blanks)


def training_set(
    dataset: Dataset,
    origin: PathLike,
    settings: Settings,
    classes: Sequence[str] | None = None,
    *,
    model: Model | None = None,
    patches: bool = False,
) -> TrainingSet:
    """Encode the `train` and `val` splits, as for `model` if there is one.

    Classes are sorted by name unless they are given. `patches` asks for the middle layers even
    where the settings have no marks for them to teach.
    """
    train = _train_split(dataset, origin)
    encoder = _encoder_for(train, origin, settings, model)
    has_marks = settings.marks is not None or bool(model and model.marks)
    patches = (patches or has_marks) and recipe_for(settings).teaches_on_patches
    splits = [_few_shots(train, settings.shots, settings.seed) if settings.shots else train]
    if "val" in dataset.splits and not settings.shots:
        splits.append(dataset.splits["val"])
    encoded = [
        split
        if isinstance(split, Embeddings)
        else embed_examples(encoder, split, strict=settings.strict, patches=patches)
        for split in splits
    ]
    skipped = tuple(name for split in encoded for name in split.skipped)
    count_skipped(skipped, origin)
    classes = _classes(encoded[0], classes, origin)
    parts = [with_known_labels(split, classes, origin) for split in encoded]
    images = replace(joined(parts), skipped=skipped)
    by_id = {one.id: one for split in splits if not isinstance(split, Embeddings) for one in split}
    examples = [by_id[name] for name in images.names] if by_id else None
    thumbnails = None if examples is None else read_thumbnails([one.source for one in examples])
    validation = np.arange(len(images)) >= len(parts[0])
    with one_thread_each():
        groups, counts = training_groups(images, thumbnails, validation)
        provenance = provenance_of(images, thumbnails)
    return TrainingSet(
        embeddings=images,
        validation=unseen_validation(validation, groups),
        examples=examples,
        encoder=encoder,
        taxonomy=dataset.taxonomy,
        origin=str(origin),
        groups=groups,
        counts=counts,
        provenance=provenance,
        outliers=_outliers(images, encoder, settings, model),
    )


def training_set_for(
    model: Model, dataset: Dataset, origin: PathLike, settings: Settings, *, patches: bool = False
) -> TrainingSet:
    """The same, to refit a model: with its classes, in its order."""
    return training_set(dataset, origin, settings, model.classes, model=model, patches=patches)


def _outliers(
    images: Embeddings, encoder: Encoder, settings: Settings, model: Model | None
) -> Floats | None:
    if (path := settings.none_of_these) is None:
        kept = model.familiarity.neighbours if model and model.familiarity else None
        return kept.outlier_vectors() if kept and len(kept.outliers) else None
    batches = list(embed_paths(encoder, [path], strict=settings.strict))
    widths = {batch.vectors.shape[1] for batch in batches if len(batch)}
    if widths != {images.vectors.shape[1]}:
        raise WhytreeError(
            f"{path}: holds no images, or vectors of another encoder. Give --none-of-these a "
            "folder of images that belong to none of the classes."
        )
    return np.vstack([batch.vectors for batch in batches if len(batch)])


def _train_split(dataset: Dataset, origin: PathLike) -> Images:
    if "train" not in dataset.splits:
        raise WhytreeError(f"{origin}: has no train split. Give the folder that holds the classes.")
    return dataset.splits["train"]


def _encoder_for(
    images: Images, origin: PathLike, settings: Settings, model: Model | None
) -> Encoder:
    if model is not None:
        inputs = ModelInputs(model, settings)
        if isinstance(images, Embeddings):
            inputs.embed(images, origin)
        return inputs.encoder if model.encoder.name else Encoder(settings.encoder)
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
        raise no_labels(origin)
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
