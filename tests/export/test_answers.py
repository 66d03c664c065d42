"""From features, ONNX Runtime gives what `predict` and `explain` give."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import toy
from scipy.ndimage import gaussian_filter
from toy_models import toy_model

import whytree
from whytree.arrays import unit_rows
from whytree.data.features import Features
from whytree.data.grids import TokenGrids
from whytree.model.bank import Bank
from whytree.model.coverage import HeldOutPredictions
from whytree.model.file import save_model
from whytree.model.kinds.parts import Parts, Support
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.tree import Tree

FORMATS = Path(__file__).parents[1] / "formats"


def mixtures(vectors):
    """Images, blends of two and noise, so that each kind of answer comes up."""
    random = np.random.default_rng(0)
    first, second = vectors[random.integers(len(vectors), size=(2, 120))]
    noise = unit_rows(random.normal(size=first.shape)) * np.linspace(0, 1.3, 120)[:, None] ** 4
    return unit_rows(first + second * random.choice([0, 0.5, 1], (120, 1)) + noise)


@pytest.fixture(scope="module")
def models(tmp_path_factory, toy_files):
    folder, train = tmp_path_factory.mktemp("models"), toy.images(per_class=12, noise=0.25)
    names = np.array(train.label_names)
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
    for name, beam in ("routed", None), ("greedy", 1):
        model = toy_model("routed", beam=beam, scaler="per_image", signed=True, unnamed=1)
        held_out = HeldOutPredictions.of(model.probabilities(train.vectors), train.labels)
        save_model(replace(model, held_out=held_out), folder / name)
    return folder


def exported(cli, model, folder, *flags):
    cli("export", model, "--head-only", "-o", folder / "m.onnx", *flags)
    onnx.checker.check_model(folder / "m.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "m.onnx")
    about = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(None, inputs), strict=True)), about


def assert_same_answers(cli, model, vectors, folder, flags):
    images = toy.written(folder / "new.npz", toy.image_set(vectors, [-1] * len(vectors), ()))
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


def test_boxes_follow_places_of_any_shape_on_grids_of_any_size(cli, tmp_path):
    """Each part reads one channel, so that the tokens are its logits."""
    support, shapes = (Support(1.0, 1, 1, 0, 1, ()),) * 2, {"ab": (23, 31), "cd": (1, 9)}
    blocks = [
        Parts(
            tuple(names),
            f"tokens:layer={at + 1}:size=9",
            np.eye(2, dtype=np.float32),
            np.zeros(2, np.float32),
            np.float32([-0.4, -1.6]),
            support,
        )
        for at, names in enumerate(shapes)
    ]
    node = Node.build("dcab", np.eye(4), scaler="gated")
    bank = Bank(tuple(blocks), np.zeros((0, 2), np.float32))
    save_model(Model.build("wxyz", Tree.flat(4), bank, [node]), tmp_path / "model")
    run, about = exported(cli, tmp_path / "model", tmp_path)

    random, size, counts = np.random.default_rng(0), (3100, 2300), set()
    inputs = {"embedding": np.ones((30, 2), np.float32)}
    for block, shape in zip(blocks, shapes.values(), strict=True):
        noise = gaussian_filter(random.normal(size=(30, *shape, 2)), (0, 1, 1, 0))
        levels = np.linspace(-5, 0, 30)[:, None, None, None]
        inputs[block.feature] = np.float32(noise / noise.std() + levels)
    found = run(inputs)["boxes"] * np.tile(size, 2)
    for block in blocks:
        grids = {block.feature: TokenGrids.of(inputs[block.feature], [size] * 30)}
        for ours, theirs in zip(
            found, block.boxes(Features(inputs["embedding"], grids)), strict=True
        ):
            for name, expected in zip(block.names, theirs, strict=True):
                boxes = ours[about["concepts"].index(name)]
                np.testing.assert_allclose(
                    boxes[: len(expected)], np.reshape(expected, (-1, 4)), atol=1.01
                )
                assert not boxes[len(expected) :].any()
                counts.add(len(expected))
    assert {0, 1, 2, 5} <= counts
    assert not run({name: one[:1] for name, one in inputs.items()})["boxes"].any()
