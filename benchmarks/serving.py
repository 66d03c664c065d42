"""Images a second from `whytree serve` with 8 clients, against `whytree predict`.

    python benchmarks/serving.py MODEL PHOTOS

Each request holds one photo, and the clients run on the same machine. `predict` is timed in this
process, with its encoder already loaded and no cache, so neither side pays for starting.
"""

import argparse
import http.client
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from whytree.data.reading import read_inputs
from whytree.errors import quietly
from whytree.settings import Settings
from whytree.settings.parsing import updated
from whytree.tasks.fitted import FittedModel
from whytree.tasks.predict import predict

CLIENTS = 8


def post(port: int, photo: Path) -> None:
    head = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="a.jpg"\r\n\r\n'
    body = head + photo.read_bytes() + b"\r\n--cut--\r\n"
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request(
        "POST", "/predict", body, {"Content-Type": "multipart/form-data; boundary=cut"}
    )
    reply = connection.getresponse()
    if reply.status != 200:
        raise SystemExit(f"{photo}: {reply.status} {reply.read().decode()}")
    connection.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("photos", type=Path, help="a folder with JPEG files")
    parser.add_argument("--count", type=int, default=24)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    photos = sorted(options.photos.rglob("*.jpg"))[: options.count]
    fitted = FittedModel.open(options.model, updated(Settings(), {"encoder.cache": False}))
    line = [sys.executable, "-m", "whytree", "serve", str(options.model), "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server, quietly():
        try:
            assert server.stdout is not None
            send = partial(post, urlsplit(server.stdout.readline().split()[-1]).port)
            clients = ThreadPoolExecutor(CLIENTS)
            ways = {
                "predict": lambda some: list(predict(fitted, read_inputs(some))),
                "serve": lambda some: list(clients.map(send, some)),
            }
            seconds = dict.fromkeys(ways, 0.0)
            for way in ways.values():
                way(photos[:4])
            for _ in range(options.rounds):  # In turn, so that both meet the same load.
                for name, way in ways.items():
                    start = time.perf_counter()
                    way(photos)
                    seconds[name] += time.perf_counter() - start
        finally:
            server.terminate()
    for name, total in seconds.items():
        print(f"{name}: {options.rounds * len(photos) / total:.2f} images a second")
    print(f"serve reaches {seconds['predict'] / seconds['serve']:.0%} of predict")


if __name__ == "__main__":
    main()
