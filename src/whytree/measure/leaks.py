"""Noticing images that would flatter a measurement, and saying so."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whytree.arrays import Bools, Ints, class_means, unit_rows
from whytree.data.image_set import ImageSet
from whytree.errors import note, warn
from whytree.measure.copies import find_copies, joined_groups
from whytree.measure.thumbnails import Thumbnails, outlines, read_thumbnails, views, with_inverses
from whytree.model.model import Model
from whytree.model.provenance import Provenance
from whytree.names import listed

SAME_CENTROID = 0.9998
"""Two sets of images whose mean vectors have this cosine are taken to be one."""
_OUTLINE_BLUR = 1
_THOROUGH_UP_TO_PAIRS = 2_000_000


@dataclass(frozen=True, eq=False)
class Overlap:
    """Which of some images a model has as good as seen."""

    trained_on: Bools
    """The image, or a near copy of it, was among the training images."""
    same_group: Bools
    """It was not, but another image of its patient, plant or batch was."""

    @property
    def fair(self) -> Bools:
        """The images to measure on: those that are new to the model, as far as there are any."""
        choices = (~self.trained_on & ~self.same_group, ~self.trained_on, self.trained_on)
        return next(rows for rows in choices if rows.any())

    def counts(self) -> dict[str, int]:
        return {"trained_on": int(self.trained_on.sum()), "same_group": int(self.same_group.sum())}


def training_groups(
    images: ImageSet, thumbnails: Thumbnails | None, validation: Bools
) -> tuple[Ints, dict[str, int]]:
    """The group of each labelled image, and counts for the model's card. It says what it found."""
    copies = find_copies(images.vectors, images.labels, thumbnails)
    groups = joined_groups(copies, images.groups)
    sizes = np.bincount(copies)
    counts = {
        "copies": int((sizes - 1).sum()),
        "named_groups": len({name for name in images.groups if name}),
        "groups": int(groups.max()) + 1,
    }
    if counts["copies"]:
        note(
            f"{counts['copies']:,} of the {len(images):,} images "
            f"{'is a copy or near copy' if counts['copies'] == 1 else 'are copies or near copies'} "
            f"of another ({listed(_pairs(images.ids, copies, np.arange(len(images))), 2)}). "
            "Copies are held out together."
        )
    if pairs := _pairs(images.ids, copies, images.labels):
        warn(
            f"{_images_are(len(pairs))} in more than one class: {listed(pairs)}. "
            "Keep each in its right class only."
        )
    if leaked := int((validation & ~unseen_validation(validation, groups)).sum()):
        warn(
            f"{_images_are(leaked)} in the val split but not held out, having a copy or a group in "
            f"train: {listed(_pairs(images.ids, groups, validation))}. Keep each in one split."
        )
    return groups, counts


def unseen_validation(validation: Bools, groups: Ints) -> Bools:
    """The rows of the data's own `val` split that share no group with the other rows."""
    return validation & ~np.isin(groups, groups[~validation])


def provenance_of(images: ImageSet, thumbnails: Thumbnails | None) -> Provenance:
    """The record of these training images."""
    plain = None
    if thumbnails is not None:
        (plain,) = outlines(thumbnails, _OUTLINE_BLUR, views(thorough=False)[:1])
    return Provenance.of(images.vectors, plain, images.groups)


def overlap(model: Model, images: ImageSet) -> Overlap:
    """Without their pictures, only the images themselves and very close copies are recognised."""
    if (provenance := model.provenance) is None:  # Format 1 can recognise only whole sets.
        held = model.card.held_out
        is_its_val = held and (held.scheme, held.images) == ("val", images.in_split("val").sum())
        is_all = bool(is_its_val) or is_training_set(model, images.relabelled(model.classes))
        return Overlap(np.full(len(images), is_all), np.zeros(len(images), dtype=bool))
    trained_on = provenance.has_vectors(images.vectors)
    if images.sources and provenance.outlines is not None and not trained_on.all():
        rest = ~trained_on
        thumbnails = read_thumbnails(images.take(rest).sources or ())
        maps = views(thorough=rest.sum() * len(provenance.outlines) <= _THOROUGH_UP_TO_PAIRS)
        maps = with_inverses(maps)  # either picture may be the cropped one
        trained_on[rest] = provenance.has_outlines(outlines(thumbnails, _OUTLINE_BLUR, maps))
    return Overlap(trained_on, provenance.has_groups(images.groups) & ~trained_on)


def is_training_set(model: Model, images: ImageSet) -> bool:
    """Whether these are the model's training images with their labels, going by the centroids."""
    seen, counts = np.unique(images.labels, return_counts=True)
    recorded = [model.card.data.per_class.get(model.classes[c]) for c in seen if c >= 0]
    if model.familiarity is None or recorded != list(counts):
        return False
    centroids = unit_rows(class_means(images.vectors, images.labels, len(model.classes))[seen])
    cosines = (centroids * model.familiarity.centroids[seen]).sum(axis=1)
    return bool((cosines > SAME_CENTROID).all())


def say_what_was_seen(found: Overlap, images: ImageSet) -> None:
    """Say which of the images that a model is being measured on it has seen."""
    if found.trained_on.all():
        warn(f"{images.origin}: the model was fitted on these images, so these figures flatter it.")
        return
    for rows, what in (
        (found.trained_on, "{} or on near copies of them"),
        (found.same_group, "the same groups as {}"),
    ):
        if rows.any():
            some = what.format(f"{rows.sum():,} of these {len(images):,} images")
            outcome = "these figures flatter it" if found.fair[rows].any() else "they are left out"
            warn(
                f"{images.origin}: the model was fitted on {some} "
                f"({listed(images.take(rows).ids)}), so {outcome}."
            )


def _pairs(names: Sequence[str], groups: Ints, kinds: Ints | Bools) -> list[str]:
    """For each group that holds images of two kinds, "a.jpg = b.jpg"."""
    first = np.unique(groups, return_index=True)[1][groups]
    differing = np.flatnonzero(kinds != kinds[first])
    once = differing[np.unique(groups[differing], return_index=True)[1]]
    return [f"{names[first[row]]} = {names[row]}" for row in once]


def _images_are(count: int) -> str:
    return "1 image is" if count == 1 else f"{count:,} images are"
