"""Encoding speed against plain transformers in float32, on the same photos, decoding included.

    python benchmarks/encoding.py --data FOLDER

The contenders take turns, and each keeps its best round. A GPU is timed if there is one.
"""

import argparse
import itertools
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image

from whytree.arrays import Floats, unit_rows
from whytree.data.reading import read_inputs
from whytree.encode.encoder import Encoder
from whytree.encode.libraries import import_openvino
from whytree.encode.streams import batched, usable_cores
from whytree.settings.encoder import EncoderSettings

PLAIN = "transformers, float32"
Clock = Callable[[], float]
Encode = Callable[[list[Path]], Floats]


def plain_transformers(folder: Path) -> Encode:
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32)
    processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")

    @torch.inference_mode()
    def encode(paths: list[Path]) -> Floats:
        rows = []
        for batch in batched(paths, 8):
            pixels = processor(
                [Image.open(one).convert("RGB") for one in batch], return_tensors="pt"
            )
            rows.append(model.get_image_features(**pixels).pooler_output.numpy())
        return unit_rows(np.concatenate(rows))

    return encode


def encoders() -> dict[str, Encoder]:
    """Each way in which this machine can run the default encoder; `auto` on the CPU first."""
    wishes = [{"device": "cpu"}, {"device": "cpu", "precision": "float32"}, {}]
    wishes.append({"runtime": "onnxruntime"})
    if Encoder(EncoderSettings(device="cpu")).runtime.engine == "openvino" and find_spec("nncf"):
        wishes += [{"precision": "int8", "merge_tokens": merges} for merges in (False, True)]
    if torch.cuda.is_available():
        wishes.append({"precision": "bfloat16"})
    made = [Encoder(EncoderSettings(cache=False, **wish)) for wish in wishes]
    return {title(one): one for one in made}


def title(encoder: Encoder) -> str:
    merged = ", merged tokens" if encoder.settings.merge_tokens else ""
    return "{engine} on {device}, {precision}".format(**vars(encoder.runtime)) + merged


def with_patches(encoder: Encoder, paths: list[Path]) -> Floats:
    return encoder.encode(paths, ["embedding", "patches"]).vectors


def large_photo(photos: list[Path], path: Path) -> Path:
    """A 12-megapixel mosaic. Unlike an enlargement, it has detail in every pixel to decode."""
    mosaic = Image.new("RGB", (4000, 3000))
    corners = itertools.product(range(0, 4000, 400), range(0, 3000, 500))
    for corner, photo in zip(corners, itertools.cycle(photos)):
        mosaic.paste(Image.open(photo).convert("RGB").resize((400, 500)), corner)
    mosaic.save(path, quality=92)
    return path


def operations_per_image(folder: Path) -> int:
    """Multiplications and additions in the matrix products of the transformer's layers."""
    vision = transformers.AutoConfig.from_pretrained(folder).vision_config
    tokens, width = (vision.image_size // vision.patch_size) ** 2, vision.hidden_size
    per_token = 4 * width**2 + 2 * width * vision.intermediate_size + 2 * tokens * width
    return 2 * vision.num_hidden_layers * tokens * per_token


def multiplication_limit(precision: str, clock: Clock) -> float:
    """Operations a second in nothing but matrix products, at the best of several sizes."""
    openvino, rates = import_openvino(), []
    hint = {"bfloat16": "bf16", "float32": "f32"}[precision]
    for rows, width in ((192, 768), (768, 768), (1024, 2048)):
        node = inputs = openvino.opset13.parameter([rows, width], np.float32)
        weights = np.random.default_rng(0).normal(0, width**-0.5, (8, width, width))
        for matrix in weights.astype(np.float32):
            node = openvino.opset13.matmul(node, matrix, False, True)
        options = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_PRECISION_HINT": hint}
        options["INFERENCE_NUM_THREADS"] = usable_cores()
        queue = openvino.AsyncInferQueue(
            openvino.compile_model(openvino.Model([node], [inputs]), "CPU", options)
        )
        operations = 2 * rows * weights.size
        repeats = len(queue) * (1 + int(1e11 / operations))
        for _ in range(3):
            start = clock()
            for _ in range(repeats):
                queue.start_async([np.ones((rows, width), np.float32)])
            queue.wait_all()
            rates.append(repeats * operations / (clock() - start))
    return max(rates)


def best_rates(
    runs: dict[str, Callable[[], Floats]], rounds: int, clock: Clock
) -> dict[str, float]:
    rates = dict.fromkeys(runs, 0.0)
    for _, (name, run) in itertools.product(range(rounds), runs.items()):
        start = clock()
        rates[name] = max(rates[name], len(run()) / (clock() - start))
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="a folder of small JPEG photos")
    parser.add_argument("--photos", type=int, default=24, help="use some hundreds for a GPU")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is not idle")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    found = [Path(source) for source in next(read_inputs([options.data])).sources]
    photos = found[:: max(1, len(found) // options.photos)][: options.photos]

    ours = encoders()
    usual_name, usual = next(iter(ours.items()))
    contenders = {PLAIN: plain_transformers(usual.checkpoint.folder)}
    contenders |= {name: encoder.encode_images for name, encoder in ours.items()}
    contenders[f"{usual_name}, with middle layers"] = partial(with_patches, usual)
    vectors = {name: encode(photos) for name, encode in contenders.items()}  # Also warms up.
    runs = {name: partial(encode, photos) for name, encode in contenders.items()}
    with tempfile.TemporaryDirectory() as folder:
        large = [large_photo(photos, Path(folder, "large.jpg"))]
        megabytes = large[0].stat().st_size / 1e6
        large_cosine = (usual.encode_images(large) * contenders[PLAIN](large)).sum()
        runs["large"] = partial(usual.encode_images, large * len(photos))
        rates = best_rates(runs, options.rounds, clock)

    second = "CPU second" if options.cpu_time else "second"
    print(f"| Encoder | Images a {second} | Times as fast | Mean cosine | Lowest cosine |")
    print("|---|--:|--:|--:|--:|")
    for name in contenders:
        cosines = (vectors[name] * vectors[PLAIN]).sum(axis=1)
        speed = f"{rates[name]:.2f} | {rates[name] / rates[PLAIN]:.2f}"
        print(f"| {name} | {speed} | {cosines.mean():.4f} | {cosines.min():.4f} |")
    print(
        f"\n{len(photos)} photos, {usable_cores()} core(s). With {usual_name}, a 12-megapixel "
        f"JPEG of {megabytes:.1f} MB runs at {rates['large'] / rates[usual_name]:.0%} of their "
        f"rate (cosine {large_cosine:.4f})."
    )
    if usual.runtime.engine == "openvino":
        done = rates[usual_name] * operations_per_image(usual.checkpoint.folder)
        limit = multiplication_limit(usual.runtime.precision, clock)
        print(
            f"Encoding reaches {done / 1e9:.0f} GFLOP/s, {done / limit:.0%} of the "
            f"{limit / 1e9:.0f} that bare matrix products reach."
        )


if __name__ == "__main__":
    main()
