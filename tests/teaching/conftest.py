import marked_world as world
import pytest
import toy

from whytree import ConceptFlowClassifier


@pytest.fixture(scope="package")
def files(tmp_path_factory):
    """The marked world's embeddings and marks, and its models with no marks and with all."""
    folder = tmp_path_factory.mktemp("marked")
    toy.written(folder / "concepts.npz", world.phrases())
    for seed, split in enumerate(("train", "test")):
        data, marks = world.images(seed=seed)
        toy.written(folder / f"{split}.npz", data)
        world.write_marks(folder / f"{split}.csv", data, marks)
    for name, marks in (("plain", None), ("taught", folder / "train.csv")):
        classifier = ConceptFlowClassifier(concepts=folder / "concepts.npz")
        classifier.fit(folder / "train.npz", marks=marks).save(folder / f"{name}.whytree")
    return folder
