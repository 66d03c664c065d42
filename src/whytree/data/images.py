"""The one preparation that every image goes through, whether file, PIL image or array."""

import hashlib
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from whytree.data import formats
from whytree.data.decoding import dicom, pillow
from whytree.data.decoding.colour import from_array, to_rgb
from whytree.data.decoding.guards import check_size, decoder_settings
from whytree.errors import WhytreeError, warn
from whytree.files import PathLike
from whytree.names import listed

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
_SIDEWAYS = [_TURN_UPRIGHT[tag] for tag in (5, 6, 7, 8)]
# A caller's PIL image may be listed twice, and its lazy loading is not thread-safe.
_loading = threading.Lock()
# Raise this when deep, layered or DICOM files are decoded differently, so that their vectors lapse.
_DECODING_VERSION = 3


class UnreadableImageError(WhytreeError):
    """An image is missing, damaged, too large, or in a format with no decoder."""


class Fingerprint(NamedTuple):
    """What can be known of an image without decoding its file."""

    sha256: str
    cache_key: str
    """Changes with the content, and with the way that such content is decoded."""
    partly_read: bool
    """Whether the file holds pages, frames or channels that `prepare_image` leaves out."""


def prepare_image(source: ImageSource, *, at_least: int | None = None) -> Image.Image:
    """Return the picture as a viewer shows it: upright, in 8-bit sRGB, on white.

    The result is a new image with no metadata. With `at_least`, a JPEG file may be decoded at a
    half, a quarter or an eighth of its size, as long as both sides keep that many pixels.
    Safe to call from many threads.
    """
    return prepare_with_size(source, at_least=at_least)[0]


def prepare_with_size(
    source: ImageSource, *, at_least: int | None = None
) -> tuple[Image.Image, tuple[int, int]]:
    """Return `prepare_image`, and the upright picture's own width and height."""
    try:
        with decoder_settings:
            decoded = _decoded(source, at_least)
            turn = _TURN_UPRIGHT.get(pillow.orientation(decoded))
            image = to_rgb(decoded)
            if turn is not None:
                image = image.transpose(turn)
            elif image is source or type(image) is not Image.Image:
                image = image.copy()  # A file's image object would bring its tags along.
    except MemoryError:
        raise unreadable(source, "there is not enough memory for it; scale it down") from None
    except Exception as error:  # Pillow's decoders raise nearly anything on damaged bytes.
        raise unreadable(source, _cause(error)) from error
    width, height = decoded.info.get(pillow.FULL_SIZE, decoded.size)
    image.info = {}
    return image, (height, width) if turn in _SIDEWAYS else (width, height)


def pixel_count(path: PathLike) -> int:
    """Return a file's width times its height, from its header alone."""
    try:
        with decoder_settings, _regular_file(path).open("rb") as stream:
            image_format = _format_of(stream, path)
            if image_format == "DICOM":
                return dicom.pixel_count(stream)
            return pillow.pixel_count(stream, image_format)
    except Exception as error:
        raise unreadable(path, _cause(error)) from error


def content_hash(source: ImageSource) -> str:
    """Return a digest that changes whenever the picture does, whatever its name or date."""
    if not isinstance(source, str | os.PathLike):
        image = prepare_image(source)
        return hashlib.sha256(f"{image.size}".encode() + image.tobytes()).hexdigest()
    try:
        with _regular_file(source).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except (OSError, ValueError) as error:
        raise unreadable(source, _cause(error)) from error


def fingerprint(source: ImageSource) -> Fingerprint:
    """Identify an image, and look at a file's header. Safe to call from many threads."""
    digest = content_hash(source)
    if isinstance(source, str | os.PathLike):
        plain, left_out = _survey(source)
    else:  # The digest is of the prepared pixels, so it changes when their preparation does.
        plain, left_out = True, False
    return Fingerprint(digest, digest if plain else f"{digest}-{_DECODING_VERSION}", left_out)


def warn_about_partly_read(ids: Sequence[str]) -> None:
    """Issue one warning for all the images whose fingerprints say `partly_read`."""
    if ids:
        subject = "1 file holds" if len(ids) == 1 else f"{len(ids):,} files hold"
        warn(
            f"{subject} more pages, frames or channels than were used: {listed(ids)}. Only the "
            "first picture of each was read. If the rest matter, save each file as one RGB image."
        )


def _survey(path: PathLike) -> pillow.Survey:
    try:
        with open(path, "rb") as stream:
            image_format = _format_of(stream, path)
            if image_format in ("JPEG", "BMP"):  # A JPEG's other frames are previews.
                return pillow.Survey()
            with decoder_settings:
                if image_format == "DICOM":
                    return pillow.Survey(plain=False, left_out=dicom.has_more_frames(stream))
                return pillow.survey(stream, image_format)
    except Exception:  # Decoding it will name the cause.
        return pillow.Survey(plain=False)


def _format_of(stream: IO[bytes], path: PathLike) -> str | None:
    """Return a file's format, going by its content, and refuse what cannot be decoded."""
    start = stream.read(formats.SIGNATURE_LENGTH)
    found, named = formats.format_by_content(start), formats.format_by_name(path)
    if not start:
        raise ValueError("the file is empty; replace or remove it")
    if start.startswith(b"version https://git-lfs"):
        raise ValueError("it is a Git LFS pointer; run `git lfs pull`")
    # Most raw files are TIFF by content, and Pillow would decode only their small preview.
    if (found is None and named not in formats.DECODED_FORMATS) or (
        found == "TIFF" and named == "camera raw"
    ):
        found = named
    if found is not None and found not in formats.DECODED_FORMATS:
        raise ValueError(f"there is no decoder for {found} files; convert it to PNG or JPEG")
    return found


def _decoded(source: ImageSource, at_least: int | None) -> Image.Image:
    if isinstance(source, str | os.PathLike):
        with _regular_file(source).open("rb") as stream:
            image_format = _format_of(stream, source)
            if image_format == "DICOM":
                return dicom.decode(stream)
            return pillow.decode(stream, image_format, at_least)
    if isinstance(source, Image.Image):
        check_size(*source.size)
        with _loading:
            source.load()
        return source
    image = from_array(np.asarray(source))
    check_size(*image.size)
    return image


def _regular_file(source: PathLike) -> Path:
    path = Path(source)
    if not path.is_file():
        problem = "it is not a regular file" if path.exists() else "there is no such file"
        raise ValueError(f"{problem}; check the path")
    return path


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror.lower()}; check the file"
    detail = " ".join(str(error).split()) or type(error).__name__
    if isinstance(error, ValueError):
        return detail
    return f"it is damaged ({detail}); replace or remove it"


def unreadable(source: ImageSource, cause: str) -> UnreadableImageError:
    """The error that names an image, and why it cannot be used."""
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
    elif isinstance(source, np.ndarray):
        name = f"an array of shape {source.shape}"
    else:
        name = getattr(source, "filename", "") or f"a {type(source).__name__} object"
    return UnreadableImageError(f"{name}: cannot be read as an image: {cause.rstrip('.')}.")
