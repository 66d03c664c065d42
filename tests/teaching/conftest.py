import marked_world as world
import pytest

from whytree.api.fitting import fit
from whytree.data.embeddings import write_embedding_stream
from whytree.settings import Settings


@pytest.fixture(scope="package")
def files(tmp_path_factory):
    """The marked world's embeddings and marks, and its models with no marks and with all."""
    folder = tmp_path_factory.mktemp("marked")
    write_embedding_stream(folder / "concepts.npz", [world.phrases()])
    for seed, split in enumerate(("train", "test")):
        data, marks = world.images(seed=seed)
        write_embedding_stream(folder / f"{split}.npz", [data])
        world.write_marks(folder / f"{split}.csv", data, marks)
    for name, marks in (("plain", None), ("taught", str(folder / "train.csv"))):
        settings = Settings(concepts=str(folder / "concepts.npz"), marks=marks)
        fit(folder / "train.npz", settings).fitted.save(folder / f"{name}.whytree")
    return folder
