"""The labelled, encoded images that a fit starts from, and what was found out about them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.data.features import PATCHES, TOKENS, Features
from whytree.data.grids import TokenGrids
from whytree.data.image_set import ImageSet
from whytree.data.images import prepare_image
from whytree.data.reading import read_inputs
from whytree.encode.checkpoint import SMALL_BACKBONE
from whytree.encode.embed import encode
from whytree.encode.encoder import Encoder, same_backbone
from whytree.errors import WhytreeError, note, quietly, warn
from whytree.learn.parts.checking import Found
from whytree.learn.parts.covers import COVERED_PICTURES, with_random_covers
from whytree.learn.parts.finding import LEAST_GROUPS
from whytree.learn.recipes import recipe_for
from whytree.learn.threads import one_thread_each
from whytree.marks.marks import Marks
from whytree.marks.matching import match
from whytree.marks.table import MarksTable, read_marks
from whytree.measure.blank_frames import blank_vectors, likely_backbone
from whytree.measure.leaks import examined, unseen_validation
from whytree.model.familiarity import Familiarity
from whytree.model.model import Model
from whytree.model.provenance import Provenance
from whytree.names import listed, match_names
from whytree.settings import Settings
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.previous import new_class_names

_PART_LAYER, _PART_SIZE = 6, 224


@dataclass(frozen=True, eq=False)
class TrainingSet:
    images: ImageSet
    """Every row has a label, and every class has a row outside `validation`."""
    encoder: Encoder
    validation: Bools
    """The rows that came from the data's own `val` split, and share no group with the others."""
    groups: Ints
    """Rows with one number look alike or share a patient or batch, and are held out together."""
    counts: dict[str, int]
    """Of the copies and groups, for the model's card."""
    provenance: Provenance
    outliers: Floats | None
    """The vectors of the user's "none of these" images."""
    marks: Marks | None = None
    """By content key: those that teach now, and those that a previous model held."""
    covered: Mapping[str, TokenGrids] = field(default_factory=dict)
    searches: dict[object, Found] = field(default_factory=dict)
    """These two are as in `Task`, and all its tasks share them."""

    @property
    def known_encoder(self) -> Encoder | None:
        """The encoder, unless the vectors came without word of which one made them."""
        return self.encoder if self.images.backbone else None

    @cached_property
    def familiarity(self) -> Familiarity:
        images, encoder = self.images, None if self.images.sources is None else self.encoder
        blanks = blank_vectors(images.backbone, images.vectors.shape[1], encoder)
        with one_thread_each():
            return Familiarity.of(images.vectors, images.labels, self.groups, self.outliers, blanks)

    def with_marks(
        self,
        table: MarksTable | None,
        previous: Model | None,
        *,
        blank_is_absent: bool = False,
        may_miss: bool = False,
    ) -> Self:
        """With a table's marks on these images, in the place of a previous model's."""
        marks = held = (previous.marks if previous else None) or Marks.none()
        if table is not None:
            given = match(table, self.images, may_miss=may_miss or bool(held))
            given = given.with_blanks_absent() if blank_is_absent else given
            # Marks on other images, such as a test split's, have taught nothing.
            marks = given.replacing(held)
            marks = marks.take(np.isin(marks.keys, self.images.keys + held.keys) | marks.is_class)
        marked = replace(self, marks=marks.answered_rows() or None)
        vars(marked).update({k: v for k, v in vars(self).items() if k == "familiarity"})
        return marked


def training_set(
    images: ImageSet,
    settings: Settings,
    previous: FittedModel | None = None,
    classes: Sequence[str] | None = None,
    *,
    has_marks: bool = False,
    for_parts: bool = True,
) -> TrainingSet:
    """Encode the `train` and `val` splits, as a `previous` model's were if there is one.

    Classes are sorted by name unless they are given. With `has_marks`, the encoder is also asked
    for what marks teach on, and with `for_parts` for what new parts are found in.
    """
    if "train" not in images.splits:
        raise WhytreeError(
            f"{images.origin}: has no train split. Give the folder that holds the classes."
        )
    images = previous.admit(images) if previous else images
    if images.sources is None and not images.backbone:
        named = (previous and previous.model.encoder.name) or settings.encoder.backbone
        images = replace(images, backbone=named or likely_backbone(images.vectors))
    encoder = _encoder_for(images, settings, previous)
    if settings.shots:
        images = _few_shots(images.split("train"), settings.shots, settings.seed)
    has_marks = has_marks or bool(previous and previous.model.marks)
    needs = [PATCHES] * (has_marks and recipe_for(settings).teaches_on_patches)
    tokens = [n for n in previous.model.bank.needs if n.startswith(TOKENS)] if previous else []
    needs += tokens
    images = encode(encoder, images.split("train", "val"), needs, strict=settings.strict)
    if previous and classes == previous.model.classes:
        renamed = new_class_names(previous.model, images)
        images = images.renamed({new: old for old, new in renamed.items()})
    images = images.of_classes(_classes(images, classes))

    with one_thread_each():
        groups, counts, provenance = examined(images)
    validation = unseen_validation(images.in_split("val"), groups)
    outliers = _outliers(images, encoder, settings, previous.model if previous else None)
    if for_parts and not tokens and recipe_for(settings).reads("parts", settings):
        images = _with_tokens(images, groups, encoder) if settings.parts.enabled else images
    data = TrainingSet(images, encoder, validation, groups, counts, provenance, outliers)
    return replace(data, covered=_covered(images, encoder))


def refitting_set(fitted: FittedModel, images: ImageSet, *, has_marks: bool = False) -> TrainingSet:
    """The same, to refit a model: with its classes in their order, and its marks."""
    model, settings = fitted.model, fitted.refit_settings
    table = None if settings.marks is None else read_marks(settings.marks)
    has_marks = has_marks or table is not None
    data = training_set(
        images, settings, fitted, model.classes, has_marks=has_marks, for_parts=False
    )
    return data.with_marks(
        table, model, blank_is_absent=recipe_for(settings).blank_marks_are_absent
    )


def _with_tokens(images: ImageSet, groups: Ints, encoder: Encoder) -> ImageSet:
    """An encoder in a folder lends its own middle layer, so that it needs no network."""
    if images.sources is None:
        return images
    counts = np.bincount(np.unique(np.c_[images.labels, groups], axis=0)[:, 0])
    if (is_few := np.minimum(counts, counts.sum() - counts) < LEAST_GROUPS).any():
        few = "any class" if is_few.all() else listed(np.array(images.classes)[is_few].tolist())
        note(
            f"Too few pictures to find a part of {few}: that takes {LEAST_GROUPS} unrelated ones "
            f"of the class, and {LEAST_GROUPS} of others."
        )
    if is_few.all():
        return images
    try:
        if os.path.isabs(encoder.name):
            depth = encoder.checkpoint.config("images")["num_hidden_layers"]
            name = encoder.token_name(max(depth // 2, 1), size=_PART_SIZE)
        else:
            name = encoder.token_name(_PART_LAYER, size=_PART_SIZE, backbone=SMALL_BACKBONE)
        tokens = encoder.encode(images.sources, [name]).named
    except WhytreeError as error:
        warn(f"The fit goes on without parts. {error}")
        return images
    return replace(images, encoded=Features(images.vectors, {**images.features.named, **tokens}))


def _covered(images: ImageSet, encoder: Encoder) -> dict[str, TokenGrids]:
    """Chosen by content, so that the order of the pictures makes no difference."""
    name = next((name for name in images.features.named if name.startswith(TOKENS)), None)
    if name is None or images.sources is None:
        return {}
    rows = np.argsort(images.keys)[:COVERED_PICTURES].tolist()
    pictures = (
        prepare_image(images.sources[row], encoder.preparation, at_least=_PART_SIZE) for row in rows
    )
    with quietly():
        grids = encoder.encode(map(with_random_covers, pictures, count()), [name]).named[name]
    return {images.keys[row]: grids[[at]] for at, row in enumerate(rows)}


def _outliers(
    images: ImageSet, encoder: Encoder, settings: Settings, previous: Model | None
) -> Floats | None:
    if (path := settings.none_of_these) is None:
        kept = previous.familiarity.neighbours if previous and previous.familiarity else None
        return kept.outlier_vectors() if kept and len(kept.outliers) else None
    (others,) = read_inputs([path])
    others.check_levels(encoder.preparation.levels)
    vectors = encode(encoder, others, strict=settings.strict).vectors
    if vectors.shape[1] != images.vectors.shape[1]:
        raise WhytreeError(
            f"{path}: holds vectors of another encoder. Give --none-of-these a folder of images "
            "that belong to none of the classes."
        )
    return vectors


def _encoder_for(images: ImageSet, settings: Settings, previous: FittedModel | None) -> Encoder:
    if previous is not None and previous.model.encoder.name:
        return previous.encoder
    asked = settings.encoder.backbone
    if asked and images.backbone and not same_backbone(asked, images.backbone):
        raise WhytreeError(
            f"{images.origin}: encoded by {images.backbone}, not {asked}. "
            "Leave --backbone out, or encode the images again."
        )
    encoder = Encoder(settings.encoder.model_copy(update={"backbone": images.backbone or asked}))
    if images.sources is None:
        return encoder.with_levels(images.levels)
    return encoder.ranged_on(images.split("train").sources or ())


def _classes(images: ImageSet, wanted: Sequence[str] | None) -> Sequence[str]:
    labels = np.unique(images.labels[images.in_split("train")])
    present, origin = [images.classes[label] for label in labels if label >= 0], images.origin
    if not present:
        raise WhytreeError(
            f"{origin}: has no labels on images to train on. Put the images in a folder per class."
        )
    if wanted is not None:
        found = set(match_names(present, wanted))
        if missing := [name for index, name in enumerate(wanted) if index not in found]:
            raise WhytreeError(
                f"{origin}: has no image of {listed(missing)}. Give images of every class."
            )
    elif empty := sorted(set(images.classes) - set(images.classes_present)):
        warn(f"{origin}: left out {listed(empty, 6)}, for lack of images to train on.")
    if len(present) < 2:
        raise WhytreeError(
            f"{origin}: has images of one class only ({present[0]}). Add a second class."
        )
    return sorted(present) if wanted is None else wanted


def _few_shots(images: ImageSet, shots: int, seed: int) -> ImageSet:
    """Drawn before encoding, so that the rest cost nothing. More shots include the fewer."""
    order = np.random.default_rng(seed).permutation(len(images))
    drawn = [order[images.labels[order] == label][:shots] for label in np.unique(images.labels)]
    return images.take(np.sort(np.concatenate(drawn)))
