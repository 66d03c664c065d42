"""A folder of images whose labels are in a file: a tool's export, or a table of any name."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from whytree.data.examples import Example
from whytree.data.finding.walking import candidate_roots, file_names, subfolders
from whytree.data.formats import suffix_of
from whytree.data.labels import cvat, fiftyone
from whytree.data.labels.columns import ROBOFLOW_TABLE, find_splits
from whytree.data.labels.listings import LISTING_SUFFIXES, Listing, NoImagesError, read_listing
from whytree.data.layouts.contents import Contents, file_of
from whytree.data.layouts.folders import ImageTree
from whytree.data.splits import split_named
from whytree.data.tables import TABLE_SUFFIXES
from whytree.errors import WhytreeError, note, quietly
from whytree.names import listed

_HUGGING_FACE_TABLES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
_NAMED_LIKE_LABELS = re.compile("label|annot|truth|train|val|test|h[eo]ld.?out", re.IGNORECASE)
# More files than this of one kind are notes on single images.
_MOST_TABLES = 20


def read_folder(tree: ImageTree) -> Contents:
    """Return a folder's images, labelled by a tool's export, by class folders or by a table."""
    root, examples = tree.root, tree.examples()
    listings = _exports_in(root)
    if not listings and len({place.label for place in tree.places} - {None}) < 2:
        listings = _tables_with_labels(root)
    if listings:
        names = listed([str(one.table.path.relative_to(root)) for one in listings])
        note(f"{root}: the labels are in {names}.")
        rows = [one for listing in listings for one in listing.examples(labelled=True)]
        known = set(map(file_of, rows))
        rows += [replace(one, label=None) for one in examples if file_of(one) not in known]
        return Contents(rows, listings=listings, is_listed=True)
    tree.report()
    for file, split in _tables(root):
        with suppress(WhytreeError), quietly():
            listings.append(read_listing(file, split))
    for listing in listings:
        _check_against_folders(listing, examples)
    return Contents(_with_listed_splits(examples, listings), tree.taxonomy, listings)


def _exports_in(folder: Path) -> list[Listing]:
    """Return the files in which a known tool keeps labels. They overrule any class folders."""
    for root in candidate_roots(folder):
        for places in ([root], _split_folders(root)):
            found = [one for place in places for one in _exports(place, root)]
            if any(map(_gives_classes, found)):
                return found
    return []


def _exports(folder: Path, root: Path) -> Iterator[Listing]:
    metadata = [folder / name for name in _HUGGING_FACE_TABLES if (folder / name).is_file()][:1]
    others = [folder / ROBOFLOW_TABLE, *cvat.files_in(folder), *fiftyone.files_in(folder)]
    for file in filter(Path.is_file, [*metadata, *others]):
        with suppress(NoImagesError):
            yield read_listing(file, _split_in_name(file) if folder == root else folder.name)


def _gives_classes(listing: Listing) -> bool:
    """Metadata of only captions, and an export of only boxes, leave the folders in charge."""
    labels = listing.labels
    if labels and listing.table.path.name in _HUGGING_FACE_TABLES:
        return labels.named and listing.table.header.get(listing.paths) in ("file_name", "filename")
    return labels is not None and any(labels.cells)


def _tables_with_labels(folder: Path) -> list[Listing]:
    """Return the tables that give classes to a folder which has no class folders."""
    found = []
    for file, split in _tables(folder):
        try:
            if _divides_its_images(listing := read_listing(file, split)):
                found.append(listing)
        except WhytreeError:
            if suffix_of(file) in TABLE_SUFFIXES and _NAMED_LIKE_LABELS.search(file.stem):
                raise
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
    are_classes = labels.named or len(labels.columns) > 1 or 2 * len(classes) <= len(labels.cells)
    return are_classes and len(classes) > 1 and bool(listing.files)


def _check_against_folders(listing: Listing, examples: list[Example]) -> None:
    """Refuse to choose between folders and a table that gives one folder several labels."""
    labels = None
    with suppress(WhytreeError):  # What `predict` wrote is no rival, and nor are marks.
        labels = (
            None if {"probability", "sha256"} & {*listing.table.header.cells} else listing.labels
        )
    if labels and labels.named:
        folders = {file_of(one): one.label for one in examples}
        rows = zip(
            map(folders.get, map(os.path.abspath, listing.files)), labels.cells, strict=False
        )
        pairs = {(folder, names) for folder, names in rows if folder and len(names or ()) == 1}
        if len(dict(pairs)) < len(pairs):
            raise WhytreeError(
                f"{listing.table.path}: its labels differ from the class folders. To use them, "
                "give this file in place of the folder; to use the folders, rename its column "
                f"{listing.table.header.get(labels.columns[0])!r}."
            )


def _with_listed_splits(examples: list[Example], listings: list[Listing]) -> list[Example]:
    """Class folders may be split by a table's column, or by lists such as `test.txt`."""
    if any(one.split for one in examples):
        return examples
    splits: dict[str, str] = {}
    for listing in sorted(listings, key=lambda one: split_named(one.split) != "train"):
        own = find_splits(listing.table, None) or []
        if not own and suffix_of(listing.table.path) == ".txt":
            own = [listing.split] * len(listing.table.rows)
        if any(map(split_named, set(own))):  # In a table of marks, "split" may be a concept.
            splits.update(zip(map(os.path.abspath, listing.files), own, strict=False))
    return (
        [replace(one, split=splits.get(file_of(one), "")) for one in examples]
        if splits
        else examples
    )


def _split_folders(root: Path) -> list[Path]:
    return [folder for folder in subfolders(root) if split_named(folder.name)]


def _tables(folder: Path) -> Iterator[tuple[Path, str]]:
    """Yield the files that may list images, each with the split that its place or name gives."""
    places: dict[Path, str] = {}
    for root in candidate_roots(folder):
        places |= {root: places.get(root, "")} | {one: one.name for one in _split_folders(root)}
    for place, split in places.items():
        by_suffix = defaultdict(list)
        for name in file_names(place):
            is_wanted = suffix_of(name) != ".txt" or _NAMED_LIKE_LABELS.search(name)
            # A submission is a competition's blank form.
            if (
                is_wanted
                and suffix_of(name) in LISTING_SUFFIXES
                and "submission" not in name.lower()
            ):
                by_suffix[suffix_of(name)].append(place / name)
        for files in by_suffix.values():
            if len(files) <= _MOST_TABLES:
                yield from ((f, split or _split_in_name(f)) for f in files if f.is_file())


def _split_in_name(file: Path) -> str:
    """`test_ood.csv` keeps its whole name, to stay apart from `test.csv`."""
    kinds = {kind for word in re.split(r"[\W_]+", file.stem) if (kind := split_named(word))}
    if split_named(file.stem) == "test" and "train" not in kinds:
        return file.stem
    return "" if {"train", "test"} <= kinds else min(kinds, default="")
