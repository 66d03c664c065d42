"""Work out from a folder's shape which subfolders are splits, groups and classes."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

from whytree.data.formats import ARCHIVE_SUFFIXES, first_bytes, is_image_file, suffix_of
from whytree.data.layouts.example import Example, example_at
from whytree.data.layouts.walking import walk
from whytree.data.splits import split_named
from whytree.errors import WhytreeError, warn
from whytree.names import composed, listed, printable

Parts: TypeAlias = tuple[str, ...]
"""The names of the folders on the way to one."""

EXPECTED_LAYOUT = (
    "Put each class in a folder of its own (photos/cat/1.jpg, photos/dog/2.jpg), "
    "or give a CSV file with the columns path and label."
)
_PACKAGING = frozenset({"images", "image", "img", "imgs", "photos", "pictures", "jpg", "data"})
# Where CVAT and FiftyOne export the images that have no label.
_UNLABELLED = ("no_label", "_unlabeled")
_NO_PICTURES = (".xlsx", ".xlsm", ".parquet", ".npz", ".whytree", ".onnx", ".db", ".cache")
_NOT_TEXT = re.compile(rb"%PDF|(?!\xff\xfe|\xfe\xff).*[\0-\x08]", re.DOTALL)


def read_class_folders(root: Path) -> tuple[list[Example], list[str]]:
    """Return the images as their folders label them, and what to warn of if those labels count."""
    files = walk(root)
    images = {
        parts: own
        for parts, names in files.items()
        if (own := list(filter(is_image_file, map(root.joinpath(*parts).joinpath, names))))
    }
    _mention_other_files(root, files, {file for own in images.values() for file in own})

    paths = dict(zip(images, _without_packaging(_without_wrappers(images)), strict=True))
    homes = _homes_of_splits([path for path in paths.values() if path])
    unlabelled = {*_UNLABELLED, *(["Unlabeled"] if any(root.glob("README.roboflow.*")) else [])}
    splits, among_classes = {}, {}
    for parts, path in paths.items():
        splits[parts], path = _split_and_rest(path, homes)
        if path and not unlabelled.intersection(path):
            among_classes[parts] = path

    # A folder with images of its own is a class, and whatever lies below belongs to it.
    filled = set(among_classes.values())
    class_of = {path: next(one for one in _on_the_way(path) if one in filled) for path in filled}
    # A class is named after its folder, with its parents too where two folders share a name.
    classes = sorted(set(class_of.values()))
    uses = Counter(path[-1] for path in classes)
    names = {path: path[-1] if uses[path[-1]] == 1 else "/".join(path) for path in classes}
    examples = []
    for parts, own in images.items():
        path = class_of.get(among_classes.get(parts, ()), ())
        examples += [example_at(file, names.get(path), splits[parts], path[:-1]) for file in own]

    reached = {one for parts in images for one in _on_the_way(parts)}
    groups = reached - among_classes.keys()
    empty = [parts for parts in files if parts not in reached and parts[:-1] in groups]
    doubts = [f"{root.joinpath(*parts)}: holds no images, so it is left out." for parts in empty]
    return examples, [*doubts, *_unclear_classes(root, class_of, names)]


def _mention_other_files(root: Path, files: Mapping[Parts, list[str]], images: set[Path]) -> None:
    """Name the files that may hold pictures but are no images, and refuse a folder with none."""
    others = []
    for parts, names in files.items():
        for file in sorted({*map(root.joinpath(*parts).joinpath, names)} - images):
            # Papers and the download lie beside class folders, but an archive may be a class.
            is_unpacked = (file.name.partition(".")[0],) in files
            is_packed = suffix_of(file) in ARCHIVE_SUFFIXES and not is_unpacked
            matters = parts or len(files) == 1 or is_packed
            if not os.path.exists(file):
                warn(f"{file}: ignored, as the link leads nowhere.")
            elif matters and _may_hold_pictures(file):
                others.append(printable(str(file)))
    if not images:
        archives = [name for name in others if suffix_of(name) in ARCHIVE_SUFFIXES]
        advice = f"Convert {listed(others)} to PNG or JPEG." if others else EXPECTED_LAYOUT
        advice = f"Unpack {listed(archives)} first." if archives else advice
        raise WhytreeError(f"{root}: holds no images. {advice}")
    if others:
        count = "1 file is" if len(others) == 1 else f"{len(others):,} files are"
        warn(f"{count} left out for being in no known image format: {listed(others)}.")


def _may_hold_pictures(file: Path) -> bool:
    return suffix_of(file) not in _NO_PICTURES and bool(_NOT_TEXT.match(first_bytes(file)))


def _on_the_way(path: Parts) -> Iterator[Parts]:
    """Yield the root, each folder below it that holds this one, and this one."""
    return (path[:end] for end in range(len(path) + 1))


def _subfolders(paths: Collection[Parts]) -> dict[Parts, set[str]]:
    inside = defaultdict(set)
    for path in paths:
        for depth, name in enumerate(path):
            inside[path[:depth]].add(name)
    return inside


def _without_wrappers(folders: Collection[Parts]) -> list[Parts]:
    """Drop the folders that wrap everything, as unpacking an archive leaves them."""
    paths = [tuple(map(composed, parts)) for parts in folders]
    while len({path[0] for path in paths if path}) == 1:
        inside = {path[1:2] for path in paths if path}
        # A lone folder with images of its own is a class, unless it also holds several folders.
        if () in inside and len(inside) <= 2:
            break
        paths = [path[1:] for path in paths]
    return paths


def _without_packaging(paths: list[Parts]) -> list[Parts]:
    """Drop the second folder of `cat/images/` or `train/train/`, where it has no siblings."""
    inside = _subfolders(paths)

    def is_packaging(parent: Parts, name: str) -> bool:
        is_alone = bool(parent) and len(inside[parent]) == 1
        return is_alone and (name.casefold() in _PACKAGING or name == parent[-1])

    return [
        tuple(name for depth, name in enumerate(path) if not is_packaging(path[:depth], name))
        for path in paths
    ]


def _homes_of_splits(paths: list[Parts]) -> set[Parts]:
    """Return the folders whose subfolders are splits: the root, or `cat/` of `cat/train/`."""
    if _start_with_splits(paths):
        return {()}
    inside = {home: names for home, names in _subfolders(paths).items() if home}
    kinds = {home: set(map(split_named, names)) - {None} for home, names in inside.items()}
    homes = {home for home in inside if kinds[home]}
    are_alike = len(homes) > 1 and len({frozenset(inside[home]) for home in homes}) == 1
    has_train_and_more = any("train" in own and len(own) > 1 for own in kinds.values())
    return homes if are_alike or has_train_and_more else set()


def _start_with_splits(paths: list[Parts]) -> bool:
    """Tell `train/` the split, which holds classes, from `train/` the class beside `car/`."""
    kinds = {path[0]: split_named(path[0]) for path in paths}
    if None not in kinds.values() and len(set(kinds.values())) > 1:
        return True
    nested = [path for path in paths if len(path) > 1]
    uses = Counter(path[1:] for path in nested)
    return any(
        (kinds[path[0]] and uses[path[1:]] > 1)
        or (kinds[path[0]] == "train" and (path[:1] not in paths or "test" in kinds.values()))
        for path in nested
    )


def _split_and_rest(path: Parts, homes: set[Parts]) -> tuple[str, Parts]:
    for depth, name in enumerate(path):
        if path[:depth] in homes:
            return name, path[:depth] + path[depth + 1 :]
    return "", path


def _unclear_classes(
    root: Path, class_of: Mapping[Parts, Parts], names: Mapping[Parts, str]
) -> Iterator[str]:
    if mixed := sorted({names[own] for path, own in class_of.items() if path != own}):
        yield (
            f"{root}: {listed(mixed)} holds both images and folders of images, and all count as "
            "that one class. To make classes of the subfolders, move the images into them."
        )
    if shared := [name for path, name in names.items() if name != path[-1]]:
        yield (
            f"{root}: some innermost folders share a name, so the classes include "
            f"{listed(shared)}. If those are not classes, move their images up a level."
        )
