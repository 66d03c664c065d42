"""From features, ONNX Runtime gives what `predict` and `explain` give."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import toy

import whytree

FORMATS = Path(__file__).parents[1] / "formats"


def unit_rows(rows):
    return np.float32(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def mixtures(vectors):
    """Images, blends of two and noise, so that each kind of answer comes up."""
    random = np.random.default_rng(0)
    first, second = vectors[random.integers(len(vectors), size=(2, 120))]
    noise = unit_rows(random.normal(size=first.shape)) * np.linspace(0, 1.3, 120)[:, None] ** 4
    return unit_rows(first + second * random.choice([0, 0.5, 1], (120, 1)) + noise)


@pytest.fixture(scope="module")
def models(tmp_path_factory, toy_files):
    folder, train = tmp_path_factory.mktemp("models"), toy.images(per_class=12, noise=0.25)
    names = np.array(train.classes)[train.labels]
    several = [[trait in toy.TRAITS[name] for trait in ("fur", "hooves", "beak")] for name in names]
    for name, labels, settings in [
        ("tree", names, {}),
        ("normal", names, {"normal": "cat"}),
        ("labels", np.array(several, int), {}),
    ]:
        settings = {"holdout.enough": 30, **settings}
        classifier = whytree.ConceptFlowClassifier(
            concepts=toy_files / "concepts.npz", nec=3, settings=settings
        )
        classifier.fit(train.vectors, labels).save(folder / name)
    for name, method, settings in [
        ("routed", "cfm", {"training.epochs": 20, "concepts": toy_files / "concepts.npz"}),
        ("greedy", "nbdt", {"nbdt.inference": "hard"}),
    ]:
        settings = {"holdout.enough": 30, **settings}
        classifier = whytree.ConceptFlowClassifier(method=method, settings=settings)
        classifier.fit(train.vectors, names).save(folder / name)
    return folder


def exported(cli, model, folder, *flags):
    cli("export", model, "--head-only", "-o", folder / "m.onnx", *flags)
    onnx.checker.check_model(folder / "m.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "m.onnx")
    about = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(None, inputs), strict=True)), about


def assert_same_answers(cli, model, vectors, folder, flags):
    np.savez(images := folder / "new.npz", embeddings=vectors)
    run, about = exported(cli, model, folder, *flags)
    found, classes = run({"embedding": vectors}), np.array(about["classes"])
    rows = cli("predict", model, images, "--scores", "--json", *flags).json
    for number, row in enumerate(rows):
        ours = {name: values[number] for name, values in found.items()}
        stop = ours.get("stopped_at", -1)
        assert (classes[ours["label"]] if stop < 0 else about["nodes"][stop]) == row["label"]
        assert ours["probability"] == pytest.approx(row["probability"], abs=1e-4)
        assert ours["concept_scores"] == pytest.approx([*row["scores"].values()], abs=1e-4)
        for key in "explained", "unfamiliar", "review":
            assert ours.get(key) == row.get(key), key
        for key in {"set", "labels"} & {*row, *ours}:
            assert {*classes[np.flatnonzero(ours[key])]} == {*row[key]}, key
    assert len({row["label"] for row in rows}) > 1
    return rows


@pytest.mark.parametrize(
    ("model", "flags", "varied"),
    [
        ("tree", "", "explained"),
        ("tree", "--coverage 0.9 --reasons-only", "review"),
        ("tree", "--coverage 0.9 --set inference.stop_below=0.9", "stopped"),
        ("normal", "--coverage 0.9", "explained"),
        ("normal", "--set inference.stop_below=0.9", "review"),
        ("labels", "--coverage 0.9", "review"),
        ("labels", "--reasons-only", "labels"),
        ("routed", "--set inference.beam=2 --set inference.threshold=0.7", "unfamiliar"),
        ("greedy", "--coverage 0.9", "review"),
    ],
)
def test_the_answers_are_those_of_predict(cli, models, tmp_path, model, flags, varied):
    vectors = mixtures(toy.images(per_class=5, seed=2).vectors)
    rows = assert_same_answers(cli, models / model, vectors, tmp_path, flags.split())
    assert len({str(row[varied]) for row in rows}) > 1


@pytest.mark.parametrize("version", "12")
def test_so_are_an_older_model_s_and_its_reasons(cli, tmp_path, version):
    model = FORMATS / version / "model.whytree"
    vectors = mixtures(np.load(FORMATS / version / "images.npz")["embeddings"].astype(np.float32))
    assert_same_answers(cli, model, vectors, tmp_path, [])
    run, about = exported(cli, model, tmp_path)
    found = run({"embedding": vectors})["present"]
    for present, told in zip(found, whytree.load(model).explain(vectors), strict=True):
        for reason in (reason for step in told.path for reason in step.reasons):
            assert present[about["concepts"].index(reason.concept)] == reason.present


def test_a_hand_over_that_the_model_cannot_give_is_refused(refused, models, tmp_path):
    line = refused("export", models / "tree", "-o", tmp_path / "m.onnx", "--coverage", 0.9999)
    assert "too few" in line
    assert not (tmp_path / "m.onnx").exists()
