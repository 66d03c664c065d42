"""Turn decoded pixels of any colour space and transparency into sRGB."""

import functools
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from whytree.data.decoding.deep import reduce_grey
from whytree.data.decoding.depth import UNSTATED, FindLevels, own_levels, to_eight_bits

WHITE, GREY = 255, 128
_NEARLY_WHITE = 232
_MOST_OUTLINE_LOST = 1 / 3
_CHANNEL_COUNTS = (1, 2, 3, 4)


def to_rgb(image: Image.Image, find: FindLevels, *, always_white: bool) -> tuple[Image.Image, int]:
    """Return the picture in opaque sRGB, and the level of the background that it was laid on."""
    profile = image.info.get("icc_profile")
    if image.mode == "F" or image.mode.startswith("I"):
        image = reduce_grey(image, find)
    if not image.has_transparency_data:
        return _to_srgb(image, profile), WHITE
    if image.mode == "La":
        image = image.convert("LA")
    layer = image.convert("RGBA")
    colours = layer.convert("L" if image.mode in ("L", "LA") else "RGB")
    alpha = layer.getchannel("A")
    background = WHITE if always_white or _shows_on_white(colours, alpha) else GREY
    canvas = Image.new("RGB", image.size, (background,) * 3)
    canvas.paste(_to_srgb(colours, profile), mask=alpha)
    return canvas, background


def _shows_on_white(colours: Image.Image, alpha: Image.Image) -> bool:
    """Say whether most of a shape's outline would be seen. On grey, white and black both are."""
    opacity = np.asarray(alpha)
    solid = opacity > (int(opacity.min()) + int(opacity.max())) // 2
    around = np.pad(solid, 1, mode="edge")
    inner = around[:-2, 1:-1] & around[2:, 1:-1] & around[1:-1, :-2] & around[1:-1, 2:]
    outline = np.atleast_3d(np.asarray(colours))[solid & ~inner]
    return bool((outline.min(axis=1) >= _NEARLY_WHITE).sum() <= _MOST_OUTLINE_LOST * len(outline))


def from_array(array: NDArray[Any], find: FindLevels) -> Image.Image:
    """Read an array of grey, grey and alpha, RGB or RGBA values, channels last or first."""
    if array.dtype.kind not in "biuf":
        raise ValueError(f"it holds {array.dtype} values, not numbers")
    if array.ndim == 3 and array.shape[2] not in _CHANNEL_COUNTS and array.shape[0] in (1, 3, 4):
        array = np.moveaxis(array, 0, 2)
    if array.ndim == 2:
        array = array[:, :, None]
    if array.ndim != 3 or array.shape[2] not in _CHANNEL_COUNTS or not array.size:
        raise ValueError("its shape is not (height, width) or (height, width, 1 to 4 channels)")
    colour_count = 1 if array.shape[2] < 3 else 3
    levels = to_eight_bits(array[:, :, :colour_count], UNSTATED, find)
    if array.shape[2] > colour_count:  # Opaque alpha must not set the colours' white level.
        levels = np.dstack(
            [levels, to_eight_bits(array[:, :, colour_count:], UNSTATED, own_levels)]
        )
    return Image.fromarray(levels[:, :, 0] if levels.shape[2] == 1 else levels)


def _to_srgb(image: Image.Image, profile: object) -> Image.Image:
    if image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("RGB")
    transform = _transform(profile, image.mode) if isinstance(profile, bytes) else None
    if transform is not None:
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@functools.lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Build the conversion to sRGB once per camera; None if none is needed or possible."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB IEC61966"):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None  # Viewers, too, ignore a profile that is damaged or meant for another mode.
