"""The one preparation that every image goes through, whether file, PIL image or array."""

import hashlib
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BufferedReader
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from whytree.data import formats
from whytree.data.decoding import deep, dicom, pillow
from whytree.data.decoding.colour import WHITE, to_rgb
from whytree.data.decoding.depth import DeepImage
from whytree.data.decoding.header import Header, check_size
from whytree.data.preparation import CURRENT, Preparation, Range
from whytree.errors import WhytreeError
from whytree.files import PathLike

# Images stored inside a data set's archive, as in CIFAR, come as arrays.
ImageSource: TypeAlias = PathLike | Image.Image | NDArray[Any]

_TURN_UPRIGHT: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)
# A caller's PIL image may be listed twice, and its lazy loading is not thread-safe.
_loading = threading.Lock()
# Raise this when deep, layered or DICOM files are decoded differently, so that their vectors lapse.
_DECODING_VERSION = 3


class UnreadableImageError(WhytreeError):
    """An image is missing, damaged, too large, or in a format with no decoder."""


class Fingerprint(NamedTuple):
    """What an image is known by."""

    sha256: str
    cache_key: str
    """Changes with the content, and with the way that such content is decoded."""
    partly_read: bool
    """Whether the file holds pages, frames or channels that `prepare_image` leaves out."""


class Prepared(NamedTuple):
    image: Image.Image
    size: tuple[int, int]
    """The upright picture's own width and height, whatever size it was decoded at."""
    background: int
    """The level of grey that shows through its transparent parts."""


def prepare_image(
    source: ImageSource, preparation: Preparation = CURRENT, *, at_least: int | None = None
) -> Image.Image:
    """Return the picture as a viewer shows it: upright, opaque, and in 8-bit sRGB.

    The result is a new image with no metadata. With `at_least`, a JPEG file may be decoded at a
    half, a quarter or an eighth of its size, as long as both sides keep that many pixels.
    Safe to call from many threads.
    """
    return prepare(source, preparation, at_least).image


def prepare(source: ImageSource, preparation: Preparation, at_least: int | None = None) -> Prepared:
    """Return `prepare_image`, with what else came to light."""
    with _reading(source):
        decoded = _one_picture(_decode(source, at_least), preparation.levels)
        orientation = pillow.orientation(decoded)
        width, height = decoded.info.get(pillow.FULL_SIZE, decoded.size)
        image, background = to_rgb(decoded, always_white=preparation.version == 1)
        if orientation in _TURN_UPRIGHT:
            image = image.transpose(_TURN_UPRIGHT[orientation])
        elif image is source or type(image) is not Image.Image:
            image = image.copy()  # A file's image object would bring its tags along.
    image.info = {}
    size = (height, width) if orientation in _SIDEWAYS else (width, height)
    return Prepared(image, size, background)


def value_ranges(source: ImageSource) -> list[Range]:
    """Return the kind, the lowest and the highest of deep values that no tags scale.

    There are none for an unreadable picture. Encoding it will name the cause.
    """
    with suppress(UnreadableImageError):
        if _may_be_deep(source):
            with _reading(source):
                pages = (page for page in _decode(source) if isinstance(page, DeepImage))
                return [page.value_range() for page in pages if page.levels is None]
    return []


def read_header(path: PathLike) -> Header:
    with _reading(path), _open(path) as stream:
        image_format = formats.format_to_decode(stream.read(formats.SIGNATURE_LENGTH), path)
        if image_format == "DICOM":
            return dicom.read_header(stream)
        return pillow.read_header(stream, image_format)


def pixel_count(path: PathLike) -> int:
    """Return a file's width times its height, from its header alone."""
    return read_header(path).pixels


def dicom_patient(path: PathLike) -> str | None:
    """Return the PatientID in a DICOM file's header; None for any other file."""
    with suppress(UnreadableImageError):
        if formats.format_by_name(path) in (None, "DICOM"):
            return read_header(path).patient
    return None


def content_hash(source: ImageSource, preparation: Preparation = CURRENT) -> str:
    """Return a digest that changes whenever the picture does, whatever its name or date."""
    if isinstance(source, str | os.PathLike):
        with _reading(source), _open(source) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    image = prepare_image(source, preparation)
    return hashlib.sha256(f"{image.size}".encode() + image.tobytes()).hexdigest()


def fingerprint(source: ImageSource, preparation: Preparation = CURRENT) -> Fingerprint:
    """Identify an image. Its key changes with the preparation only where its pixels may."""
    key = digest = content_hash(source)
    if not isinstance(source, str | os.PathLike):
        key = digest if preparation == CURRENT else content_hash(source, preparation)
        return Fingerprint(digest, key, partly_read=False)
    if formats.format_by_content(formats.first_bytes(source)) == "JPEG":
        return Fingerprint(digest, key, partly_read=False)  # Its other frames are previews.
    header = read_header(source)
    if not header.plain:
        key += f"-{_DECODING_VERSION}{preparation.levels or ''}"
    may_be_grey = header.has_alpha and preparation.version > 1
    if may_be_grey and prepare(source, preparation).background != WHITE:
        key += "-on-grey"
    return Fingerprint(digest, key, header.left_out)


def unreadable(source: ImageSource, cause: str) -> UnreadableImageError:
    """The error that names an image, and why it cannot be used."""
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
    elif isinstance(source, np.ndarray):
        name = f"an array of shape {source.shape}"
    else:
        name = getattr(source, "filename", "") or f"a {type(source).__name__} object"
    return UnreadableImageError(f"{name}: cannot be read as an image: {cause.rstrip('.')}.")


@contextmanager
def _reading(source: ImageSource) -> Iterator[None]:
    """Whatever goes wrong within the block makes the image unreadable."""
    try:
        with pillow.decoder_settings:
            yield
    except MemoryError:
        raise unreadable(source, "there is not enough memory for it; scale it down") from None
    except Exception as error:  # Pillow's decoders raise nearly anything on damaged bytes.
        cause = " ".join(str(error).split()) or type(error).__name__
        if isinstance(error, OSError) and error.strerror:
            cause = f"{error.strerror.lower()}; check the path"
        elif not isinstance(error, ValueError):
            cause = f"it is damaged ({cause}); replace or remove it"
        raise unreadable(source, cause) from error


def _open(path: PathLike) -> BufferedReader:
    if os.path.exists(path) and not os.path.isfile(path):  # Opening a pipe would block.
        raise ValueError("it is not a regular file; check the path")
    return open(path, "rb")


def _may_be_deep(source: ImageSource) -> bool:
    if isinstance(source, str | os.PathLike):
        return not read_header(source).plain
    if isinstance(source, Image.Image):
        return deep.has_deep_mode(source)
    return bool(np.asarray(source).dtype != np.uint8)


def _decode(source: ImageSource, at_least: int | None = None) -> list[Image.Image | DeepImage]:
    """Return the picture, or each of its channels if they are pages."""
    if isinstance(source, str | os.PathLike):
        with _open(source) as stream:
            image_format = formats.format_to_decode(stream.read(formats.SIGNATURE_LENGTH), source)
            if image_format == "DICOM":
                return [dicom.decode(stream)]
            return pillow.decode(stream, image_format, at_least)
    if not isinstance(source, Image.Image):
        return [deep.from_array(np.asarray(source))]
    check_size(*source.size)
    with _loading:
        source.load()
    return [deep.from_grey(source) if deep.has_deep_mode(source) else source]


def _one_picture(pages: Sequence[Image.Image | DeepImage], levels: Sequence[Range]) -> Image.Image:
    images = [page.reduced(levels) if isinstance(page, DeepImage) else page for page in pages]
    if len(images) == 1:
        return images[0]
    channels = [image.convert("L") for image in images] + [Image.new("L", images[0].size)]
    return Image.merge("RGB", channels[:3])
