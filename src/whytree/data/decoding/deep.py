"""Get the values of an image of more than 8 bits out of Pillow, and scale them as its tags say."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from whytree.data.decoding import tiff
from whytree.data.decoding.depth import UNSTATED, FindLevels, Scale, extremes, to_eight_bits

HEADER_BYTES = 1 << 16

_SCREEN_GAMMA = 2.2
_FULL_RANGE = Scale((0, 65535))
_DEEP_COLOUR = re.compile(r"(RGB[AX]?|[RGBA]);16([BLN])")
_OTHER_BYTE = {"B": "L", "L": "B", "N": "B" if np.little_endian else "L"}
_DEEP_GREY_AND_ALPHA = "LA;16B"
_PNG_SIGNIFICANT_BITS = re.compile(rb"\0\0\0[\x01-\x04]sBIT([\x01-\x0f])")
_JPEG2000_DEPTH = re.compile(rb"\xff\x4f\xff\x51.{38}(.)", re.DOTALL)
_PGM_WHITE = re.compile(rb"P[25](?:(?:\s|#[^\n]*\n)+(\d+)){3}")


def is_deep(image: Image.Image) -> bool:
    """Say whether an image that is not loaded yet has values that need scaling."""
    if image.mode == "F" or image.mode.startswith("I"):
        return True
    if isinstance(image, tiff.TiffFile):
        return tiff.is_deep(image)
    return any(map(_low_byte_mode, getattr(image, "tile", [])))


def reduce_grey(image: Image.Image, find: FindLevels, header: bytes = b"") -> Image.Image:
    """Return a deep image of one channel in 8 bits. `header` is the start of its file."""
    values = np.asarray(image)
    if isinstance(image, tiff.TiffFile):
        values = tiff.with_true_sign(values, image)
    elif image.mode == "I" and 0 <= values.min() <= values.max() <= 65535:
        values = values.astype(np.uint16)
    scale = _stated_scale(image, values, header)
    if "transparency" not in image.info:
        return _like(image, to_eight_bits(values, scale, find))
    visible = values != image.info["transparency"]
    grey = to_eight_bits(np.where(visible, values, 0), scale, find)
    return _like(image, np.dstack([grey, visible * np.uint8(255)]))


def reduce_colour(
    open_page: Callable[[], ImageFile.ImageFile], find: FindLevels, header: bytes
) -> Image.Image:
    """Return 16-bit colour in 8 bits. Pillow keeps one byte of each value, so decode it twice."""
    high, low = _with_deep_planes(open_page()), _with_deep_planes(open_page())
    modes = [_low_byte_mode(tile) for tile in low.tile]
    if not modes or not all(modes):
        high.load()
        return high
    grey = _raw_mode(low.tile[0]) == _DEEP_GREY_AND_ALPHA
    low.tile = list(map(_with_raw_mode, low.tile, modes))
    high_bytes, low_bytes = np.asarray(high), np.asarray(low)[:, :, [1] if grey else [0, 1, 2]]
    values = high_bytes[:, :, :3].astype(np.uint16) << 8 | low_bytes
    colours = to_eight_bits(values, _stated_scale(high, values, header), find)
    alpha = [high_bytes[:, :, 3]] if high.mode == "RGBA" else []
    if isinstance(clear := high.info.get("transparency"), tuple):
        alpha = [(values != clear).any(axis=2) * np.uint8(255)]
    return _like(high, np.dstack([colours, *alpha]))


def _like(original: Image.Image, pixels: NDArray[np.uint8]) -> Image.Image:
    image = Image.fromarray(pixels)
    image.info = {key: value for key, value in original.info.items() if key != "transparency"}
    if isinstance(original, tiff.TiffFile):  # Pillow has turned it upright already.
        image.info.pop("xmp", None)
    return image


def _stated_scale(image: Image.Image, values: NDArray[Any], header: bytes) -> Scale:
    scale = _stated_levels(image, values, header)
    # Renderers and raw converters save linear light, and say so in a PNG file's gamma.
    gamma = None if image.info.keys() & {"icc_profile", "srgb"} else image.info.get("gamma")
    if gamma and abs(gamma * _SCREEN_GAMMA - 1) > 0.05:
        return scale._replace(exponent=1 / (gamma * _SCREEN_GAMMA))
    return scale


def _stated_levels(image: Image.Image, values: NDArray[Any], header: bytes) -> Scale:
    if isinstance(image, tiff.TiffFile):
        return tiff.stated_scale(image)
    if image.format == "PNG" and (match := _PNG_SIGNIFICANT_BITS.search(header)):
        # The standard has such values spread over all 16 bits, but some cameras leave them low.
        bits = match[1][0]
        left_low = extremes(values)[1] < 2**bits and (values % 2 ** (16 - bits) > 1).any()
        return Scale((0, 2**bits - 1)) if left_low else _FULL_RANGE
    # Where these formats state a lesser depth, Pillow has spread the values over 16 bits.
    if image.format == "JPEG2000" and (match := _JPEG2000_DEPTH.search(header)):
        return _FULL_RANGE if match[1][0] + 1 < 16 else UNSTATED
    if image.format == "PPM" and (match := _PGM_WHITE.match(header)):
        return _FULL_RANGE if int(match[1]) < 65535 else UNSTATED
    return UNSTATED


def _with_deep_planes(image: ImageFile.ImageFile) -> ImageFile.ImageFile:
    """Pillow would read a TIFF's separate planes of 16-bit values as if they were bytes."""
    if isinstance(image, tiff.TiffFile) and all(len(_raw_mode(tile)) == 1 for tile in image.tile):
        depth = ";16L" if image.tag_v2.prefix == b"II" else ";16B"
        image.tile = [_with_raw_mode(tile, _raw_mode(tile) + depth) for tile in image.tile]
    return image


def _raw_mode(tile: Any) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def _with_raw_mode(tile: Any, mode: str) -> Any:
    return tile._replace(args=(mode, *tile.args[1:]) if isinstance(tile.args, tuple) else mode)


def _low_byte_mode(tile: Any) -> str:
    """Return the raw mode that picks the low byte of a tile's 16-bit colour, if it has that."""
    if _raw_mode(tile) == _DEEP_GREY_AND_ALPHA:
        return "RGBA"  # All four bytes as they are, of which the second is wanted.
    match = _DEEP_COLOUR.fullmatch(_raw_mode(tile))
    return f"{match[1]};16{_OTHER_BYTE[match[2]]}" if match else ""
