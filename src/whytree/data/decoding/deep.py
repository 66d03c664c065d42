"""Get values of more than 8 bits out of Pillow or an array, with the tags that scale them."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from whytree.data.decoding import tiff
from whytree.data.decoding.depth import DeepImage, extremes
from whytree.data.decoding.header import check_size

HEADER_BYTES = 1 << 16

_SCREEN_GAMMA = 2.2
_FULL_RANGE = (0, 65535)
_CHANNEL_COUNTS = (1, 2, 3, 4)
_DEEP_COLOUR = re.compile(r"(RGB[AX]?|[RGBA]);16([BLN])")
_OTHER_BYTE = {"B": "L", "L": "B", "N": "B" if np.little_endian else "L"}
_DEEP_GREY_AND_ALPHA = "LA;16B"
_PNG_SIGNIFICANT_BITS = re.compile(rb"\0\0\0[\x01-\x04]sBIT([\x01-\x0f])")
_JPEG2000_DEPTH = re.compile(rb"\xff\x4f\xff\x51.{38}(.)", re.DOTALL)
_PGM_WHITE = re.compile(rb"P[25](?:(?:\s|#[^\n]*\n)+(\d+)){3}")


def has_deep_mode(image: Image.Image) -> bool:
    return image.mode == "F" or image.mode.startswith("I")


def is_deep(image: ImageFile.ImageFile) -> bool:
    """Say whether a file that is not loaded yet has values that need scaling."""
    if isinstance(image, tiff.TiffFile):
        return has_deep_mode(image) or tiff.is_deep(image)
    return has_deep_mode(image) or any(map(_low_byte_mode, image.tile))


def from_array(array: NDArray[Any]) -> Image.Image | DeepImage:
    """Read an array of grey, grey and alpha, RGB or RGBA values, channels last or first."""
    if array.dtype.kind not in "biuf":
        raise ValueError(f"it holds {array.dtype} values, not numbers")
    if array.ndim == 3 and array.shape[2] not in _CHANNEL_COUNTS and array.shape[0] in (1, 3, 4):
        array = np.moveaxis(array, 0, 2)
    if array.ndim == 2:
        array = array[:, :, None]
    if array.ndim != 3 or array.shape[2] not in _CHANNEL_COUNTS or not array.size:
        raise ValueError("its shape is not (height, width) or (height, width, 1 to 4 channels)")
    height, width, channels = array.shape
    check_size(width, height)
    if array.dtype in (np.uint8, bool):
        array = array * np.uint8(255) if array.dtype == bool else array
        return Image.fromarray(array[:, :, 0] if channels == 1 else array)
    # Opaque alpha must not set the colours' white level.
    alpha = None if channels in (1, 3) else np.asarray(DeepImage(array[:, :, -1]).reduced())
    return DeepImage(array[:, :, 0] if channels < 3 else array[:, :, :3], alpha=alpha)


def from_grey(image: Image.Image, header: bytes = b"") -> DeepImage:
    """Read an image of one channel. `header` is the start of its file."""
    values, alpha = np.asarray(image), None
    if isinstance(image, tiff.TiffFile):
        values = tiff.with_true_sign(values, image)
    elif image.mode == "I" and 0 <= values.min() <= values.max() <= 65535:
        values = values.astype(np.uint16)
    if "transparency" in image.info:
        visible = values != image.info["transparency"]
        values, alpha = np.where(visible, values, 0), visible * np.uint8(255)
    return _with_tags(values, alpha, image, header)


def from_colour(
    high: ImageFile.ImageFile, low: ImageFile.ImageFile, header: bytes
) -> Image.Image | DeepImage:
    """Pillow keeps one byte of each 16-bit colour value, so the page is opened once for each."""
    high, low = _with_deep_planes(high), _with_deep_planes(low)
    modes = [_low_byte_mode(tile) for tile in low.tile]
    if not modes or not all(modes):
        high.load()
        return high
    grey = _raw_mode(low.tile[0]) == _DEEP_GREY_AND_ALPHA
    low.tile = list(map(_with_raw_mode, low.tile, modes))
    high_bytes, low_bytes = np.asarray(high), np.asarray(low)[:, :, [1] if grey else [0, 1, 2]]
    values = high_bytes[:, :, :3].astype(np.uint16) << 8 | low_bytes
    alpha = high_bytes[:, :, 3] if high.mode == "RGBA" else None
    if isinstance(clear := high.info.get("transparency"), tuple):
        alpha = (values != clear).any(axis=2) * np.uint8(255)
    return _with_tags(values, alpha, high, header)


def _with_tags(
    values: NDArray[Any], alpha: NDArray[np.uint8] | None, image: Image.Image, header: bytes
) -> DeepImage:
    info = {key: value for key, value in image.info.items() if key != "transparency"}
    if isinstance(image, tiff.TiffFile):
        info.pop("xmp", None)  # Pillow has turned it upright already.
        return replace(tiff.with_tags(values, image), alpha=alpha, info=info)
    # Renderers and raw converters save linear light, and say so in a PNG file's gamma.
    gamma = None if info.keys() & {"icc_profile", "srgb"} else info.get("gamma")
    is_for_screens = not gamma or abs(gamma * _SCREEN_GAMMA - 1) <= 0.05
    exponent = 1 if is_for_screens else 1 / (info["gamma"] * _SCREEN_GAMMA)
    levels = _stated_levels(values, image.format, header)
    return DeepImage(values, levels, exponent=exponent, alpha=alpha, info=info)


def _stated_levels(
    values: NDArray[Any], image_format: str | None, header: bytes
) -> tuple[int, int] | None:
    if image_format == "PNG" and (match := _PNG_SIGNIFICANT_BITS.search(header)):
        # The standard has such values spread over all 16 bits, but some cameras leave them low.
        bits = match[1][0]
        left_low = extremes(values)[1] < 2**bits and (values % 2 ** (16 - bits) > 1).any()
        return (0, 2**bits - 1) if left_low else _FULL_RANGE
    # Where these formats state a lesser depth, Pillow has spread the values over 16 bits.
    if image_format == "JPEG2000" and (match := _JPEG2000_DEPTH.search(header)):
        return _FULL_RANGE if match[1][0] + 1 < 16 else None
    if image_format == "PPM" and (match := _PGM_WHITE.match(header)):
        return _FULL_RANGE if int(match[1]) < 65535 else None
    return None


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
