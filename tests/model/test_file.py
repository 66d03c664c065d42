import json
import pickle
import shutil
from pathlib import Path

import by_hand
import numpy as np
import pytest
import safetensors.numpy
import toy
from hypothesis import given
from hypothesis import strategies as st
from tiny_encoders import by_the_manual

import whytree
from whytree import WhytreeError

FORMATS = Path(__file__).parents[1] / "formats"
FORMAT = max(int(folder.name) for folder in FORMATS.iterdir())
ON_ONNX = ["--set", "encoder.runtime=onnxruntime", "--device", "cpu", "--precision", "float32"]
PETS = by_hand.pets("routed", class_bias=by_hand.floats([1, 2, 3]), beam=2)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "good.whytree"
    by_hand.loaded(PETS).save(path)
    return path


@pytest.fixture
def from_cache(cli, tmp_path, monkeypatch):
    """Predict a picture whose features a format's cache holds, where no network can run."""

    def predict(version, model, *flags):
        cache = shutil.copytree(FORMATS / version / "cache", tmp_path / model)
        monkeypatch.setenv("WHYTREE_CACHE", str(cache))
        model, flags = FORMATS / version / model, (*flags, *ON_ONNX, "--scores", "--json")
        return cli("predict", model, tmp_path / "flag.ppm", *flags).json[0]

    monkeypatch.delattr("onnxruntime.InferenceSession")
    (tmp_path / "flag.ppm").write_bytes(b"P6 2 1 255\n\xff\0\0\0\0\xff")
    return predict


def tampered(saved, change):
    header, tensors = by_hand.read(saved)
    change(header, tensors)
    return by_hand.write(saved.with_name("bad.whytree"), header, tensors)


def test_a_model_comes_back_whole(saved, tmp_path):
    whytree.load(saved).save(tmp_path / "again.whytree")
    assert (tmp_path / "again.whytree").read_bytes() == saved.read_bytes()
    expected = by_hand.loaded(PETS).predict_proba(by_hand.IMAGE)
    assert whytree.load(saved).predict_proba(by_hand.IMAGE) == pytest.approx(expected)


def test_a_name_that_is_no_unicode_comes_back():
    """Python reads a folder so, whose name is in another encoding."""
    assert by_hand.loaded(by_hand.identity(["caf\udce9", "tea"])).classes_[0] == "caf\udce9"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_files_of_every_format_still_open_and_answer_alike(version, cli):
    folder = FORMATS / str(version)
    expected = json.loads((folder / "explanations.json").read_text())
    got = cli("explain", folder / "model.whytree", folder / "images.npz", "--json").json
    assert [one["label"] for one in got] == [one["label"] for one in expected]
    for ours, theirs in zip(got, expected, strict=True):
        assert ours.keys() >= theirs.keys()
        assert ours["probability"] == pytest.approx(theirs["probability"], abs=1e-5)
        assert [s["score"] for s in ours["path"]] == pytest.approx(
            [s["score"] for s in theirs["path"]], abs=1e-4
        )
    assert whytree.load(folder / "model.whytree").nec == 3


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_configs_of_every_format_still_fit(version, cli, tmp_path):
    folder = shutil.copytree(FORMATS / str(version), tmp_path / "old")
    cli("fit", folder / "images.npz", "--config", folder / "config.yaml", "-o", tmp_path / "m")
    assert whytree.load(tmp_path / "m").to_dict()["nec"] <= 3


def test_a_config_that_says_concept_labels_gives_its_marks(cli, tmp_path):
    folder = shutil.copytree(FORMATS / "2", tmp_path / "old")
    config = folder / "config.yaml"
    config.write_text(config.read_text().replace("marks:", "concept_labels:"))
    cli("fit", folder / "images.npz", "--config", config, "-o", tmp_path / "m")
    assert by_hand.read(tmp_path / "m")[0]["marks"]["concepts"]


def test_a_format_2_model_taught_on_patches_is_exported_and_edited(cli, tmp_path):
    old, photo = FORMATS / "2" / "patches.whytree", toy.SAMPLE / "test" / "cat" / "04.jpg"
    (row,) = cli("predict", old, photo, "--scores", "--json").json
    cli("export", old, "-o", tmp_path / "m.onnx")
    exported = by_the_manual(tmp_path / "m.onnx", photo)["concept_scores"]
    assert exported == pytest.approx([*row["scores"].values()], abs=0.02)

    cli("edit", old, "--drop", "whiskers", "-o", tmp_path / "m")
    del row["scores"]["whiskers"]
    (edited,) = cli("predict", tmp_path / "m", photo, "--scores", "--json").json
    assert edited["scores"] == pytest.approx(row["scores"], abs=1e-5)


@pytest.mark.parametrize("version", ["2", "3"])
def test_every_kind_of_word_is_kept_with_its_marks_and_edits(version, tmp_path):
    whytree.load(FORMATS / version / "model.whytree").save(tmp_path / "m")
    shown = whytree.load(tmp_path / "m").to_dict()
    assert {one["basis"] for one in shown["concepts"].values()} == {"phrase", "answer", "taught"}
    assert shown["nodes"][0]["name"] == "things"
    assert by_hand.read(tmp_path / "m")[0]["marks"]["concepts"]


def test_format_2_concepts_taught_on_patches_score_alike_from_its_cache(from_cache):
    scores = from_cache("2", "patches.whytree")["scores"]
    assert scores["whiskers"] == pytest.approx(0.38595, abs=1e-4)


def test_format_3_parts_clicks_and_labels_score_alike_from_its_cache(from_cache, cli, tmp_path):
    scores = from_cache("3", "parts.whytree")["scores"]
    assert scores["feathers"] == pytest.approx(0.03101, abs=1e-4)
    cli("show", FORMATS / "3" / "parts.whytree", "-o", tmp_path / "tree.svg")
    assert "<image" in (tmp_path / "tree.svg").read_text()

    row = from_cache("3", "labels.whytree", "--coverage", 0.8)
    assert row["scores"] == pytest.approx({"dent": 0.94796, "dark ground": 0.10647}, abs=1e-3)
    assert row["probabilities"] == pytest.approx({"dent": 0.34826, "rust": 0.01087}, abs=1e-3)
    whytree.load(FORMATS / "3" / "labels.whytree").save(tmp_path / "m")
    header, tensors = by_hand.read(tmp_path / "m")
    assert (len(tensors["marks.places"]), tensors["marks.checked"].sum()) == (5, 17)
    assert sum(name.startswith("label:") for name in header["marks"]["concepts"]) == 1


FIGURES = {"scheme": "val", "images": 9, "balanced_accuracy": 1, "probe": None}
NARROW = {"familiarity.centroids": np.ones((3, 2), np.float32)}
DAMAGE = {
    "NaN": lambda h, t: t["class_bias"].fill(np.nan),
    "wrong shape": lambda h, t: t.update({"nodes.1.weights": np.zeros((2, 5), np.float32)}),
    "unknown kind": lambda h, t: h["bank"]["blocks"][0].update(kind="base"),
    "lacks a node's concept": lambda h, t: h["nodes"][0].update(concepts=["fur", "fins"]),
    "not positive": lambda h, t: t["nodes.0.spread"].fill(0),
    "each class once": lambda h, t: h.update(tree=[[0, 1], [0, 1]]),
    "nodes disagree": lambda h, t: h.update(tree=[0, 1, 2]),
    "stands twice": lambda h, t: h.update(classes=["a", "a", "b"]),
    "malformed": lambda h, t: t.pop("nodes.1.bias"),
    "held_out.accuracy": lambda h, t: h["card"].update(held_out=FIGURES | {"accuracy": "high"}),
    "damaged": lambda h, t: (h.update(familiarity={"familiar_above": 0}), t.update(NARROW)),
    "newer whytree": lambda h, t: h.update(format=FORMAT + 1, tree=None),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_refused_by_name(saved, cause, refused):
    message = refused("show", tampered(saved, DAMAGE[cause]))
    assert "bad.whytree" in message
    assert cause in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a whytree model"),
        (b"a note to self", "not a whytree model"),
        (pickle.dumps({"a": 1}), "not a whytree model"),
        (safetensors.numpy.save({"a": np.zeros(1)}), "not a whytree model"),
        ((2**32).to_bytes(8, "little") + b"{", "over the limit"),
        (safetensors.numpy.save({}, {"whytree": "[" * 100_000}), "damaged"),
    ],
    ids=["empty", "text", "pickle", "other tensors", "huge header", "deep header"],
)
def test_other_files_are_refused(tmp_path, refused, content, cause):
    (tmp_path / "x").write_bytes(content)
    assert cause in refused("show", tmp_path / "x")


def test_a_missing_file_and_a_folder_are_refused(tmp_path, refused):
    assert "no such file" in refused("show", tmp_path / "none")
    assert "not a whytree model" in refused("show", tmp_path)


@given(share=st.floats(0, 1, exclude_max=True))
def test_a_file_cut_short_anywhere_is_refused(saved, share):
    cut = saved.with_name("cut.whytree")
    cut.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(WhytreeError, match="cut.whytree"):
        whytree.load(cut)


@given(share=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_a_flipped_bit_anywhere_is_refused_or_changes_nothing(saved, share, bit):
    content = bytearray(saved.read_bytes())
    content[int(share * len(content))] ^= 1 << bit
    (flipped := saved.with_name("flipped.whytree")).write_bytes(content)
    try:
        whytree.load(flipped).save(flipped)
    except WhytreeError:
        return
    assert flipped.read_bytes() == saved.read_bytes()  # It hit the header's padding.


def test_a_flipped_bit_in_a_tensor_is_called_damage(saved, refused):
    content = saved.read_bytes()
    (flipped := saved.with_name("x.whytree")).write_bytes(
        content[:-4] + bytes([content[-4] ^ 1]) + content[-3:]
    )
    assert "damaged (its checksum is wrong)" in refused("show", flipped)


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=6,
)


@pytest.mark.parametrize(
    "key", ["encoder", "classes", "tree", "nodes", "beam", "bank", "familiarity", "card"]
)
@given(value=ANY_JSON)
def test_any_header_is_refused_or_works(saved, key, value):
    try:
        model = whytree.load(tampered(saved, lambda header, _: header.update({key: value})))
    except WhytreeError:
        return
    assert model.explain(by_hand.IMAGE)[0].label in model.classes_
