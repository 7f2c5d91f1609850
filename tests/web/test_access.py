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


def test_a_page_needs_both_its_address_and_the_cookie_of_its_own_port(ui):
    first, second = ui(), ui()
    assert first.address.startswith("http://127.0.0.1:")
    welcome = first.request(first.address.removeprefix(first.origin))
    assert {f"Path={first.root}", "HttpOnly"} < set(welcome.headers["Set-Cookie"].split("; "))
    assert "default-src 'none'" in welcome.headers["Content-Security-Policy"]
    assert "unsafe" not in welcome.headers["Content-Security-Policy"]
    assert second.request("/", Cookie=first.cookie).status == 403
    root = first.root
    for first.root in ("", second.root):
        refusal = first.request("/", Cookie=first.cookie)
        assert refusal.status == 403
        assert root not in refusal.text + str(refusal.headers)


def test_a_token_leads_to_the_page_that_it_came_with(ui):
    viewer = ui()
    query = urlsplit(viewer.address).query
    reply = viewer.request(f"/session?id=a%0D%0Ab&{query}")
    assert reply.headers["Location"] == f"{viewer.root}/session?id=a%0D%0Ab"
    for astray in ("", "/a/b", "/../viewer.js"):
        assert viewer.request(astray, Cookie=viewer.cookie).headers["Location"] == f"{viewer.root}/"


def test_what_was_printed_ends_with_the_viewer_and_the_cookie_with_its_key(ui, storage):
    first = ui()
    first.stop()
    second = ui("--port", first.port)
    first.get("/")
    assert first.request(first.address.removeprefix(first.origin)).status == 403
    second.stop()
    (storage / "viewer-key").unlink()
    ui("--port", first.port)
    first.get("/", 403)


@pytest.mark.skipif(sys.platform == "win32", reason="needs file modes")
def test_a_key_that_others_can_read_is_not_used(ui, storage):
    first = ui()
    first.stop()
    assert (storage / "viewer-key").stat().st_mode & 0o777 == 0o600
    (storage / "viewer-key").chmod(0o644)
    second = ui("--port", first.port)
    assert "open to another account" in second.process.stderr.readline()
    second.get("/")
    first.get("/", 403)


def test_another_host_name_is_refused_even_with_the_secret(ui):
    viewer = ui()
    for name in ("rebound.example", f"127.0.0.1.rebound.example:{viewer.port}", ""):
        viewer.get("/", 403, Host=name)
    viewer.get("/", Host=f"localhost:{viewer.port}")


def test_it_only_reads(ui, storage):
    viewer = ui()
    for method in ("POST", "PUT", "DELETE"):
        assert viewer.request("/", method, Cookie=viewer.cookie).status == 501
    viewer.get("/?q=anything")
    assert [each.name for each in storage.iterdir()] == ["viewer-key"]


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in browser is a shell script")
def test_the_browser_gets_an_address_that_works_once(ui, tmp_path):
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}.new; mv {opened}.new {opened}\n')
    browser.chmod(0o700)
    viewer = ui(env={"BROWSER": str(browser)})
    while not opened.exists():
        time.sleep(0.02)
    path = "/?" + urlsplit(opened.read_text().strip()).query
    assert [viewer.request(path).status for _ in range(2)] == [303, 403]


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
