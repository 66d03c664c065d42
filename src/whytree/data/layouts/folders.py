"""Work out from a folder's shape which subfolders are splits, groups and classes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

from whytree.data.examples import Example, Taxonomy, composed, example_at, nest, printable
from whytree.data.finding.walking import Folder, image_names, walk
from whytree.data.formats import ARCHIVE_SUFFIXES, suffix_of
from whytree.data.splits import split_named
from whytree.errors import WhytreeError, note, warn
from whytree.names import listed

Parts: TypeAlias = tuple[str, ...]

EXPECTED_LAYOUT = (
    "Put each class in a folder of its own (photos/cat/1.jpg, photos/dog/2.jpg), "
    "or give a CSV file with the columns path and label."
)
# A class's only subfolder with one of these names is packaging, not a finer class.
_PACKAGING = frozenset({"images", "image", "img", "imgs", "photos", "pictures", "jpg", "data"})
# Where CVAT and FiftyOne export the images that have no label.
_UNLABELLED = ("no_label", "_unlabeled")


class Place(NamedTuple):
    """A folder that holds images, and what they are examples of."""

    parts: Parts
    split: str
    label: str | None


@dataclass(frozen=True)
class ImageTree:
    """The folders of images under a root."""

    root: Path
    places: list[Place]
    taxonomy: Taxonomy | None
    doubts: list[str]
    """What to warn about if the labels are going to be used."""

    def examples(self) -> list[Example]:
        """Return every image, with the class and the split that its folders give it."""
        folders = ((self.root.joinpath(*place.parts), place) for place in self.places)
        return [
            example_at(folder / name, place.label, place.split)
            for folder, place in folders
            for name in image_names(folder)
        ]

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
    _mention_other_files(root, folders, has_images=bool(filled))
    unlabelled = {*_UNLABELLED, *(["Unlabeled"] if any(root.glob("README.roboflow.*")) else [])}
    located = {
        parts: (split, () if unlabelled.intersection(path) else path)
        for parts, (split, path) in _locate(filled).items()
    }
    owners = _class_folders({path for _, path in located.values() if path})
    names = _name_classes(sorted(set(owners.values())))
    places = [
        Place(parts, split, names[owners[path]] if path else None)
        for parts, (split, path) in located.items()
    ]
    doubts = [*_empty_folders(root, folders, places), *_unclear_folders(root, owners, names)]
    return ImageTree(root, places, _taxonomy(names), doubts)


def _mention_other_files(root: Path, folders: Sequence[Folder], *, has_images: bool) -> None:
    """Name the files that may hold pictures but are no images, and refuse a folder with none."""
    others = [
        printable(str(root.joinpath(*folder.parts, name)))
        for folder in folders
        for name in folder.other_files
        if folder.parts or len(folders) == 1 or _is_still_packed(name, folders)
    ]
    if not has_images:
        archives = [name for name in others if suffix_of(name) in ARCHIVE_SUFFIXES]
        advice = f"Convert {listed(others)} to PNG or JPEG." if others else EXPECTED_LAYOUT
        advice = f"Unpack {listed(archives)} first." if archives else advice
        raise WhytreeError(f"{root}: holds no images. {advice}")
    if others:
        count = "1 file is" if len(others) == 1 else f"{len(others):,} files are"
        warn(f"{count} left out for being in no known image format: {listed(others)}.")


def _is_still_packed(name: str, folders: Sequence[Folder]) -> bool:
    """Papers and the download itself lie beside class folders, but an archive may be a class."""
    unpacked = {folder.parts[0] for folder in folders if folder.parts}
    return suffix_of(name) in ARCHIVE_SUFFIXES and name.partition(".")[0] not in unpacked


def _locate(filled: Sequence[Parts]) -> dict[Parts, tuple[str, Parts]]:
    """Give each folder its split and its path among the classes; empty if it is in no class."""
    inner = _unwrap(filled)
    homes = _homes_of_splits([path for path in inner.values() if path])
    by_split = defaultdict(list)
    located = {parts: ("", path) for parts, path in inner.items()}
    for parts, path in inner.items():
        if depths := [depth for depth in range(len(path)) if path[:depth] in homes]:
            by_split[path[: depths[0] + 1]].append(parts)
    for (*home, split), own in by_split.items():
        below = _unwrap_split(split, [inner[parts][len(home) + 1 :] for parts in own])
        located |= {parts: (split, (*home, *path)) for parts, path in zip(own, below, strict=True)}
    return located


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


def _homes_of_splits(paths: Sequence[Parts]) -> set[Parts]:
    """Return the folders whose subfolders are splits: the root, or `cat/` of `cat/train/`."""
    if _are_splits(paths):
        return {()}
    inside = defaultdict(set)
    for path in paths:
        for depth in range(1, len(path)):
            inside[path[:depth]].add(path[depth])
    kinds = {home: set(map(split_named, names)) - {None} for home, names in inside.items()}
    divided = [frozenset(inside[home]) for home in inside if kinds[home]]
    are_alike = len(divided) > 1 and len(set(divided)) == 1
    if are_alike or any("train" in own and len(own) > 1 for own in kinds.values()):
        return {home for home in inside if kinds[home]}
    return set()


def _are_splits(paths: Sequence[Parts]) -> bool:
    """Tell `train/` the split, which holds classes, from `train/` the class beside `car/`."""
    kinds = {path[0]: split_named(path[0]) for path in paths}
    if None not in kinds.values() and len(set(kinds.values())) > 1:
        return True
    nested = [path for path in paths if {name.casefold() for name in path[1:]} - _PACKAGING]
    uses = Counter(path[1:] for path in nested)
    return any(
        (kinds[path[0]] and uses[path[1:]] > 1)
        or (kinds[path[0]] == "train" and (path[:1] not in paths or "test" in kinds.values()))
        for path in nested
    )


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
    root: Path, owners: dict[Parts, Parts], names: dict[Parts, str]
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
