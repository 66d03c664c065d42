"""The edges here are made up, in ConceptNet's formats."""

import gzip
import json
import os
import threading
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers import Answer, unanswered_address

from whytree import WhytreeError, WhytreeWarning

EDGES = [
    ("/r/HasA", "/c/en/cat", "/c/en/four_legs", 5.0),
    ("/r/HasA", "/c/en/cat/n", "/c/en/a_paw", 2.0),
    ("/r/HasA", "/c/en/cat", "/c/en/paws", 3.0),
    ("/r/HasA", "/c/en/cat", "/c/en/nine_long_lives", 4.0),
    ("/r/HasA", "/c/en/cat", "/c/fr/queue", 4.0),
    ("/r/HasA", "/c/en/catfish", "/c/en/fin", 4.0),
    ("/r/HasA", "/c/en/dog", "/c/en/four_legs", 1.0),
    ("/r/HasA", "/c/en/paw", "/c/en/claw", 8.0),
    ("/r/IsA", "/c/en/cat/n/wn/animal", "/c/en/pet/n", 1.5),
    ("/r/IsA", "/c/en/cat", "/c/en/nuisance", 1.0),
    ("/r/PartOf", "/c/en/snout", "/c/en/dog", 2.5),
    ("/r/PartOf", "/c/en/dog", "/c/en/pack", 2.0),
    ("/r/Desires", "/c/en/cat", "/c/en/milk", 9.0),
]
ONE_HOP = {"cat": ["four legs", "paw", "pet"], "dog": ["four legs", "snout"]}
DUMP = "".join(
    f"/a/[{relation}/,{start}/,{end}/]\t{relation}\t{start}\t{end}\t{json.dumps({'weight': w})}\n"
    for relation, start, end, w in EDGES
).encode()
AS_PANDAS_SAVES_IT = DUMP.replace(b'"', b'""').replace(b"{", b'"{').replace(b"}", b'}"')


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the client would have slept. The server's threads do sleep."""
    asked, sleep, client = [], time.sleep, threading.current_thread()

    def skip(seconds):
        (asked.append if threading.current_thread() is client else sleep)(seconds)

    monkeypatch.setattr(time, "sleep", skip)
    return asked


@pytest.fixture
def from_dump(tmp_path, listed):
    def read(content, classes=("cat", "dog"), **settings):
        if content is not None:
            (tmp_path / "dump").write_bytes(content)
        return listed(
            "conceptnet", classes, {"conceptnet": {"dump": tmp_path / "dump", **settings}}
        )

    return read


def api(request):
    """Two edges to a page."""
    query = dict(parse_qsl(urlsplit(request.path).query))
    side, offset = "start" if "start" in query else "end", int(query.get("offset", 0))
    edges = [
        {"start": {"@id": start}, "end": {"@id": end}, "weight": weight}
        for relation, start, end, weight in sorted(EDGES, key=lambda edge: -edge[3])
        if relation == query["rel"]
    ]
    edges = [edge for edge in edges if f"{edge[side]['@id']}/".startswith(f"{query[side]}/")]
    page = {"edges": edges[offset : offset + 2]}
    if len(edges) > offset + 2:
        page["view"] = {"nextPage": f"/query?{urlencode(query | {'offset': offset + 2})}"}
    return Answer(page)


@pytest.mark.parametrize(
    "content",
    [DUMP, gzip.compress(DUMP), DUMP.replace(b"\n", b"\r\n"), DUMP.rstrip(), AS_PANDAS_SAVES_IT],
)
def test_the_dump_gives_english_terms_ranked_by_weight(content, from_dump):
    assert from_dump(content) == ONE_HOP


def test_a_second_hop_ranks_lower_and_a_limit_keeps_the_heaviest(from_dump):
    assert from_dump(DUMP, hops=2)["cat"] == ["four legs", "paw", "claw", "pet"]
    assert from_dump(DUMP, per_class=1) == {"cat": ["four legs"], "dog": ["snout"]}


def test_a_near_duplicate_hands_on_its_rank(listed, tmp_path):
    (tmp_path / "dump").write_bytes(DUMP.replace(b"nine_long_lives", b"pet_."))
    settings = {"conceptnet.dump": tmp_path / "dump", "cleaning.similarity": 0.99}
    assert listed("conceptnet", settings=settings)["cat"] == ["four legs", "pet", "paw"]


def test_the_dump_is_read_once_until_it_changes(from_dump, tmp_path):
    from_dump(DUMP)
    written = (path := tmp_path / "dump").stat().st_mtime_ns
    path.write_bytes(DUMP.replace(b"snout", b"tooth"))
    os.utime(path, ns=(written, written))
    assert from_dump(None) == ONE_HOP
    path.touch()
    assert "tooth" in from_dump(None)["dog"]


def test_a_class_goes_by_its_last_word_or_singular_or_else_is_named(from_dump):
    with pytest.warns(WhytreeWarning, match="no concepts for 'nok'"):
        found = from_dump(DUMP, ["Cats", "black dog", "nok"])
    assert found == {"Cats": ONE_HOP["cat"], "black dog": ONE_HOP["dog"], "nok": []}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (gzip.compress(DUMP)[:-30], "cannot be read"),
        (DUMP[: DUMP.index(b"2.5")], "line 11: is no assertion"),
        (DUMP.replace(b"\t", b","), "holds no English assertions"),
    ],
)
def test_a_bad_dump_is_refused(content, message, from_dump):
    with pytest.raises(WhytreeError, match=message):
        from_dump(content)


@given(st.integers(0, len(DUMP)), st.integers(0, 9), st.binary(max_size=3))
@pytest.mark.filterwarnings("ignore::whytree.errors.WhytreeWarning")
def test_a_damaged_dump_gives_terms_or_one_line(from_dump, start, cut, junk):
    try:
        lines = from_dump(DUMP[:start] + junk + DUMP[start + cut :])["cat"]
    except WhytreeError as error:
        lines = [str(error)]
    assert not any("\n" in line for line in lines)


def test_the_api_gives_the_same_across_pages_and_hiccups_and_is_asked_once(server, listed):
    server.answers = [Answer("<h1>Bad Gateway</h1>", 502), api]
    settings = {"conceptnet.api": server.url}
    assert listed("conceptnet", settings=settings) == ONE_HOP
    assert any("offset=4" in request.path for request in server.requests)
    server.requests.clear()
    assert listed("conceptnet", settings=settings) == ONE_HOP
    assert not server.requests


def test_an_audit_does_not_ask_the_server_that_a_model_names(server, refused, audit_of_old_model):
    command = audit_of_old_model("conceptnet", api=server.url)
    assert "not in the cache. Nothing was sent" in refused(*command)
    assert not server.requests


@pytest.mark.parametrize(
    ("answer", "cause", "requests"),
    [
        (Answer("<h1>Bad Gateway</h1>", 502), "it answered 502", 3),
        (Answer("<p>Down for repairs</p>"), "not ConceptNet's JSON", 1),
        (Answer({"edges": [{"start": None}]}), "not ConceptNet's JSON", 1),
        (Answer({}, 404), "it answered 404", 1),
        (Answer({}, delay=2), "Timeout", 1),
    ],
)
def test_an_outage_fails_fast_and_points_to_the_dump(answer, cause, requests, server, listed):
    server.answers = [answer]
    settings = {"conceptnet.api": server.url, "conceptnet.timeout": 0.3 if answer.delay else 10}
    with pytest.raises(WhytreeError, match=f"{cause}.*conceptnet.dump.*FILE"):
        listed("conceptnet", settings=settings)
    assert len(server.requests) == requests


def test_requests_keep_to_the_hourly_limit_and_wait_when_told(server, listed, waits, monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 1000.0)
    server.answers = [Answer({}, 429, {"Retry-After": "30"}), api]
    listed("conceptnet", settings={"conceptnet.api": server.url})
    assert 30 in waits
    paced = sum(3600 / 6000 < wait < 1 for wait in waits)
    assert paced == len(server.requests) - 2  # One was the first, and one a retry.


def test_no_server_is_assumed_and_a_dead_one_is_named(listed):
    with pytest.raises(WhytreeError, match="needs its data"):
        listed("conceptnet")
    with unanswered_address() as address, pytest.raises(WhytreeError, match="no answer"):
        listed("conceptnet", settings={"conceptnet.api": address})
