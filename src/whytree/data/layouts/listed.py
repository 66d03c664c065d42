"""A folder of images whose labels are in a file: a tool's export, or a table of any name."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from whytree.data.examples import Rows, SplitName, split_named
from whytree.data.finding.walking import candidate_roots, file_names, subfolders
from whytree.data.formats import suffix_of
from whytree.data.labels import cvat, fiftyone
from whytree.data.labels.columns import ROBOFLOW_TABLE
from whytree.data.labels.listings import LISTING_SUFFIXES, Listing, NoImagesError, read_listing
from whytree.data.tables import CLASS_COLUMNS, TABLE_SUFFIXES
from whytree.errors import WhytreeError, quietly, warn
from whytree.names import listed

_HUGGING_FACE_TABLES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
_NAMED_LIKE_LABELS = re.compile("label|annot|truth|train|val|test", re.IGNORECASE)
# More files than this of one kind are notes on single images.
_MOST_TABLES = 20
_MOST_BYTES_FOR_A_HINT = 20 << 20


class Found(NamedTuple):
    """A file that lists a folder's images, and the split that its folder or its name gives."""

    listing: Listing
    split: SplitName | None


def exports_in(folder: Path) -> list[Found]:
    """Return the files in which a known tool keeps labels. They overrule any class folders."""
    for root in candidate_roots(folder):
        for places in ([(root, None)], _split_folders(root)):
            found = [
                Found(listing, split or _split_in_name(listing.table.path))
                for place, split in places
                for listing in _exports(place)
            ]
            if any(_gives_classes(one.listing) for one in found):
                return found
    return []


def tables_with_labels(folder: Path) -> list[Found]:
    """Return the tables that give classes to a folder which has no class folders."""
    found = []
    for file, split in _tables(folder):
        try:
            listing = read_listing(file)
            if _divides_its_images(listing):
                found.append(Found(listing, split or _split_in_name(file)))
        except WhytreeError:
            if suffix_of(file) in TABLE_SUFFIXES and _NAMED_LIKE_LABELS.search(file.stem):
                raise
    found = [one for one in found if one.split] or found
    found = [one for one in found if _has_label_column(one.listing)] or found
    if len({one.split for one in found}) < len(found):
        names = listed([str(one.listing.table.path) for one in found])
        raise WhytreeError(f"{names} each hold labels. Give the right one in place of the folder.")
    return found


def other_tables(folder: Path, *, thorough: bool) -> list[Listing]:
    """Return the tables of images beside class folders. If not `thorough`, only at a glance."""
    listings = []
    for file, _ in _tables(folder):
        is_table = suffix_of(file) in TABLE_SUFFIXES or file.name in _HUGGING_FACE_TABLES
        if thorough or (is_table and file.stat().st_size < _MOST_BYTES_FOR_A_HINT):
            with suppress(WhytreeError), quietly():
                listings.append(read_listing(file))
    return listings


def warn_about_other_labels(listings: Sequence[Listing], rows: Rows) -> None:
    """Warn about a table that sorts the images into other classes than their folders do."""
    for listing in listings:
        pairs = set()
        with suppress(WhytreeError), quietly():
            pairs = _folders_and_labels(listing, rows)
        # Numbers or other names for the same classes pair off with the folders one to one.
        if any(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True)):
            warn(
                f"{listing.table.path}: its labels differ from the folders, which are taken as "
                "the classes. To use its labels, give this file in place of the folder."
            )


def _folders_and_labels(listing: Listing, rows: Rows) -> set[tuple[str | None, str]]:
    labels = listing.labels
    # A table of marks, too, has a column or several of yes and no.
    if labels is None or labels.form == "only other column" or max(map(len, labels.cells)) > 1:
        return set()
    are_marks = not all(labels.cells) or "mark" in listing.table.path.stem.casefold()
    if labels.form == "column for each class" and are_marks:
        return set()
    folders = {os.path.abspath(e.source): e.label for _, e in rows if isinstance(e.source, Path)}
    return {
        (folders[path], names[0])
        for file, names in zip(listing.files, labels.cells, strict=True)
        if names and file and (path := os.path.abspath(file)) in folders
    }


def read(found: Sequence[Found], *, need_labels: bool) -> Rows:
    """Return the listed images. A file's own splits count first, then those of its folders."""
    rows: Rows = []
    for listing, split in found:
        examples = listing.examples(need_labels=need_labels and listing.labels is not None)
        if all(own == "train" for own, _ in examples):
            splits = [split] * len(examples) if split else _splits_by_folder(listing)
            examples = [(s, example) for s, (_, example) in zip(splits, examples, strict=True)]
        rows += examples
    return rows


def _exports(folder: Path) -> Iterator[Listing]:
    metadata = [folder / name for name in _HUGGING_FACE_TABLES if (folder / name).is_file()][:1]
    others = [folder / ROBOFLOW_TABLE, *cvat.files_in(folder), *fiftyone.files_in(folder)]
    for file in filter(Path.is_file, [*metadata, *others]):
        with suppress(NoImagesError):
            yield read_listing(file)


def _gives_classes(listing: Listing) -> bool:
    """Metadata of only captions, and an export of only boxes, leave the folders in charge."""
    table = listing.table
    if table.path.name in _HUGGING_FACE_TABLES:
        return table.column(["file_name"]) is not None and _has_label_column(listing)
    return listing.labels is not None and any(listing.labels.cells)


def _divides_its_images(listing: Listing) -> bool:
    if listing.labels is None:
        return False
    classes = set(listing.labels.cells) - {()}
    # Captions and file sizes differ from image to image, and classes do not.
    are_classes = listing.labels.form != "only other column" or 2 * len(classes) <= len(
        listing.rows
    )
    return are_classes and len(classes) > 1 and listing.files[0] is not None


def _has_label_column(listing: Listing) -> bool:
    return listing.table.column(CLASS_COLUMNS) is not None


def _split_folders(root: Path) -> list[tuple[Path, SplitName | None]]:
    return [(folder, split) for folder in subfolders(root) if (split := split_named(folder.name))]


def _tables(folder: Path) -> Iterator[tuple[Path, SplitName | None]]:
    places: dict[Path, SplitName | None] = {}
    for root in candidate_roots(folder):
        places |= {root: places.get(root), **dict(_split_folders(root))}
    for place, split in places.items():
        by_suffix = defaultdict(list)
        for name in file_names(place):
            if "submission" in name.casefold():  # A competition's blank form.
                continue
            if suffix_of(name) != ".txt" or _NAMED_LIKE_LABELS.search(name):
                by_suffix[suffix_of(name)].append(place / name)
        for suffix in LISTING_SUFFIXES:
            if len(by_suffix[suffix]) <= _MOST_TABLES:
                yield from ((file, split) for file in by_suffix[suffix] if file.is_file())


def _split_in_name(file: Path) -> SplitName | None:
    return next(filter(None, map(split_named, re.split(r"[\W_]+", file.stem))), None)


def _splits_by_folder(listing: Listing) -> list[SplitName]:
    depth = len(listing.table.path.parent.parts)
    tops = ("".join(file.parts[depth : depth + 1]) for file in listing.files if file)
    splits = [split for top in tops if (split := split_named(top))]
    return (
        splits
        if len(splits) == len(listing.rows) and "train" in splits
        else ["train"] * len(listing.rows)
    )
