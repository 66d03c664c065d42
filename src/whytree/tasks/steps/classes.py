"""Which classes a fit learns, and which of them a previous model knew by another name."""

from collections.abc import Sequence

import numpy as np

from whytree.arrays import class_means, unit_rows
from whytree.data.image_set import NO_LABEL, ImageSet
from whytree.errors import WhytreeError, warn
from whytree.learn.recipes import recipe_for
from whytree.measure.leaks import SAME_CENTROID
from whytree.model.model import Model
from whytree.names import listed, match_names
from whytree.settings import Settings


def classes_to_fit(images: ImageSet, wanted: Sequence[str] | None) -> Sequence[str]:
    """Those that have training images, by name; or the `wanted` ones, which all must have some."""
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


def with_label_sets(images: ImageSet, settings: Settings) -> ImageSet:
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


def few_shots(images: ImageSet, shots: int, seed: int) -> ImageSet:
    """Drawn before encoding, so that the rest cost nothing. More shots include the fewer."""
    order = np.random.default_rng(seed).permutation(len(images))
    drawn = [order[images.labels[order] == label][:shots] for label in np.unique(images.labels)]
    return images.take(np.sort(np.concatenate(drawn)))


def new_class_names(previous: Model, images: ImageSet) -> dict[str, str]:
    """For each class of the model whose images now lie under another name, that name."""
    if previous.familiarity is None or previous.width != images.vectors.shape[1]:
        return {}
    if previous.is_multilabel or images.label_sets is not None:  # Labels share their images.
        return {}
    labelled = images.labels >= 0
    means = class_means(images.vectors[labelled], images.labels[labelled], len(images.classes))
    cosines = unit_rows(means) @ previous.familiarity.centroids.T
    by_name, found = match_names(images.classes, previous.classes), {}
    for new, old in enumerate(cosines.argmax(axis=1).tolist()):
        if by_name[new] == old or cosines[:, old].argmax() != new:
            continue
        is_same = cosines[new, old] > SAME_CENTROID
        # A class that gained or lost images is known by those that the model was fitted on.
        if not is_same and by_name[new] < 0 and old not in by_name and previous.provenance:
            known = previous.provenance.has_vectors(images.vectors[images.labels == new]).sum()
            is_same = 2 * known > previous.card.data.per_class.get(previous.classes[old], 0)
        if is_same:
            found[previous.classes[old]] = images.classes[new]
    names = [found.get(name, name) for name in previous.classes]
    return found if len(set(names)) == len(names) else {}
