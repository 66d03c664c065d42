"""Listening on a port until the process is told to stop."""

import hashlib
import logging
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from whytree.errors import WhytreeError
from whytree.files import cache_folder
from whytree.web.access import Access

_SECONDS_TO_FINISH_REQUESTS = 30


@contextmanager
def listening(host: str, port: int) -> Iterator[socket.socket]:
    """Take the port before any long work. Port 0 is any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise WhytreeError(
            f"Cannot listen on {host}, port {port} ({cause}). Choose another --port or --host."
        ) from None
    # Connections inherit this. Without it a reply waits 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener:
        yield listener


@contextmanager
def listening_as_before(
    model: Path, access: Access, port: int, *, keep_token: bool
) -> Iterator[tuple[socket.socket, Access]]:
    """With the port and token of this model's last run, so that a page left open carries on.

    A token is used again only on its own port, and not if another program has taken that.
    """
    name = hashlib.sha256(os.fsencode(f"{access.host} {model.resolve()}")).hexdigest()
    note, listener = cache_folder() / "addresses" / name, None
    with ExitStack() as stack:
        with suppress(OSError, ValueError, WhytreeError):
            last_port, token = note.read_text().split()
            if port in (0, int(last_port)):
                listener = stack.enter_context(listening(access.host, int(last_port)))
                access = replace(access, token=token) if keep_token else access
        listener = listener or stack.enter_context(listening(access.host, port))
        with suppress(OSError):
            note.parent.mkdir(0o700, parents=True, exist_ok=True)
            # A token that the user gave is theirs to keep, so an unused one stands in for it.
            token = (
                access if keep_token else Access.on(access.host, always_token=True)
            ).token or ""
            note.write_text(f"{listener.getsockname()[1]} {token}")
        yield listener, access


class Server(uvicorn.Server):
    """On SIGTERM or Ctrl-C it answers the requests that it has taken, and `serve_on` returns."""

    def __init__(self, app: FastAPI) -> None:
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
        # A malformed upload is its sender's to hear of, and the reply says so.
        logging.getLogger("python_multipart").setLevel(logging.ERROR)

    def serve_on(self, listener: socket.socket, on_start: Callable[[], None]) -> None:
        self._on_start = on_start
        self.run([listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_start()

    def stop(self) -> None:
        self.should_exit = True

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn's own raises the signal again afterwards, so that the exit looks like a crash."""
        is_main = threading.current_thread() is threading.main_thread()
        wanted = (signal.SIGINT, signal.SIGTERM) if is_main else ()
        before = {number: signal.signal(number, self.handle_exit) for number in wanted}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
