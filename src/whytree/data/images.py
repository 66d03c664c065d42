"""The one preparation that every image goes through, whether file, PIL image or array."""

import hashlib
import os
import threading
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from whytree.data.decoding import check_size, decode, orientation, pillow_settings
from whytree.data.pixels import from_array, to_rgb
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
# A caller's PIL image may be listed twice, and its lazy loading is not thread-safe.
_loading = threading.Lock()


class UnreadableImageError(WhytreeError):
    """An image is missing, damaged, too large, or in a format with no decoder."""


def prepare_image(source: ImageSource, *, at_least: int | None = None) -> Image.Image:
    """Return the picture as a viewer shows it: upright, in 8-bit sRGB, on white.

    The result is a new image with no metadata. With `at_least`, a JPEG file may be decoded at a
    half, a quarter or an eighth of its size, as long as both sides keep that many pixels.
    Safe to call from many threads.
    """
    try:
        with pillow_settings:
            decoded = _decoded(source, at_least)
            turn = _TURN_UPRIGHT.get(orientation(decoded))
            image = to_rgb(decoded)
            if turn is not None:
                image = image.transpose(turn)
            elif image is source or type(image) is not Image.Image:
                image = image.copy()  # A file's image object would bring its tags along.
    except MemoryError:
        raise _unreadable(source, "there is not enough memory for it; scale it down") from None
    except Exception as error:  # Pillow's decoders raise nearly anything on damaged bytes.
        raise _unreadable(source, _cause(error)) from error
    image.info = {}
    return image


def content_hash(source: ImageSource) -> str:
    """Return a digest that changes whenever the picture does, whatever its name or date."""
    if not isinstance(source, str | os.PathLike):
        image = prepare_image(source)
        return hashlib.sha256(f"{image.size}".encode() + image.tobytes()).hexdigest()
    try:
        with _regular_file(source).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except (OSError, ValueError) as error:
        raise _unreadable(source, _cause(error)) from error


def _decoded(source: ImageSource, at_least: int | None) -> Image.Image:
    if isinstance(source, str | os.PathLike):
        return decode(_regular_file(source), at_least)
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


def _unreadable(source: ImageSource, cause: str) -> UnreadableImageError:
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
    elif isinstance(source, np.ndarray):
        name = f"an array of shape {source.shape}"
    else:
        name = getattr(source, "filename", "") or f"a {type(source).__name__} object"
    return UnreadableImageError(f"{name}: cannot be read as an image: {cause.rstrip('.')}.")
