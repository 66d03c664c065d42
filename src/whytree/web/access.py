"""Who may call a server.

Any web page can make a browser call a port on its own machine. The Origin header gives such a
call away, and the Host header gives away a page whose own name was pointed at this machine.
"""

import ipaddress
import re
import secrets
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from whytree.errors import WhytreeError

STATIC = "/static/"
"""The scripts and styles under this path are the same for everyone, and need no token."""

_TOKEN = re.compile(r"[A-Za-z0-9._~-]{16,}")


@dataclass(frozen=True)
class Access:
    host: str
    """The address to listen on."""
    token: str | None
    names: frozenset[str]
    """The host names that a request may use. An IP address cannot be pointed elsewhere."""

    @classmethod
    def on(cls, host: str, token: str | None = None, names: Iterable[str] = ()) -> Self:
        """A token is made up if none is given, unless only this machine can call."""
        if token is not None and not _TOKEN.fullmatch(token):
            raise WhytreeError(
                "--token is too easy to guess, or holds signs that an address cannot. "
                "Use at least 16 letters, digits, hyphens or underscores."
            )
        host, allowed = host.strip("[]"), {"localhost", *names}
        if not _is_loopback(host):
            allowed |= {host, socket.gethostname()}
        if token is None and allowed != {"localhost"}:
            token = new_token()
        return cls(host, token, frozenset(name.lower() for name in allowed))

    def address(self, port: int) -> str:
        """What to open in a browser."""
        number = _as_ip(self.host)
        host = socket.gethostname() if number and number.is_unspecified else self.host
        query = f"?token={self.token}" if self.token else ""
        return f"http://{f'[{host}]' if ':' in host else host}:{port}/{query}"

    def check(self, request: HTTPConnection) -> None:
        """Raise the refusal that a request has earned, if any."""
        host = request.headers.get("host", "").lower()
        if not self._is_own(host):
            raise HTTPException(
                403, "The Host header does not name this server. Use its address, or --allow-host."
            )
        origin = request.headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "Pages from other sites may not call this server.")
        if self.token and not request.scope["path"].startswith(STATIC):
            scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
            given = bearer if scheme.lower() == "bearer" else request.query_params.get("token", "")
            if not secrets.compare_digest(given.encode(errors="replace"), self.token.encode()):
                raise HTTPException(
                    401,
                    "The token is missing or wrong. Use the whole address that whytree printed.",
                    {"WWW-Authenticate": "Bearer"},
                )

    def _is_own(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        if _as_ip(name):
            return _is_loopback(name) or not _is_loopback(self.host) or name in self.names
        return name in self.names


def new_token() -> str:
    return secrets.token_urlsafe(24)


def _as_ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    number = _as_ip(host)
    return number.is_loopback if number else host.lower() == "localhost"
