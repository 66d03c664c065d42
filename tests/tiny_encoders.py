"""Tiny checkpoints with random weights, pictures for them, and a way to run an export."""

import ast
import io
import re
import string
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

LAYERS = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
VISION = {**LAYERS, "image_size": 32, "patch_size": 8}


def tiny_clip(folder, *, width=16, seed=0, vision=VISION):
    """Write a CLIP checkpoint whose one word is "red"; return its folder."""
    transformers = _seeded_transformers(seed)
    characters = string.ascii_lowercase + string.digits + string.punctuation
    tokens = [*characters, *(f"{c}</w>" for c in characters), "re", "red</w>"]
    tokens += ["<|startoftext|>", "<|endoftext|>"]
    merges = [("r", "e"), ("re", "d</w>")]
    count = len(tokens)
    text = {**LAYERS, "vocab_size": count, "bos_token_id": count - 2, "eos_token_id": count - 1}
    config = transformers.CLIPConfig(text_config=text, vision_config=vision, projection_dim=width)
    vocabulary = {token: index for index, token in enumerate(tokens)}
    side = vision["image_size"]
    return _save(
        folder,
        transformers.CLIPModel(config),
        transformers.CLIPTokenizer(vocab=vocabulary, merges=merges, model_max_length=77),
        transformers.CLIPImageProcessorPil(size={"shortest_edge": side}, crop_size=side),
    )


def tiny_siglip(folder, *, seed=0):
    """Write a SigLIP checkpoint, 32 wide, whose tokens are single characters; return its folder."""
    import sentencepiece

    transformers = _seeded_transformers(seed)
    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([f"{string.ascii_lowercase} {string.digits}"]),
        model_writer=pieces,
        model_type="char",
        vocab_size=40,
        minloglevel=2,
    )
    Path(folder).mkdir(parents=True, exist_ok=True)
    vocabulary = Path(folder, "spiece.model")
    vocabulary.write_bytes(pieces.getvalue())
    text = {**LAYERS, "vocab_size": 40, "bos_token_id": 1, "eos_token_id": 2}
    return _save(
        folder,
        transformers.SiglipModel(transformers.SiglipConfig(text_config=text, vision_config=VISION)),
        transformers.SiglipTokenizer(str(vocabulary), model_input_names=["input_ids"]),
        transformers.SiglipImageProcessorPil(size={"height": 32, "width": 32}),
    )


def tiny_dinov2(folder, *, seed=0, model_type="dinov2", **options):
    """Write a checkpoint, 32 wide, that encodes images only; return its folder."""
    transformers = _seeded_transformers(seed)
    config = transformers.AutoConfig.for_model(model_type, **VISION | options)
    return _save(
        folder,
        transformers.AutoModel.from_config(config),
        transformers.BitImageProcessorPil(size={"shortest_edge": 37}, crop_size=32),
    )


def scene(seed, size):
    """Coloured shapes of many sizes, with detail everywhere."""
    random, picture = np.random.default_rng(seed), Image.new("RGB", (448, 448), "grey")
    for radius in sorted(8 / random.uniform(0.002, 1, 600) ** 0.5, reverse=True):
        circle, colour = (*random.uniform(0, 448, 2), radius), random.integers(256, size=3)
        ImageDraw.Draw(picture).regular_polygon(circle, 5, radius, tuple(colour.tolist()))
    return picture.resize(size)


def spotted(path, colour, seed):
    """Write a mottled grey picture with one small square of that colour."""
    random = np.random.default_rng(seed)
    mottle = Image.fromarray(random.integers(60, 200, (9, 12), dtype=np.uint8))
    picture = mottle.resize((160, 120), Image.Resampling.BICUBIC).convert("RGB")
    x, y = random.integers(20, 100, 2).tolist()
    ImageDraw.Draw(picture).rectangle((x - 6, y - 6, x + 6, y + 6), colour)
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path)
    return path


def watch_networks(monkeypatch):
    """A list that grows by one for every picture, tile or phrase that ONNX Runtime is given."""
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    from onnxruntime import InferenceSession

    seen, run = [], InferenceSession.run

    def counting(session, names, inputs):
        seen.extend(next(iter(inputs.values())))
        return run(session, names, inputs)

    monkeypatch.setattr(InferenceSession, "run", counting)
    return seen


def manual_script():
    """The script in docs/export.md."""
    manual = (Path(__file__).parents[1] / "docs" / "export.md").read_text(encoding="utf-8")
    (script,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    return script


def by_the_manual(exported, photo):
    """An ONNX file's outputs for a photo, from that script in a process that has no whytree."""
    alone = "import sys; sys.modules['whytree'] = None\n"
    command = [sys.executable, "-c", alone + manual_script(), exported, photo]
    return ast.literal_eval(subprocess.check_output(command, text=True))


def _seeded_transformers(seed):
    import transformers

    transformers.set_seed(seed)
    return transformers


def _save(folder, *parts):
    for name, weight in parts[0].named_parameters():  # Biases of 0 and gains of 1 would hide slips.
        if (weight.ndim == 1 and "logit" not in name) or "token" in name:
            weight.data += 0.1 * weight.data.clone().normal_()
    for part in parts:
        part.save_pretrained(folder)
    return Path(folder)
