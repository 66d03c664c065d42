"""Check the labels that were read: that there are some, and that they will not mislead."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from whytree import limits
from whytree.data.examples import Rows, SplitName, counted
from whytree.errors import WhytreeError, note, warn
from whytree.names import listed, match_key

EXPECTED_LAYOUT = (
    "Put each class in a folder of its own (photos/cat/1.jpg, photos/dog/2.jpg), "
    "or give a CSV file with the columns path and label."
)


def labelled_rows(rows: Rows, path: Path) -> Rows:
    """Leave out the rows of a table that have no label, or that repeat another."""
    if unlabelled := [example for _, example in rows if example.label is None]:
        if len(unlabelled) == len(rows):
            raise WhytreeError(
                f"{path}: no image has a label. Give each whole image one; boxes and outlines "
                "do not count."
            )
        warn(f"{path}: left out for want of a label: {counted(unlabelled)}.")
    kept = {(name, row.id, row.label): (name, row) for name, row in rows if row.label is not None}
    if repeats := len(rows) - len(unlabelled) - len(kept):
        note(f"{path}: left out {repeats} of the rows, as they repeat another.")
    return list(kept.values())


def check_classes(rows: Rows, path: Path, training: bool) -> None:
    """Refuse too many classes, and for `training` too few. Say which splits there are."""
    counts = Counter(split for split, _ in rows)
    splits = {name: counts[name] for name in get_args(SplitName) if name in counts}
    if "train" not in splits and training:
        raise WhytreeError(f"{path}: has no train split, only {listed(list(splits))}. Add one.")
    first = next(iter(splits))
    classes = {example.label for split, example in rows if split == first and example.label}
    if len(classes) > limits.MAX_CLASSES:
        raise WhytreeError(
            f"{path}: has {len(classes):,} classes, past the limit of {limits.MAX_CLASSES:,}. "
            "Check that the labels are classes, not ids."
        )
    if training and len(classes) < 2:
        raise WhytreeError(
            f"{path}: has only the class {classes.pop()!r}, and two are needed. {EXPECTED_LAYOUT}"
        )
    _warn_about_similar_names(classes, path)
    if len(splits) > 1:
        sizes = [f"{name} ({count:,} images)" for name, count in splits.items()]
        note(f"{path}: found the splits {listed(sizes)}.")


def _warn_about_similar_names(classes: Iterable[str], where: object) -> None:
    """Warn about classes that differ only in case, spacing or a number in front."""
    spellings = defaultdict(list)
    for name in sorted(set(classes)):
        spellings[match_key(name)].append(name)
    for names in spellings.values():
        if len(names) > 1:
            warn(
                f"{where}: {listed([repr(name) for name in names])} are kept as separate classes. "
                "If they are one class, spell it one way."
            )
