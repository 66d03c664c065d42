"""Recognise what a path holds, and read it as labelled DATA or as INPUT."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from whytree import limits
from whytree.data.embeddings import is_embedding_file, read_image_embeddings
from whytree.data.examples import Example, counted, example_at, printable
from whytree.data.finding.given import Given
from whytree.data.finding.walking import is_litter, sort_key
from whytree.data.formats import is_image_file, suffix_of
from whytree.data.groups import NO_GROUPS, with_groups
from whytree.data.image_set import ImageSet
from whytree.data.labels.listings import LISTING_SUFFIXES, Listing, read_listing
from whytree.data.labels.several import settled
from whytree.data.layouts.contents import Contents, columns_of, unlisted
from whytree.data.layouts.folders import EXPECTED_LAYOUT
from whytree.data.layouts.listed import read_folder
from whytree.data.layouts.published import published_layouts
from whytree.data.splits import SPLITS, split_named, split_of_row, splits_named
from whytree.errors import WhytreeError, note, warn
from whytree.files import PathLike
from whytree.names import listed, match_key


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
    given = Given.find(path)
    if is_embedding_file(given.path):
        images = read_image_embeddings(given.path, groups, fitted_with)
    else:
        contents = _contents(given, labelled=True)
        examples = settled(contents.examples, given.name, multilabel=multilabel)
        if any(one.label is not None for one in examples):
            examples = _labelled(examples, given.name)
        elif need_labels:
            raise WhytreeError(given.renamed(_no_labels(given.path, contents)))
        if contents.is_listed:  # As their folders would be, so that sorting changes nothing.
            examples.sort(key=lambda one: (one.label or (), sort_key(one.id)))
        images = ImageSet.of_examples(examples, path, contents.taxonomy)
        images = with_groups(images, columns_of(examples, contents.listings), groups, fitted_with)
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
    places = [Given.find(path) for path in paths]
    groups = groups if labelled else NO_GROUPS
    kinds = [split_named(given.name.stem) or "" for given in places]
    # `photos/train photos/test` are splits, just as they are in `photos`.
    split_of = dict(zip(places, kinds, strict=True)) if "train" in kinds and labelled else {}

    def splits(given: Given, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(split_of_row(own, split_of.get(given, "")) for own in splits_named(names))

    for are_encoded, run in groupby(places, lambda given: is_embedding_file(given.path)):
        if are_encoded:
            for given in run:
                images = read_image_embeddings(given.path, groups)
                yield replace(images, splits=splits(given, images.splits))
            continue
        examples, listings = list[Example](), list[Listing]()
        for given in run:
            if given.path.is_dir() or suffix_of(given.path) in LISTING_SUFFIXES:
                found = _contents(given, labelled=labelled)
            else:  # `photos/*` brings Thumbs.db along. Other files are named later, as unreadable.
                one = Example(printable(str(given.name)), given.path)
                found = Contents([] if is_litter(given.path.name) else [one])
            named = splits(given, [one.split for one in found.examples])
            examples += [replace(e, split=s) for e, s in zip(found.examples, named, strict=True)]
            listings += found.listings
        origin = paths[0] if len(paths) == 1 else "The input"
        examples = settled(examples, origin, multilabel=multilabel) if labelled else examples
        images = ImageSet.of_examples(examples, origin)
        yield with_groups(images, columns_of(examples, listings), groups, None)


def _contents(given: Given, *, labelled: bool) -> Contents:
    """Every image at the path. Unless `labelled`, no file of labels is needed or believed."""
    path = given.path
    with given.in_messages():
        if path.is_dir():
            known: Contents | None = published_layouts().read_known_layout(path)
            found = known or read_folder(path, labelled=labelled)
            found.examples.extend(unlisted(known.examples) if known else ())
        elif is_image_file(path):
            found = Contents([example_at(path)])
        elif listing := read_listing(path):
            found = Contents(listing.examples(labelled=labelled), None, [listing], is_listed=True)
            if others := unlisted(found.examples, path):
                note(f"{given.name}: does not list {counted(others)} beside those that it does.")
        else:
            raise WhytreeError(f"{path}: lists no images. Give it the columns path and label.")
    if given.archive:
        found.examples[:] = (
            replace(one, id=given.renamed(one.id), row=given.renamed(one.row))
            for one in found.examples
        )
    return found


def _no_labels(path: Path, contents: Contents) -> str:
    if not contents.is_listed:
        cause = "its images are in no class folder" if path.is_dir() else "is one image, not DATA"
        return f"{path}: {cause}. {EXPECTED_LAYOUT}"
    if contents.listings[0].labels is not None:
        return f"{path}: no image has a label. Give each one, or export boxes in COCO's format."
    names = listed([*map(repr, contents.listings[0].table.header.cells)], 8)
    return (
        f"{path}: no column is named 'label', among {names}. Give the classes a column of that "
        "name, or give each class a column with 1 for its images and 0 for the rest."
    )


def _labelled(examples: list[Example], path: Path) -> list[Example]:
    if unlabelled := [one for one in examples if one.label is None]:
        is_single = any(isinstance(one.label, str) for one in examples)
        hint = " If a blank means that an image has none, give --multilabel."
        hint *= is_single and any(one.row for one in unlabelled)
        warn(f"{path}: left out for want of a label: {counted(unlabelled)}.{hint}")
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
