"""Noticing images that would flatter a measurement, and saying so."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from whytree.arrays import Bools, Ints, class_counts, class_means, strata, unit_rows
from whytree.data.image_set import ImageSet
from whytree.errors import note, warn
from whytree.measure.copies import copies_among, first_of_group, joined_groups, look_alikes
from whytree.measure.signatures import matches
from whytree.measure.thumbnails import outlines, read_pictures, views, with_inverses
from whytree.model.model import Model
from whytree.model.provenance import Provenance
from whytree.names import listed

SAME_CENTROID = 0.9998
"""Two sets of images whose mean vectors have this cosine are taken to be one."""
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

    def take(self, rows: Bools) -> Self:
        return type(self)(self.trained_on[rows], self.same_group[rows])

    def leave_out(self, images: ImageSet) -> ImageSet:
        """The `fair` ones among these images. It warns of those that the model has seen."""
        fitted_on = f"{images.origin}: the model was fitted on"
        if self.trained_on.all():
            warn(f"{fitted_on} these images, so these figures flatter it.")
            return images
        for rows, what in (
            (self.trained_on, "{} or on near copies of them"),
            (self.same_group, "the same groups as {}"),
        ):
            if rows.any():
                some = what.format(f"{rows.sum():,} of these {len(images):,} images")
                end = "these figures flatter it" if self.fair[rows].any() else "they are left out"
                warn(f"{fitted_on} {some} ({listed(images.take(rows).ids)}), so {end}.")
        return images.take(self.fair)


def find_copies(images: ImageSet) -> tuple[Ints, dict[str, int], Provenance]:
    """Each training image's group, counts for the card, and the record. It says what it found."""
    thumbnails, signatures = read_pictures(images.sources) if images.sources else (None, None)
    kinds = strata(images.targets)
    alike = look_alikes(images.vectors, images.labels, thumbnails)
    copies, alike_are_copies = copies_among(alike, kinds, images.keys, signatures)
    groups = joined_groups(joined_groups(alike, copies.tolist()), images.groups)
    counts = {
        "copies": len(images) - int(copies.max()) - 1,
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
    if pairs := _pairs(images.ids, copies, kinds):
        warn(
            f"{_images_are(len(pairs))} in more than one class: {listed(pairs)}. "
            "Keep each in its right class only."
        )
    validation = images.in_split("val")
    if leaked := int((validation & ~unseen_validation(validation, groups)).sum()):
        warn(
            f"{_images_are(leaked)} in the val split but not held out, having a look-alike or a "
            f"group in train: {listed(_pairs(images.ids, groups, validation, 'and'))}."
        )
    plain = None if thumbnails is None else next(outlines(thumbnails, views(thorough=False)))
    record = Provenance.of(images.vectors, images.keys, images.groups, plain)
    return groups, counts, replace(record, signatures=signatures, alike_are_copies=alike_are_copies)


def unseen_validation(validation: Bools, groups: Ints) -> Bools:
    """The rows of the data's own `val` split that share no group with the other rows."""
    return validation & ~np.isin(groups, groups[~validation])


def overlap(model: Model, images: ImageSet, beside: ImageSet | None = None) -> Overlap:
    """`beside` is the data that the images came from, whose train split may show their groups."""
    if (provenance := model.provenance) is None:  # Format 1 can recognise only whole sets.
        held = model.card.held_out
        is_its_val = held and (held.scheme, held.images) == ("val", images.in_split("val").sum())
        is_all = bool(is_its_val) or is_training_set(model, images.relabelled(model.classes))
        return Overlap(np.full(len(images), is_all), np.zeros(len(images), dtype=bool))
    trained_on = provenance.has_keys(images.keys)
    if not trained_on.all():
        trained_on[~trained_on] = _are_copies(provenance, images.take(~trained_on))
    if (same_group := provenance.has_groups(images.groups)) is None:
        known = {*images.take(trained_on).groups, *_training_groups(beside or images)} - {None}
        same_group = np.array([group in known for group in images.groups])
        warn(
            f"{images.origin}: only the machine that fitted this model knows its groups. Here "
            "they are known from this data's train split and training images, if it has any."
        )
    return Overlap(trained_on, same_group & ~trained_on)


def _training_groups(data: ImageSet) -> Sequence[str | None]:
    """Data that is all of one split does not say that it was trained on."""
    return data.split("train").groups if len(set(data.splits)) > 1 else ()


def _are_copies(provenance: Provenance, images: ImageSet) -> Bools:
    """Pixels decide where both sides have them: an encoder may not see a small defect."""
    alike = np.zeros(len(images), dtype=bool)
    if not images.sources or provenance.signatures is None:
        alike = provenance.has_vectors(images.vectors, or_near=provenance.alike_are_copies)
    if not images.sources or provenance.outlines is None:
        return alike
    thumbnails, signatures = read_pictures(images.sources)
    if provenance.alike_are_copies:
        maps = views(thorough=len(images) * len(provenance.outlines) <= _THOROUGH_UP_TO_PAIRS)
        # Either picture may be the cropped one.
        alike |= provenance.has_outlines(outlines(thumbnails, with_inverses(maps)))
    if provenance.signatures is None:
        return alike
    found = matches(signatures, provenance.signatures)
    return found.is_copy | (alike & ~found.is_changed)


def is_training_set(model: Model, images: ImageSet) -> bool:
    """Whether these are the model's training images with their labels, going by the centroids."""
    if model.familiarity is None or images.labels.min() < 0:
        return False
    seen, counts = np.unique(images.labels), class_counts(images.targets, len(model.classes))
    if any(model.card.data.per_class.get(model.classes[c]) != counts[c] for c in seen):
        return False
    centroids = unit_rows(class_means(images.vectors, images.labels, len(model.classes))[seen])
    cosines = (centroids * model.familiarity.centroids[seen]).sum(axis=1)
    return bool((cosines > SAME_CENTROID).all())


def _pairs(names: Sequence[str], groups: Ints, kinds: Ints | Bools, joint: str = "=") -> list[str]:
    """For each group that holds images of two kinds, "a.jpg = b.jpg"."""
    first = first_of_group(groups)
    differing = np.flatnonzero(kinds != kinds[first])
    once = differing[np.unique(groups[differing], return_index=True)[1]]
    return [f"{names[first[row]]} {joint} {names[row]}" for row in once]


def _images_are(count: int) -> str:
    return "1 image is" if count == 1 else f"{count:,} images are"
