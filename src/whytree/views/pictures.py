"""Pictures as a page or a figure shows them. A browser can show neither TIFF nor DICOM."""

import base64
import io
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageDraw

from whytree.data.images import ImageSource, prepare_image
from whytree.data.preparation import Preparation
from whytree.model.kinds.parts import Box

Galleries: TypeAlias = Mapping[str, list[bytes]]
"""For each part, crops of the training pictures that show it, in WebP."""

_CLOSE_UP_SIDE, _LEAST_WINDOW = 320, 96
_CONTEXT = 1.5
"""A close-up shows this many times the longer side of its box."""


def data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def thumbnail(source: ImageSource, side: int, preparation: Preparation) -> str:
    """With at most the area of a square of that side, so that a strip keeps its detail."""
    image = prepare_image(source, preparation, at_least=side)
    longer = min(round(side * (max(image.size) / min(image.size)) ** 0.5), 4 * side)
    image.thumbnail((longer, longer), Image.Resampling.LANCZOS)
    stream = io.BytesIO()
    is_small = 2 * image.width * image.height < side**2  # It is magnified, and there is room.
    image.save(stream, "WEBP", quality=90 if is_small else 72, method=2)
    return data_address(stream.getvalue(), "image/webp")


def jpeg(picture: Image.Image, side: int) -> bytes:
    """In high quality, since fine detail is what is being judged."""
    picture.thumbnail((side, side), Image.Resampling.LANCZOS)
    stream = io.BytesIO()
    picture.save(stream, "JPEG", quality=92, subsampling=0)
    return stream.getvalue()


def close_up(picture: Image.Image, box: Box) -> Image.Image:
    """A square about the box, magnified, with the box outlined."""
    ends = np.reshape(box, (2, 2))
    window = np.minimum(max(_CONTEXT * np.ptp(ends, axis=0).max(), _LEAST_WINDOW), picture.size)
    corner = (ends.mean(axis=0) - window / 2).clip(0, picture.size - window)
    zoom = _CLOSE_UP_SIDE / window.max()
    size = np.ceil(window * zoom).astype(int).tolist()
    picture = picture.resize(size, Image.Resampling.LANCZOS, (*corner, *corner + window))
    for colour, grown, width in (("black", 7, 7), ("#ffd21f", 6, 5)):
        frame = (ends - corner) * zoom + [[-grown], [grown]]
        ImageDraw.Draw(picture).rounded_rectangle(frame.ravel().tolist(), 6, None, colour, width)
    return picture


def cropped(picture: Image.Image, box: Box, size: tuple[int, int]) -> Image.Image:
    """A box that is given for the same picture at that size."""
    start, end = np.reshape(box, (2, 2)) * picture.size / size
    return picture.crop((*np.floor(start).tolist(), *np.ceil(end).tolist()))
