"""Decode an image file with Pillow. Call these functions within `decoder_settings`."""

import threading
import warnings
from contextlib import suppress
from typing import IO, Any

from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from whytree import limits
from whytree.data.decoding import deep, tiff
from whytree.data.decoding.depth import DeepImage
from whytree.data.decoding.header import TOO_LARGE, Header, check_size
from whytree.data.formats import PILLOW_FORMATS
from whytree.errors import missing_extra

FULL_SIZE = "whytree full size"
"""The key in `info` of a JPEG file's size, where it may have been decoded at a smaller one."""


class _DecoderSettings:
    """Raises Pillow's pixel limit and mutes decoders' warnings while any thread is decoding.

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
            warnings.filterwarnings("ignore", module=r"PIL\.\w*Image\w*$|pydicom")
            self._filters, self._muting = warnings.filters, warnings.filters[0]

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users:
                return
            Image.MAX_IMAGE_PIXELS = self._host_limit
            if self._muting in self._filters:
                self._filters.remove(self._muting)


decoder_settings = _DecoderSettings()


def read_header(stream: IO[bytes], image_format: str | None) -> Header:
    image = _open(stream, image_format)
    pages = tiff.Pages((0,), getattr(image, "is_animated", False))
    if isinstance(image, tiff.TiffFile):
        pages = tiff.choose_pages(image)
    is_plain = pages.used == (0,) and not deep.is_deep(image)
    return Header(image.width * image.height, is_plain, pages.left_out, image.has_transparency_data)


def decode(
    stream: IO[bytes], image_format: str | None, at_least: int | None
) -> list[Image.Image | DeepImage]:
    """Return the file's picture, or each of its channels if they are pages."""

    def load(image: ImageFile.ImageFile) -> Image.Image | DeepImage:
        if not deep.is_deep(image):
            image.load()
            orientation(image)  # TIFF reads its tags lazily, so this needs the open file.
            return image
        stream.seek(0)
        header = stream.read(deep.HEADER_BYTES)
        if len(image.getbands()) == 1:
            return deep.from_grey(image, header)
        return deep.from_colour(image, _open(stream, image_format, image.tell()), header)

    image = _open(stream, image_format)
    if isinstance(image, tiff.TiffFile):
        return [load(_open(stream, image_format, page)) for page in tiff.choose_pages(image).used]
    if at_least and image.format in ("JPEG", "MPO"):
        image.info[FULL_SIZE] = image.size
        image.draft(None, (at_least, at_least))
    return [load(image)]


def orientation(image: Image.Image) -> object:
    """Return the EXIF orientation; damaged metadata is no reason to lose a good picture."""
    with suppress(Exception):
        return image.getexif().get(ExifTags.Base.Orientation)
    return None


def _open(stream: IO[bytes], image_format: str | None, page: int = 0) -> ImageFile.ImageFile:
    if image_format == "HEIF":
        _register_heif()
    stream.seek(0)
    try:
        image = Image.open(stream, formats=("HEIF",) if image_format == "HEIF" else PILLOW_FORMATS)
    except Image.DecompressionBombError:
        raise ValueError(TOO_LARGE) from None
    except UnidentifiedImageError:
        raise ValueError(
            "its header is damaged or of a kind that Pillow cannot decode; save it again"
            if image_format
            else "its content is not in a known image format; replace or remove it"
        ) from None
    if page:
        image.seek(page)
    check_size(*image.size)
    return image


def _register_heif() -> None:
    try:
        import pillow_heif
    except ImportError:
        raise missing_extra("HEIC", "heic") from None
    if "HEIF" not in Image.OPEN:
        pillow_heif.register_heif_opener()
