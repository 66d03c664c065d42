"""Read a text file in Unicode, or in a Windows code page where that leaves no doubt."""

import json
import os
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from whytree import limits
from whytree.errors import WhytreeError
from whytree.files import PathLike

_CODE_FENCE = re.compile(r"```\w*(\r?\n.*\n)```\s*", re.DOTALL)  # As copied from a chat.
_LIST_MARKER = re.compile(r"^\s*([-*+\u2022\u2013]|\(?\d{1,4}[.)])\s+")
# Latin words have an accent here and there. Other scripts, and damaged UTF-8, have runs.
_NOT_LATIN = re.compile(
    rb"[\x80-\xff]{3}|(?<![A-Za-z])[\x80-\xff]{2}(?![A-Za-z])|[\xc2-\xc5][\x80-\xbf]"
)
_LATIN_PAGES = (1252, 1250, 1254, 1257)
_OTHER_PAGES = (1251, 1253, 1255, 1256, 874, 932, 936, 949, 950)
_WORD = re.compile(r"[^\W\d_]{2,}|[\u3040-\ud7a3]")
_MOST_FOLDERS = 2_000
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


def agreed_text(raw: bytes, latin_pages: Iterable[int]) -> str | None:
    """Return the text, if all these code pages read the bytes alike: `é` and `ö`, but not `è`."""
    text, *others = {raw.decode(f"cp{page}", "replace") for page in latin_pages}
    return None if others or "\ufffd" in text or _NOT_LATIN.search(raw) else text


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
    try:
        text: str | None = raw.decode(json.detect_encoding(raw))  # UTF-8, UTF-16 or UTF-32.
    except UnicodeDecodeError:
        text = "\0" if b"\0" in raw else agreed_text(raw, _LATIN_PAGES) or _as_on_disk(raw, path)
    if text is None:
        raise WhytreeError(
            f"{path} is damaged, or in a code page that the file does not name. "
            'Save it as UTF-8, which Excel calls "CSV UTF-8".'
        )
    if "\0" in text or text.startswith(("{\\rtf", "%PDF-")):
        raise WhytreeError(f"{path} is not plain text. Unpack it, or save it as CSV or UTF-8 text.")
    return text


def _as_on_disk(raw: bytes, path: PathLike) -> str | None:
    """Return the one reading whose words best match the files and folders under the file's own."""
    walk = islice(os.walk(Path(path).parent), _MOST_FOLDERS)
    on_disk = _words(" ".join(name for _, folders, files in walk for name in folders + files))
    matches = {}
    for page in (*_LATIN_PAGES, *_OTHER_PAGES) if on_disk else ():
        with suppress(UnicodeDecodeError):
            text = raw.decode(f"cp{page}")
            matches[text] = len(_words(text) & on_disk)
    best = [text for text, count in matches.items() if count == max(matches.values()) > 0]
    return best[0] if len(best) == 1 else None


def _words(text: str) -> set[str]:
    words = _WORD.findall(unicodedata.normalize("NFC", text).casefold())
    return {word for word in words if not word.isascii()}
