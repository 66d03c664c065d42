"""Decode an image file with Pillow. Call these functions within `decoder_settings`."""

import functools
from typing import IO, NamedTuple

from PIL import Image, ImageFile, UnidentifiedImageError

from whytree.data import formats
from whytree.data.decoding import deep, tiff
from whytree.data.decoding.depth import FindLevels
from whytree.data.decoding.guards import TOO_LARGE, check_size
from whytree.errors import missing_extra

FULL_SIZE = "whytree full size"
"""The key in `info` of a JPEG file's size, where it may have been decoded at a smaller one."""


class Survey(NamedTuple):
    """What a file's header tells about how it will be decoded."""

    pixels: int = 0
    plain: bool = True
    """Whether the picture is simply the first frame, in 8 bits."""
    left_out: bool = False
    """Whether the file holds further frames, pages or channels."""
    has_alpha: bool = False
    patient: str | None = None


def survey(stream: IO[bytes], image_format: str | None) -> Survey:
    """Look at a file without decoding it."""
    image = _open(stream, image_format)
    pages = tiff.Pages((0,), getattr(image, "is_animated", False))
    if isinstance(image, tiff.TiffFile):
        pages = tiff.choose_pages(image)
    is_plain = pages.used == (0,) and not deep.is_deep(image)
    return Survey(image.width * image.height, is_plain, pages.left_out, image.has_transparency_data)


def decode(
    stream: IO[bytes], image_format: str | None, at_least: int | None, find: FindLevels
) -> Image.Image:
    """Return the file's picture, with 8 bits to a value."""
    image = _open(stream, image_format)
    if at_least and image.format in ("JPEG", "MPO"):
        image.info[FULL_SIZE] = image.size
        image.draft(None, (at_least, at_least))
    if not isinstance(image, tiff.TiffFile):
        return _load(image, stream, image_format, 0, find)
    pages = [
        _load(_open(stream, image_format, page), stream, image_format, page, find)
        for page in tiff.choose_pages(image).used
    ]
    if len(pages) == 1:
        return pages[0]
    channels = [page.convert("L") for page in pages] + [Image.new("L", pages[0].size)]
    return Image.merge("RGB", channels[:3])


def orientation(image: Image.Image) -> object:
    """Return the EXIF orientation; damaged metadata is no reason to lose a good picture."""
    try:
        return image.getexif().get(0x0112)
    except Exception:
        return None


def _load(
    image: ImageFile.ImageFile,
    stream: IO[bytes],
    image_format: str | None,
    page: int,
    find: FindLevels,
) -> Image.Image:
    if not deep.is_deep(image):
        image.load()
        orientation(image)  # TIFF reads its tags lazily, so this needs the open file.
        return image
    stream.seek(0)
    header = stream.read(deep.HEADER_BYTES)
    if len(image.getbands()) == 1:
        return deep.reduce_grey(image, find, header)
    return deep.reduce_colour(functools.partial(_open, stream, image_format, page), find, header)


def _open(stream: IO[bytes], image_format: str | None, page: int = 0) -> ImageFile.ImageFile:
    if image_format == "HEIF":
        _register_heif()
    stream.seek(0)
    try:
        image = Image.open(
            stream, formats=("HEIF",) if image_format == "HEIF" else formats.PILLOW_FORMATS
        )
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
