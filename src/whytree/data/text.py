"""Read a text file in Unicode, within the limits."""

import json
import os

from whytree import limits
from whytree.errors import WhytreeError
from whytree.files import PathLike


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
        text = raw.decode(json.detect_encoding(raw))  # UTF-8, UTF-16 or UTF-32.
    except UnicodeDecodeError:
        raise WhytreeError(
            f"{path} is damaged, is not plain text, or is in a code page that it does not name. "
            'Save it as UTF-8, which Excel calls "CSV UTF-8".'
        ) from None
    if "\0" in text or text.startswith(("{\\rtf", "%PDF-")):
        raise WhytreeError(f"{path} is not plain text. Unpack it, or save it as CSV or UTF-8 text.")
    if max(map(text.count, "\r\n")) > most_lines:  # Parsed, short lines take many times their size.
        raise WhytreeError(f"{path} has more than the limit of {most_lines:,} lines. Split it.")
    # Joined files have marks in the middle; old DOS tools end a file with Ctrl-Z.
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    return text if keep_line_ends else text.replace("\r\n", "\n").replace("\r", "\n")
