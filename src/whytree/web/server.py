"""Listening on a port until the process is told to stop."""

import hashlib
import logging
import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FrameType

import uvicorn
from fastapi import FastAPI

from whytree.errors import WhytreeError
from whytree.files import cache_folder
from whytree.web.access import new_token

_SECONDS_TO_FINISH_REQUESTS = 30


def listen(host: str, port: int) -> socket.socket:
    """Take the port before any long work. Port 0 is any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise WhytreeError(
            f"Cannot listen on {host}, port {port} ({cause}). Choose another --port or --host."
        ) from None
    # Connections inherit this. Without it a reply waits 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def listen_as_before(model: Path, host: str, port: int) -> tuple[socket.socket, str]:
    """With the port and token of this model's last run, so that a page left open carries on.

    A token is used again only on its own port, and not if another program has taken that.
    """
    name = hashlib.sha256(os.fsencode(f"{host} {model.resolve()}")).hexdigest()
    note = cache_folder() / "addresses" / name
    with suppress(OSError, ValueError):
        last_port, token = note.read_text().split()
        if port in (0, int(last_port)):
            return listen(host, int(last_port)), token
    listener, token = listen(host, port), new_token()
    with suppress(OSError):
        note.parent.mkdir(0o700, parents=True, exist_ok=True)
        note.write_text(f"{listener.getsockname()[1]} {token}")
    return listener, token


class Server(uvicorn.Server):
    """On SIGTERM or Ctrl-C it answers the requests that it has taken, and `run` returns."""

    def __init__(self, app: FastAPI, on_start: Callable[[], None]) -> None:
        """`on_start` is called once a signal would stop it cleanly."""
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,  # Addresses hold the token.
            server_header=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH_REQUESTS,
        )
        super().__init__(config)
        self._on_start = on_start
        # A malformed upload is its sender's to hear of, and the reply says so.
        logging.getLogger("python_multipart").setLevel(logging.ERROR)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_start()

    def stop(self) -> None:
        self.should_exit = True

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Uvicorn's own raises the signal again afterwards, so that the exit looks like a crash."""
        self.force_exit = self.should_exit and sig == signal.SIGINT
        self.should_exit = True
