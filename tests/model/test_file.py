import json
import pickle
import shutil
from pathlib import Path

import by_hand
import numpy as np
import pytest
import safetensors
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

import whytree
from whytree import WhytreeError
from whytree.model.explaining import explain
from whytree.model.file import FORMAT, checksum, load_model, save_model

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "good.whytree"
    save_model(by_hand.model("routed", class_bias=[1, 2, 3], beam=2), path)
    return path


def tampered(saved, change):
    with safetensors.safe_open(saved, "numpy") as file:
        header = json.loads(file.metadata()["whytree"])
    tensors = safetensors.numpy.load_file(saved)
    change(header, tensors)
    header["checksum"] = checksum(header, tensors)
    path = saved.with_name("bad.whytree")
    safetensors.numpy.save_file(tensors, path, {"whytree": json.dumps(header)})
    return path


def test_a_model_comes_back_whole(saved, tmp_path):
    save_model(load_model(saved), tmp_path / "again.whytree")
    assert (tmp_path / "again.whytree").read_bytes() == saved.read_bytes()
    expected = by_hand.model("routed", class_bias=[1, 2, 3]).probabilities(by_hand.IMAGE)
    assert load_model(saved).probabilities(by_hand.IMAGE) == pytest.approx(expected)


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
    assert load_model(tmp_path / "m").nec <= 3


@pytest.mark.parametrize("version", ["2", "3"])
def test_every_kind_of_word_is_kept_with_its_marks_and_edits(version):
    model = load_model(FORMATS / version / "model.whytree")
    assert {part.basis for part in model.bank.blocks} == {"phrase", "answer", "taught"}
    assert (model.marks is not None, model.tree.names[0]) == (True, "things")


def test_format_2_concepts_taught_on_patches_score_alike_from_its_cache(cli, tmp_path, monkeypatch):
    cache = shutil.copytree(FORMATS / "2" / "cache", tmp_path / "cache")
    monkeypatch.setenv("WHYTREE_CACHE", str(cache))
    monkeypatch.delattr("whytree.encode.encoder.Encoder._load_tower")
    (tmp_path / "flag.ppm").write_bytes(b"P6 2 1 255\n\xff\0\0\0\0\xff")
    flags = ["--set", "encoder.runtime=torch", "--device", "cpu", "--precision", "float32"]
    model = FORMATS / "2" / "patches.whytree"
    (row,) = cli("predict", model, tmp_path / "flag.ppm", "--scores", "--json", *flags).json
    assert row["scores"]["whiskers"] == pytest.approx(0.38595, abs=1e-4)


def test_format_3_parts_clicks_and_labels_score_alike_from_its_cache(cli, tmp_path, monkeypatch):
    cache = shutil.copytree(FORMATS / "3" / "cache", tmp_path / "cache")
    monkeypatch.setenv("WHYTREE_CACHE", str(cache))
    monkeypatch.delattr("whytree.encode.encoder.Encoder._load_tower")
    (tmp_path / "flag.ppm").write_bytes(b"P6 2 1 255\n\xff\0\0\0\0\xff")
    flags = ["--set", "encoder.runtime=onnxruntime", "--device", "cpu", "--precision", "float32"]
    model = FORMATS / "3" / "parts.whytree"
    (row,) = cli("predict", model, tmp_path / "flag.ppm", "--scores", "--json", *flags).json
    assert row["scores"]["feathers"] == pytest.approx(0.03101, abs=1e-4)
    cli("show", model, "-o", tmp_path / "tree.svg")
    assert "<image" in (tmp_path / "tree.svg").read_text()

    model = FORMATS / "3" / "labels.whytree"
    flags += ["--scores", "--coverage", 0.8]
    (row,) = cli("predict", model, tmp_path / "flag.ppm", "--json", *flags).json
    assert row["scores"] == pytest.approx({"dent": 0.94796, "dark ground": 0.10647}, abs=1e-3)
    assert row["probabilities"] == pytest.approx({"dent": 0.34826, "rust": 0.01087}, abs=1e-3)
    marks = load_model(model).marks
    assert (len(marks.places), marks.checked.sum(), marks.is_label.sum()) == (5, 17, 1)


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
    "held_out.accuracy": lambda h, t: h["card"].update(held_out={"accuracy": "high"}),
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
        load_model(cut)


@given(share=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_a_flipped_bit_anywhere_is_refused_or_changes_nothing(saved, share, bit):
    content = bytearray(saved.read_bytes())
    content[int(share * len(content))] ^= 1 << bit
    (flipped := saved.with_name("flipped.whytree")).write_bytes(content)
    try:
        save_model(load_model(flipped), flipped)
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
        model = load_model(tampered(saved, lambda header, _: header.update({key: value})))
    except WhytreeError:
        return
    assert explain(model, by_hand.IMAGE, ["a"])[0].label in model.classes
