"""Oxford Flowers-102, with its official split."""

from pathlib import Path

from whytree.data.documents import read_document
from whytree.data.examples import SplitName, example_at
from whytree.data.image_set import ImageSet
from whytree.errors import warn
from whytree.research.layouts import coop
from whytree.research.layouts.lists import consistent, damaged

NAME = "Flowers-102"
_SPLITS: dict[str, SplitName] = {"trnid": "train", "valid": "val", "tstid": "test"}


def matches(root: Path) -> bool:
    """Say whether the folder holds this data set, unless CoOp's is the only split it has."""
    own_split = (root / "setid.mat").is_file()
    return (root / "imagelabels.mat").is_file() and (own_split or not coop.matches(root))


def read(root: Path) -> ImageSet:
    """Read the images. The download has no class names; `cat_to_name.json` supplies them."""
    with consistent(root):
        numbers = _numbers(root / "imagelabels.mat", "labels")
        names = _names(root / "cat_to_name.json", numbers)
        labels = {image: names[str(number)] for image, number in enumerate(numbers, start=1)}
        if (root / "setid.mat").is_file():
            splits = {split: _numbers(root / "setid.mat", key) for key, split in _SPLITS.items()}
        else:
            warn(f"{root}: has neither setid.mat nor CoOp's split file, so it has no splits.")
            splits = {"train": list(labels)}
        return ImageSet.of_rows(
            (split, example_at(root / "jpg" / f"image_{image:05d}.jpg", labels[image]))
            for split, images in splits.items()
            for image in sorted(images)
        )


def _numbers(path: Path, key: str) -> list[int]:
    from scipy.io import loadmat

    try:
        return [int(number) for number in loadmat(path, variable_names=[key])[key].ravel()]
    except Exception:  # SciPy raises many kinds of error on a damaged file.
        raise damaged(path, f"it is missing, damaged, or has no {key!r}") from None


def _names(path: Path, numbers: list[int]) -> dict[str, str]:
    if path.is_file():
        return dict(read_document(path))
    warn(f"{path}: not found, so the classes go by number. Add it to give them their names.")
    return {str(number): str(number) for number in numbers}
