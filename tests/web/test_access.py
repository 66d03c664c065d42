"""Who may call: the token, and the Host and Origin headers."""

import socket

import pytest
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from web_helpers import in_thread

from whytree import WhytreeError
from whytree.web.access import Access
from whytree.web.site import new_site


def status(access, host, **headers):
    """Of a request that is never sent, so that no test listens beyond loopback."""
    headers |= {"host": host, "authorization": f"Bearer {access.token}"}
    raw = [(name.encode(), value.encode()) for name, value in headers.items()]
    try:
        access.check(HTTPConnection({"type": "http", "path": "/", "headers": raw}))
    except HTTPException as refusal:
        return refusal.status_code
    return 200


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "::1", "[::1]"])
def test_loopback_needs_no_token_unless_the_command_always_does(host):
    assert Access.on(host).token is None
    assert Access.on(host, always_token=True).token != Access.on(host, always_token=True).token


@pytest.mark.parametrize(
    ("host", "names"), [("0.0.0.0", ()), ("::", ()), ("", ()), ("localhost", ["x.test"])]
)
def test_a_server_that_others_can_reach_gets_a_token(host, names):
    access = Access.on(host, names=names)
    assert len(access.token) >= 32
    assert access.address(80).endswith(f":80/?token={access.token}")


def test_a_short_token_is_refused():
    with pytest.raises(WhytreeError, match="at least 16"):
        Access.on("127.0.0.1", "secret")


def test_the_host_header_must_name_this_server():
    local, public = Access.on("127.0.0.1"), Access.on("0.0.0.0", names=["Trees.test"])
    for host in ("localhost:1", "127.0.0.1:9000", "[::1]:8"):  # A tunnel changes the port.
        assert status(local, host) == status(public, host) == 200
    for host in ("other.test", "localhost.other.test", "127.0.0.1.other.test:80", "", "[::1"):
        assert status(local, host) == status(public, host) == 403
    for host in ("192.0.2.7:80", "trees.test", f"{socket.gethostname()}:80"):
        assert status(public, host) == 200
    assert status(local, "192.0.2.7:80") == 403


@pytest.mark.parametrize("origin", ["http://other.test", "null", "http://localhost:81"])
def test_a_page_from_elsewhere_is_refused_even_with_the_token(origin):
    access = Access.on("127.0.0.1", always_token=True)
    assert status(access, "localhost:80", origin="http://localhost:80") == 200
    assert status(access, "localhost:80", origin=origin) == 403


def test_the_guard_stands_before_every_route():
    access = Access.on("127.0.0.1", always_token=True)
    with in_thread(new_site("teach", "<i>m</i>", access), access) as client:
        page = client.call(f"/?token={client.token}", token=False)
        assert b"&lt;i&gt;m" in page.body
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]
        for path in ("/", "/?token=wrong", "/?token=%ff", "/nothing"):
            assert client.call(path, token=False).status == 401
        assert client.call("/", headers={"Host": "other.test"}).status == 403
        assert client.call("/", b"", {"Origin": "http://other.test"}).status == 403
        assert client.call("/static/teach.js", token=False).status == 200
        for path in ("/static/../site.py", "/static/..%2Fsite.py", "/static/site.py"):
            assert client.call(path, token=False).status == 404
