"""Read what a TIFF file's tags say of its pages and its values."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import TiffImagePlugin
from PIL.ExifTags import Base as Tag

from whytree.data.decoding.depth import DeepImage

TiffFile = TiffImagePlugin.TiffImageFile

_GDAL_NO_DATA = 42113
_PREVIEW_OR_MASK = 0b101
_WHITE_IS_ZERO = 0
_UNSIGNED, _SIGNED = 1, 2
# Enough to pass a pyramid's smaller copies, without walking through a stack of thousands.
_MOST_PAGES_SEEN = 32
# How ImageJ, OME and tifffile say that the pages are the channels of one picture.
_CHANNELS = re.compile(r'^channels=([23])$|SizeC="([23])"|"shape": \[([23]),.*"axes": "CYX"', re.M)
_IMAGEJ_DISPLAY_RANGE = re.compile(r"ImageJ=.*?\nmin=(\S+)\nmax=(\S+)", re.DOTALL)


class Pages(NamedTuple):
    """Which pages make the picture: one, or one for each channel."""

    used: tuple[int, ...]
    left_out: bool
    """Whether the file holds further pages or channels."""


def choose_pages(image: TiffFile) -> Pages:
    """Pick the first full page, or the pages that the tags call its channels."""
    channels = _CHANNELS.search(str(image.tag_v2.get(Tag.ImageDescription, "")))
    pages = {} if Tag.DNGVersion in image.tag_v2 else dict(_full_pages(image))
    if not pages:
        raise ValueError("only a preview in it can be decoded; export it as JPEG or plain TIFF")
    first = next(iter(pages))
    image.seek(first)
    grey = len(image.getbands()) == 1 and len(set(pages.values())) == 1
    if grey and channels and int(channels[channels.lastindex or 0]) == len(pages):
        return Pages(tuple(pages), left_out=False)
    extra_bands = image.tag_v2.get(Tag.SamplesPerPixel, 1) > len(image.getbands())
    return Pages((first,), left_out=len(pages) > 1 or extra_bands)


def is_deep(image: TiffFile) -> bool:
    """Say whether the values are anything but unsigned ones of up to 8 bits."""
    return _bits(image) > 8 or _first(image, Tag.SampleFormat) == _SIGNED


def with_true_sign(values: NDArray[Any], image: TiffFile) -> NDArray[Any]:
    """Pillow reads signed bytes as unsigned, and unsigned 32-bit values as signed."""
    stored = _bits(image), int(_first(image, Tag.SampleFormat) or _UNSIGNED)
    true_type = {(8, _SIGNED): np.int8, (32, _UNSIGNED): np.uint32}.get(stored)
    return values if true_type is None else values.view(true_type)


def with_tags(values: NDArray[Any], image: TiffFile) -> DeepImage:
    """Return a deep page's values with what its tags say of them."""
    no_data = _first(image, _GDAL_NO_DATA)
    inverted = _first(image, Tag.PhotometricInterpretation) == _WHITE_IS_ZERO
    # Many programs write the type's own limit here, which says nothing of the picture.
    limits = (2 ** _bits(image) - 1, 2 ** (_bits(image) - 1) - 1)
    shown = _IMAGEJ_DISPLAY_RANGE.match(str(image.tag_v2.get(Tag.ImageDescription, "")))
    for black, white in (
        map(_number, shown.groups()) if shown else (None, None),
        (_first(image, Tag.SMinSampleValue), _first(image, Tag.SMaxSampleValue)),
        (_first(image, Tag.MinSampleValue), _first(image, Tag.MaxSampleValue)),
    ):
        if white is not None and white not in limits and (black or 0) < white < 1e38:
            return DeepImage(values, (black or 0, white), inverted, no_data)
    return DeepImage(values, (0, 4095) if _bits(image) == 12 else None, inverted, no_data)


def _full_pages(image: TiffFile) -> Iterator[tuple[int, object]]:
    """Yield the number and the form of each page that is no thumbnail, smaller copy or mask."""
    for number in range(_MOST_PAGES_SEEN):
        try:
            image.seek(number)
        except EOFError:
            return
        except Exception:  # A page that Pillow cannot read is still one that is left out.
            yield number, None
            return
        if not image.tag_v2.get(Tag.NewSubfileType, 0) & _PREVIEW_OR_MASK:
            yield number, (image.size, image.mode)


def _bits(image: TiffFile) -> int:
    return int(_first(image, Tag.BitsPerSample) or 1)


def _first(image: TiffFile, tag: int) -> float | None:
    value = image.tag_v2.get(tag)
    return _number(value[0] if isinstance(value, tuple) and value else value)


def _number(value: Any) -> float | None:
    with suppress(TypeError, ValueError):
        if math.isfinite(number := float(value)):
            return number
    return None
