"""Turn decoded pixels of any colour space and transparency into sRGB."""

import functools
import io

import numpy as np
from PIL import Image, ImageCms

WHITE, GREY = 255, 128
_NEARLY_WHITE = 232
_MOST_OUTLINE_LOST = 1 / 3


def to_rgb(image: Image.Image, *, always_white: bool) -> tuple[Image.Image, int]:
    """Return the picture in opaque sRGB, and the level of the background that it was laid on."""
    profile = image.info.get("icc_profile")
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
