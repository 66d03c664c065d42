"""Oxford Flowers-102, with its official split."""

from pathlib import Path

from whytree.data.documents import read_document
from whytree.data.examples import example_at
from whytree.data.layouts.contents import Contents
from whytree.errors import warn
from whytree.research.layouts import coop
from whytree.research.layouts.lists import consistent, damaged

NAME = "Flowers-102"
_SPLITS = {"trnid": "train", "valid": "val", "tstid": "test"}


def matches(root: Path) -> bool:
    """Say whether the folder holds this data set, unless CoOp's is the only split it has."""
    own_split = (root / "setid.mat").is_file()
    return (root / "imagelabels.mat").is_file() and (own_split or not coop.matches(root))


def read(root: Path) -> Contents:
    """Read the images. The download has no class names; `cat_to_name.json` supplies them."""
    with consistent(root):
        numbers = _numbers(root / "imagelabels.mat", "labels")
        names = _names(root / "cat_to_name.json", numbers)
        labels = {image: names[str(number)] for image, number in enumerate(numbers, start=1)}
        examples = [
            example_at(root / "jpg" / f"image_{image:05d}.jpg", labels[image], split)
            for key, split in _SPLITS.items()
            for image in sorted(_numbers(root / "setid.mat", key))
        ]
        return Contents(examples)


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
