"""Who may call: the token, and the Host and Origin headers."""

import socket

import pytest
from web_helpers import serving, teaching


@pytest.fixture(autouse=True)
def on_loopback_alone(monkeypatch):
    """Whatever --host says, no test listens beyond this machine."""
    create = socket.create_server
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: create(("127.0.0.1", 0)))


def status(server, host, **headers):
    return server.call("/health", headers={"Host": host} | headers).status


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "::1", "[::1]"])
def test_serving_on_loopback_needs_no_token(light_model, host):
    with serving(light_model, "--host", host) as server:
        assert (server.token, server.call("/health").status) == (None, 200)


@pytest.mark.parametrize("flag", ["--host=0.0.0.0", "--host=::", "--host=", "--allow-host=x.test"])
def test_a_server_that_others_can_reach_gets_a_token(light_model, flag):
    with serving(light_model, flag) as server:
        assert len(server.token) >= 32
        assert [server.call("/health", token=one).status for one in (True, False)] == [200, 401]


def test_a_short_token_is_refused(refused, light_model):
    assert "at least 16" in refused("serve", light_model, "--token", "secret")


def test_the_host_header_must_name_this_server(light_model):
    flags = "--host", "0.0.0.0", "--allow-host", "Trees.test"
    with serving(light_model) as local, serving(light_model, *flags) as public:
        for host in ("localhost:1", "127.0.0.1:9000", "[::1]:8"):  # A tunnel changes the port.
            assert status(local, host) == status(public, host) == 200
        for host in ("other.test", "localhost.other.test", "127.0.0.1.other.test:80", "", "[::1"):
            assert status(local, host) == status(public, host) == 403
        for host in ("192.0.2.7:80", "trees.test", f"{socket.gethostname()}:80"):
            assert status(public, host) == 200
        assert status(local, "192.0.2.7:80") == 403


def test_a_page_from_elsewhere_is_refused_even_with_the_token(light_model):
    with serving(light_model, "--token", "long-enough-to-pass") as server:
        assert status(server, "localhost:80", Origin="http://localhost:80") == 200
        for origin in ("http://other.test", "null", "http://localhost:81"):
            assert status(server, "localhost:80", Origin=origin) == 403


def test_the_app_always_has_a_token_and_a_guard_before_every_route(shapes, light_model, tmp_path):
    tokens = set()
    for name in ("other", "<i>m"):
        (tmp_path / name).write_bytes(light_model.read_bytes())
        with teaching(shapes / "test", tmp_path / name) as app:
            tokens.add(app.token)
            page = app.call(f"/?token={app.token}", token=False)
            for path in ("/", "/?token=wrong", "/?token=%ff", "/nothing", "/api/state"):
                assert app.call(path, token=False).status == 401
            assert app.call("/", headers={"Host": "other.test"}).status == 403
            assert app.call("/", b"", {"Origin": "http://other.test"}).status == 403
            assert app.call("/static/teach.js", token=False).status == 200
            for path in ("/static/../site.py", "/static/..%2Fsite.py", "/static/site.py"):
                assert app.call(path, token=False).status == 404
    assert len(tokens) == 2
    assert b"&lt;i&gt;m" in page.body
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
