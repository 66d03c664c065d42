"""Recognise what a path holds, and read it as labelled DATA or as INPUT."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

from whytree import limits
from whytree.data.embeddings import is_embedding_file, read_image_embeddings
from whytree.data.formats import is_image_file, suffix_of
from whytree.data.groups import NO_GROUPS, Columns, with_groups
from whytree.data.image_set import ImageSet, Taxonomy
from whytree.data.images import dicom_patient
from whytree.data.layouts.class_folders import EXPECTED_LAYOUT
from whytree.data.layouts.data_path import DataPath
from whytree.data.layouts.example import Example, counted, example_at
from whytree.data.layouts.folder import read_folder, unlisted
from whytree.data.layouts.listings import LISTING_SUFFIXES, Listing, read_listing
from whytree.data.layouts.multilabel import one_per_image
from whytree.data.layouts.walking import is_litter, sort_key
from whytree.data.splits import SPLITS, split_named, split_of_row, splits_named
from whytree.errors import WhytreeError, note, warn
from whytree.files import PathLike
from whytree.names import listed, match_key, printable


def read_images(
    path: PathLike,
    *,
    training: bool = False,
    groups: str | None = None,
    fitted_with: str | None = None,
    need_labels: bool = True,
    multilabel: bool = False,
) -> ImageSet:
    """Read a folder per class, a label table, an archive, a known data set or an embedding file.

    No image is decoded yet. With `training`, images of only one class are refused. `groups` names
    the column of each image's patient, plant or batch, and `fitted_with` one to use if it is there.
    `multilabel` says that an image may have several labels or none, however few of them do.
    """
    given = DataPath.find(path)
    if is_embedding_file(given.path):
        images = read_image_embeddings(given.path, groups, fitted_with)
    else:
        found, listings = _examples_at(given, labelled=True)
        examples = one_per_image(found, str(given.name), multilabel=multilabel)
        if any(one.label is not None for one in examples):
            examples = _labelled(examples, given.name)
        elif need_labels:
            raise WhytreeError(given.renamed(_no_labels(given.path, found, listings)))
        if any(one.row for one in found):  # As in class folders, so that a table's order is moot.
            examples.sort(key=lambda one: (one.label or (), sort_key(one.id)))
        images = replace(_image_set(examples, str(path)), taxonomy=_taxonomy(found))
        images = with_groups(images, _columns(examples, listings), groups, fitted_with)
        _check_classes(images, training)
    _check_splits(images, training)
    return images


def read_inputs(
    paths: Sequence[PathLike],
    *,
    labelled: bool = False,
    groups: str | None = None,
    multilabel: bool = False,
) -> Iterator[ImageSet]:
    """Yield each embedding file and each run of pictures in turn, with or without a label.

    A missing path is refused before anything is yielded. With `labelled`, the images have the
    labels, splits and groups that they would have as DATA.
    """
    places = [DataPath.find(path) for path in paths]
    origin = str(paths[0]) if len(paths) == 1 else "The input"
    groups = groups if labelled else NO_GROUPS
    # `photos/train photos/test` are splits, just as they are in `photos`.
    are_splits = labelled and any(split_named(given.name.stem) == "train" for given in places)

    def splits_in(given: DataPath, names: Sequence[str]) -> tuple[str, ...]:
        of_path = split_named(given.name.stem) if are_splits else None
        return tuple(split_of_row(own, of_path or "") for own in splits_named(names))

    for are_encoded, run in groupby(places, lambda given: is_embedding_file(given.path)):
        if are_encoded:
            for given in run:
                images = read_image_embeddings(given.path, groups)
                yield replace(images, splits=splits_in(given, images.splits))
            continue
        examples: list[Example] = []
        listings: list[Listing] = []
        for given in run:
            found, tables = _input_at(given, labelled=labelled)
            splits = splits_in(given, [one.split for one in found])
            examples += [one._replace(split=s) for one, s in zip(found, splits, strict=True)]
            listings += tables
        if labelled:
            examples = one_per_image(examples, origin, multilabel=multilabel)
        yield with_groups(_image_set(examples, origin), _columns(examples, listings), groups, None)


def _input_at(given: DataPath, *, labelled: bool) -> tuple[list[Example], list[Listing]]:
    if given.path.is_dir() or suffix_of(given.path) in LISTING_SUFFIXES:
        return _examples_at(given, labelled=labelled)
    if is_litter(given.path.name):  # `photos/*` brings Thumbs.db along.
        return [], []
    return [Example(printable(str(given.name)), given.path)], []  # If no image, it is named later.


def _examples_at(given: DataPath, *, labelled: bool) -> tuple[list[Example], list[Listing]]:
    """Every image at the path, and the tables that may say more of them."""
    path = given.path
    with given.in_messages():
        if path.is_dir():
            examples, listings = read_folder(path, labelled=labelled)
        elif is_image_file(path):
            examples, listings = [example_at(path)], []
        elif listing := read_listing(path):
            examples, listings = listing.examples(labelled=labelled), [listing]
            if others := unlisted(examples, path):
                note(f"{given.name}: does not list {counted(others)} beside those that it does.")
        else:
            raise WhytreeError(f"{path}: lists no images. Give it the columns path and label.")
    if given.archive:
        examples = [e._replace(id=given.renamed(e.id), row=given.renamed(e.row)) for e in examples]
    return examples, listings


def _image_set(examples: Sequence[Example], origin: str) -> ImageSet:
    images = ImageSet.of_pictures([one.source for one in examples], [one.id for one in examples])
    images = replace(images, origin=origin, splits=splits_named([one.split for one in examples]))
    return images.labelled([one.label for one in examples])


def _taxonomy(examples: Sequence[Example]) -> Taxonomy | None:
    paths = {(*one.ancestors, one.label) for one in examples if isinstance(one.label, str)}
    return _nested(sorted(paths)) if any(len(path) > 1 for path in paths) else None


def _nested(paths: Iterable[Sequence[str]]) -> Taxonomy:
    """Build a taxonomy from each class's path, such as `("Fruit", "Apple", "Gala")`."""
    branches = defaultdict(list)
    for first, *rest in paths:
        branches[first, bool(rest)].append(rest)
    return [(name, _nested(below)) if group else name for (name, group), below in branches.items()]


def _columns(examples: Sequence[Example], listings: Sequence[Listing]) -> Columns:
    """Return the columns of the tables, and the PatientID of DICOM files, for these images."""

    def in_tables(name: str) -> list[str | None]:
        cells: dict[str, str] = {}
        for listing in listings:
            if (column := listing.table.column([name])) is not None:
                cells.update(listing.by_file(listing.table.values(column)))
        return [cells.get(one.file) for one in examples]

    def patients() -> list[str | None]:
        return [dicom_patient(e.source) if isinstance(e.source, Path) else None for e in examples]

    names = [name for listing in listings for name in listing.table.header.cells]
    return {"PatientID": patients} | {name: partial(in_tables, name) for name in names}


def _no_labels(path: Path, examples: Sequence[Example], listings: Sequence[Listing]) -> str:
    if not any(one.row for one in examples):
        cause = "its images are in no class folder" if path.is_dir() else "is one image, not DATA"
        return f"{path}: {cause}. {EXPECTED_LAYOUT}"
    if listings[0].labels is not None:
        return f"{path}: no image has a label. Give each one, or export boxes in COCO's format."
    names = listed([*map(repr, listings[0].table.header.cells)], 8)
    return (
        f"{path}: no column is named 'label', among {names}. Give the classes a column of that "
        "name, or give each class a column with 1 for its images and 0 for the rest."
    )


def _labelled(examples: list[Example], path: Path) -> list[Example]:
    if unlabelled := [one for one in examples if one.label is None]:
        message = f"{path}: left out for want of a label: {counted(unlabelled)}."
        is_single = any(isinstance(one.label, str) for one in examples)
        if is_single and any(one.row for one in unlabelled):
            message += " If a blank means that an image has none, give --multilabel."
        warn(message)
    return [one for one in examples if one.label is not None]


def _check_classes(images: ImageSet, training: bool) -> None:
    if len(images.classes) > limits.MAX_CLASSES:
        raise WhytreeError(
            f"{images.origin}: has {len(images.classes):,} classes, past the limit of "
            f"{limits.MAX_CLASSES:,}. Check that the labels are classes, not ids."
        )
    classes = images.split("train").classes_present
    if training and len(classes) == 1:
        raise WhytreeError(
            f"{images.origin}: has only the class {classes[0]!r}, and two are needed. "
            f"{EXPECTED_LAYOUT}"
        )
    spellings = defaultdict(list)
    for name in classes:
        spellings[match_key(name)].append(repr(name))
    for names in spellings.values():
        if len(names) > 1:
            warn(
                f"{images.origin}: {listed(names)} are kept as separate classes. "
                "If they are one class, spell it one way."
            )


def _check_splits(images: ImageSet, training: bool) -> None:
    counts = Counter(images.splits)
    others = sorted(counts.keys() - set(SPLITS))
    sizes = {name: f"{name} ({n:,} image{'s' * (n > 1)})" for name, n in counts.items()}
    found = listed([sizes[name] for name in (*SPLITS, *others) if name in sizes], 8)
    if training and "train" not in counts:
        raise WhytreeError(f"{images.origin}: has no train split, only {found}. Name one 'train'.")
    if len(counts) > 1:
        note(f"{images.origin}: found the splits {found}.")
    if training and others:
        warn(
            f"{images.origin}: left out {listed([sizes[name] for name in others], 8)}, as only "
            "the splits train and val are learned from. To use a split, give it one of those names."
        )
