"""Which encoder a name means, the layouts that are read, and those that are refused."""

import json
import shutil
from fractions import Fraction

import numpy as np
import pytest
import tiny_encoders
import torch
import transformers
from safetensors.numpy import load_file, save_file

import whytree
from whytree import WhytreeError

DEFAULT, SAFETENSORS = "google/siglip-base-patch16-224", "model.safetensors"


@pytest.fixture
def folder(checkpoints, tmp_path):
    return shutil.copytree(checkpoints["clip"], tmp_path / "copy")


def change(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


@pytest.mark.parametrize(
    "name",
    ["./absent", "../a/b", "/no/such", "~/absent", "absent", "models/absent", "a/b/c", "a b/c"],
)
def test_a_missing_path_is_never_downloaded(vectors, scenes, name, tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    monkeypatch.chdir(tmp_path)
    for function in ("try_to_load_from_cache", "model_info"):
        monkeypatch.setattr(f"huggingface_hub.{function}", lambda *_, **__: pytest.fail("asked"))
    with pytest.raises(WhytreeError, match="there is no such folder"):
        vectors(scenes, name)


def test_names_of_one_encoder(vectors, folder, tmp_path, monkeypatch):
    """An embedding file passes through `embed` only if it is of the encoder that is named."""

    def of(backbone):
        np.savez(tmp_path / "old.npz", embeddings=np.eye(2, 64), backbone=backbone)
        return tmp_path / "old.npz"

    monkeypatch.chdir(tmp_path)
    assert len(vectors(of(str(folder)), "copy/")) == 2
    assert len(vectors(of("Google/SigLIP-base-patch16-224"), DEFAULT)) == 2
    with pytest.raises(WhytreeError, match="another encoder's vectors"):
        vectors(of("google/siglip-base-patch16-256"), DEFAULT)


def pickle_the_weights(folder, **more):
    weights = {name: torch.tensor(one) for name, one in load_file(folder / SAFETENSORS).items()}
    # CLIP's own file holds this buffer too, which transformers has since dropped.
    weights["text_model.embeddings.position_ids"] = torch.arange(77)[None]
    torch.save(weights | more, folder / "pytorch_model.bin")
    (folder / SAFETENSORS).unlink()


def test_weights_in_a_bin_file_give_the_same_and_identify_the_folder(vectors, folder, scenes):
    pickle_the_weights(folder)
    assert np.allclose(vectors(scenes, folder), vectors(scenes), atol=1e-6)
    assert np.allclose(vectors((), folder, texts=["red"]), vectors(texts=["red"]), atol=1e-6)
    torch.save({}, folder / "pytorch_model.bin")
    with pytest.raises(WhytreeError, match="lacks the weight"):  # The cache is the old one's.
        vectors(scenes, folder)


def test_shards_in_bfloat16_are_read(vectors, folder, scenes):
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.bfloat16)
    (folder / SAFETENSORS).unlink()
    model.save_pretrained(folder, max_shard_size="40KB")
    assert len(list(folder.glob("*.safetensors"))) > 1
    found = vectors(scenes, folder)
    np.testing.assert_allclose(found, vectors(scenes), atol=0.02)


def test_clip_s_older_tokenizer_files_are_read(vectors, folder):
    vocabulary = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    (folder / "tokenizer.json").rename(folder / "merges.txt").write_text("#version: 0.2\n")
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    found = vectors((), folder, texts=["it's 3-5"])
    assert np.array_equal(found, vectors(texts=["it's 3-5"]))


def test_a_bin_file_beside_safetensors_leaves_it_the_same_encoder(vectors, folder, scenes, encoded):
    (folder / "pytorch_model.bin").write_bytes(b"never read")
    assert np.array_equal(vectors(scenes, folder), vectors(scenes))
    assert len(encoded) == 3


def open_clip_format(folder):
    (folder / "preprocessor_config.json").rename(folder / "open_clip_config.json")
    (folder / "config.json").unlink()


def half_the_weights(folder):
    path = folder / "model.safetensors"
    path.write_bytes(path.read_bytes()[:20_000])


def a_missing_layer(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["visual_projection.weight"]
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


def weights_that_are_not_numbers(folder):
    weights = load_file(folder / "model.safetensors")
    weights["visual_projection.weight"] = weights["visual_projection.weight"] * float("nan")
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda at: (at / SAFETENSORS).unlink(), "has no weights"),
        (lambda at: pickle_the_weights(at, note=Fraction(1, 2)), "something other than weights"),
        (open_clip_format, "in open_clip's format"),
        (
            lambda at: change(at / "config.json", model_type=None, pretrained_cfg={}),
            "timm's format",
        ),
        (half_the_weights, "cannot be loaded"),
        (a_missing_layer, "lacks the weight visual_projection"),
        (lambda at: change(at / "config.json", vision_config={}), "cannot be loaded"),
        (weights_that_are_not_numbers, "not numbers"),
        (lambda at: (at / "tokenizer.json").unlink(), "has no tokenizer"),
        (lambda at: (at / "config.json").unlink(), "no usable config.json"),
        (lambda at: (at / "config.json").write_text("{"), "config.json"),
        (lambda at: change(at / "config.json", model_type="bert"), "of type 'bert'"),
        (lambda at: change(at / "preprocessor_config.json", size=None), "cannot be used"),
        (lambda at: change(at / "preprocessor_config.json", image_std=None), "should be numbers"),
        (lambda at: change(at / "preprocessor_config.json", crop_size=99), "crops to more"),
    ],
)
def test_an_unusable_checkpoint_gets_one_line(vectors, folder, scenes, spoil, message):
    spoil(folder)
    with pytest.raises(WhytreeError, match=message) as caught:
        vectors(scenes, folder)
    assert "\n" not in str(caught.value)


def test_a_checkpoint_s_own_code_is_not_run(vectors, folder, scenes):
    (folder / "custom.py").write_text("raise SystemExit('it ran')")
    change(folder / "config.json", auto_map={"AutoModel": "custom.Model"})
    assert (vectors(scenes, folder) == vectors(scenes)).all()


def test_a_model_s_encoder_may_move_but_not_change(fit, cli, refused, folder, scenes):
    command = "predict", fit("clip"), *scenes, "--json"
    assert cli(*command, "--backbone", folder, "--no-cache").json == cli(*command).json
    tiny_encoders.tiny_clip(folder, seed=1)
    assert "the encoder has changed" in refused(*command, "--backbone", folder)
    assert f"clip, not {DEFAULT}" in refused(*command, "--backbone", DEFAULT)


def test_a_model_of_plain_vectors_has_no_encoder(scenes):
    classifier = whytree.ConceptFlowClassifier(method="probe").fit(np.eye(4, 64), [*"abab"])
    with pytest.raises(WhytreeError, match="has no encoder"):
        classifier.predict(scenes)
