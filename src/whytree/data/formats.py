"""Tell image files from other files, by name and by content."""

import os
import re

from whytree.files import PathLike

# Pillow's names. Its other plugins stay unused: some run outside programs or accept any bytes.
PILLOW_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
SIGNATURE_LENGTH = 32

_READABLE = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".jp2", ".j2k", ".png", ".apng", ".gif", ".bmp"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".tif", ".tiff", ".webp", ".avif", ".heic", ".heif", ".hif"),
}
# Raw files are TIFF by content, and Pillow would decode only their small preview.
CAMERA_RAW = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2"}
# These count as images so that they are reported as unreadable, not passed over in silence.
WITHOUT_DECODER = {".dcm", ".eps", ".exr", ".hdr", ".ico", ".jxl", ".psd", ".svg", ".tga", ".xcf"}
IMAGE_SUFFIXES = _READABLE | CAMERA_RAW | WITHOUT_DECODER

_HEIF = re.compile(rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)", re.DOTALL)
_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|BM....\0\0\0\0|P[1-6]\s+[#\d]|II[*+]\0|MM\0[*+]"
    rb"|RIFF....WEBP|....ftypavi[fs]|\0\0\0\x0cjP  |" + _HEIF.pattern,
    re.DOTALL,
)


def suffix_of(path: PathLike) -> str:
    """Return the file's extension in lower case."""
    return os.path.splitext(path)[1].lower()


def is_heif(start: bytes) -> bool:
    """Say whether a file that begins with these bytes needs the HEIC decoder."""
    return bool(_HEIF.match(start)) and b"avif" not in start


def has_image_signature(start: bytes) -> bool:
    """Say whether these are the first bytes of a format that can be decoded."""
    return bool(_SIGNATURE.match(start))


def is_image_file(path: PathLike) -> bool:
    """Say whether the file is named like an image or, failing that, begins like one."""
    if suffix_of(path) in IMAGE_SUFFIXES:
        return True
    if not os.path.isfile(path):  # Reading from a pipe would block, or use up its content.
        return False
    try:
        with open(path, "rb") as stream:
            return has_image_signature(stream.read(SIGNATURE_LENGTH))
    except OSError:
        return False
