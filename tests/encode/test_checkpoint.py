import json
import pickle
import shutil
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import tiny_encoders
import torch
import transformers
from safetensors.numpy import load_file, save_file

from whytree import WhytreeError
from whytree.encode import hub
from whytree.encode.checkpoint import read_checkpoint
from whytree.encode.encoder import DEFAULT_BACKBONE, Encoder, same_backbone
from whytree.encode.hub import SAFETENSORS
from whytree.model.record import EncoderRecord
from whytree.settings.encoder import EncoderSettings


@pytest.fixture
def folder(checkpoints, tmp_path):
    return shutil.copytree(checkpoints["clip"], tmp_path / "copy")


def change(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def test_what_is_written_out_about_the_default_matches_its_files():
    default = Encoder().checkpoint
    assert read_checkpoint(default.name, default.folder, default.folder.name) == default
    from_its_file = replace(default, name=str(default.folder)).logit_scale
    assert default.logit_scale == pytest.approx(from_its_file)


@pytest.mark.parametrize(
    "name",
    ["./absent", "../a/b", "/no/such", "~/absent", "absent", "models/absent", "a/b/c", "a b/c"],
)
def test_a_missing_path_is_never_downloaded(name, tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hub, "import_hub", lambda: pytest.fail("the hub was asked"))
    with pytest.raises(WhytreeError, match="there is no such folder"):
        Encoder(EncoderSettings(backbone=name)).record()


def test_names_of_one_encoder(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    assert same_backbone("copy/", str(folder))
    assert same_backbone("Google/SigLIP-base-patch16-224", DEFAULT_BACKBONE)
    assert not same_backbone("google/siglip-base-patch16-256", DEFAULT_BACKBONE)


def pickle_the_weights(folder, **more):
    weights = {name: torch.tensor(one) for name, one in load_file(folder / SAFETENSORS).items()}
    # CLIP's own file holds this buffer too, which transformers has since dropped.
    weights["text_model.embeddings.position_ids"] = torch.arange(77)[None]
    torch.save(weights | more, folder / "pytorch_model.bin")
    (folder / SAFETENSORS).unlink()


def test_weights_in_a_bin_file_give_the_same_and_identify_the_folder(tiny, folder, scenes):
    pickle_the_weights(folder)
    encoder = tiny(backbone=str(folder))
    assert np.allclose(encoder.encode_images(scenes), tiny().encode_images(scenes), atol=1e-6)
    assert np.allclose(encoder.encode_texts(["red"]), tiny().encode_texts(["red"]), atol=1e-6)
    assert encoder.logit_scale == tiny().logit_scale == pytest.approx(1 / 0.07, rel=1e-3)
    torch.save({}, folder / "pytorch_model.bin")
    assert tiny(backbone=str(folder)).record().revision != encoder.record().revision


def test_shards_in_bfloat16_are_read(tiny, folder, scenes):
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.bfloat16)
    (folder / SAFETENSORS).unlink()
    model.save_pretrained(folder, max_shard_size="40KB")
    assert len(list(folder.glob("*.safetensors"))) > 1
    found = tiny(backbone=str(folder)).encode_images(scenes)
    np.testing.assert_allclose(found, tiny().encode_images(scenes), atol=0.02)


def test_clip_s_older_tokenizer_files_are_read(tiny, folder):
    vocabulary = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    (folder / "tokenizer.json").rename(folder / "merges.txt").write_text("#version: 0.2\n")
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    found = tiny(backbone=str(folder)).encode_texts(["it's 3-5"])
    assert np.array_equal(found, tiny().encode_texts(["it's 3-5"]))


def test_a_bin_file_beside_safetensors_leaves_the_revision_as_it_was(tiny, folder):
    (folder / "pytorch_model.bin").write_bytes(b"never read")
    assert tiny(backbone=str(folder)).record().revision == tiny().record().revision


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
def test_an_unusable_checkpoint_gets_one_line(tiny, folder, scenes, spoil, message):
    spoil(folder)
    with pytest.raises(WhytreeError, match=message) as caught:
        tiny(backbone=str(folder)).encode_images(scenes)
    assert "\n" not in str(caught.value)


def test_a_checkpoint_s_own_code_is_not_run(tiny, folder, scenes):
    (folder / "custom.py").write_text("raise SystemExit('it ran')")
    change(folder / "config.json", auto_map={"AutoModel": "custom.Model"})
    assert (tiny(backbone=str(folder)).encode_images(scenes) == tiny().encode_images(scenes)).all()


class TestForRecord:
    def test_it_restores_the_encoder_and_its_precision(self, tiny):
        record = tiny(precision="float32").record()
        assert Encoder.for_record(record, EncoderSettings()).record() == record

    def test_a_model_keeps_the_filter_that_it_was_fitted_with(self, tiny):
        record = tiny().record()
        record.preprocessing["resample"] = "lanczos"
        encoder = pickle.loads(pickle.dumps(Encoder.for_record(record, tiny().settings)))
        assert encoder.checkpoint.preprocessing.resample == "lanczos"

    def test_another_encoder_is_refused(self, tiny):
        with pytest.raises(WhytreeError, match="fitted with the encoder .*clip, not google"):
            Encoder.for_record(tiny().record(), EncoderSettings(backbone=DEFAULT_BACKBONE))

    def test_a_folder_may_move_but_not_change(self, tiny, folder):
        record, moved = tiny().record(), EncoderSettings(backbone=str(folder))
        assert Encoder.for_record(record, moved).record() == replace(record, name=str(folder))
        tiny_encoders.tiny_clip(folder, seed=1)
        with pytest.raises(WhytreeError, match="the encoder has changed"):
            Encoder.for_record(record, moved).record()

    def test_a_model_of_plain_vectors_has_none(self):
        with pytest.raises(WhytreeError, match="has no encoder"):
            Encoder.for_record(EncoderRecord(""), EncoderSettings())
