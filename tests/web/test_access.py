import signal
import socket
import sys
import time
from urllib.parse import urlsplit

import pytest

from tests.support import run


@pytest.mark.parametrize("path", ["/", "/?q=rates", "/session?id=cache", "/session.md?id=cache"])
def test_nothing_is_read_without_the_secret(host, ui, path):
    viewer = ui()
    wrong_token = path + ("&" if "?" in path else "?") + "token=%C3%A9"
    for reply in (
        viewer.request(path),
        viewer.request(wrong_token),
        viewer.request(path, Cookie=viewer.cookie + "x"),
    ):
        assert reply.status == 403
        assert "rates" not in reply.text
        assert "Set-Cookie" not in reply.headers
    assert viewer.request(path, Cookie=f'other={{"a b"}}; {viewer.cookie}').status == 200


def test_the_secret_becomes_a_cookie_that_scripts_and_other_sites_do_not_get(ui):
    first, second = ui(), ui()
    assert first.address.startswith("http://127.0.0.1:")
    reply = first.request(first.address.removeprefix(first.origin))
    assert reply.headers["Set-Cookie"].endswith("; HttpOnly; SameSite=Strict")
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    assert "unsafe" not in reply.headers["Content-Security-Policy"]
    assert first.cookie.partition("=")[0] != second.cookie.partition("=")[0]
    assert second.request("/", Cookie=first.cookie).status == 403


def test_another_host_name_is_refused_even_with_the_secret(ui):
    viewer = ui()
    for name in ("rebound.example", f"127.0.0.1.rebound.example:{viewer.port}", ""):
        viewer.get("/", 403, Host=name)
    viewer.get("/", Host=f"localhost:{viewer.port}")


def test_it_only_reads(ui, storage):
    viewer = ui()
    for method in ("POST", "PUT", "DELETE"):
        assert viewer.request("/", method, Cookie=viewer.cookie).status == 501
    viewer.get("/../viewer.js", 404)
    viewer.get("/?q=anything")
    assert not storage.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in browser is a shell script")
def test_the_browser_gets_an_address_that_works_once(ui, tmp_path):
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}.new; mv {opened}.new {opened}\n')
    browser.chmod(0o700)
    viewer = ui(env={"BROWSER": str(browser)})
    while not opened.exists():
        time.sleep(0.02)
    path = "/?" + urlsplit(opened.read_text().strip()).query
    assert [viewer.request(path).status for _ in range(2)] == [200, 403]


def test_a_taken_port_is_named(ui):
    port = ui().port
    done = run("ui", "--no-open", "--port", port)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"port {port}" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_an_idle_connection_holds_up_neither_readers_nor_the_end(ui):
    viewer = ui()
    with socket.create_connection(("127.0.0.1", viewer.port)):
        viewer.get("/?q=private")
        viewer.process.send_signal(signal.SIGINT)
        assert viewer.process.wait(20) == 130
    assert "private" not in viewer.process.stderr.read()
