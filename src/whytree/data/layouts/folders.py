"""Work out from a folder's shape which subfolders are splits, groups and classes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from whytree.data.examples import (
    Example,
    SplitName,
    Taxonomy,
    composed,
    example_at,
    nest,
    printable,
    split_named,
)
from whytree.data.finding.walking import Folder, image_names, walk
from whytree.data.formats import ARCHIVE_SUFFIXES, suffix_of
from whytree.errors import WhytreeError, note, warn
from whytree.names import listed

Parts: TypeAlias = tuple[str, ...]

# A class's only subfolder with one of these names is packaging, not a finer class.
_PACKAGING = frozenset({"images", "image", "img", "imgs", "photos", "pictures", "jpg", "data"})
# Where CVAT and FiftyOne export the images that have no label.
_UNLABELLED = ("no_label", "_unlabeled")


@dataclass(frozen=True)
class Place:
    """A folder that holds images, and what they are examples of."""

    parts: Parts
    split: SplitName
    label: str | None


@dataclass(frozen=True)
class ImageTree:
    """The folders of images under a root."""

    root: Path
    places: list[Place]
    taxonomy: Taxonomy | None
    doubts: list[str]
    """What to warn about if the labels are going to be used."""
    other_files: list[str]

    def examples(self, places: Iterable[Place]) -> Iterator[tuple[SplitName, Example]]:
        """Yield the images of these folders, listing one folder at a time."""
        for place in places:
            folder = self.root.joinpath(*place.parts)
            for name in image_names(folder):
                yield place.split, example_at(folder / name, place.label)

    def check_has_images(self, advice: str) -> None:
        """Refuse a folder with no images, and say what it holds in their place."""
        if self.places:
            return
        if archives := [name for name in self.other_files if suffix_of(name) in ARCHIVE_SUFFIXES]:
            advice = f"Unpack {listed(archives)} first."
        elif self.other_files:
            advice = f"Convert {listed(self.other_files)} to PNG or JPEG."
        raise WhytreeError(f"{self.root}: holds no images. {advice}")

    def report_other_files(self) -> None:
        """Tell the user of the files that may hold pictures, but are no images."""
        if self.other_files:
            count = (
                "1 file is"
                if len(self.other_files) == 1
                else f"{len(self.other_files):,} files are"
            )
            warn(
                f"{count} left out for being in no known image format: {listed(self.other_files)}."
            )

    def report(self) -> None:
        """Tell the user of everything that was not plainly a folder per class."""
        for doubt in self.doubts:
            warn(doubt)
        if self.taxonomy is not None:
            classes = listed(sorted({place.label for place in self.places if place.label}))
            note(
                f"{self.root}: the classes are the innermost folders: {classes}. "
                "The setting hierarchy.taxonomy=folders makes their nesting the tree."
            )


def read_tree(root: Path) -> ImageTree:
    """Find the splits and classes under `root`. No image is opened, and none is listed yet."""
    folders = walk(root)
    filled = [folder.parts for folder in folders if folder.has_images]
    unlabelled = {*_UNLABELLED, *(["Unlabeled"] if any(root.glob("README.roboflow.*")) else [])}
    located = {
        parts: (split, () if unlabelled.intersection(path) else path)
        for parts, (split, path) in _locate(filled).items()
    }
    owners = _class_folders({path for _, path in located.values() if path})
    names = _name_classes(sorted(set(owners.values())))
    places = []
    for parts in filled:
        split, path = located.get(parts, ("train", ()))
        places.append(Place(parts, split, names[owners[path]] if path else None))
    doubts = [
        *_empty_folders(root, folders, places),
        *_unclear_folders(root, places, owners, names),
    ]
    others = [
        printable(str(root.joinpath(*folder.parts, name)))
        for folder in folders
        for name in folder.other_files
        if folder.parts or len(folders) == 1 or _is_still_packed(name, folders)
    ]
    return ImageTree(root, places, _taxonomy(names), doubts, others)


def _is_still_packed(name: str, folders: Sequence[Folder]) -> bool:
    """Papers and the download itself lie beside class folders, but an archive may be a class."""
    unpacked = {folder.parts[0] for folder in folders if folder.parts}
    return suffix_of(name) in ARCHIVE_SUFFIXES and name.partition(".")[0] not in unpacked


def _locate(filled: Sequence[Parts]) -> dict[Parts, tuple[SplitName, Parts]]:
    """Give each folder its split and its path among the classes; empty if it is in no class."""
    inner = _unwrap(filled)
    tops = {path[0] for path in inner.values() if path}
    if _are_splits(tops, list(inner.values())):
        located: dict[Parts, tuple[SplitName, Parts]] = {}
        for top in tops:
            if split := split_named(top):
                own = [parts for parts, path in inner.items() if path[:1] == (top,)]
                below = _unwrap_split(top, [inner[parts][1:] for parts in own])
                located |= {parts: (split, path) for parts, path in zip(own, below, strict=True)}
        return located
    last = {split_named(path[-1]) if len(path) > 1 else None for path in inner.values() if path}
    if "train" in last and None not in last:  # cat/train, cat/test, dog/train, ...
        return {
            parts: (split_named(path[-1]) or "train", path[:-1])
            for parts, path in inner.items()
            if path
        }
    return {parts: ("train", path) for parts, path in inner.items()}


def _unwrap(filled: Sequence[Parts]) -> dict[Parts, Parts]:
    """Drop the folders that wrap everything, as unpacking an archive leaves them."""
    paths = {parts: tuple(map(composed, parts)) for parts in filled}
    while _is_wrapped([path for path in paths.values() if path]):
        paths = {parts: path[1:] for parts, path in paths.items()}
    return paths


def _is_wrapped(paths: Sequence[Parts]) -> bool:
    """A lone folder with images of its own is a class, unless it also holds several folders."""
    if len({path[0] for path in paths}) != 1:
        return False
    inside = {path[1:2] for path in paths}
    return () not in inside or len(inside) > 2


def _unwrap_split(top: str, paths: list[Parts]) -> list[Parts]:
    """Drop the second folder of `train/train/` or `train/images/`."""
    firsts = {path[0] for path in paths if path}
    if len(firsts) == 1 and (firsts == {top} or firsts.pop().casefold() in _PACKAGING):
        return [path[1:] for path in paths]
    return paths


def _are_splits(tops: set[str], paths: Sequence[Parts]) -> bool:
    """Tell `train/` the split from `train/` the class beside `car/` and `bus/`."""
    splits = {split_named(top) for top in tops}
    if len(splits - {None}) < 2:
        return False
    holding_classes = {split_named(path[0]) for path in paths if len(path) > 1}
    return None not in splits or "train" in holding_classes


def _class_folders(paths: set[Parts]) -> dict[Parts, Parts]:
    """Map each path to its class: the outermost folder on the way that holds images itself."""
    owners = {
        path: next(path[:end] for end in range(1, len(path) + 1) if path[:end] in paths)
        for path in paths
    }
    classes = set(owners.values())
    under = Counter(path[:end] for path in classes for end in range(1, len(path)))
    for path, owner in owners.items():
        while under[owner[:-1]] == 1 and owner[-1].casefold() in _PACKAGING:
            owners[path] = owner = owner[:-1]
    return owners


def _name_classes(paths: Sequence[Parts]) -> dict[Parts, str]:
    """Name a class after its folder, with its parents too where two folders share a name."""
    uses = Counter(path[-1] for path in paths)
    return {path: path[-1] if uses[path[-1]] == 1 else "/".join(path) for path in paths}


def _taxonomy(names: dict[Parts, str]) -> Taxonomy | None:
    if all(len(path) == 1 for path in names):
        return None
    return nest((*path[:-1], name) for path, name in names.items())


def _empty_folders(root: Path, folders: Sequence[Folder], places: Sequence[Place]) -> list[str]:
    on_the_way = {place.parts[:end] for place in places for end in range(len(place.parts) + 1)}
    classes = {place.parts for place in places if place.label is not None}
    groups = on_the_way - classes
    return [
        f"{root.joinpath(*folder.parts)}: holds no images, so it is left out."
        for folder in folders
        if folder.parts not in on_the_way and folder.parts[:-1] in groups
    ]


def _unclear_folders(
    root: Path, places: Sequence[Place], owners: dict[Parts, Parts], names: dict[Parts, str]
) -> Iterator[str]:
    mixed = {names[owner] for path, owner in owners.items() if path != owner and owner in owners}
    if mixed:
        yield (
            f"{root}: {listed(sorted(mixed))} holds both images and folders of images, and all "
            "count as that one class. To make classes of the subfolders, move the images into them."
        )
    if shared := [name for path, name in names.items() if name != path[-1]]:
        yield (
            f"{root}: some innermost folders share a name, so the classes include "
            f"{listed(shared)}. If those are not classes, move their images up a level."
        )
    spellings = {place.parts for place in places}
    forms = Counter(tuple(map(composed, parts)) for parts in spellings)
    if twins := ["/".join(path) for path, count in forms.items() if count > 1]:
        yield (
            f"{root}: two folders are named {listed(twins)} in different Unicode forms, and count "
            "as one. Rename one to keep them apart."
        )
