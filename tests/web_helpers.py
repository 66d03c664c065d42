"""Drawings to teach on, and ways to start and call the two servers."""

import csv
import http.client
import io
import json
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit

import numpy as np
import uvicorn
from PIL import Image, ImageDraw
from safetensors.numpy import load_file

import whytree
from whytree.cli.main import main

SIDES = {"disc": 60, "square": 4, "triangle": 3}
CONCEPTS = {
    "red colour": "red",
    "blue colour": "blue",
    "a round outline": "disc",
    "four corners": "square",
    "three <b>corners</b>": "triangle",
}
"""Each with the word in a class's name that makes it true."""


def draw_shapes(root):
    rng = np.random.default_rng(0)
    for colour in ("red", "blue"):
        for shape, sides in SIDES.items():
            for number, split in enumerate(["train"] * 4 + ["test"]):
                image = Image.new("RGB", (120, 80), tuple(rng.integers(190, 256, 3).tolist()))
                circle = (int(rng.integers(30, 90)), int(rng.integers(28, 52)), 16 + 3 * number)
                ImageDraw.Draw(image).regular_polygon(circle, sides, 17 * number, fill=colour)
                folder = root / split / f"{colour} {shape}"
                folder.mkdir(parents=True, exist_ok=True)
                image.save(folder / f"{number}.png")
    return root


SPOTS = {"dent": "magenta", "good": None, "rust": "yellow"}
TILE, TILES_OF_A_CLASS = (160, 120), 14


def spot_of(picture):
    """The middle of a tile's spot, by the app's number for it."""
    return np.random.default_rng(picture).integers(20, 100, 2).tolist()


def draw_tiles(root):
    """Mottled grey, with a small spot of the class's colour. The last test tile is mislabelled."""
    names = [("train", name) for name in SPOTS for _ in range(TILES_OF_A_CLASS)]
    names += [("test", name) for name in SPOTS for _ in range(2)]
    for number, (split, name) in enumerate(names):
        mottle = np.random.default_rng([1, number]).integers(60, 200, (9, 12), dtype=np.uint8)
        tile = Image.fromarray(mottle).resize(TILE, Image.Resampling.BICUBIC).convert("RGB")
        x, y = spot_of(number)
        if colour := SPOTS["dent" if number == len(names) - 1 else name]:
            ImageDraw.Draw(tile).rectangle((x - 6, y - 6, x + 6, y + 6), colour)
        (root / split / name).mkdir(parents=True, exist_ok=True)
        tile.save(root / split / name / f"{number:02}.png")
    return root


def label_of(picture):
    """The class of a picture, by the app's number for it."""
    classes = [f"{colour} {shape}" for colour in ("blue", "red") for shape in SIDES]
    return classes[picture // 4 if picture < 24 else picture - 24]


def table_of(model_file):
    return model_file.with_name(f"{model_file.stem}-marks.csv")


def marks_in(path):
    """A marks file's answers, by (image, concept)."""
    if not path.exists():
        return {}
    with path.open(encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    cells = {(row["image"], column): text for row in rows for column, text in row.items() if text}
    return {at: text for at, text in cells.items() if at[1] not in ("image", "sha256")}


def stored(model_file):
    """What `show --json` prints, with the `groups`' names and the `marks`' counts of yes and no."""
    model, values = whytree.load(model_file).to_dict(), load_file(model_file).get("marks.values")
    counts = [int(np.sum(values == answer)) for answer in (1, 0)]
    return model | {"groups": [node["name"] for node in model["nodes"]], "marks": counts}


def until(condition, seconds=120):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return value


def multipart(*files):
    """The body and headers for (name, content) pairs."""
    head = '--cut\r\nContent-Disposition: form-data; name="file"; filename="{}"\r\n\r\n'
    body = b"".join(head.format(name).encode() + content + b"\r\n" for name, content in files)
    return body + b"--cut--\r\n", {"Content-Type": "multipart/form-data; boundary=cut"}


@dataclass
class Reply:
    status: int
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Client:
    """Calls the address that a server printed. It sends the path and headers just as given."""

    def __init__(self, address):
        parts = urlsplit(address)
        self.address, self.base, self.port = address, f"http://{parts.netloc}/", parts.port
        self.token = parse_qs(parts.query).get("token", [None])[0]

    def connection(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def call(self, path, body=None, headers=(), *, token=True, method=None):
        own = {"Authorization": f"Bearer {self.token}"} if token and self.token else {}
        connection = self.connection()
        try:
            method = method or ("GET" if body is None else "POST")
            connection.request(method, path, body, {"Connection": "close"} | own | dict(headers))
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def upload(self, path, *files):
        return self.call(path, *multipart(*files))

    def get(self, name):
        return self.call(f"/api/{name}").json

    def post(self, name, status=200, **fields):
        body, headers = json.dumps(fields), {"Content-Type": "application/json"}
        reply = self.call(f"/api/{name}", body, headers)
        assert reply.status == status, reply.body
        return reply.json

    def act(self, status=200, **fields):
        return self.post("action", status, **fields)

    def settled(self):
        """The state, once the model has learned from all that it was told."""

        def idle():
            state = self.get("state")
            assert not state["failure"]
            return "version" in state and not (state["learning"] or state["reporting"]) and state

        return until(idle)


@contextmanager
def in_thread(*arguments):
    """Run a server's command in this process, which spares each test the imports."""
    servers, printed, run = [], io.StringIO(), uvicorn.Server.run

    def noting(server, sockets):
        servers.append(server)
        run(server, sockets)

    with ThreadPoolExecutor(1) as thread:
        with patch.object(uvicorn.Server, "run", noting), redirect_stdout(printed):
            ending = thread.submit(main, [*map(str, arguments), "--port", "0"])
            until(lambda: "http:" in printed.getvalue() or ending.done())
        assert servers, ending.exception()
        try:
            yield Client(re.search(r"http://\S+", printed.getvalue())[0])
        finally:
            servers[0].should_exit = True
    assert ending.exception().args in [(0,), (None,)]


def serving(model_file, *flags):
    return in_thread("serve", model_file, *flags)


@contextmanager
def teaching(data, model_file, **settings):
    """The teaching app, once it has a model."""
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "settings.yaml")).write_text(json.dumps(settings))
        flags = "-o", model_file, "--no-browser", "--config", config
        with in_thread("teach", data, *flags) as client:
            client.model_file = model_file
            client.settled()
            yield client


@contextmanager
def command(*arguments, **options):
    """Run a server's command as a user does, and yield a client that holds its `process`."""
    line = [sys.executable, "-m", "whytree", *map(str, arguments), "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, **pipes, **options) as process:
        try:
            first = process.stdout.readline()
            assert "http://" in first, process.stderr.read()
            client = Client(first.split()[-1])
            client.process = process
            yield client
        finally:
            process.kill()
