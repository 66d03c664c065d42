"""Decode an image file with Pillow, within whytree's pixel limit in place of Pillow's."""

import functools
import threading
import warnings
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError

from whytree import limits
from whytree.data import formats
from whytree.data.pixels import to_eight_bits
from whytree.errors import missing_extra

_TOO_LARGE = f"it has more than the limit of {limits.MAX_PIXELS:,} pixels; scale it down"
_OTHER_BYTE = {";16B": ";16L", ";16L": ";16B", ";16N": ";16B" if np.little_endian else ";16L"}


class _PillowSettings:
    """Raises Pillow's pixel limit and mutes its warnings while any thread is decoding.

    Both are global, so the last thread to finish puts back what the host program had.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._host_limit: int | None = None
        self._filters: Any = []
        self._muting: object = None

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users > 1:
                return
            self._host_limit = Image.MAX_IMAGE_PIXELS
            if self._host_limit is not None:
                Image.MAX_IMAGE_PIXELS = max(self._host_limit, limits.MAX_PIXELS)
            # `catch_warnings` would undo other threads' changes, so add and remove one filter.
            warnings.filterwarnings("ignore", module=r"PIL\.\w*Image\w*$")
            self._filters, self._muting = warnings.filters, warnings.filters[0]

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users:
                return
            Image.MAX_IMAGE_PIXELS = self._host_limit
            if self._muting in self._filters:
                self._filters.remove(self._muting)


pillow_settings = _PillowSettings()


def check_size(width: int, height: int) -> None:
    """Refuse an image that is empty or past the pixel limit."""
    if width * height > limits.MAX_PIXELS:
        raise ValueError(_TOO_LARGE)
    if not width * height:
        raise ValueError("it has no pixels")


def decode(path: Path, at_least: int | None) -> Image.Image:
    """Decode the file's first frame. Call this within `pillow_settings`."""
    with path.open("rb") as stream:
        image = _open(stream, formats.suffix_of(path))
        check_size(*image.size)
        if at_least and image.format in ("JPEG", "MPO"):
            image.draft(None, (at_least, at_least))
        deep_colour = image.mode == "RGB" and image.tile and all(map(_low_byte_mode, image.tile))
        image.load()
        if deep_colour and np.asarray(image).max() < 64:
            return _with_low_bytes(image, _open(stream, ""))
        # TIFF reads its tags lazily, so this must happen while the file is open.
        orientation(image)
        return image


def orientation(image: Image.Image) -> object:
    """Return the EXIF orientation; damaged metadata is no reason to lose a good picture."""
    try:
        return image.getexif().get(0x0112)
    except Exception:
        return None


def _open(stream: IO[bytes], suffix: str) -> ImageFile.ImageFile:
    stream.seek(0)
    start = stream.read(formats.SIGNATURE_LENGTH)
    if suffix in formats.CAMERA_RAW and not start.startswith(b"\xff\xd8"):
        raise ValueError("camera raw files are not decoded; export it as JPEG or TIFF")
    if formats.is_heif(start):
        _register_heif()
    try:
        return Image.open(
            stream, formats=("HEIF",) if formats.is_heif(start) else formats.PILLOW_FORMATS
        )
    except Image.DecompressionBombError:
        raise ValueError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise ValueError(_why_unidentified(start, suffix)) from None


def _why_unidentified(start: bytes, suffix: str) -> str:
    if not start:
        return "the file is empty; replace or remove it"
    if formats.has_image_signature(start):
        return "its header is damaged or of a kind that Pillow cannot decode; save it again"
    if suffix in formats.WITHOUT_DECODER:
        return f"there is no decoder for {suffix} files; convert it to PNG or JPEG"
    if start.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer; run `git lfs pull`"
    return "its content is not in a known image format; replace or remove it"


@functools.cache
def _register_heif() -> None:
    try:
        import pillow_heif
    except ImportError:
        raise missing_extra("HEIC", "heic") from None
    pillow_heif.register_heif_opener()


def _low_byte_mode(tile: Any) -> Any:
    """Return the tile's decoder arguments changed to pick the low byte of 16-bit samples."""
    arguments = tile.args
    mode = arguments[0] if isinstance(arguments, tuple) and arguments else arguments
    if not isinstance(mode, str) or mode[:3] != "RGB" or mode[3:] not in _OTHER_BYTE:
        return None
    swapped = "RGB" + _OTHER_BYTE[mode[3:]]
    return (swapped, *arguments[1:]) if isinstance(arguments, tuple) else swapped


def _with_low_bytes(high: Image.Image, again: ImageFile.ImageFile) -> Image.Image:
    """Recover 10 to 14-bit colour, of which Pillow keeps only the nearly black high bytes."""
    again.tile = [tile._replace(args=_low_byte_mode(tile)) for tile in again.tile]
    values = np.asarray(high).astype(np.uint16) << 8 | np.asarray(again)
    image = Image.fromarray(to_eight_bits(values))
    image.info = high.info
    return image
