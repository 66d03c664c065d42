"""Decide whether the images of a data set have one label each, or any number."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from whytree.data.examples import Example
from whytree.data.images import UnreadableImageError, content_hash
from whytree.errors import WhytreeError, note, warn
from whytree.names import listed

# With fewer images that have several labels, those are more likely slips than a task.
_FEWEST, _SMALLEST_SHARE = 3, 0.05


def settled(examples: Sequence[Example], origin: object, *, multilabel: bool) -> list[Example]:
    """Give every labelled image a class, or else every one a tuple of labels.

    A table's rows come as tuples. Those about one image by one annotator become one.
    """
    given = {name for one in examples if one.row for name in _names(one)}
    are_parted = any(len(_names(one)) > 1 for one in examples)
    parts = _parting(set() if are_parted else given, origin, multilabel=multilabel)
    images: dict[tuple[str, ...], Example] = {}
    for one in examples:
        key = _identity(one) if multilabel else one.id, one.split, one.annotator
        if (first := images.setdefault(key, one)).label is not None or one.label is not None:
            names = {part for name in (*_names(first), *_names(one)) for part in parts(name)}
            row = first.row if len(_names(first)) > 1 else one.row
            images[key] = replace(first, label=tuple(sorted(names)), row=row)
    if repeats := len(examples) - len(images):
        note(f"{origin}: {repeats:,} row(s) or file(s) repeat an image, and were joined with it.")
    # Annotators who agree count once. Those who do not are warned about with the other copies.
    examples = list({(one.id, one.split, one.label): one for one in images.values()}.values())
    several = [one for one in examples if len(_names(one)) > 1]
    if not (several or multilabel):
        return [replace(one, label=next(iter(_names(one)), None)) for one in examples]
    labelled = [one for one in examples if one.label]
    if not multilabel and len(several) < max(_FEWEST, _SMALLEST_SHARE * len(labelled)):
        raise WhytreeError(
            f"{several[0].row}: the image has the labels {listed([*map(repr, _names(several[0]))])}"
            f", but only {len(several):,} of {len(labelled):,} images have more than one. Keep one "
            "label an image, or give --multilabel if images may have several."
        )
    # A competition leaves its test split blank, which does not say that those images have none.
    known = {one.split for one in labelled or examples}
    return [one if one.split in known else replace(one, label=None) for one in examples]


def _identity(example: Example) -> str:
    """Class folders give an image several labels by holding a copy of it each."""
    with suppress(UnreadableImageError):
        if not example.row and isinstance(example.source, Path):
            return f"{example.source.name} {content_hash(example.source)}"
    return example.id


def _names(example: Example) -> tuple[str, ...]:
    return (example.label,) if isinstance(example.label, str) else example.label or ()


def _parting(given: set[str], origin: object, *, multilabel: bool) -> Callable[[str], list[str]]:
    """A class's name may hold commas and spaces. They part labels where the parts recur."""

    def lists(separator: str) -> list[str]:
        parts = {name: {*_split(name, separator)} for name in sorted(given)}
        # "Apple, red" and "Pear, green" are classes, since all have as many parts.
        vary = len(set(map(len, parts.values()))) > 1
        are_combined = vary and len(given) > len(set().union(*parts.values()))
        return [n for n, own in parts.items() if len(own) > 1 and (are_combined or own <= given)]

    if lists(",") or (multilabel and any("," in name for name in given)):
        return lambda name: _split(name, ",")
    if multilabel and lists(" "):
        return str.split
    if not multilabel and (pairs := [name for name in lists(" ") if {*name.split()} <= given]):
        warn(
            f"{origin}: {listed([*map(repr, pairs)])} is read as one class. If its words are "
            "labels, give --multilabel."
        )
    return lambda name: [name]


def _split(name: str, separator: str) -> list[str]:
    return [part.strip() for part in name.split(separator) if part.strip()]
