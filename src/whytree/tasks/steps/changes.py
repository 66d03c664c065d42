"""How a model differs from the one that its fit started from, in words."""

from whytree.marks.marks import Marks
from whytree.model.model import Model
from whytree.names import folded, listed

_NAMES_SHOWN = 6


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
