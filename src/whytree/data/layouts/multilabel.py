"""Decide whether the images of a data set have one label each, or any number."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from whytree.data.images import UnreadableImageError, content_hash
from whytree.data.layouts.example import Example
from whytree.errors import WhytreeError, note, warn
from whytree.names import listed

# With fewer images that have several labels, those are more likely slips than a task.
_FEWEST, _SMALLEST_SHARE = 3, 0.05


def one_per_image(examples: Sequence[Example], origin: str, *, multilabel: bool) -> list[Example]:
    """Give every labelled image a class, or else every one a tuple of labels.

    A table's rows come as tuples. Those about one image by one annotator become one.
    """
    separator = _separator_of_labels(examples, origin, multilabel=multilabel)
    images: dict[tuple[str, ...], Example] = {}
    for one in examples:
        key = _identity(one) if multilabel else one.id, one.split, one.annotator
        if (first := images.setdefault(key, one)).label is not None or one.label is not None:
            names = {*_labels(first), *_labels(one)}
            if separator:
                names = {part for name in names for part in _parts(name, separator)}
            row = first.row if len(_labels(first)) > 1 else one.row
            images[key] = first._replace(label=tuple(sorted(names)), row=row)
    if repeats := len(examples) - len(images):
        note(f"{origin}: {repeats:,} row(s) or file(s) repeat an image, and were joined with it.")
    # Annotators who agree count once. Those who do not are warned about with the other copies.
    examples = list({(one.id, one.split, one.label): one for one in images.values()}.values())
    several = [one for one in examples if len(_labels(one)) > 1]
    if not (several or multilabel):
        return [one._replace(label=one.label[0] if one.label else None) for one in examples]
    labelled = [one for one in examples if one.label]
    if not multilabel and len(several) < max(_FEWEST, _SMALLEST_SHARE * len(labelled)):
        its_labels = listed([*map(repr, _labels(several[0]))])
        raise WhytreeError(
            f"{several[0].row}: the image has the labels {its_labels}, but only {len(several):,} "
            f"of {len(labelled):,} images have more than one. Keep one label an image, or give "
            "--multilabel if images may have several."
        )
    # A competition leaves its test split blank, which does not say that those images have none.
    known = {one.split for one in labelled or examples}
    return [one if one.split in known else one._replace(label=None) for one in examples]


def _identity(example: Example) -> str:
    """Class folders give an image several labels by holding a copy of it each."""
    with suppress(UnreadableImageError):
        if not example.row and isinstance(example.source, Path):
            return f"{example.source.name} {content_hash(example.source)}"
    return example.id


def _labels(example: Example) -> tuple[str, ...]:
    return (example.label,) if isinstance(example.label, str) else example.label or ()


def _separator_of_labels(examples: Sequence[Example], origin: str, *, multilabel: bool) -> str:
    """A class's name may hold commas and spaces. They part labels where the parts recur."""
    if any(len(_labels(one)) > 1 for one in examples):
        return ""
    given = {name for one in examples if one.row for name in _labels(one)}

    def lists(separator: str) -> list[str]:
        parts = {name: _parts(name, separator) for name in sorted(given)}
        # "Apple, red" and "Pear, green" are classes, since all have as many parts.
        vary = len(set(map(len, parts.values()))) > 1
        are_combined = vary and len(given) > len(set().union(*parts.values()))
        return [n for n, own in parts.items() if len(own) > 1 and (are_combined or own <= given)]

    if lists(",") or (multilabel and any("," in name for name in given)):
        return ","
    if multilabel:
        return " " if lists(" ") else ""
    if pairs := [repr(name) for name in lists(" ") if _parts(name, " ") <= given]:
        warn(
            f"{origin}: {listed(pairs)} is read as one class. If its words are labels, "
            "give --multilabel."
        )
    return ""


def _parts(name: str, separator: str) -> set[str]:
    return {part.strip() for part in name.split(separator)} - {""}
