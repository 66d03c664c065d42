"""`whytree serve`, as a process with the real encoder."""

import select
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pictures import encoded
from PIL import Image
from playwright.sync_api import expect
from web_helpers import command, multipart, serving, until

QUEUE = 3


@pytest.fixture(scope="module")
def server(first_model):
    with command("serve", first_model, "--coverage", "0.8", "--queue", QUEUE) as client:
        yield client


@pytest.fixture(scope="module")
def photos(shapes):
    return [shapes / "train" / name / "2.png" for name in ("red disc", "blue square")]


def as_files(photos):
    return [(str(path), path.read_bytes()) for path in photos]


def begun_upload(server, photo):
    """A request that has sent all but its last byte, and a function that finishes it."""
    body, headers = multipart(*as_files([photo]))
    connection = server.connection()
    connection.request("POST", "/predict", body[:-1], headers | {"Content-Length": len(body)})

    def finish():
        connection.send(body[-1:])
        return connection.getresponse().status

    return connection, finish


def flattened(value):
    if isinstance(value, dict):
        value = [*value.items()]
    return (
        [x for one in value for x in flattened(one)] if isinstance(value, list | tuple) else [value]
    )


@pytest.mark.parametrize(
    ("name", "flags", "query"),
    [
        ("predict", ["--scores"], "scores=true"),
        ("explain", ["--versus", "red square"], "versus=red+square"),
    ],
)
def test_replies_are_the_commands_json(server, cli, first_model, photos, name, flags, query):
    printed = cli(name, first_model, *photos, "--json", "--coverage", 0.8, *flags)
    reply = server.upload(f"/{name}?{query}", *as_files(photos))
    assert flattened(reply.json) == pytest.approx(flattened(printed.json), abs=1e-4)
    assert {"set", "review", "unfamiliar", "sha256"} < reply.json[0].keys()
    assert server.call("/health").json["model"] == reply.json[0]["model"]

    described = server.call("/openapi.json").json
    assert described["paths"].keys() == {"/health", "/predict", "/explain"}
    schema = described["components"]["schemas"][
        "Prediction" if name == "predict" else "Explanation"
    ]
    assert set(schema["required"]) <= reply.json[0].keys() <= schema["properties"].keys()


def test_files_of_one_name_get_their_own_heat_maps(server, photos):
    files = [("photo.png", path.read_bytes()) for path in photos]
    entries = server.upload("/explain?where=true", *files).json
    assert [one["label"] for one in entries] == [path.parent.name for path in photos]
    assert all("map" in flattened(one) for one in entries)


def test_a_bad_upload_gets_one_line(server, photos):
    photo = photos[0].read_bytes()
    field = b'--cut\r\nContent-Disposition: form-data; name="file"\r\n\r\n%b\r\n--cut--\r\n'
    form = multipart()[1]
    large, _ = multipart(("large.png", bytes(33 * 2**20)))
    huge = encoded(Image.new("1", (11000, 11000)))
    cases = [
        (415, "notes.txt: cannot be read", multipart(("a.png", photo), ("notes.txt", b"words"))),
        (415, "empty.png: cannot be read", multipart(("empty.png", b""))),
        (415, "cut.png: cannot be read", multipart(("cut.png", photo[:200]))),
        (413, "million pixels", multipart(("flat.png", huge[:99]))),  # Its header alone tells.
        (413, "32 MB", (large, form)),
        (413, "32 MB", (iter([large]), form)),  # In chunks, with no length given.
        (400, "Too many files", multipart(*[("a.png", photo)] * 65)),
        (400, "named `file`", (field % bytes(photos[0]), form)),  # A path is not a picture.
        (400, "named `file`", (b"{}", {"Content-Type": "application/json"})),
        (400, "", (b"nonsense", form)),
    ]
    for status, words, request in cases:
        reply = server.call("/predict", *request)
        assert (reply.status, words in reply.json["detail"]) == (status, True), reply.body
        assert "\n" not in reply.json["detail"]
        assert "whytree-" not in reply.json["detail"]  # The server's own folders stay its own.
    assert server.upload("/predict?coverage=2", ("a.png", photo)).status == 422
    assert "Did you mean" in server.upload("/explain?versus=red+dics", ("a", photo)).json["detail"]


def test_slow_uploads_keep_nobody_waiting(server, photos):
    slow = [begun_upload(server, photos[0])[0] for _ in range(2 * QUEUE)]
    health = server.call("/health", method="HEAD")
    assert (health.status, health.body) == (200, b"")
    assert server.upload("/predict", *as_files(photos[:1])).status == 200
    for connection in slow:
        connection.close()


def test_slow_uploads_are_bounded_in_time_and_in_all(light_model, monkeypatch):
    def begun(megabytes):
        body, headers = multipart(("a.png", bytes(megabytes * 2**20)))
        connection = server.connection()
        connection.request("POST", "/predict", body[:-9], headers | {"Content-Length": len(body)})
        return connection

    def status():
        return server.upload("/predict", ("a.txt", bytes(20 * 2**20))).status

    with serving(light_model) as server:
        large = [begun(31) for _ in range(16)]
        until(lambda: status() == 503)
        for connection in large:
            connection.close()
        until(lambda: status() == 415)

        # Each byte comes a few seconds after the last, so it never stalls for long.
        dripping, now, skipped = begun(0), time.monotonic, []
        monkeypatch.setattr(time, "monotonic", lambda: now() + sum(skipped))
        while not select.select([dripping.sock], [], [], 0.2)[0]:
            assert sum(skipped) < 30
            skipped.append(4)
            dripping.send(b".")
        assert dripping.getresponse().status == 408
        dripping.close()


def test_overload_gets_503_and_passes(server, photos):
    with ThreadPoolExecutor(1) as client:
        many = client.submit(server.upload, "/predict", *as_files(photos[:1]) * QUEUE)
        busy = until(lambda: (reply := server.upload("/predict")).status == 503 and reply)
        assert busy.headers["Retry-After"] == "1"
        assert server.call("/health").status == 200
    assert many.result().status == 200
    with ThreadPoolExecutor(2) as clients:
        replies = clients.map(lambda one: server.upload("/predict", one), as_files(photos))
    assert [reply.json[0]["id"] for reply in replies] == [*map(str, photos)]


def test_the_page_explains_a_photo(server, visit, photos):
    page = visit(server, viewport={"width": 320, "height": 640})
    chooser = page.locator("input[type=file]")
    chooser.set_input_files({"name": "<i>.txt", "mimeType": "text/plain", "buffer": b"words"})
    expect(page.get_by_role("alert")).to_contain_text("<i>.txt: cannot be read as an image")
    chooser.set_input_files(photos[1])
    expect(page.locator(".verdict h1")).to_contain_text("blue square", timeout=60_000)
    page.locator(".surface").focus()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    expect(page.locator(".covered")).to_contain_text("With that covered", timeout=60_000)
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.get_by_role("link", name="Classes", exact=True).click()
    expect(page.locator(".tree")).to_contain_text("red triangle")


def test_sigterm_answers_the_request_in_hand_and_exits_cleanly(server, photos):
    """It ends the shared server, so it comes last."""
    _, finish = begun_upload(server, photos[0])
    server.call("/health")
    server.process.send_signal(signal.SIGTERM)
    assert finish() == 200
    assert server.process.wait(60) == 0
    assert server.process.stderr.read() == ""


def test_what_cannot_be_served_is_refused_at_the_start(refused, first_model):
    assert "coverage" in refused("serve", first_model, "--port", 0, "--coverage", 0.9999)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in refused(
            "serve", first_model, "--port", taken.getsockname()[1]
        )
