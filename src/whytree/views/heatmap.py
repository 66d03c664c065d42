"""A heat map laid over its photo."""

import numpy as np
from PIL import Image

from whytree.arrays import Floats

_AMBER = np.array([255, 176, 0])
_FOG = np.array([150, 155, 162])
_WARM_FROM, _WARM_FULLY = 0.3, 0.8
_OUTLINE_AT = 0.55
_OUTLINE_WIDTH = 1 / 250


def overlay(image: Image.Image, heat: Floats) -> Image.Image:
    """The photo in fog, except where the heat is high: there it is clear, tinted and outlined.

    The outline shows on dark and light photos alike, and without colour vision.
    """
    share = Image.fromarray((heat / max(float(heat.max()), 1e-12)).astype(np.float32))
    level = np.asarray(share.resize(image.size, Image.Resampling.BICUBIC))
    warmth = np.clip((level - _WARM_FROM) / (_WARM_FULLY - _WARM_FROM), 0, 1)[..., None]
    cold = 0.4 * np.asarray(image.convert("L"))[..., None] + 0.6 * _FOG
    warm = 0.72 * np.asarray(image.convert("RGB")) + 0.28 * _AMBER
    pixels = cold + warmth * (warm - cold)
    if min(image.size) > 1:
        distance = np.abs(level - _OUTLINE_AT) / (np.hypot(*np.gradient(level)) + 1e-9)
        half_width = max(_OUTLINE_WIDTH * max(image.size), 1)
        for colour, reach in ((0, 1.7 * half_width), (_AMBER, half_width)):
            pixels += np.clip(reach - distance, 0, 1)[..., None] * (colour - pixels)
    return Image.fromarray(pixels.astype(np.uint8))
