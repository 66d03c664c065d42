"""ConceptNet's edges from its dump of assertions, plain or gzipped."""

import gzip
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from whytree.concepts.conceptnet.edges import DESCRIBED_END, MALFORMED, Link, described
from whytree.concepts.saved import SavedAnswers
from whytree.errors import WhytreeError
from whytree.progress import progress

_RELATIONS = frozenset(relation.encode() for relation in DESCRIBED_END)
_MEBIBYTE = 2**20
_MAX_LINE_BYTES = 16 * _MEBIBYTE


def read_dump(file: str, saved: SavedAnswers) -> dict[str, list[Link]]:
    """Each English term's links. They are a small part of the dump, which is read only once."""
    path = Path(file).expanduser()
    if not os.path.isfile(path):
        raise WhytreeError(f"{file}: no such file. Set conceptnet.dump to ConceptNet's assertions.")
    status = path.stat()
    stamp = {"dump": str(path.resolve()), "at": (status.st_size, status.st_mtime_ns)}
    if isinstance(known := saved.get(stamp), dict):
        return known
    links = defaultdict(list)
    for term, link in _links_in(path):
        links[term].append(link)
    if not links:
        raise WhytreeError(
            f"{file}: holds no English assertions. Give ConceptNet's dump as it was downloaded: "
            "five columns, separated by tabs."
        )
    saved.put(stamp, links)
    return links


def _links_in(path: Path) -> Iterator[tuple[str, Link]]:
    for number, line in enumerate(_lines(path), 1):
        if b"\t/c/en/" not in line or (fields := line.split(b"\t"))[1] not in _RELATIONS:
            continue
        try:
            relation, start, end, details = map(_unquoted, fields[1:5])
            found = described(relation, start, end, float(json.loads(details)["weight"]))
        except MALFORMED:
            raise WhytreeError(
                f"{path}, line {number}: is no assertion with a weight. Download the dump again."
            ) from None
        if found:
            yield found


def _unquoted(field: bytes) -> str:
    """A dump that was cut down with pandas or `csv` has its JSON in quotes."""
    text = field.decode().strip()
    return text[1:-1].replace('""', '"') if text.startswith('"') else text


def _lines(path: Path) -> Iterator[bytes]:
    megabytes = path.stat().st_size // _MEBIBYTE
    try:
        with path.open("rb") as raw, progress("Reading ConceptNet (MiB)", megabytes) as advance:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            rest, done = b"", 0
            while len(rest) < _MAX_LINE_BYTES and (block := stream.read(_MEBIBYTE)):
                *lines, rest = (rest + block).split(b"\n")
                yield from lines
                advance(raw.tell() // _MEBIBYTE - done)
                done = raw.tell() // _MEBIBYTE
            if len(rest) >= _MAX_LINE_BYTES:
                raise EOFError("a line has no end")
            yield rest
    except (OSError, EOFError, zlib.error) as error:
        raise WhytreeError(f"{path}: cannot be read ({error}). Download the dump again.") from None
