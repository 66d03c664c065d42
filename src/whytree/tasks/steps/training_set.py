"""All that a fit starts from: labelled and encoded images, marks, settings and an older model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.data.grids import TokenGrids
from whytree.data.image_set import ImageSet
from whytree.data.reading import read_inputs
from whytree.encode.embed import encode
from whytree.encode.encoder import Encoder, same_backbone
from whytree.errors import WhytreeError
from whytree.learn.parts.covers import covered_tokens
from whytree.learn.parts.pictures import part_feature
from whytree.learn.recipes import recipe_for
from whytree.learn.threads import one_thread_each
from whytree.marks.marks import Marks
from whytree.marks.matching import match
from whytree.marks.table import MarksTable, read_marks
from whytree.measure.blank_frames import blank_vectors, likely_backbone
from whytree.measure.leaks import find_copies, unseen_validation
from whytree.model.familiarity import Familiarity
from whytree.model.model import Model
from whytree.model.provenance import Provenance
from whytree.model.renaming import with_classes_renamed
from whytree.settings import Settings
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.classes import (
    classes_to_fit,
    few_shots,
    new_class_names,
    normal_class,
    with_label_sets,
)
from whytree.tasks.steps.tokens import tokens_for_parts, with_subject_features


@dataclass(frozen=True, eq=False)
class TrainingSet:
    images: ImageSet
    """Every row has a label, and every class has a row outside `validation`."""
    encoder: Encoder
    settings: Settings
    previous: Model | None
    """The model to carry on from. Its classes are called what the images call them."""
    marks: Marks | None
    """By content key: those that teach now, and those that the previous model held."""
    validation: Bools
    """The rows that came from the data's own `val` split, and share no group with the others."""
    groups: Ints
    """Rows with one number look alike or share a patient or batch, and are held out together."""
    counts: dict[str, int]
    """Of the copies and groups, for the model's card."""
    provenance: Provenance
    familiarity: Callable[[], Familiarity]
    """It is slow to work out, and only a model that is to be saved needs it."""
    has_part_tokens: bool = False
    """Whether the scale for parts has been chosen on these images."""
    memo: dict[object, Any] = field(default_factory=dict)
    """Slow work that all the fits on these images share."""

    @property
    def covered(self) -> Mapping[str, TokenGrids]:
        """As in `Task`, for the tokens in which parts are looked for."""
        if (name := part_feature(self.images.features.named)) not in self.memo:
            self.memo[name] = covered_tokens(self.images, self.encoder)
        return dict(self.memo[name])

    @property
    def known_encoder(self) -> Encoder | None:
        """The encoder, unless the vectors came without word of which one made them."""
        return self.encoder if self.images.backbone else None

    def again(self, settings: Settings, previous: Model | None, table: MarksTable | None) -> Self:
        """The same images and labels, for another fit."""
        marks = _marks(table, self.images, settings, previous, may_miss=True)
        return replace(self, settings=settings, previous=previous, marks=marks)

    def with_part_tokens(self) -> Self:
        """With the tokens in which to look for parts, at the scale that the marks now call for."""
        settings = self.settings
        if not (settings.parts.enabled and recipe_for(settings).reads("parts", settings)):
            return self
        images = tokens_for_parts(
            self.images,
            self.groups,
            self.encoder,
            settings,
            normal=normal_class(self.images, settings),
            marks=self.marks,
            previous=self.previous,
            is_chosen=self.has_part_tokens,
        )
        return self if images is self.images else replace(self, images=images, has_part_tokens=True)


def training_set(
    images: ImageSet,
    settings: Settings,
    start_from: FittedModel | None = None,
    *,
    classes: Sequence[str] | None = None,
    table: MarksTable | None = None,
    to_be_marked: bool = False,
) -> TrainingSet:
    """Encode the `train` and `val` splits, in the way of the model to start from if there is one.

    Classes are sorted by name unless they are given. `table` takes the place of the setting
    `marks`. Images that are `to_be_marked` get the features that marks teach on, with none yet.
    """
    if table is None and settings.marks is not None:
        table = read_marks(settings.marks)
    previous = start_from.model if start_from else None
    images, encoder = _encoded(images, settings, start_from)
    if previous is not None:
        new_names = new_class_names(previous, images)
        if classes == previous.classes:
            images = images.renamed({new: old for old, new in new_names.items()})
        else:
            previous = with_classes_renamed(previous, new_names)
    marks = _marks(table, images, settings, previous, may_miss=to_be_marked)
    images = marks.correcting(images) if marks else images
    images = images.of_classes(classes_to_fit(images, classes))
    with one_thread_each():
        groups, counts, provenance = find_copies(images)
    validation = unseen_validation(images.in_split("val"), groups)
    outliers = _outliers(images, encoder, settings, previous)

    @cache
    def familiarity() -> Familiarity:
        width = images.vectors.shape[1]
        blanks = blank_vectors(images.backbone, width, None if images.sources is None else encoder)
        with one_thread_each():
            return Familiarity.of(images.vectors, images.labels, groups, outliers, blanks)

    if (to_be_marked or table or marks) and recipe_for(settings).teaches_on_patches:
        images = with_subject_features(images, encoder)
    return TrainingSet(
        images=images,
        encoder=encoder,
        settings=settings,
        previous=previous,
        marks=marks,
        validation=validation,
        groups=groups,
        counts=counts,
        provenance=provenance,
        familiarity=familiarity,
    )


def refitting_set(
    fitted: FittedModel,
    images: ImageSet,
    *,
    table: MarksTable | None = None,
    to_be_marked: bool = False,
) -> TrainingSet:
    """The same, to refit a model as it is: with its settings, and its classes in their order."""
    settings, classes = fitted.refit_settings, fitted.model.classes
    return training_set(
        images, settings, fitted, classes=classes, table=table, to_be_marked=to_be_marked
    )


def _encoded(
    images: ImageSet, settings: Settings, start_from: FittedModel | None
) -> tuple[ImageSet, Encoder]:
    if "train" not in images.splits:
        raise WhytreeError(
            f"{images.origin}: has no train split. Give the folder that holds the classes."
        )
    images = with_label_sets(start_from.admit(images) if start_from else images, settings)
    own, asked = start_from and start_from.model.encoder.name, settings.encoder.backbone
    if images.sources is None and not images.backbone:
        images = replace(images, backbone=own or asked or likely_backbone(images.vectors))
    encoder = start_from.encoder if start_from and own else _new_encoder(images, settings)
    if settings.shots:
        images = few_shots(images.split("train"), settings.shots, settings.seed)
    needs = start_from.model.bank.needs if start_from else ()
    return encode(encoder, images.split("train", "val"), needs, strict=settings.strict), encoder


def _new_encoder(images: ImageSet, settings: Settings) -> Encoder:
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


def _marks(
    table: MarksTable | None,
    images: ImageSet,
    settings: Settings,
    previous: Model | None,
    *,
    may_miss: bool,
) -> Marks | None:
    """A table's marks on these images, in the place of a previous model's."""
    marks = held = (previous.marks if previous else None) or Marks.none()
    if table is not None:
        given = match(table, images, may_miss=may_miss or bool(held))
        if recipe_for(settings).blank_marks_are_absent:
            given = given.with_blanks_absent()
        marks = given.replacing(held)
        # Marks on other images, such as a test split's, have taught nothing.
        is_ours = np.isin(marks.keys, images.keys + held.keys) | marks.is_class
        marks = marks.only(is_ours[:, None] | marks.is_label)
    return marks.answered_rows() or None


def _outliers(
    images: ImageSet, encoder: Encoder, settings: Settings, previous: Model | None
) -> Floats | None:
    """The vectors of the user's "none of these" images."""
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
