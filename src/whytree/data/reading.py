"""Recognise what a path holds, and read it as labelled DATA or as INPUT."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from whytree.data.checks import EXPECTED_LAYOUT, check_classes, labelled_rows
from whytree.data.embeddings import is_embedding_file, read_image_embeddings
from whytree.data.examples import Example, Rows, Taxonomy, counted, example_at
from whytree.data.finding.given import Given
from whytree.data.finding.walking import is_litter, sort_key
from whytree.data.formats import is_image_file, suffix_of
from whytree.data.image_set import ImageSet
from whytree.data.labels.groups import suggest_groups, with_groups
from whytree.data.labels.listings import LISTING_SUFFIXES, Listing, read_listing
from whytree.data.layouts import listed as listed_folder
from whytree.data.layouts import unlisted
from whytree.data.layouts.folders import ImageTree, read_tree
from whytree.data.layouts.published import published_layouts
from whytree.errors import WhytreeError, note, warn
from whytree.files import PathLike
from whytree.names import listed


@dataclass(frozen=True)
class _Contents:
    rows: Rows
    taxonomy: Taxonomy | None = None
    listings: list[Listing] = field(default_factory=list)
    """The tables that may say more of these images."""


def read_images(path: PathLike, *, training: bool = False, groups: str | None = None) -> ImageSet:
    """Read a folder per class, a label table, an archive, a known data set or an embedding file.

    No image is opened yet. With `training`, images of only one class are refused. `groups`
    names the column of a table that says which patient, plant or batch each image belongs to.
    """
    given = Given.find(path)
    if is_embedding_file(given.path):
        return read_image_embeddings(given.path, groups)
    with given.opened() as place:
        contents = _labelled_contents(place.path, thorough=bool(groups))
        rows = labelled_rows(
            [(split, place.named(one)) for split, one in contents.rows], given.name
        )
        check_classes(rows, given.name, training)
        if groups:
            rows = with_groups(rows, contents.listings, groups, given.name)
        elif training:
            suggest_groups(contents.listings)
    return ImageSet.of_rows(rows, contents.taxonomy, path)


def read_inputs(paths: Sequence[PathLike], *, keeping_labels: bool = False) -> Iterator[ImageSet]:
    """Yield each embedding file and each run of pictures in turn, with labels where known.

    A missing path is refused before anything is yielded. With `keeping_labels`, whatever makes the
    labels doubtful is warned about.
    """
    places = [Given.find(path) for path in paths]
    for are_encoded, run in groupby(places, lambda given: is_embedding_file(given.path)):
        if are_encoded:
            yield from (read_image_embeddings(given.path) for given in run)
        else:
            examples = (one for given in run for one in _pictures(given, keeping_labels))
            origin = paths[0] if len(paths) == 1 else "The input"
            yield ImageSet.of_rows((("train", one) for one in examples), origin=origin)


def _pictures(given: Given, keeping_labels: bool) -> Iterator[Example]:
    with given.opened() as place:
        yield from map(place.named, _inputs(place.path, keeping_labels))


def _labelled_contents(path: Path, thorough: bool) -> _Contents:
    if not path.is_dir():
        if is_image_file(path):
            raise WhytreeError(f"{path}: is one image, not labelled data. {EXPECTED_LAYOUT}")
        listing = read_listing(path)
        rows = listing.examples(need_labels=True)
        _note_unlisted(rows, path)
        return _Contents(_as_in_folders(rows), listings=[listing])
    if dataset := published_layouts().read_known_layout(path):
        if others := unlisted.beside(dataset.rows()):
            warn(f"{path}: left out {counted(others)}, which its lists do not have.")
        return _Contents(dataset.rows(), dataset.taxonomy)
    tree = read_tree(path)
    if found := _files_of_labels(tree):
        rows = listed_folder.read(found, need_labels=True)
        names = listed([str(one.listing.table.path.relative_to(path)) for one in found])
        note(f"{path}: the labels are in {names}.")
        if others := list(unlisted.in_tree(tree, rows)):
            warn(f"{path}: left out {counted(others)}, for want of a row in {names}.")
        tree.report_other_files()
        return _Contents(_as_in_folders(rows), listings=[one.listing for one in found])
    tree.check_has_images(EXPECTED_LAYOUT)
    places = [place for place in tree.places if place.label is not None]
    if not places:
        raise WhytreeError(f"{path}: its images are in no class folder. {EXPECTED_LAYOUT}")
    tree.report()
    tree.report_other_files()
    if loose := [str(path.joinpath(*p.parts)) for p in tree.places if p.label is None]:
        warn(f"The images in {listed(loose)} are left out, as they are in no class folder.")
    listings = listed_folder.other_tables(path, thorough=thorough)
    rows = list(tree.examples(places))
    listed_folder.warn_about_other_labels(listings, rows)
    return _Contents(rows, tree.taxonomy, listings)


def _note_unlisted(rows: Rows, table: Path) -> None:
    if others := unlisted.beside(rows, table):
        note(f"{table}: does not list {counted(others)} beside those that it does.")


def _files_of_labels(tree: ImageTree) -> list[listed_folder.Found]:
    exports = listed_folder.exports_in(tree.root)
    if exports or len({place.label for place in tree.places} - {None}) > 1:
        return exports
    return listed_folder.tables_with_labels(tree.root)


def _inputs(path: Path, keeping_labels: bool) -> Iterator[Example]:
    if path.is_dir():
        yield from _folder_inputs(path, keeping_labels)
    elif is_image_file(path):
        yield example_at(path)
    elif is_litter(path.name):  # `photos/*` brings Thumbs.db along.
        return
    elif suffix_of(path) in LISTING_SUFFIXES:
        listing = read_listing(path)
        if keeping_labels and listing.labels:
            listing.labels.check_one_each(listing.table, listing.rows, listing.paths)
        rows = listing.examples(need_labels=False)
        _note_unlisted(rows, path)
        yield from (example for _, example in rows)
    else:
        yield example_at(path)  # To be named and counted as unreadable.


def _folder_inputs(root: Path, keeping_labels: bool) -> Iterator[Example]:
    rows: Rows = []
    rest: Iterable[Example]
    if dataset := published_layouts().read_known_layout(root):
        rows = dataset.rows()
        rest, splits = unlisted.beside(rows), list(dataset.splits)
    else:
        tree = read_tree(root)
        if keeping_labels:
            rows = listed_folder.read(_files_of_labels(tree), need_labels=True)
        else:
            with suppress(WhytreeError):  # A faulty table is no reason not to classify the images.
                rows = listed_folder.read(listed_folder.exports_in(root), need_labels=False)
        if not rows:
            tree.check_has_images("Check the path.")
        if keeping_labels and not rows:
            tree.report()
        tree.report_other_files()
        rest = (
            unlisted.in_tree(tree, rows) if rows else (one for _, one in tree.examples(tree.places))
        )
        splits = [split for split, _ in rows] or [place.split for place in tree.places]
    if len(set(splits)) > 1 and keeping_labels:
        warn(
            f"{root}: the splits {listed(list(dict.fromkeys(splits)))} go into one file, and a fit "
            "would learn from them all. To keep them apart, give one split at a time, or fit on "
            "the folder."
        )
    yield from (example for _, example in rows)
    yield from rest


def _as_in_folders(rows: Rows) -> Rows:
    """Order a table's rows as their folders would be, so that sorting it changes nothing."""
    return sorted(rows, key=lambda row: (row[1].label or "", sort_key(row[1].id)))
