"""Read a text file in UTF-8, UTF-16 or Windows-1252."""

import os
import re
from pathlib import Path

from whytree import limits
from whytree.errors import WhytreeError, warn
from whytree.files import PathLike

_CODE_FENCE = re.compile(r"```\w*(\r?\n.*\n)```\s*", re.DOTALL)  # As copied from a chat.
_LIST_MARKER = re.compile(r"^\s*([-*+\u2022\u2013]|\(?\d{1,4}[.)])\s+")
# Western words have an accent here and there. Other scripts, and damaged UTF-8, have runs.
_NOT_WESTERN = re.compile(
    rb"[\x80-\xff]{3}|(?<![A-Za-z])[\x80-\xff]{2}(?![A-Za-z])|[\xc2-\xc5][\x80-\xbf]"
)
_LARGEST_BLANK = 100_000


def read_text(
    path: PathLike, *, most_lines: int = limits.MAX_LINES, keep_line_ends: bool = False
) -> str:
    """Return the file's text without byte-order marks, and by default with Unix line ends."""
    # Joined files have marks in the middle; old DOS tools end a file with Ctrl-Z.
    text = _decoded(_read_bytes(Path(path)), path).replace("\ufeff", "").removesuffix("\x1a")
    if max(map(text.count, "\r\n")) > most_lines:  # Parsed, short lines take many times their size.
        raise WhytreeError(f"{path} has more than the limit of {most_lines:,} lines. Split it.")
    text = fenced[1] if (fenced := _CODE_FENCE.fullmatch(text)) else text
    return text if keep_line_ends else text.replace("\r\n", "\n").replace("\r", "\n")


def is_blank(path: Path) -> bool:
    """Say whether a file holds nothing but space, separators and a byte-order mark."""
    if not path.is_file() or path.stat().st_size > _LARGEST_BLANK:
        return False
    return not _read_bytes(path).strip(b" \t\r\n,;\0\xef\xbb\xbf\xff\xfe")


def without_list_marker(line: str) -> str:
    """Return an item of a list without its bullet or number."""
    return _LIST_MARKER.sub("", line)


def is_western(raw: bytes) -> bool:
    """Say whether bytes in some code page could be Western European words."""
    return not _NOT_WESTERN.search(raw)


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            size = os.fstat(stream.fileno()).st_size  # Zero for a pipe.
            too_large = size > limits.MAX_TEXT_BYTES
            raw = b"" if too_large else stream.read(size or limits.MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise WhytreeError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if too_large or len(raw) > limits.MAX_TEXT_BYTES:
        raise WhytreeError(
            f"{path} is larger than the limit of {limits.MAX_TEXT_BYTES >> 20} MiB for a text "
            "file. Split it, or check that it is the right file."
        )
    return raw


def _decoded(raw: bytes, path: PathLike) -> str:
    from bs4.dammit import UnicodeDammit

    if not raw.strip(b"\xef\xbb\xbf\xff\xfe"):  # The decoder would log a complaint.
        return ""
    # It goes by the byte-order mark, and then by this order. Statistics misjudge short files.
    decoded = UnicodeDammit(raw, user_encodings=["utf-8", "cp1252"])
    text = decoded.unicode_markup or ""
    if "\0" in text or text.startswith(("{\\rtf", "%PDF-")):
        raise WhytreeError(f"{path} is not plain text. Unpack it, or save it as CSV or UTF-8 text.")
    if decoded.original_encoding == "cp1252" and is_western(raw):
        word = re.findall(r"\w{0,20}[^\0-\x7f]\w{0,20}", text)[0]
        warn(f"{path} was read as Windows-1252. If {word!r} is wrong, save it as UTF-8.")
    elif not re.fullmatch(r"utf-(8|\d\d[lb]e)", decoded.original_encoding or "") or (
        decoded.contains_replacement_characters
    ):
        raise WhytreeError(
            f"{path} is damaged, or in a code page that the file does not name. "
            'Save it as UTF-8, which Excel calls "CSV UTF-8".'
        )
    return text
