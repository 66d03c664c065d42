import json
import shutil
from dataclasses import replace

import pytest
import tiny_encoders
from safetensors.numpy import load_file, save_file

from whytree.encode import hub
from whytree.encode.checkpoint import read_checkpoint
from whytree.encode.encoder import DEFAULT_BACKBONE, Encoder, same_backbone
from whytree.errors import WhytreeError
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


def pickled_weights(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")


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
        (pickled_weights, "has no weights in safetensors"),
        (half_the_weights, "cannot be loaded"),
        (a_missing_layer, "lacks 1 weights"),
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
