"""Tell image files from other files, by name and by content."""

import os
import re

from whytree.files import PathLike

# Pillow's names. Its other plugins stay unused: some run outside programs or accept any bytes.
PILLOW_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
_DECODED_FORMATS = (*PILLOW_FORMATS, "HEIF", "DICOM")
SIGNATURE_LENGTH = 512
ARCHIVE_SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar")

# Each format's endings, and how its files begin. The first match counts.
_FORMATS: dict[str, tuple[str, bytes]] = {
    "DICOM": ("dcm dicom ima", rb".{128}DICM|\x02\0\0\0UL|\x08\0[\0-\x16]\0(UL|CS|UI|.\0\0\0)"),
    "JPEG": ("jpg jpeg jpe jfif mpo", rb"\xff\xd8\xff"),
    "PNG": ("png apng", rb"\x89PNG"),
    "GIF": ("gif", rb"GIF8[79]a"),
    "BMP": ("bmp", rb"BM....\0\0\0\0"),
    "PPM": ("pbm pgm ppm pnm", rb"P[1-6f]\s+[#\d]"),
    "camera raw": ("cr2", rb"II\*\0....CR\x02"),  # Pillow would decode its preview.
    "TIFF": ("tif tiff", rb"II[*+]\0|MM\0[*+]"),
    "WEBP": ("webp", rb"RIFF....WEBP"),
    "AVIF": ("avif", rb"....ftyp.{0,20}avi[fs]"),
    "HEIF": ("heic heif hif", rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)"),
    "JPEG2000": ("jp2 j2k jpx", rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51"),
}
_RAW_ENDINGS = "3fr arw cr3 crw dng iiq nef nrw orf pef raf rw2 srw x3f"
# Files with no decoder are reported as unreadable, not passed over in silence.
_OTHER_ENDINGS = (
    "cur czi dds emf eps exr fits fts hdr icns ico jxl jxr lif nd2 nii nrrd pam pcx pfm psb psd "
    "qoi ras sgi svg svgz tga wdp wmf xbm xcf xpm"
)
_BY_SUFFIX = (
    {f".{end}": name for name, (ends, _) in _FORMATS.items() for end in ends.split()}
    | {f".{end}": "camera raw" for end in _RAW_ENDINGS.split()}
    | {f".{end}": end.upper() for end in _OTHER_ENDINGS.split()}
)
_SIGNATURES = {name: re.compile(start, re.DOTALL) for name, (_, start) in _FORMATS.items()}
IMAGE_SUFFIXES = frozenset(_BY_SUFFIX)


def suffix_of(path: PathLike) -> str:
    """Return the file's extension in lower case."""
    return os.path.splitext(path)[1].lower()


def format_by_name(path: PathLike) -> str | None:
    """Return the image format that the file's extension stands for."""
    return _BY_SUFFIX.get(suffix_of(path))


def format_by_content(start: bytes) -> str | None:
    """Return the image format of a file that begins with these bytes."""
    return next((name for name, signature in _SIGNATURES.items() if signature.match(start)), None)


def first_bytes(path: PathLike) -> bytes:
    """Return enough of a file to tell its format, or nothing if it cannot be read."""
    if not os.path.isfile(path):  # Reading from a pipe would block, or use up its content.
        return b""
    try:
        with open(path, "rb") as stream:
            return stream.read(SIGNATURE_LENGTH)
    except OSError:
        return b""


def is_image_file(path: PathLike) -> bool:
    """Say whether the file is named like an image or, failing that, begins like one."""
    return bool(format_by_name(path) or format_by_content(first_bytes(path)))


def format_to_decode(start: bytes, path: PathLike) -> str | None:
    """Return a file's format, going by its content. A ValueError says why it has no decoder."""
    found, named = format_by_content(start), format_by_name(path)
    if not start:
        raise ValueError("the file is empty; replace or remove it")
    if start.startswith(b"version https://git-lfs"):
        raise ValueError("it is a Git LFS pointer; run `git lfs pull`")
    # Most raw files are TIFF by content, and Pillow would decode only their small preview.
    is_raw = found == "TIFF" and named == "camera raw"
    if is_raw or (found is None and named not in _DECODED_FORMATS):
        found = named
    if found is not None and found not in _DECODED_FORMATS:
        raise ValueError(f"there is no decoder for {found} files; convert it to PNG or JPEG")
    return found
