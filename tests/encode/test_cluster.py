"""`--ray` on a real Ray, which the product starts on loopback with its reporting off."""

import os
import re
import secrets
import socket
import subprocess
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

PATIENCE = 240  # seconds
# `ray start` would ask the clouds' metadata services where it is, and whytree's own start does not.
CLUSTER = """
import sys
from whytree.encode.ray_session import ray_session
with ray_session("local") as ray:
    print(ray.get_runtime_context().gcs_address, flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def cluster(cache, monkeypatch):
    """A cluster of two cores, as its address and the process that owns it."""
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    with subprocess.Popen(
        [sys.executable, "-c", CLUSTER],
        env=os.environ | {"OMP_NUM_THREADS": "2"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as owner:
        yield owner.stdout.readline().strip(), psutil.Process(owner.pid)


def encoding_workers(owner):
    """Those in the middle of a task. A worker's first lasts a second, as it loads the network."""
    found = []
    for child in owner.children(recursive=True):
        with suppress(psutil.Error):
            if re.search(r"EncodingWorker.*\.submit", " ".join(child.cmdline())):
                found.append(child)
    return found


def wait_for(condition, driver):
    """Return the condition's first true value, or its last once the driver has ended."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()) and driver.poll() is None:
        assert time.monotonic() < deadline, "the run is stuck"
        time.sleep(0.05)
    return value


def test_a_killed_worker_changes_nothing_and_a_second_run_resumes(
    cluster, vectors, checkpoints, photos, cache, tmp_path
):
    address, owner = cluster
    assert address.startswith("127.0.0.1:")
    damaged, *paths = photos(40)
    damaged.write_bytes(b"")
    expected = vectors(paths, runtime="auto", cache=False)
    command = [sys.executable, "-m", "whytree", "embed", damaged, *paths]
    command += ["-o", tmp_path / "out.npz", "--backbone", checkpoints["clip"], "--device", "cpu"]
    command += ["--ray", address]

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as driver:
        try:
            killed = wait_for(lambda: encoding_workers(owner), driver)
            for worker in killed:
                worker.kill()
            replacements = wait_for(lambda: set(encoding_workers(owner)) - set(killed), driver)
            results, messages = driver.communicate(timeout=PATIENCE)
        finally:
            driver.kill()
    assert driver.returncode == 0, messages
    assert killed
    assert replacements
    assert str(damaged) in messages
    assert results.splitlines() == [f"Wrote 39 images to {tmp_path / 'out.npz'}"]
    file = dict(np.load(tmp_path / "out.npz"))
    assert file["ids"].tolist() == list(map(str, paths))
    np.testing.assert_allclose(file["embeddings"], expected, atol=1e-6)

    (tmp_path / "out.npz").unlink()
    (store,) = cache.glob("vectors/*.sqlite")
    written = store.stat().st_mtime_ns
    subprocess.run([one for one in command if one != damaged], check=True, timeout=PATIENCE)
    assert store.stat().st_mtime_ns == written  # Anything encoded now would have been saved.
    assert np.array_equal(np.load(tmp_path / "out.npz")["embeddings"], file["embeddings"])


def test_a_dead_address_is_refused_at_once(refused, photos, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        message = refused("embed", *photos(1), "-o", tmp_path / "out.npz", "--ray", address)
    assert f"Cannot join a Ray cluster at {address}" in message


def test_a_ray_that_does_not_start_gets_one_line(refused, photos, tmp_path, monkeypatch):
    def as_on_a_busy_machine(*_, **__):
        raise Exception("The current node timed out during startup. This could happen because")

    busy = SimpleNamespace(is_initialized=lambda: False, init=as_on_a_busy_machine)
    monkeypatch.setitem(sys.modules, "ray", busy)
    monkeypatch.setitem(sys.modules, "ray.data", busy)
    message = refused("embed", *photos(1), "-o", tmp_path / "out.npz", "--ray", "local")
    assert "Ray could not start (The current node timed out during startup)." in message
