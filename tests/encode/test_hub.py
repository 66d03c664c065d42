"""What a new process imports and whom it calls. The only hub here is one on loopback."""

import hashlib
import io
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import torch
from safetensors.torch import load

COMMIT, DEFAULT_REVISION = "a" * 40, "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
TINY = "--backbone", "makers/tiny", "--set", "encoder.runtime=onnxruntime", "--no-cache"

# Lookups and connections to anywhere but loopback are recorded and stopped before they happen.
WATCHED = """
import atexit, json, sys
calls = []

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "urllib.Request"):
        if "127.0.0.1" not in repr(arguments):
            calls.append(repr(arguments))
            raise OSError("no network")

def report():
    heavy = ["openvino", "nncf", "openvino_telemetry"]
    print(json.dumps({"calls": calls, "imported": [one for one in heavy if sys.modules.get(one)]}))

sys.addaudithook(watch)
atexit.register(report)
"""
PLAIN_INSTALL = 'sys.modules["torch"] = sys.modules["transformers"] = None'
EMBED = """
import runpy
sys.argv[1:1] = ["embed", "-o", "out.npz"]
runpy.run_module("whytree", run_name="__main__")
"""


class Hub(BaseHTTPRequestHandler):
    """Serves one checkpoint, as `makers/tiny`."""

    def do_GET(self):
        self.server.requests.append(self.path)
        files, path = self.server.files, self.path.partition("?")[0]
        if "/makers/tiny" not in path:
            self.reply(b"{}", 404, {"X-Error-Code": "RepoNotFound"})
        elif "/tree/" in path:
            listing = [
                {"type": "file", "path": name, "size": len(data), "oid": digest(data)}
                for name, data in files.items()
            ]
            self.reply(json.dumps(listing).encode())
        elif path.startswith("/api/"):
            siblings = [{"rfilename": name} for name in files]
            self.reply(
                json.dumps({"id": "makers/tiny", "sha": COMMIT, "siblings": siblings}).encode()
            )
        else:
            self.send_file(path.rpartition("/")[2])

    def send_file(self, name):
        if (data := self.server.files.get(name)) is None:
            self.reply(b"", 404)
        elif self.server.gives_ranges and (wanted := self.headers["Range"]):
            first, last = map(int, wanted.removeprefix("bytes=").split("-"))
            self.server.sent += last + 1 - first
            self.reply(data[first : last + 1][: self.server.longest], 206)
        else:
            self.reply(data, 200, {"ETag": digest(data), "X-Repo-Commit": COMMIT})

    do_HEAD = do_GET  # noqa: N815

    def reply(self, body, status=200, headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


def digest(data):
    return hashlib.sha1(data).hexdigest()


@pytest.fixture
def hub(checkpoints):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.sent = [], 0
        server.gives_ranges, server.longest = True, None
        server.files = {path.name: path.read_bytes() for path in checkpoints["clip"].iterdir()}
        server.files |= {"pytorch_model.bin": b"a pickle", "modeling.py": b"remote code"}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def run(tmp_path):
    """Run `embed` with an empty home, and none of the variables that silence telemetry in CI."""
    (tmp_path / "home").mkdir()

    def run(port, *arguments, plain=True):
        environment = {
            "HOME": str(tmp_path / "home"),
            "HF_ENDPOINT": f"http://127.0.0.1:{port}",
            **{
                name: os.environ[name]
                for name in ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH")
                if name in os.environ
            },
        }
        command = [sys.executable, "-c", WATCHED + PLAIN_INSTALL * plain + EMBED, *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
        return done, json.loads(done.stdout.splitlines()[-1])

    return run


def test_from_a_first_run_to_a_warm_one(x86, run, hub, photos, tmp_path):
    first, second = photos(2)
    options = ["--backbone", "makers/tiny", "--precision", "int8"]

    done, seen = run(hub.server_port, first, *options)
    assert done.returncode == 0, done.stderr
    assert seen == {"calls": [], "imported": ["openvino", "nncf"]}
    assert not [path for path in hub.requests if path.endswith((".bin", ".py"))]
    assert [path.name for path in (tmp_path / "home").iterdir()] == [".cache"]

    hub.requests.clear()
    done, seen = run(hub.server_port, second, *options)
    assert (done.returncode, seen) == (0, {"calls": [], "imported": ["openvino"]})
    done, seen = run(hub.server_port, first, second, *options)
    assert (done.returncode, seen) == (0, {"calls": [], "imported": []})
    assert hub.requests == []


def test_each_network_is_downloaded_whole_and_only_when_it_is_needed(
    run, hub, vectors, photos, tmp_path
):
    (tmp_path / "words.txt").write_text("red")
    paths, size = photos(1), len(hub.files["model.safetensors"])
    hub.longest = size // 10
    done, _ = run(hub.server_port, *paths, *TINY)
    assert (done.returncode, "cut short" in done.stderr) == (2, True)

    hub.longest = None
    for arguments, expected in [
        (paths, vectors(paths)),
        (["--texts", "words.txt"], vectors(texts=["red"])),
    ]:
        hub.sent = 0
        done, _ = run(hub.server_port, *arguments, *TINY)
        assert 0.3 < hub.sent / size < 0.7, done.stderr
        np.testing.assert_allclose(np.load(tmp_path / "out.npz")["embeddings"], expected, atol=1e-6)


def test_a_hub_that_gives_no_ranges_gives_the_whole_file(run, hub, scenes, tmp_path):
    hub.gives_ranges = False
    run(hub.server_port, scenes[0], *TINY)
    (found,) = (tmp_path / "home").rglob("snapshots/*/model.safetensors")
    assert found.read_bytes() == hub.files["model.safetensors"]


def test_a_hub_encoder_with_a_bin_file_alone_and_a_copy_of_it(run, hub, vectors, scenes, tmp_path):
    """The copy is made as the message for a machine with no network advises."""
    pickled = io.BytesIO()
    torch.save(load(hub.files.pop("model.safetensors")), pickled)
    hub.files["pytorch_model.bin"] = pickled.getvalue()
    done, seen = run(hub.server_port, *scenes, *TINY, plain=False)
    assert (done.returncode, seen["calls"]) == (0, []), done.stderr

    downloaded = tmp_path / "home" / ".cache" / "huggingface" / "hub"
    shutil.copytree(downloaded, tmp_path / "hub", symlinks=True)
    shutil.rmtree(downloaded)
    assert all(path.exists() for path in (tmp_path / "hub").rglob("*"))
    shutil.copytree(tmp_path / "hub", downloaded, symlinks=True)
    hub.requests.clear()
    done, _ = run(hub.server_port, *scenes, *TINY, plain=False)
    assert (done.returncode, hub.requests) == (0, [])
    found = np.load(tmp_path / "out.npz")["embeddings"]
    np.testing.assert_allclose(found, vectors(scenes), atol=1e-6)


def test_without_torch_what_needs_it_gives_the_install_line(run, hub, scenes):
    options = "--backbone", "makers/tiny", "--set", "encoder.runtime=torch"
    done, _ = run(hub.server_port, scenes[0], *options)
    assert (done.returncode, "pip install '.[torch]'" in done.stderr) == (2, True)


def test_a_name_that_the_hub_does_not_know(run, hub, photos):
    done, _ = run(hub.server_port, *photos(1), "--backbone", "makers/absent")
    assert done.returncode == 2
    assert "makers/absent: there is no such folder, and no such encoder" in done.stderr


def test_with_no_network_the_message_says_what_to_download(run, photos):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done, seen = run(closed.getsockname()[1], *photos(1), "--device", "cpu")
    command = f"hf download google/siglip-base-patch16-224 --revision {DEFAULT_REVISION}"
    assert done.returncode == 2
    assert command in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert seen["calls"] == []
