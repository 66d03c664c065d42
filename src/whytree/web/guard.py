"""What every request passes before it reaches a route."""

import asyncio
import time
from contextlib import suppress

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from whytree.web.access import Access

MAX_REQUEST_MEGABYTES = 32
_MEGABYTES_OF_ALL_REQUESTS = 512
_SECONDS_FOR_A_STALLED_UPLOAD = 20
_LEAST_BYTES_A_SECOND = 4000
_SECONDS_TO_DRAIN = 3

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # The address holds the token.
    "Cache-Control": "no-store",
}


class Guard:
    """Checks the caller, bounds the body, and tells browsers to load nothing from elsewhere."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._open: set[_Exchange] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request, exchange = HTTPConnection(scope), _Exchange(receive, send, self._open)
        try:
            self._access.check(request)
            _check_size(int(request.headers.get("content-length", 0)))
        except HTTPException as error:
            refusal = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
            await refusal(scope, exchange.receive, exchange.send)
        else:
            self._open.add(exchange)
            try:
                await self._app(scope, exchange.receive, exchange.send)
            finally:
                self._open.remove(exchange)


class _Exchange:
    """One request's body on its way in, and its reply on the way out."""

    def __init__(self, receive: Receive, send: Send, all_open: "set[_Exchange]") -> None:
        self._receive, self._send, self._all_open = receive, send, all_open
        self._bytes, self._has_more, self._start = 0, True, time.monotonic()

    async def receive(self) -> Message:
        if not self._has_more:
            return await self._receive()
        behind = max(time.monotonic() - self._start - self._bytes / _LEAST_BYTES_A_SECOND, 0)
        try:
            message = await asyncio.wait_for(self._next(), _SECONDS_FOR_A_STALLED_UPLOAD - behind)
        except TimeoutError:
            raise HTTPException(408, "The upload stalled. Send it again.") from None
        _check_size(self._bytes)
        if sum(one._bytes for one in self._all_open) > _MEGABYTES_OF_ALL_REQUESTS * 2**20:
            raise busy()
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            for name, value in _HEADERS.items():
                headers.setdefault(name, value)
        elif self._has_more and not message.get("more_body"):
            # Closing on a client that is still sending would lose it the reply.
            await self._send({**message, "more_body": True})
            with suppress(TimeoutError):
                async with asyncio.timeout(_SECONDS_TO_DRAIN):
                    while self._has_more:
                        await self._next()
            message = {"type": "http.response.body"}
        await self._send(message)

    async def _next(self) -> Message:
        message = await self._receive()
        self._bytes += len(message.get("body", b""))
        self._has_more = message.get("more_body", False)
        return message


def busy() -> HTTPException:
    return HTTPException(503, "The server is busy. Try again shortly.", {"Retry-After": "1"})


def _check_size(size: int) -> None:
    if size > MAX_REQUEST_MEGABYTES * 2**20:
        raise HTTPException(
            413,
            f"The upload is over the limit of {MAX_REQUEST_MEGABYTES} MB. "
            "Send fewer or smaller pictures.",
        )
