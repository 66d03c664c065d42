"""Finding a data set under `--data`, as two embedding files that all its runs share."""

from dataclasses import dataclass
from pathlib import Path

from whytree.data.dataset import Example, SplitName
from whytree.data.discovery import open_dataset
from whytree.data.embeddings import Embeddings, write_embedding_stream
from whytree.encode.embed import embed_stream
from whytree.encode.encoder import Encoder
from whytree.experiments.plan import MissingInputError
from whytree.settings.encoder import EncoderSettings


@dataclass(frozen=True)
class Splits:
    train: Path
    test: Path


def find_splits(
    name: str, pattern: str | None, data: Path, cache: Path, encoder: EncoderSettings
) -> Splits:
    """`NAME-train.npz` and `NAME-test.npz`, or else the images at `NAME` or `pattern`, encoded."""
    splits = Splits(data / f"{name}-train.npz", data / f"{name}-test.npz")
    if splits.train.is_file() and splits.test.is_file():
        return splits
    others = sorted(path for path in data.iterdir() if pattern and path.match(pattern))
    place = next((p for p in (data / name, data / f"{name}.csv", *others) if p.exists()), None)
    if place is None:
        raise MissingInputError(
            f"there is no {name}-train.npz with {name}-test.npz, and no {name}/"
        )
    examples = _examples(place)
    # The encoder's own cache makes this quick the second time, and notices changed images.
    splits = Splits(cache / splits.train.name, cache / splits.test.name)
    loaded = Encoder(encoder)
    for path, images in zip((splits.train, splits.test), examples, strict=True):
        write_embedding_stream(path, embed_stream(loaded, images, total=len(images)))
    return splits


def _examples(place: Path) -> tuple[list[Example], list[Example]]:
    """Training and test images. `val` stands in for a missing `test`, and otherwise trains."""
    found = open_dataset(place, training=True).splits
    tested: SplitName = "test" if "test" in found else "val"
    if tested not in found:
        raise MissingInputError(f"{place.name} has no test split")
    train: list[Example] = []
    test: list[Example] = []
    for name, split in found.items():
        if not isinstance(split, Embeddings):
            (test if name == tested else train).extend(split)
    return train, test
