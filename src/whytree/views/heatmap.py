"""A heat map laid over its photo."""

import numpy as np
from PIL import Image, ImageEnhance

from whytree.arrays import Floats

_DIMMED = 0.22
_LIT_FROM, _LIT_FULLY = 0.25, 0.75


def overlay(image: Image.Image, heat: Floats) -> Image.Image:
    """The photo, dark and grey except where the heat is high. It reads without colour vision."""
    share = heat / max(float(heat.max()), 1e-12)
    smooth = Image.fromarray(share.astype(np.float32)).resize(image.size, Image.Resampling.BICUBIC)
    light = np.clip((np.asarray(smooth) - _LIT_FROM) / (_LIT_FULLY - _LIT_FROM), 0, 1)
    dark = ImageEnhance.Brightness(image.convert("L").convert("RGB")).enhance(_DIMMED)
    return Image.composite(
        image.convert("RGB"), dark, Image.fromarray((255 * light).astype(np.uint8))
    )
