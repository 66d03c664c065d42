"""ConceptNet's edges, from its dump or from its web API."""

import gzip
import http.client
import json
import math
import os
import time
import urllib.error
import urllib.request
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import quote, urlencode, urlsplit

from whytree.concepts.saved import SavedAnswers, not_saved
from whytree.errors import WhytreeError
from whytree.progress import progress
from whytree.settings.sources import is_web_address

Link: TypeAlias = tuple[str, float]
"""A term such as `four_legs`, and the weight of the edge that leads to it."""

# The relations that post-hoc CBMs use, and the end of each where the described thing stands.
_DESCRIBED_END = {
    "/r/HasA": "start",
    "/r/MadeOf": "start",
    "/r/HasProperty": "start",
    "/r/IsA": "start",
    "/r/PartOf": "end",
}
_RELATIONS = frozenset(relation.encode() for relation in _DESCRIBED_END)
_MEBIBYTE = 2**20
_MAX_LINE_BYTES = 16 * _MEBIBYTE
_MAX_PAGE_BYTES = 32 * _MEBIBYTE
_MAX_PAGES = 20
_TRIES = 3
_SECONDS_BEFORE_RETRY = 0.5
_SECONDS_BETWEEN_REQUESTS = 0.1  # The API allows 600 a minute.
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def _described(relation: str, start: str, end: str, weight: float) -> tuple[str, Link] | None:
    """The term that an edge describes, and its link; None for an edge of no use."""
    uris = (start, end) if _DESCRIBED_END[relation] == "start" else (end, start)
    # Kinds with the default weight of 1 are mostly noise.
    lightest = 1 if relation == "/r/IsA" else 0
    if not (lightest < weight < math.inf and all(uri.startswith("/c/en/") for uri in uris)):
        return None
    subject, other = (uri.split("/")[3] for uri in uris)  # without suffixes such as /n/wn/animal
    article, _, rest = other.partition("_")
    return subject, (rest if rest and article in ("a", "an", "the") else other, weight)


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
            relation, start, end, details = (field.decode() for field in fields[1:5])
            found = _described(relation, start, end, float(json.loads(details)["weight"]))
        except _MALFORMED:
            raise WhytreeError(
                f"{path}, line {number}: is no assertion with a weight. Download the dump again."
            ) from None
        if found:
            yield found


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


class ConceptnetApi:
    """A server with ConceptNet's `/query`. Each term's links are saved once they are whole."""

    def __init__(self, address: str, timeout: float, saved: SavedAnswers, *, offline: bool) -> None:
        if not is_web_address(address):
            raise WhytreeError(f"conceptnet.api: {address!r} must begin with http:// or https://.")
        self._address, self._timeout, self._saved, self._offline = address, timeout, saved, offline
        self._links: dict[str, list[Link]] = {}
        self._next_request = 0.0

    def links_of(self, term: str) -> list[Link]:
        if term not in self._links:
            question = {"api": self._address, "term": term}
            if not isinstance(links := self._saved.get(question), list):
                if self._offline:
                    raise not_saved("conceptnet", self._address)
                links = [link for relation in _DESCRIBED_END for link in self._ask(term, relation)]
                self._saved.put(question, links)
            self._links[term] = links
        return self._links[term]

    def _ask(self, term: str, relation: str) -> Iterator[Link]:
        side = _DESCRIBED_END[relation]
        query = urlencode({side: f"/c/en/{term}", "rel": relation, "limit": 1000}, safe="/")
        for _ in range(_MAX_PAGES):  # The heaviest edges come first.
            links, query = self._page(query, relation)
            yield from (link for subject, link in links if subject == term)
            if not query:
                return

    def _page(self, query: str, relation: str) -> tuple[list[tuple[str, Link]], str]:
        """A page's links, and the next page's query. Only that is taken, never another host."""
        for attempt in range(_TRIES):
            time.sleep(max(self._next_request - time.monotonic(), attempt * _SECONDS_BEFORE_RETRY))
            self._next_request = time.monotonic() + _SECONDS_BETWEEN_REQUESTS
            try:
                page = self._fetch(query)
                found = [
                    _described(relation, edge["start"]["@id"], edge["end"]["@id"], edge["weight"])
                    for edge in page["edges"]
                ]
                following = urlsplit((page.get("view") or {}).get("nextPage") or "").query
                return [link for link in found if link], following
            except urllib.error.HTTPError as error:
                error.close()
                cause = f"it answered {error.code}"
                if error.code < 500 and error.code != 429:
                    break
            except (OSError, http.client.HTTPException) as error:
                cause = f"no answer: {getattr(error, 'reason', error)}"
                break
            except _MALFORMED:
                cause = "its answer is not ConceptNet's JSON"
        raise WhytreeError(
            f"ConceptNet at {self._address} is out of order ({cause}). Try later, or download "
            "conceptnet-assertions-5.7.0.csv.gz and --set conceptnet.dump=FILE."
        )

    def _fetch(self, query: str) -> Any:
        url = f"{self._address}/query?{quote(query, safe='/=&%+')}"
        request = urllib.request.Request(url, headers={"Accept": "application/json"})
        with urllib.request.urlopen(request, timeout=self._timeout) as response:
            return json.loads(response.read(_MAX_PAGE_BYTES))
