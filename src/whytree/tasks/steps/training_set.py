"""The labelled, encoded images that a fit starts from, and what was found out about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.data.grids import TokenGrids
from whytree.data.image_set import NO_LABEL, ImageSet
from whytree.data.reading import read_inputs
from whytree.encode.embed import encode
from whytree.encode.encoder import Encoder, same_backbone
from whytree.errors import WhytreeError, quietly, warn
from whytree.learn.parts.checking import Found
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
from whytree.tasks.steps.tokens import covered_tokens, tokens_for_parts, with_subject_features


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
            is_ours = np.isin(marks.keys, self.images.keys + held.keys) | marks.is_class
            marks = marks.only(is_ours[:, None] | marks.is_label)
        return self._with(marks=marks.answered_rows() or None)

    def with_tokens(self, settings: Settings, previous: Model | None) -> Self:
        """With the tokens in which to look for parts, at the scale that the marks now call for."""
        if not (settings.parts.enabled and recipe_for(settings).reads("parts", settings)):
            return self
        images, normal = self.images, normal_class(self.images, settings)
        images = tokens_for_parts(
            images,
            self.groups,
            self.encoder,
            settings,
            normal=normal,
            marks=self.marks,
            previous=previous,
        )
        if images is self.images:
            return self
        return self._with(images=images, covered=covered_tokens(images, self.encoder))

    def _with(self, **changes: Any) -> Self:
        """`familiarity` is slow to work out, and neither marks nor tokens change it."""
        changed = replace(self, **changes)
        vars(changed).update({k: v for k, v in vars(self).items() if k == "familiarity"})
        return changed


def training_set(
    images: ImageSet,
    settings: Settings,
    previous: FittedModel | None = None,
    classes: Sequence[str] | None = None,
    table: MarksTable | None = None,
    *,
    has_marks: bool = False,
    for_parts: bool = True,
) -> TrainingSet:
    """Encode the `train` and `val` splits, as a `previous` model's were if there is one.

    Classes are sorted by name unless they are given. With a `table` of marks or `has_marks`, the
    encoder is also asked for what marks teach on, and with `for_parts` for what new parts are in.
    """
    if "train" not in images.splits:
        raise WhytreeError(
            f"{images.origin}: has no train split. Give the folder that holds the classes."
        )
    images = previous.admit(images) if previous else images
    images = _with_label_sets(images, settings)
    if images.sources is None and not images.backbone:
        named = (previous and previous.model.encoder.name) or settings.encoder.backbone
        images = replace(images, backbone=named or likely_backbone(images.vectors))
    encoder = _encoder_for(images, settings, previous)
    if settings.shots:
        images = _few_shots(images.split("train"), settings.shots, settings.seed)
    has_marks = has_marks or table is not None or bool(previous and previous.model.marks)
    teaches = has_marks and recipe_for(settings).teaches_on_patches
    needs = previous.model.bank.needs if previous else ()
    images = encode(encoder, images.split("train", "val"), needs, strict=settings.strict)
    with quietly():  # `with_marks` says what is amiss, and leaves out the other images' rows.
        marks = (previous.model.marks if previous else None) or Marks.none()
        marks = match(table, images, may_miss=True).replacing(marks) if table else marks
    images = marks.correcting(images)
    if previous and classes == previous.model.classes:
        renamed = new_class_names(previous.model, images)
        images = images.renamed({new: old for old, new in renamed.items()})
    images = images.of_classes(_classes(images, classes))

    with one_thread_each():
        groups, counts, provenance = examined(images)
    validation = unseen_validation(images.in_split("val"), groups)
    outliers = _outliers(images, encoder, settings, previous.model if previous else None)
    if teaches:
        images = with_subject_features(images, encoder)
    data = TrainingSet(images, encoder, validation, groups, counts, provenance, outliers, marks)
    data = data.with_tokens(settings, previous.model if previous else None) if for_parts else data
    return replace(data, marks=None, covered=data.covered or covered_tokens(images, encoder))


def refitting_set(fitted: FittedModel, images: ImageSet, *, has_marks: bool = False) -> TrainingSet:
    """The same, to refit a model: with its classes in their order, and its marks."""
    model, settings = fitted.model, fitted.refit_settings
    table = None if settings.marks is None else read_marks(settings.marks)
    data = training_set(
        images, settings, fitted, model.classes, table, has_marks=has_marks, for_parts=False
    )
    return data.with_marks(
        table, model, blank_is_absent=recipe_for(settings).blank_marks_are_absent
    )


def normal_class(images: ImageSet, settings: Settings) -> int | None:
    if images.label_sets is not None:
        return len(images.classes) - 1
    if settings.normal is None or not recipe_for(settings).reads("normal", settings):
        return None
    (label,) = match_names([settings.normal], images.classes)
    if label < 0:
        raise WhytreeError(
            f"{images.origin}: has no class {settings.normal!r} for --normal. Give one of "
            f"{listed(images.classes, 8)}."
        )
    return label


def _with_label_sets(images: ImageSet, settings: Settings) -> ImageSet:
    """It refuses what would otherwise be refused only after the images are encoded."""
    if images.label_sets is None and not settings.multilabel:
        normal_class(images, settings)
        return images
    if not recipe_for(settings).takes_label_sets:
        raise WhytreeError(
            f"{images.origin}: its images may have several labels, and --method {settings.method} "
            "takes one each. Leave --method out."
        )
    normal = settings.normal or (NO_LABEL if images.label_sets is None else images.classes[-1])
    (label,) = match_names([normal], images.classes)
    return images.labelled(images.label_names, normal if label < 0 else images.classes[label])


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
    none = () if images.label_sets is None else images.classes[-1:]  # It may have no image.
    present = [images.classes[at] for at in labels if at >= 0 and images.classes[at] not in none]
    present, origin = [*sorted(present), *none], images.origin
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
    elif empty := sorted(set(images.classes) - {*images.classes_present, *none}):
        warn(f"{origin}: left out {listed(empty, 6)}, for lack of images to train on.")
    if len(present) < 2:
        raise WhytreeError(
            f"{origin}: has images of one class only ({present[0]}). Add a second class."
        )
    return present if wanted is None else wanted


def _few_shots(images: ImageSet, shots: int, seed: int) -> ImageSet:
    """Drawn before encoding, so that the rest cost nothing. More shots include the fewer."""
    order = np.random.default_rng(seed).permutation(len(images))
    drawn = [order[images.labels[order] == label][:shots] for label in np.unique(images.labels)]
    return images.take(np.sort(np.concatenate(drawn)))
