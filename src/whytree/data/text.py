"""Read a text file in Unicode, or in a Windows code page where that leaves no doubt."""

import json
import os
import re

from whytree import limits
from whytree.errors import WhytreeError
from whytree.files import PathLike

# Latin words have an accent here and there. Other scripts, and damaged UTF-8, have runs.
_NOT_LATIN = re.compile(
    rb"[\x80-\xff]{3}|(?<![A-Za-z])[\x80-\xff]{2}(?![A-Za-z])|[\xc2-\xc5][\x80-\xbf]"
)
_LATIN_PAGES = ("cp1252", "cp1250", "cp1254", "cp1257")


def read_text(
    path: PathLike, *, most_lines: int = limits.MAX_LINES, keep_line_ends: bool = False
) -> str:
    """Return the file's text without byte-order marks, and by default with Unix line ends."""
    try:
        with open(path, "rb") as stream:
            size = os.fstat(stream.fileno()).st_size  # Zero for a pipe.
            most = limits.MAX_TEXT_BYTES
            raw = b"" if size > most else stream.read(size or most + 1)
    except OSError as error:
        raise WhytreeError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if max(size, len(raw)) > most:
        raise WhytreeError(f"{path} is past the limit of {most >> 20} MiB for text. Split it.")
    try:
        text: str | None = raw.decode(json.detect_encoding(raw))  # UTF-8, UTF-16 or UTF-32.
    except UnicodeDecodeError:
        text = "\0" if b"\0" in raw else _in_latin_code_page(raw)
    if text is None:
        raise WhytreeError(
            f"{path} is damaged, or in a code page that the file does not name. "
            'Save it as UTF-8, which Excel calls "CSV UTF-8".'
        )
    if "\0" in text or text.startswith(("{\\rtf", "%PDF-")):
        raise WhytreeError(f"{path} is not plain text. Unpack it, or save it as CSV or UTF-8 text.")
    if max(map(text.count, "\r\n")) > most_lines:  # Parsed, short lines take many times their size.
        raise WhytreeError(f"{path} has more than the limit of {most_lines:,} lines. Split it.")
    # Joined files have marks in the middle; old DOS tools end a file with Ctrl-Z.
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    return text if keep_line_ends else text.replace("\r\n", "\n").replace("\r", "\n")


def _in_latin_code_page(raw: bytes) -> str | None:
    """Return the text, if all those code pages read the bytes alike: `é` and `ö`, but not `è`.

    Earlier releases wrote marks back in the code page that Excel had saved them in.
    """
    text, *others = {raw.decode(page, "replace") for page in _LATIN_PAGES}
    return None if others or "\ufffd" in text or _NOT_LATIN.search(raw) else text
