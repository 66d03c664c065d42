"""The known data sets: how each is recognised, and how its lists are read."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from whytree.data.documents import read_document
from whytree.data.layouts.example import Attributes, Example, example_at
from whytree.data.layouts.walking import candidate_roots, image_names, subfolders
from whytree.data.splits import SPLITS
from whytree.errors import WhytreeError, note, warn
from whytree.research.layouts import cifar, cub
from whytree.research.layouts.lists import as_published, fields

_DOMAINS = {"A": "animals", "E": "electronics", "F": "fruits", "H": "hairstyles", "V": "vehicles"}


def read_examples(folder: Path) -> list[Example]:
    """Return the pictures with their official splits, or none if the folder is not a known one."""
    for root, name, read in _recognised(folder):
        note(f"{root}: reading it as {name}.")
        with as_published(root):
            if examples := read(root):
                return examples
            raise ValueError("its lists name no images")
    return []


def read_attributes(folder: Path) -> Attributes:
    """Return the attributes of the data set in this folder."""
    for root, name, _ in _recognised(folder):
        if read := {"CUB-200-2011": cub.attributes, "LAD": _lad_attributes}.get(name):
            with as_published(root):
                return read(root)
    raise WhytreeError(f"{folder}: is not the folder of CUB or LAD. Give a CSV file.")


def _recognised(folder: Path) -> Iterator[tuple[Path, str, Callable[[Path], list[Example]]]]:
    """An official split comes before CoOp's."""
    for root in candidate_roots(folder):
        if cifar.versions_in(root):
            yield root, "CIFAR", cifar.read
        if _holds(root, "image_class_labels.txt", "images.txt"):
            yield root, "CUB-200-2011", cub.read
        if _holds(root, "wnids.txt", "words.txt"):
            yield root, "Tiny ImageNet", _tiny_imagenet
        if _holds(root, "imagelabels.mat") and (_holds(root, "setid.mat") or not _coop_files(root)):
            yield root, "Flowers-102", _flowers
        if _holds(root, "meta/train.json") and (root / "images").is_dir():
            yield root, "Food-101", _food
        if _holds(root, "LAD_annotations/label_list.txt"):
            yield root, "LAD", _lad
        if _coop_files(root):
            yield root, "a data set with CoOp's split", _coop


def _holds(root: Path, *files: str) -> bool:
    return all((root / file).is_file() for file in files)


def _tiny_imagenet(root: Path) -> list[Example]:
    """A class is named by its first synonym. `test` has no labels, so `val` takes its place."""
    words = dict(fields(root / "words.txt", 2, "\t"))
    names = {wnid: words[wnid].split(",")[0] for (wnid,) in fields(root / "wnids.txt", 1)}
    if len(set(names.values())) < len(names):
        raise ValueError("two classes share a name")

    def first_folder(*places: str) -> Path:
        folder = next(filter(Path.is_dir, map(root.joinpath, places)), root / places[-1])
        return folder / "images" if (folder / "images").is_dir() else folder

    examples = []
    for wnid, label in sorted(names.items()):
        folder = first_folder(f"train/{wnid}")
        examples += [example_at(folder / name, label, "train") for name in image_names(folder)]
    for name, wnid, _ in fields(root / "val" / "val_annotations.txt", 3, "\t"):
        # Many training scripts sort the validation images into class folders.
        folder = first_folder(f"val/{wnid}", f"val/images/{wnid}", "val")
        examples.append(example_at(folder / name, names[wnid], "test"))
    return examples


def _flowers(root: Path) -> list[Example]:
    """The download has no class names; `cat_to_name.json` supplies them."""
    from scipy.io import loadmat

    def numbers(path: Path, key: str) -> list[int]:
        with as_published(path):
            return [int(number) for number in loadmat(path, variable_names=[key])[key].ravel()]

    labels = dict(enumerate(map(str, numbers(root / "imagelabels.mat", "labels")), start=1))
    if (path := root / "cat_to_name.json").is_file():
        names = read_document(path)
        labels = {image: names[number] for image, number in labels.items()}
    else:
        warn(f"{path}: not found, so the classes go by number. Add it to give them their names.")
    return [
        example_at(root / "jpg" / f"image_{image:05d}.jpg", labels[image], split)
        for key, split in {"trnid": "train", "valid": "val", "tstid": "test"}.items()
        for image in sorted(numbers(root / "setid.mat", key))
    ]


def _food(root: Path) -> list[Example]:
    return [
        example_at(root / "images" / f"{image}.jpg", label, split)
        for split in ("train", "test")
        for label, images in sorted(read_document(root / "meta" / f"{split}.json").items())
        for image in sorted(images)
    ]


def _lad(root: Path) -> list[Example]:
    """Its five domains are a taxonomy. Its own splits divide the classes, so none is used."""
    classes, examples = _lad_names(root, "label_list.txt"), []
    for _, label, rest in fields(root / "LAD_annotations" / "images.txt", 3, ","):
        # The box between the label and the path has commas of its own.
        file = root / "LAD_images" / rest.rsplit(",", 1)[1].strip()
        domain = _DOMAINS.get(label.removeprefix("Label_")[:1], "other")
        examples.append(example_at(file, classes[label], ancestors=(domain,)))
    return examples


def _lad_attributes(root: Path) -> Attributes:
    classes, marks = _lad_names(root, "label_list.txt"), defaultdict(list)
    phrases = list(_lad_names(root, "attribute_list.txt").values())
    for label, rest in fields(root / "LAD_annotations" / "attributes.txt", 2, ","):
        values = rest.rsplit("[", 1)[1].rstrip("]").split()
        marks[classes[label]].append(np.array(values, dtype=float).reshape(len(phrases)))
    return list(marks), phrases, np.array([np.mean(one, axis=0) for one in marks.values()], "f")


def _lad_names(root: Path, file: str) -> dict[str, str]:
    """Map ids to English names, adding the id where domains share a name."""
    rows = fields(root / "LAD_annotations" / file, 2, ",")
    names = {key: rest.split(",")[0].strip() for key, rest in rows}
    uses = Counter(names.values())
    return {key: name if uses[name] == 1 else f"{name} ({key})" for key, name in names.items()}


def _coop_files(root: Path) -> list[Path]:
    # UCF-101's frames are class folders, but related clips would flatter any other split of them.
    homes = [one.parent for one in (root, root.resolve()) if one.name == "UCF-101-midframes"]
    return sorted([*homes, root][0].glob("split_zhou_*.json"))


def _coop(root: Path) -> list[Example]:
    """The paths in a split file start in its own folder, or in one just inside that."""
    file = _coop_files(root)[0]
    lists = read_document(file)
    rows = [(split, path, name) for split in SPLITS for path, _, name in lists[split]]
    for folder in (file.parent, *subfolders(file.parent)):
        if any((folder / path).is_file() for _, path, _ in rows[:: 1 + len(rows) // 50]):
            return [example_at(folder / path, name, split) for split, path, name in rows]
    raise ValueError(f"the images that {file.name} lists are not beside it")
