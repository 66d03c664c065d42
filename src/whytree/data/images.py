"""The one preparation that every image goes through, whether file, PIL image or array."""

import hashlib
import math
import os
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from whytree.data import formats
from whytree.data.decoding import dicom, pillow
from whytree.data.decoding.colour import WHITE, from_array, to_rgb
from whytree.data.decoding.depth import FindLevels, extremes, own_levels, usual_levels
from whytree.data.decoding.guards import check_size, decoder_settings
from whytree.data.preparation import CURRENT, Preparation, Range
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
_KINDS = {"i": "integers", "u": "integers", "f": "floats"}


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


def prepare_image(
    source: ImageSource, preparation: Preparation = CURRENT, *, at_least: int | None = None
) -> Image.Image:
    """Return the picture as a viewer shows it: upright, opaque, and in 8-bit sRGB.

    The result is a new image with no metadata. With `at_least`, a JPEG file may be decoded at a
    half, a quarter or an eighth of its size, as long as both sides keep that many pixels.
    Safe to call from many threads.
    """
    return prepare(source, preparation, at_least).image


def prepare(
    source: ImageSource,
    preparation: Preparation,
    at_least: int | None = None,
    find: FindLevels | None = None,
) -> Prepared:
    """Return `prepare_image`, with what else came to light."""
    find = find or partial(_levels, preparation)
    try:
        with decoder_settings:
            decoded = _decoded(source, at_least, find)
            turn = _TURN_UPRIGHT.get(pillow.orientation(decoded))
            width, height = decoded.info.get(pillow.FULL_SIZE, decoded.size)
            image, background = to_rgb(decoded, find, always_white=preparation.version == 1)
            if turn is not None:
                image = image.transpose(turn)
            elif image is source or type(image) is not Image.Image:
                image = image.copy()  # A file's image object would bring its tags along.
    except MemoryError:
        raise unreadable(source, "there is not enough memory for it; scale it down") from None
    except Exception as error:  # Pillow's decoders raise nearly anything on damaged bytes.
        raise unreadable(source, _cause(error)) from error
    image.info = {}
    return Prepared(image, (height, width) if turn in _SIDEWAYS else (width, height), background)


def value_ranges(source: ImageSource) -> list[Range]:
    """Return the kind, the lowest and the highest of a picture's values, if no tags scale them."""
    found = []

    def find(values: NDArray[Any]) -> tuple[float, float]:
        if kind := _KINDS.get(values.dtype.kind):
            found.append((kind, *extremes(values)))
        return 0, 1

    if isinstance(source, str | os.PathLike):
        is_deep = not _survey_if_readable(source).plain
    elif isinstance(source, Image.Image):
        is_deep = source.mode[0] in "IF"
    else:
        is_deep = np.asarray(source).dtype != np.uint8
    if is_deep:
        with suppress(UnreadableImageError):  # Encoding it will name the cause.
            prepare(source, CURRENT, find=find)
    return found


def common_levels(ranges: Iterable[Range]) -> tuple[Range, ...]:
    """Return one black and white for each kind among the `value_ranges` of a data set."""
    ends: dict[str, list[float]] = {}
    for kind, low, high in ranges:
        ends.setdefault(kind, []).extend((low, high))
    levels = []
    for kind, values in sorted(ends.items()):
        black, white = usual_levels(min(values), max(values), fractional=kind == "floats")
        if black or white != round(white):  # Round, so that one more picture seldom moves them.
            step = 2.0 ** math.floor(math.log2(white - black) - 3)
            black, white = math.floor(black / step) * step, math.ceil(white / step) * step
        levels.append((kind, float(black), float(white)))
    return tuple(levels)


def pixel_count(path: PathLike) -> int:
    """Return a file's width times its height, from its header alone."""
    try:
        return _survey(path).pixels
    except Exception as error:
        raise unreadable(path, _cause(error)) from error


def dicom_patient(path: PathLike) -> str | None:
    """Return the PatientID in a DICOM file's header; None for any other file."""
    is_dicom = formats.format_by_content(formats.first_bytes(path)) == "DICOM"
    is_named_so = formats.format_by_name(path) == "DICOM"
    return _survey_if_readable(path).patient if is_dicom or is_named_so else None


def content_hash(source: ImageSource, preparation: Preparation = CURRENT) -> str:
    """Return a digest that changes whenever the picture does, whatever its name or date."""
    if not isinstance(source, str | os.PathLike):
        image = prepare_image(source, preparation)
        return hashlib.sha256(f"{image.size}".encode() + image.tobytes()).hexdigest()
    try:
        with _regular_file(source).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except (OSError, ValueError) as error:
        raise unreadable(source, _cause(error)) from error


def fingerprint(source: ImageSource, preparation: Preparation = CURRENT) -> Fingerprint:
    """Identify an image. Its key changes with the preparation only where its pixels may."""
    key = digest = content_hash(source)
    if not isinstance(source, str | os.PathLike):
        key = digest if preparation == CURRENT else content_hash(source, preparation)
        return Fingerprint(digest, key, partly_read=False)
    is_simple = formats.format_by_content(formats.first_bytes(source)) == "JPEG"
    # A JPEG's other frames are previews.
    survey = pillow.Survey() if is_simple else _survey_if_readable(source)
    if not survey.plain:
        key += f"-{_DECODING_VERSION}{preparation.levels or ''}"
    may_be_grey = survey.has_alpha and preparation.version > 1
    if may_be_grey and prepare(source, preparation).background != WHITE:
        key += "-on-grey"
    return Fingerprint(digest, key, survey.left_out)


def warn_about_partly_read(ids: Sequence[str]) -> None:
    """Issue one warning for all the images whose fingerprints say `partly_read`."""
    if ids:
        subject = "1 file holds" if len(ids) == 1 else f"{len(ids):,} files hold"
        warn(
            f"{subject} more pages, frames or channels than were used: {listed(ids)}. Only the "
            "first picture of each was read. If the rest matter, save each file as one RGB image."
        )


def _levels(preparation: Preparation, values: NDArray[Any]) -> tuple[float, float]:
    common = (one[1:] for one in preparation.levels if one[0] == _KINDS.get(values.dtype.kind))
    return next(common, None) or own_levels(values)


def _survey(path: PathLike) -> pillow.Survey:
    with decoder_settings, _regular_file(path).open("rb") as stream:
        image_format = _format_of(stream, path)
        return (
            dicom.survey(stream) if image_format == "DICOM" else pillow.survey(stream, image_format)
        )


def _survey_if_readable(path: PathLike) -> pillow.Survey:
    try:
        return _survey(path)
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


def _decoded(source: ImageSource, at_least: int | None, find: FindLevels) -> Image.Image:
    if isinstance(source, str | os.PathLike):
        with _regular_file(source).open("rb") as stream:
            image_format = _format_of(stream, source)
            if image_format == "DICOM":
                return dicom.decode(stream, find)
            return pillow.decode(stream, image_format, at_least, find)
    if isinstance(source, Image.Image):
        check_size(*source.size)
        with _loading:
            source.load()
        return source
    image = from_array(np.asarray(source), find)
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
