"""The source `conceptnet`: what a class has, is made of, is like and is a kind of.

The edges come from ConceptNet's dump of assertions, plain or gzipped, or from its web API.
"""

import gzip
import json
import math
import os
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import quote, urlencode, urlsplit

from whytree.concepts.saved import SavedAnswers, not_saved
from whytree.concepts.words import dictionary_forms, plurals
from whytree.errors import WhytreeError, note, warn
from whytree.model.sources import Source
from whytree.names import listed
from whytree.progress import progress
from whytree.settings import Settings
from whytree.settings.sources import ConceptnetSettings, is_web_address

Link: TypeAlias = tuple[str, float]
"""A term such as `four_legs`, and the weight of the edge that leads to it."""
Lookup: TypeAlias = Callable[[str], list[Link]]

# The relations that post-hoc CBMs use. The described thing is an edge's start, but for `PartOf`.
_RELATIONS = ("/r/HasA", "/r/MadeOf", "/r/HasProperty", "/r/IsA", "/r/PartOf")
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_MEBIBYTE = 2**20
_MOST_BYTES = 32 * _MEBIBYTE  # of a line or a page
_MOST_PAGES = 20
_SECONDS_BETWEEN_REQUESTS = 0.61  # The API allows 6,000 an hour.
_DUMP = "conceptnet-assertions-5.7.0.csv.gz and --set conceptnet.dump=FILE"


def conceptnet_source(classes: Sequence[str], settings: Settings, offline: bool) -> Source:
    """The terms around each class, with their edges' weights as priorities."""
    own, saved = settings.conceptnet, SavedAnswers("conceptnet", enabled=settings.encoder.cache)
    if own.dump:
        links_of: Lookup = defaultdict(list, _read_dump(own.dump, saved)).__getitem__
    elif own.api:
        links_of = cache(_Api(own.api, own.timeout, saved, offline).links_of)
    else:
        raise WhytreeError(
            f"`conceptnet` needs its data. Download {_DUMP}, "
            "or --set conceptnet.api=https://api.conceptnet.io."
        )
    ranks: dict[tuple[str, str], float] = {}
    with progress("Looking up classes", len(classes)) as advance:
        for name in classes:
            found = _neighbourhood(name, links_of, own)
            ranks |= {(term.replace("_", " "), name): rank for term, rank in found.items()}
            advance(1)
    if unknown := sorted(set(classes) - {name for _, name in ranks}):
        warn(f"ConceptNet has no concepts for {listed(list(map(repr, unknown)))}.")
    return Source.of(ranks, priorities=tuple(ranks.values()))


def _neighbourhood(name: str, links_of: Lookup, settings: ConceptnetSettings) -> dict[str, float]:
    """A term's rank is the lightest weight on its path, divided by the number of hops."""
    forms = (form for step in dictionary_forms(name) for form in step if "-" not in form)
    start = next((form for form in forms if links_of(form)), None)
    if start is None:
        return {}
    ranks: dict[str, float] = {}
    frontier = {start: float("inf")}
    for hop in range(1, settings.hops + 1):
        reached = [
            (neighbour, min(weight, so_far))
            for term, so_far in frontier.items()
            for neighbour, weight in links_of(term)
            if neighbour.count("_") < settings.max_words
        ]
        frontier = _heaviest(reached, {start, *ranks}, settings.per_class)
        ranks |= {term: weight / hop for term, weight in frontier.items()}
    return ranks


def _heaviest(links: Iterable[Link], known: set[str], count: int) -> dict[str, float]:
    """The new terms with the heaviest edges. A term and its plural count as one."""
    seen = known | {plural for term in known for plural in plurals(term)}
    weights: dict[str, float] = {}
    for term, weight in links:
        if term not in seen:
            weights[term] = max(weight, weights.get(term, 0))
    for term in sorted(weights):
        for plural in plurals(term) if term in weights else ():
            weights[term] = max(weights[term], weights.pop(plural, 0))
    return dict(sorted(weights.items(), key=lambda link: (-link[1], link[0]))[:count])


def _described(relation: str, start: str, end: str, weight: float) -> Iterator[tuple[str, Link]]:
    """The term that an edge describes, and its link, unless the edge is of no use."""
    uris = (end, start) if relation == "/r/PartOf" else (start, end)
    lightest = 1 if relation == "/r/IsA" else 0  # Kinds with the default weight are mostly noise.
    if lightest < weight < math.inf and all(uri.startswith("/c/en/") for uri in uris):
        subject, other = (uri.split("/")[3] for uri in uris)  # without suffixes such as /n/wn
        article, _, rest = other.partition("_")
        yield subject, (rest if rest and article in ("a", "an", "the") else other, weight)


def _read_dump(file: str, saved: SavedAnswers) -> dict[str, list[Link]]:
    """Each English term's links. They are a small part of the dump, which is read only once."""
    path = Path(file).expanduser()
    if not os.path.isfile(path):
        raise WhytreeError(f"{file}: no such file. Set conceptnet.dump to ConceptNet's assertions.")
    stamp = {"dump": str(path.resolve()), "at": (path.stat().st_size, path.stat().st_mtime_ns)}
    if isinstance(known := saved.get(stamp), dict):
        return known
    links, wanted = defaultdict(list), set(map(str.encode, _RELATIONS))
    for number, line in enumerate(_lines(path), 1):
        if b"\t/c/en/" not in line or (fields := line.split(b"\t"))[1] not in wanted:
            continue
        try:
            relation, start, end, details = (one.decode().strip() for one in fields[1:5])
            if details.startswith('"'):  # The dump was cut down with pandas or `csv`.
                details = details[1:-1].replace('""', '"')
            for term, link in _described(
                relation, start, end, float(json.loads(details)["weight"])
            ):
                links[term].append(link)
        except _MALFORMED:
            raise WhytreeError(
                f"{path}, line {number}: is no assertion with a weight. Download the dump again."
            ) from None
    if not links:
        raise WhytreeError(
            f"{file}: holds no English assertions. Give ConceptNet's dump as it was downloaded: "
            "five columns, separated by tabs."
        )
    saved.put(stamp, links)
    return links


def _lines(path: Path) -> Iterator[bytes]:
    megabytes = path.stat().st_size // _MEBIBYTE
    try:
        with path.open("rb") as raw, progress("Reading ConceptNet (MiB)", megabytes) as advance:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            rest, done = b"", 0
            while block := stream.read(_MEBIBYTE):
                *lines, rest = (rest + block).split(b"\n")
                if len(rest) > _MOST_BYTES:
                    raise EOFError("a line has no end")
                yield from lines
                advance(raw.tell() // _MEBIBYTE - done)
                done = raw.tell() // _MEBIBYTE
            yield rest
    except (OSError, EOFError, zlib.error) as error:
        raise WhytreeError(f"{path}: cannot be read ({error}). Download the dump again.") from None


class _Api:
    """A server with ConceptNet's `/query`. Each term's links are saved once they are whole."""

    def __init__(self, address: str, timeout: float, saved: SavedAnswers, offline: bool) -> None:
        if not is_web_address(address):
            raise WhytreeError(f"conceptnet.api: {address!r} must begin with http:// or https://.")
        if not offline:
            note(f"Looking up the class names at {address}, where the cache lacks them.")
        self._address, self._timeout, self._saved, self._offline = address, timeout, saved, offline
        self._next_request = 0.0

    def links_of(self, term: str) -> list[Link]:
        from urllib3.exceptions import HTTPError

        question = {"api": self._address, "term": term}
        if isinstance(links := self._saved.get(question), list):
            return links
        if self._offline:
            raise not_saved("conceptnet", self._address)
        try:
            links = [link for one in _RELATIONS for of, link in self._ask(term, one) if of == term]
        except (OSError, HTTPError) as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"it answered {status}" if status else f"no answer: {type(error).__name__}"
        except _MALFORMED:
            cause = "its answer is not ConceptNet's JSON"
        else:
            self._saved.put(question, links)
            return links
        raise WhytreeError(
            f"ConceptNet at {self._address} is out of order ({cause}). Run again later, which "
            f"resumes, or download {_DUMP}."
        )

    def _ask(self, term: str, relation: str) -> Iterator[tuple[str, Link]]:
        side = "end" if relation == "/r/PartOf" else "start"
        query = urlencode({side: f"/c/en/{term}", "rel": relation, "limit": 1000}, safe="/")
        for _ in range(_MOST_PAGES):  # The heaviest edges come first.
            for edge in (page := self._page(query))["edges"]:
                yield from _described(
                    relation, edge["start"]["@id"], edge["end"]["@id"], edge["weight"]
                )
            # Of the next page's address only the query is taken, never another host.
            if not (query := urlsplit((page.get("view") or {}).get("nextPage") or "").query):
                return

    def _page(self, query: str) -> Any:
        import requests
        from urllib3 import Retry

        time.sleep(max(self._next_request - time.monotonic(), 0))
        self._next_request = time.monotonic() + _SECONDS_BETWEEN_REQUESTS
        url = f"{self._address}/query?{quote(query, safe='/=&%+')}"
        retry = Retry(
            total=2,
            read=False,
            status_forcelist=(429, 500, 502, 503, 504),
            backoff_factor=0.5,
            retry_after_max=300,
            raise_on_status=False,
        )
        with requests.Session() as session:
            session.mount(self._address, requests.adapters.HTTPAdapter(max_retries=retry))
            session.headers["Accept"] = "application/json"
            with session.get(url, timeout=self._timeout, stream=True) as response:
                response.raise_for_status()
                return json.loads(response.raw.read(_MOST_BYTES, decode_content=True))
