"""Decide what labels the images in a folder: a tool's export, class folders, or a table."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from whytree.data.formats import suffix_of
from whytree.data.layouts.class_folders import read_class_folders
from whytree.data.layouts.columns import ROBOFLOW_TABLE, find_splits
from whytree.data.layouts.example import Example, example_at
from whytree.data.layouts.listings import CVAT_CLASSES, LISTING_SUFFIXES, Listing, read_listing
from whytree.data.layouts.published import published_layouts
from whytree.data.layouts.walking import (
    candidate_roots,
    image_names,
    scan,
    search_images,
    subfolders,
)
from whytree.data.splits import split_named
from whytree.data.tables import TABLE_SUFFIXES
from whytree.errors import WhytreeError, note, quietly, warn
from whytree.names import listed

_HUGGING_FACE_TABLES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
_NAMED_LIKE_LABELS = re.compile("label|annot|truth|train|val|test|h[eo]ld.?out", re.IGNORECASE)
# More files than this of one kind are notes on single images.
_MOST_TABLES = 20


def read_folder(root: Path, *, labelled: bool) -> tuple[list[Example], list[Listing]]:
    """Return every image, with a label or without, and the tables that may say more of them.

    Unless `labelled`, no file of labels is read.
    """
    if published := published_layouts().read_examples(root):
        return published + unlisted(published), []
    examples, doubts = read_class_folders(root)
    if not labelled:
        return examples, []
    classes = sorted({str(one.label) for one in examples if one.label})
    listings = _listings_in(root, has_classes=len(classes) > 1)
    exports = [one for one in listings if _is_export(one.table.path)]
    if not any(map(_gives_classes, exports)):
        exports = [] if len(classes) > 1 else _tables_with_labels(listings)
    if exports:
        return _labelled_by(exports, examples, root), exports
    for doubt in doubts:
        warn(doubt)
    if any(one.ancestors for one in examples):
        note(
            f"{root}: the classes are the innermost folders: {listed(classes)}. "
            "The setting hierarchy.taxonomy=folders makes their nesting the tree."
        )
    for listing in listings:
        _check_against_folders(listing, examples)
    return _with_listed_splits(examples, listings), listings


def unlisted(examples: Sequence[Example], table: Path | None = None) -> list[Example]:
    """Return the other images in the folders of these.

    Given their `table`, a whole folder that it omits counts too, if it lies among those it lists.
    """
    folders = {one.source.parent for one in examples if isinstance(one.source, Path)}
    if table and len(folders) > 1 and all(f.is_relative_to(table.parent) for f in folders):
        with suppress(ValueError):  # Absolute and relative paths have no common folder.
            common = Path(os.path.commonpath(list(folders)))
            if ".." not in common.parts[len(table.parent.parts) :]:
                folders |= {common / name for name in map(os.path.dirname, search_images(common))}
    known, found = {one.file for one in examples}, []
    for folder in sorted(folders):
        with suppress(WhytreeError):  # The images of a missing folder are reported one by one.
            found += [folder / name for name in image_names(folder)]
    return [example_at(file) for file in found if os.path.abspath(file) not in known]


def _listings_in(root: Path, *, has_classes: bool) -> list[Listing]:
    """A file that cannot be read is passed over, unless it was surely meant to give the labels."""
    listings = []
    for file, split in _files_that_may_list(root).items():
        try:
            with quietly():
                if listing := read_listing(file, split):
                    listings.append(listing)
        except WhytreeError:
            is_meant = suffix_of(file) in TABLE_SUFFIXES and _NAMED_LIKE_LABELS.search(file.stem)
            if _is_export(file) or (is_meant and not has_classes):
                raise
    return listings


def _labelled_by(listings: list[Listing], examples: list[Example], root: Path) -> list[Example]:
    """The images that they do not list have no label."""
    names = listed([str(one.table.path.relative_to(root)) for one in listings])
    note(f"{root}: the labels are in {names}.")
    for workbook in (one.table.path for one in listings if one.table.unit == "row"):
        read_listing(workbook)  # Aloud this time, as its other sheets matter now.
    rows = [one for listing in listings for one in listing.examples(labelled=True)]
    known = {one.file for one in rows}
    return rows + [one._replace(label=None) for one in examples if one.file not in known]


def _files_that_may_list(folder: Path) -> dict[Path, str]:
    """Each has the split that its place or its name gives."""
    places: dict[Path, str] = {}
    for root in candidate_roots(folder):
        places.setdefault(root, "")
        for one in subfolders(root):
            if split_named(one.name) or one.name == "annotations":
                places[one] = one.name if split_named(one.name) else ""
    found = {}
    for place, split in places.items():
        files = [place / name for name in scan(place)[1] if suffix_of(name) in LISTING_SUFFIXES]
        counts = Counter(map(suffix_of, files))
        for file in filter(Path.is_file, files):
            is_note = suffix_of(file) == ".txt" and not _NAMED_LIKE_LABELS.search(file.name)
            is_blank_form = "submission" in file.name.lower()  # As competitions have.
            is_one_of_many = counts[suffix_of(file)] > _MOST_TABLES
            if _is_export(file) or not (is_note or is_blank_form or is_one_of_many):
                found[file] = split or _split_in_name(file)
    return found


def _split_in_name(file: Path) -> str:
    """`test_ood.csv` keeps its whole name, to stay apart from `test.csv`."""
    kinds = {kind for word in re.split(r"[\W_]+", file.stem) if (kind := split_named(word))}
    if split_named(file.stem) == "test" and "train" not in kinds:
        return file.stem
    return "" if {"train", "test"} <= kinds else min(kinds, default="")


def _is_export(file: Path) -> bool:
    """Say whether a known tool keeps its labels there. They overrule any class folders."""
    if file.name in ("labels.json", "samples.json"):  # FiftyOne's.
        return file.with_name("data").is_dir()
    if file.stem == "default" or (split_named(file.stem) and file.stem.isalpha()):  # CVAT's.
        if file.match("annotations/*.json"):
            return file.parent.with_name("images").is_dir()
        return file.suffix == ".txt" and file.with_name(CVAT_CLASSES).is_file()
    first = next((name for name in _HUGGING_FACE_TABLES if file.with_name(name).is_file()), None)
    return file.name in (first, ROBOFLOW_TABLE, "annotations.xml")


def _gives_classes(listing: Listing) -> bool:
    """Metadata of only captions, and an export of only boxes, leave the folders in charge."""
    labels = listing.labels
    if labels and listing.table.path.name in _HUGGING_FACE_TABLES:
        return labels.named and listing.table.header.get(listing.paths) in ("file_name", "filename")
    return labels is not None and any(labels.cells) and "objects" not in listing.table.header.cells


def _tables_with_labels(listings: list[Listing]) -> list[Listing]:
    """Return the tables that give classes to a folder which has no class folders."""
    found = list(filter(_divides_its_images, listings))
    found = [one for one in found if one.split] or found
    found = [one for one in found if one.labels and one.labels.named] or found
    if len({one.split for one in found}) < len(found):
        names = listed([str(one.table.path) for one in found])
        raise WhytreeError(f"{names} each hold labels. Give the right one in place of the folder.")
    return found


def _divides_its_images(listing: Listing) -> bool:
    if (labels := listing.labels) is None:
        return False
    classes = {name for names in labels.cells for name in names or ()}
    # Captions and file sizes differ from image to image, and classes do not.
    is_named = labels.named or listing.table.header.get(labels.columns[0]) in ("objects", "tags")
    are_classes = is_named or len(labels.columns) > 1 or 2 * len(classes) <= len(labels.cells)
    return are_classes and len(set(labels.cells) - {None}) > 1 and bool(listing.files)


def _check_against_folders(listing: Listing, examples: list[Example]) -> None:
    """Refuse to choose between folders and a table that gives one folder several labels."""
    is_ours = {"probability", "sha256"} & {*listing.table.header.cells}  # Answers, or marks.
    if (labels := listing.labels) and labels.named and not is_ours:
        cells = listing.by_file(labels.cells)
        pairs = {(one.label, own) for one in examples if one.label and (own := cells.get(one.file))}
        if len(dict(pairs)) < len(pairs):
            raise WhytreeError(
                f"{listing.table.path}: its labels differ from the class folders. To use them, "
                "give this file in place of the folder; to use the folders, rename its column "
                f"{listing.table.header.get(labels.columns[0])!r}."
            )


def _with_listed_splits(examples: list[Example], listings: list[Listing]) -> list[Example]:
    """Class folders may be split by a table's column, or by lists such as `test.txt`."""
    splits: dict[str, str] = {}
    for listing in sorted(listings, key=lambda one: split_named(one.split) != "train"):
        own = find_splits(listing.table, None) or []
        if not own and suffix_of(listing.table.path) == ".txt":
            own = [listing.split] * len(listing.table.rows)
        if any(map(split_named, set(own))):  # In a table of marks, "split" may be a concept.
            splits.update(listing.by_file(own))
    if not splits or any(one.split for one in examples):
        return examples
    return [one._replace(split=splits.get(one.file, "")) for one in examples]
