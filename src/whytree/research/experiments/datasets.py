"""Finding a data set under `--data`, as two embedding files that all its runs share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from whytree.data.embeddings import EmbeddingFile, write_embedding_stream
from whytree.data.reading import read_images
from whytree.encode.embed import encode_in_batches
from whytree.encode.encoder import Encoder
from whytree.research.experiments.catalogue import read_catalogue
from whytree.research.experiments.plan import MissingInputError
from whytree.settings.encoder import EncoderSettings

_SAMPLE = Path(__file__).parents[2] / "sample"


@dataclass(frozen=True)
class Splits:
    train: Path
    test: Path

    @classmethod
    def named(cls, name: str, folder: Path) -> Self:
        return cls(folder / f"{name}-train.npz", folder / f"{name}-test.npz")


def find_splits(
    name: str, pattern: str | None, data: Path, cache: Path, encoder: EncoderSettings
) -> Splits:
    """`NAME-train.npz` and `NAME-test.npz`, or else the images at `NAME` or `pattern`, encoded."""
    splits = Splits.named(name, data)
    if splits.train.is_file() and splits.test.is_file():
        return splits
    others = sorted(path for path in data.iterdir() if pattern and path.match(pattern))
    bundled = [_SAMPLE] if name == _SAMPLE.name else []
    places = (data / name, data / f"{name}.csv", *others, *bundled)
    place = next(filter(Path.exists, places), None)
    if place is None:
        advice = f"; `whytree download {name} -o FOLDER` gets it" * (name in read_catalogue())
        raise MissingInputError(
            f"there is no {name}-train.npz with {name}-test.npz, and no {name}/{advice}"
        )
    splits = Splits.named(name, cache)
    encode_splits(place, splits, encoder)
    return splits


def encode_splits(place: Path, splits: Splits, encoder: EncoderSettings) -> None:
    """The encoder's own cache makes this quick the second time, and notices changed images."""
    images, loaded = read_images(place, training=True), Encoder(encoder)
    # `val` stands in for a missing `test`, and otherwise trains.
    tested = "test" if "test" in images.splits else "val"
    if tested not in images.splits:
        raise MissingInputError(f"{place.name} has no test split")
    train = images.split("train", "val") if tested == "test" else images.split("train")
    loaded = loaded.ranged_on(train.sources or ())
    for path, own in ((splits.train, train), (splits.test, images.split(tested))):
        batches = map(EmbeddingFile.of, encode_in_batches(loaded, own))
        write_embedding_stream(path, (batch._replace(splits=None) for batch in batches))
