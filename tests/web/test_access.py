import re
import secrets
import signal
import socket
import time
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest

from tests.support import make_repository, output, run
from tests.web.support import links, neighbour
from thinkserver.web.access import usual_port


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
    reply = viewer.request(f"/session?id=a%0D%0Ab&{query.partition('&')[2]}")
    assert reply.headers["Location"] == f"{viewer.root}/session?id=a%0D%0Ab"
    for astray in ("", "/a/b", "/../viewer.js"):
        assert viewer.request(astray, Cookie=viewer.cookie).headers["Location"] == f"{viewer.root}/"


@pytest.fixture
def port(storage):
    """The viewer's usual port, under a key for which that and the next are free."""
    storage.mkdir()
    (storage / "viewer-key").touch(0o600)
    while True:
        (storage / "viewer-key").write_text(key := secrets.token_hex(20))
        usual = usual_port(f"{key} ")
        with ExitStack() as stack, suppress(OSError):
            for each in (usual, usual + 1):
                stack.enter_context(socket.create_server(("127.0.0.1", each)))
            return usual


def test_the_port_lasts_and_nothing_that_a_browser_sent_to_it(ui, port):
    first = ui(port=None)
    first.stop()
    second = ui(port=None)
    assert first.port == second.port == port
    assert first.root != second.root
    first.get("/", 403)
    assert second.request("/", Cookie=first.cookie).status == 403
    assert first.request(first.address.removeprefix(first.origin)).status == 403


def test_a_second_command_finds_the_first_viewer_and_opens_its_own_project(ui, port, tmp_path):
    first = ui(port=None)
    other = make_repository(tmp_path / "other")
    first.get(f"/?project={other}", 404)
    second = ui(port=None, cwd=other)
    assert second.process.wait() == 0
    assert second.home == first.home
    assert f"project={other}&" in second.address
    assert "No decisions in this project" in first.get(f"/?project={other}")


def test_a_stranger_on_the_port_is_told_nothing_and_not_believed(ui, port):
    elsewhere = ui()
    elsewhere.root = ""  # the stranger passes the question on to a true viewer
    with neighbour(port, lambda path: elsewhere.request(path).text) as received:
        viewer = ui(port=None)
        assert viewer.port == port + 1
        assert f"port {port}" in viewer.process.stderr.readline()
        done = run("ui", "--no-open", "--port", port)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"port {port}" in done.stderr
    assert len({path for path, _ in received}) == 2
    for path, headers in received:
        assert re.fullmatch(r"/proof\?[0-9a-f]{32}", path)
        assert set(headers) == {"Host", "Accept-Encoding"}


def test_an_address_means_the_same_wherever_the_viewer_starts(host, ui, tmp_path):
    addresses = links(ui().get("/"), "lead", whole=True)
    elsewhere = ui(cwd=make_repository(tmp_path / "other"))
    assert len(addresses) == 3
    assert all(title in elsewhere.get(address) for address, title in addresses)


@pytest.mark.needs("modes")
def test_a_key_that_others_can_read_is_not_used(ui, storage):
    first = ui()
    first.stop()
    assert (storage / "viewer-key").stat().st_mode & 0o777 == 0o600
    (storage / "viewer-key").chmod(0o644)
    second = ui()
    assert "open to another account" in second.process.stderr.readline()
    second.get("/")


def test_another_host_name_is_refused_even_with_the_secret(ui):
    viewer = ui()
    for name in ("rebound.example", f"127.0.0.1.rebound.example:{viewer.port}", ""):
        viewer.get("/", 403, Host=name)
    viewer.get("/", Host=f"localhost:{viewer.port}")


def test_reading_makes_no_store(ui, storage):
    viewer = ui()
    for method in ("PUT", "DELETE"):
        assert viewer.request("/", method, Cookie=viewer.cookie).status == 501
    viewer.get("/?q=anything")
    assert {each.name for each in storage.iterdir()} == {"viewer-key", "viewer-projects"}


def test_only_the_viewers_own_form_changes_a_session(host, ui):
    viewer, path = ui(), "/session?id=stale"
    token = re.search(r'name="session" value="(.*?)"', viewer.get(path))[1]
    form, before = {"session": token, "do": "retire"}, output("export", "stale")
    for forged in ("", "null", "https://site.example", f"http://127.0.0.1:{viewer.port + 1}"):
        assert viewer.post(path, form, Origin=forged).status == 403
    assert viewer.post(path, form, Cookie="").status == 403
    viewer.get(f"{path}&do=retire&session={token}")
    for wrong, said in {
        ("session", "earlier"): "taken this one",
        ("do", "erase"): "no such action",
        ("do", "reinstate"): "is not retired",
        ("do", "conclude"): "text is empty",
    }.items():
        assert said in viewer.post(path, form | dict([wrong])).text
    assert "retirements" not in before + output("export", "stale")
    assert viewer.post(path, form).status == 303
    assert viewer.titles("/?state=retired") == ["Stale rates"]


@pytest.mark.needs("sh")
def test_the_browser_gets_an_address_that_works_once(ui, tmp_path):
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}.new; mv {opened}.new {opened}\n')
    browser.chmod(0o700)
    viewer = ui(env={"BROWSER": str(browser)})
    while not opened.exists():
        time.sleep(0.02)
    path = "/?" + urlsplit(opened.read_text().strip()).query
    assert [viewer.request(path).status for _ in range(2)] == [303, 403]


@pytest.mark.needs("signals")
def test_an_idle_connection_holds_up_neither_readers_nor_the_end(ui):
    viewer = ui()
    with socket.create_connection(("127.0.0.1", viewer.port)):
        viewer.get("/?q=private")
        viewer.process.send_signal(signal.SIGINT)
        assert viewer.process.wait(20) == 130
    assert "private" not in viewer.process.stderr.read()
