"""Decode an image file with Pillow. Call these functions within `decoder_settings`."""

import functools
from typing import IO, NamedTuple

from PIL import Image, ImageFile, UnidentifiedImageError

from whytree.data import formats
from whytree.data.decoding import deep, tiff
from whytree.data.decoding.guards import TOO_LARGE, check_size
from whytree.errors import missing_extra

FULL_SIZE = "whytree full size"
"""The key in `info` of a JPEG file's size, where it may have been decoded at a smaller one."""


class Survey(NamedTuple):
    """What a file's header tells about how it will be decoded."""

    plain: bool = True
    """Whether the picture is simply the first frame, in 8 bits."""
    left_out: bool = False
    """Whether the file holds further frames, pages or channels."""


def survey(stream: IO[bytes], image_format: str | None) -> Survey:
    """Look at a file without decoding it."""
    image = _open(stream, image_format)
    if isinstance(image, tiff.TiffFile):
        pages = tiff.choose_pages(image)
        return Survey(pages.used == (0,) and not deep.is_deep(image), pages.left_out)
    return Survey(not deep.is_deep(image), getattr(image, "is_animated", False))


def pixel_count(stream: IO[bytes], image_format: str | None) -> int:
    """Return the size of the picture that `decode` would give."""
    image = _open(stream, image_format)
    if isinstance(image, tiff.TiffFile):
        image.seek(tiff.choose_pages(image).used[0])
    return image.width * image.height


def decode(stream: IO[bytes], image_format: str | None, at_least: int | None) -> Image.Image:
    """Return the file's picture, with 8 bits to a value."""
    image = _open(stream, image_format)
    if at_least and image.format in ("JPEG", "MPO"):
        image.info[FULL_SIZE] = image.size
        image.draft(None, (at_least, at_least))
    if not isinstance(image, tiff.TiffFile):
        return _load(image, stream, image_format, page=0)
    pages = [
        _load(_open(stream, image_format, page), stream, image_format, page)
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
    image: ImageFile.ImageFile, stream: IO[bytes], image_format: str | None, page: int
) -> Image.Image:
    if not deep.is_deep(image):
        image.load()
        orientation(image)  # TIFF reads its tags lazily, so this needs the open file.
        return image
    stream.seek(0)
    header = stream.read(deep.HEADER_BYTES)
    if len(image.getbands()) == 1:
        return deep.reduce_grey(image, header)
    return deep.reduce_colour(functools.partial(_open, stream, image_format, page), header)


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


@functools.cache
def _register_heif() -> None:
    try:
        import pillow_heif
    except ImportError:
        raise missing_extra("HEIC", "heic") from None
    pillow_heif.register_heif_opener()
