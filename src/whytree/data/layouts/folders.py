"""Work out from a folder's shape which subfolders are splits, groups and classes."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from whytree.data.examples import composed, example_at, nest, printable
from whytree.data.finding.walking import walk
from whytree.data.formats import ARCHIVE_SUFFIXES, first_bytes, is_image_file, suffix_of
from whytree.data.layouts.contents import Contents
from whytree.data.splits import split_named
from whytree.errors import WhytreeError, warn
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
_NO_PICTURES = (".xlsx", ".xlsm", ".parquet", ".npz", ".whytree", ".onnx", ".db", ".cache")
_NOT_TEXT = re.compile(rb"%PDF|(?!\xff\xfe|\xfe\xff).*[\0-\x08]", re.DOTALL)


def read_tree(root: Path) -> tuple[Contents, list[str]]:
    """Return the images as their folders label them, and what to warn of if those labels count."""
    files = walk(root)
    images = {
        parts: own
        for parts, names in files.items()
        if (own := list(filter(is_image_file, map(root.joinpath(*parts).joinpath, names))))
    }
    _mention_other_files(root, files, {file for own in images.values() for file in own})
    unlabelled = {*_UNLABELLED, *(["Unlabeled"] if any(root.glob("README.roboflow.*")) else [])}
    located = {
        parts: (split, () if unlabelled.intersection(path) else path)
        for parts, (split, path) in _locate(list(images)).items()
    }
    owners = _class_folders({path for _, path in located.values() if path})
    # A class is named after its folder, with its parents too where two folders share a name.
    classes = sorted(set(owners.values()))
    uses = Counter(path[-1] for path in classes)
    names = {path: path[-1] if uses[path[-1]] == 1 else "/".join(path) for path in classes}
    examples = [
        example_at(file, names[owners[path]] if path else None, split)
        for parts, (split, path) in located.items()
        for file in images[parts]
    ]
    on_the_way = {parts[:end] for parts in images for end in range(len(parts) + 1)}
    groups = on_the_way - {parts for parts, (_, path) in located.items() if path}
    empty = [parts for parts in files if parts not in on_the_way and parts[:-1] in groups]
    doubts = [f"{root.joinpath(*parts)}: holds no images, so it is left out." for parts in empty]
    is_nested = any(len(path) > 1 for path in classes)
    taxonomy = nest((*path[:-1], name) for path, name in names.items()) if is_nested else None
    return Contents(examples, taxonomy), [*doubts, *_unclear_folders(root, owners, names)]


def _mention_other_files(root: Path, files: Mapping[Parts, list[str]], images: set[Path]) -> None:
    """Name the files that may hold pictures but are no images, and refuse a folder with none."""
    others = []
    for parts, names in files.items():
        for file in sorted({*map(root.joinpath(*parts).joinpath, names)} - images):
            # Papers and the download lie beside class folders, but an archive may be a class.
            is_unpacked = (file.name.partition(".")[0],) in files
            is_packed = suffix_of(file) in ARCHIVE_SUFFIXES and not is_unpacked
            if not os.path.exists(file):
                warn(f"{file}: ignored, as the link leads nowhere.")
            elif (parts or len(files) == 1 or is_packed) and suffix_of(file) not in _NO_PICTURES:
                others += [printable(str(file))] * bool(_NOT_TEXT.match(first_bytes(file)))
    if not images:
        archives = [name for name in others if suffix_of(name) in ARCHIVE_SUFFIXES]
        advice = f"Convert {listed(others)} to PNG or JPEG." if others else EXPECTED_LAYOUT
        advice = f"Unpack {listed(archives)} first." if archives else advice
        raise WhytreeError(f"{root}: holds no images. {advice}")
    if others:
        count = "1 file is" if len(others) == 1 else f"{len(others):,} files are"
        warn(f"{count} left out for being in no known image format: {listed(others)}.")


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
