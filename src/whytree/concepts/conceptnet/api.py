"""ConceptNet's edges from its web API."""

import json
import time
from collections.abc import Iterator
from urllib.parse import quote, urlencode, urlsplit

from whytree.concepts.conceptnet.edges import DESCRIBED_END, MALFORMED, Link, described
from whytree.concepts.saved import SavedAnswers, not_saved
from whytree.errors import WhytreeError
from whytree.settings.sources import is_web_address

_MAX_PAGE_BYTES = 32 * 2**20
_MAX_PAGES = 20
_SECONDS_BETWEEN_REQUESTS = 0.61  # The API allows 6,000 an hour.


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
                links = [link for relation in DESCRIBED_END for link in self._ask(term, relation)]
                self._saved.put(question, links)
            self._links[term] = links
        return self._links[term]

    def _ask(self, term: str, relation: str) -> Iterator[Link]:
        side = DESCRIBED_END[relation]
        query = urlencode({side: f"/c/en/{term}", "rel": relation, "limit": 1000}, safe="/")
        for _ in range(_MAX_PAGES):  # The heaviest edges come first.
            links, query = self._page(query, relation)
            yield from (link for subject, link in links if subject == term)
            if not query:
                return

    def _page(self, query: str, relation: str) -> tuple[list[tuple[str, Link]], str]:
        """A page's links, and the next page's query. Only that is taken, never another host."""
        time.sleep(max(self._next_request - time.monotonic(), 0))
        self._next_request = time.monotonic() + _SECONDS_BETWEEN_REQUESTS
        try:
            page = json.loads(self._fetch(query))
            found = [
                described(relation, edge["start"]["@id"], edge["end"]["@id"], edge["weight"])
                for edge in page["edges"]
            ]
            following = urlsplit((page.get("view") or {}).get("nextPage") or "").query
        except WhytreeError:
            raise
        except MALFORMED:
            raise self._out_of_order("its answer is not ConceptNet's JSON") from None
        return [link for link in found if link], following

    def _fetch(self, query: str) -> bytes:
        import requests
        import urllib3

        url = f"{self._address}/query?{quote(query, safe='/=&%+')}"
        retry = urllib3.Retry(
            total=2,
            read=False,
            status_forcelist=(429, 500, 502, 503, 504),
            backoff_factor=0.5,
            retry_after_max=300,
            raise_on_status=False,
        )
        try:
            with requests.Session() as session:
                session.mount(self._address, requests.adapters.HTTPAdapter(max_retries=retry))
                session.headers["Accept"] = "application/json"
                with session.get(url, timeout=self._timeout, stream=True) as response:
                    if not response.ok:
                        raise self._out_of_order(f"it answered {response.status_code}")
                    return bytes(response.raw.read(_MAX_PAGE_BYTES, decode_content=True))
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise self._out_of_order(f"no answer: {type(error).__name__}") from None

    def _out_of_order(self, cause: str) -> WhytreeError:
        return WhytreeError(
            f"ConceptNet at {self._address} is out of order ({cause}). Run again later, which "
            "resumes, or download conceptnet-assertions-5.7.0.csv.gz and "
            "--set conceptnet.dump=FILE."
        )
