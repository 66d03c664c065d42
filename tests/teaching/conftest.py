import marked_world as world
import pytest
import toy

from whytree import ConceptFlowClassifier


@pytest.fixture(scope="package")
def files(tmp_path_factory):
    """The marked world's embeddings and marks, and its models with no marks and with all."""
    folder = tmp_path_factory.mktemp("marked")
    toy.written(folder / "concepts.npz", world.phrases())
    for prefix, rates in (("", world.RATES), ("rarer-", world.RARER)):
        for seed, split in enumerate(("train", "test")):
            data, marks = world.images(seed=seed, rates=rates)
            toy.written(folder / f"{prefix}{split}.npz", data)
            world.write_marks(folder / f"{prefix}{split}.csv", data, marks)
    for name, data in {"plain": "train", "taught": "train", "rarer": "rarer-train"}.items():
        classifier = ConceptFlowClassifier(
            concepts=folder / "concepts.npz", settings={"holdout.enough": 60}
        )
        marks = None if name == "plain" else folder / f"{data}.csv"
        classifier.fit(folder / f"{data}.npz", marks=marks).save(folder / f"{name}.whytree")
    return folder
