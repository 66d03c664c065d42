"""Thumbnails and crops."""

import base64
import io
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from PIL import Image

from whytree.data.images import ImageSource, prepare_image
from whytree.data.preparation import CURRENT, Preparation
from whytree.model.kinds.parts import Box

Galleries: TypeAlias = Mapping[str, list[bytes]]
"""For each part, crops of the training pictures that show it, in WebP."""

_PIXELS_IN_A_PAGE = 70_000_000  # About 8 MB of photos.


def thumbnail_side(images: int) -> int:
    """The more images there are, the smaller each must be."""
    return int(np.clip((_PIXELS_IN_A_PAGE / images) ** 0.5, 160, 800))


def thumbnail(source: ImageSource, side: int, preparation: Preparation = CURRENT) -> str:
    """With at most the area of a square of that side, so that a strip keeps its detail."""
    image = prepare_image(source, preparation, at_least=side)
    longer = min(round(side * (max(image.size) / min(image.size)) ** 0.5), 4 * side)
    image.thumbnail((longer, longer), Image.Resampling.LANCZOS)
    stream = io.BytesIO()
    is_small = 2 * image.width * image.height < side**2  # It is magnified, and there is room.
    image.save(stream, "WEBP", quality=90 if is_small else 72, method=2)
    return webp_address(stream.getvalue())


def webp_address(webp: bytes) -> str:
    return f"data:image/webp;base64,{base64.b64encode(webp).decode()}"


def cropped(picture: Image.Image, box: Box, size: tuple[int, int]) -> Image.Image:
    """A box that is given for the same picture at that size."""
    start, end = np.reshape(box, (2, 2)) * picture.size / size
    return picture.crop((*np.floor(start).tolist(), *np.ceil(end).tolist()))
