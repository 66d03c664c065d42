"""Thumbnails, as `data:` addresses."""

import base64
import io

from PIL import Image

from whytree.data.images import ImageSource, prepare_image
from whytree.data.preparation import CURRENT, Preparation


def thumbnail_side(images: int) -> int:
    """The more images there are, the smaller each must be."""
    return 400 if images <= 400 else 256 if images <= 1500 else 160


def thumbnail(source: ImageSource, side: int, preparation: Preparation = CURRENT) -> str:
    image = prepare_image(source, preparation, at_least=side)
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    stream = io.BytesIO()
    image.save(stream, "WEBP", quality=72, method=2)
    return f"data:image/webp;base64,{base64.b64encode(stream.getvalue()).decode()}"
