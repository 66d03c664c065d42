"""An image network in int8, calibrated on pictures that any machine can draw again."""

import contextlib
import io
import logging
import random
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from whytree.arrays import Floats
from whytree.encode.checkpoints.preprocessing import Preprocessing
from whytree.encode.libraries import import_nncf, import_openvino
from whytree.errors import note

_PICTURES = 16
_SMOOTHING = 0.5
_SIDE = 448

# These are part of cache keys and of a model's record. Raise the first number when this module
# changes, and the second when `merging` does.
CALIBRATION = f"{_PICTURES} dead-leaves pictures, SmoothQuant {_SMOOTHING}, recipe 3"
CALIBRATION_WITH_MERGING = f"{CALIBRATION}, merged tokens 1"


def quantise(model: Any, preprocessing: Preprocessing) -> Any:
    """Return the OpenVINO model with int8 weights and inputs in most of its linear layers."""
    nncf = import_nncf()
    note("Calibrating the encoder for int8. This happens once.")
    nncf.set_log_level(logging.ERROR)
    pixels = [preprocessing(dead_leaves(seed))[None] for seed in range(_PICTURES)]
    layers = {
        operation: weight
        for operation in model.get_ordered_ops()
        if operation.get_type_name() == "MatMul"
        and ".layers." in (weight := operation.input_value(1).get_node().friendly_name)
    }
    second_layers = [operation for operation, weight in layers.items() if ".fc2." in weight]
    chosen = {one.friendly_name for one in layers} - _sensitive(model, second_layers, pixels)
    others = {one.friendly_name for one in model.get_ops() if one.get_input_size()} - chosen
    with contextlib.redirect_stdout(io.StringIO()):  # Its progress bars would mix with results.
        return nncf.quantize(
            model,
            nncf.Dataset(pixels),
            subset_size=len(pixels),
            model_type=nncf.ModelType.TRANSFORMER,
            ignored_scope=nncf.IgnoredScope(names=sorted(others), validate=False),
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                disable_bias_correction=True,
                overflow_fix=nncf.OverflowFix.ENABLE,  # Or sums saturate on CPUs without VNNI.
                smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=_SMOOTHING),
            ),
        )


def _sensitive(model: Any, layers: list[Any], pixels: list[Floats]) -> set[str]:
    """The third of the MLPs' second layers whose inputs reach the largest values.

    Those values are rare, and eight bits cannot hold them beside the ordinary ones.
    """
    openvino = import_openvino()
    probe = openvino.Model([layer.input_value(0) for layer in layers], model.get_parameters())
    run = openvino.compile_model(probe, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    peaks = np.max([[abs(inputs).max() for inputs in run(one).values()] for one in pixels[:4]], 0)
    return {layers[at].friendly_name for at in np.argsort(-peaks)[: len(layers) // 3]}


def dead_leaves(seed: int) -> Image.Image:
    """Overlapping shapes with sizes from a power law: the edges and contrasts of a photograph."""
    uniform = random.Random(seed).uniform  # Python keeps this sequence the same for good.
    palette = [[uniform(0, 255) for _ in "rgb"] for _ in range(5)]

    def colour() -> tuple[int, ...]:
        light = uniform(0.3, 1.2)
        base = palette[int(uniform(0, len(palette)))]
        return tuple(min(max(round(value * light + uniform(-25, 25)), 0), 255) for value in base)

    image = Image.new("RGB", (_SIDE, _SIDE), colour())
    canvas = ImageDraw.Draw(image)
    radii = [8 / uniform(0.0004, 1) ** 0.5 for _ in range(int(2 ** uniform(5, 12)))]
    for radius in sorted(radii, reverse=True):
        circle = (uniform(0, _SIDE), uniform(0, _SIDE), radius)
        sides = (3, 4, 24)[int(uniform(0, 3))]
        canvas.regular_polygon(circle, sides, rotation=uniform(0, 360), fill=colour())
    return image
