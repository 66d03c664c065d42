"""What a new fit takes over from a previous model, and how the two differ."""

from collections.abc import Sequence

import numpy as np

from whytree.arrays import Floats, class_means, unit_rows
from whytree.data.image_set import ImageSet
from whytree.learn.task import Task
from whytree.marks.marks import Marks
from whytree.measure.leaks import SAME_CENTROID
from whytree.model.model import Model
from whytree.model.renaming import with_classes_renamed
from whytree.model.tree import Nested, Tree
from whytree.names import folded, listed, match_names
from whytree.settings import Settings
from whytree.tasks.config import settings_of

_NAMES_SHOWN = 6


def following_its_images(previous: Model, images: ImageSet) -> Model:
    """The model with each class called what its images are called now."""
    return with_classes_renamed(previous, new_class_names(previous, images))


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


def kept_tree(previous: Model, task: Task, settings: Settings) -> Tree | None:
    """None where the user asks for another shape, or where most of the classes are new."""
    shapes = [
        (s.method, s.nodes, s.hierarchy, s.tree.branches, s.normal)
        for s in (settings_of(previous), settings)
    ]
    if task.taxonomy or shapes[0] != shapes[1] or task.label_sets is not None:
        return None
    return regrown_tree(previous, task.classes, task.centroids)


def regrown_tree(previous: Model, classes: Sequence[str], centroids: Floats) -> Tree | None:
    """The previous tree with its names, and each new class beside the old one most like it."""
    labels = np.array(match_names(previous.classes, classes))
    old = np.flatnonzero(labels >= 0)
    if 2 * len(old) <= len(classes):
        return None
    members = {int(label): [int(labels[label])] for label in old}
    directions = unit_rows(centroids - centroids.mean(axis=0))
    for new in np.setdiff1d(np.arange(len(classes)), labels):
        members[old[(directions[labels[old]] @ directions[new]).argmax()]].append(int(new))

    def regrown(node: int) -> list[Nested]:
        branches: list[Nested] = []
        for under, below in previous.tree.branches[node]:
            if below is None:
                branches += members.get(under[0], [])
            elif group := regrown(below):
                branches.append(group)
        return branches

    tree = Tree.from_nested(regrown(0))
    name_of = {
        frozenset(
            new for label in previous.tree.classes_at(node) for new in members.get(label, [])
        ): name
        for node, name in enumerate(previous.tree.names)
        if name not in classes
    }
    return tree.named([name_of.get(frozenset(tree.classes_at(n)), "") for n in range(len(tree))])


def changes(stored: Model, previous: Model, model: Model) -> list[str]:
    """A sentence for each difference. `previous` is `stored` with its classes' new names."""
    counts = [one.card.data.images for one in (previous, model)]
    found = (
        [f"Images: {counts[0]:,} before, {counts[1]:,} now."] if len({*counts, None}) > 2 else []
    )
    pairs = zip(stored.classes, previous.classes, strict=True)
    if renamed := [f"{old} to {new}" for old, new in pairs if old != new]:
        found.append(f"Renamed, going by their images: {listed(renamed, _NAMES_SHOWN)}.")
    for what, before, now in (
        ("classes", previous.classes, model.classes),
        ("concepts", previous.concepts, model.concepts),
    ):
        for title, these, others in (("New", now, before), ("Removed", before, now)):
            if names := [name for name in these if name not in others]:
                found.append(f"{title} {what}: {listed(names, _NAMES_SHOWN)}.")
    found += _marks_that_went(previous.marks or Marks.none(), model.marks or Marks.none())
    before_held, now_held = previous.card.held_out, model.card.held_out
    if previous.fingerprint == model.fingerprint:
        found.append("The weights are as they were.")
    elif before_held and now_held:
        accuracies = f"{before_held.accuracy:.1%} before, {now_held.accuracy:.1%} now"
        found.append(f"Held-out accuracy: {accuracies}.")
    if edits := len(model.card.edits):
        found.append(f"Replayed {edits} edit{'s' * (edits > 1)}.")
    return found


def _marks_that_went(before: Marks, now: Marks) -> list[str]:
    columns, found = set(map(folded, now.concepts)), []
    if gone := [name for name in before.concepts if folded(name) not in columns]:
        found.append(
            f"No longer taught, as the table has no such column: {listed(gone, len(gone))}."
        )
    if blank := sum(concept in columns for _, concept in before.cells() - now.cells()):
        found.append(f"Withdrawn, as the table leaves them blank: {blank:,} mark(s).")
    return found
