import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support import output
from tests.web.support import import_chain

pytestmark = pytest.mark.browser


def top_of(page, selector):
    return page.locator(selector).bounding_box()["y"]


def test_search_open_and_go_back_with_the_keyboard_alone(host, ui, page):
    viewer = ui()
    page.goto(viewer.address)
    page.wait_for_url(viewer.home + "/")  # the secret has left the address
    page.keyboard.type("/webhook\n")
    page.wait_for_url("**/?q=webhook")
    for key in ("j", "Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**/session?id=stale#t2")
    assert "Carriers call a webhook." in page.inner_text(":target")
    page.go_back()
    assert page.inner_text("mark") == "webhook"


def test_filters_and_the_switcher(host, start, ui, page):
    start("--project", "other").think("Elsewhere.")
    page.goto(ui().address)
    page.get_by_role("link", name="Replaced").click()
    page.get_by_placeholder("Filter by file").fill("src")
    page.keyboard.press("Enter")
    page.wait_for_url("**/?state=replaced&file=src")
    assert page.locator(".lead").all_inner_texts() == ["Cache the rates"]
    page.click("summary")
    page.get_by_role("link", name="other").click()
    page.get_by_role("link", name="Elsewhere.").wait_for()


def test_the_first_thought_appears_by_itself(start, ui, page):
    page.goto(ui().address)
    page.get_by_text("thinkserver setup").wait_for()
    start().think("A first problem.")
    page.get_by_role("link", name="A first problem.").wait_for()


def test_a_new_session_leaves_the_reader_in_place(start, ui, page):
    host = start()
    for number in range(30):
        host.think(f"Problem {number}", sessionId=f"s{number}")
    page.goto(ui().address)
    page.get_by_placeholder("Filter by file").fill("half typed")
    row = "a:text-is('Problem 12')"
    page.focus(row)
    page.locator(row).evaluate("it => it.scrollIntoView({block: 'center'})")
    before = top_of(page, row)
    host.think("Problem 2 again", 2, sessionId="s2")
    host.think("The newest", sessionId="new")
    page.get_by_role("link", name="The newest").wait_for()
    assert page.locator(".lead").all_inner_texts()[:3] == ["The newest", "Problem 2", "Problem 29"]
    assert top_of(page, row) == pytest.approx(before, abs=1)
    assert page.inner_text(":focus") == "Problem 12"
    assert page.get_by_placeholder("Filter by file").input_value() == "half typed"


def test_a_long_session_opens_at_a_thought_and_grows_around_the_reader(start, ui, page):
    import_chain("long", 5000)
    viewer = ui()
    page.goto(viewer.address)
    page.goto(viewer.home + "/session?id=long#t4000")
    page.locator("#t4000 .prose").select_text()
    assert 0 < (before := top_of(page, "#t4000")) < 600
    start().think("Done.\n" * 9, 5001, sessionId="long", revisesThought=2, nextThoughtNeeded=False)
    page.locator("#t2.superseded").wait_for()
    assert page.inner_text("#conclusion .prose").startswith("Done.")
    assert top_of(page, "#t4000") == pytest.approx(before, abs=2)
    assert page.evaluate("getSelection().toString()").strip() == "Step 4000 of the chain."


def test_the_record_is_copied_and_saved(host, ui, page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(ui().address)
    page.get_by_role("link", name="Stale rates").click()
    record = output("show", "stale", "--format", "markdown")
    page.get_by_text("Copy as Markdown").click()
    page.get_by_text("Copied as Markdown").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == record
    with page.expect_download() as download:
        page.get_by_text("Save as Markdown").click()
    assert download.value.suggested_filename == "stale.md"
    assert Path(download.value.path()).read_text("utf-8") == record


def test_wide_and_hostile_text_stays_text_inside_a_phones_width(start, ui, page):
    text = "<script>throw 1</script><img src=x>\n" + "w" * 300
    text += "\n```\n" + "wide " * 80 + "\n```\n" + "|cell" * 30 + "\n" + "|-" * 30
    start().think(text, sessionId="n" * 200, title="t" * 200, branchId="b" * 200)
    viewer = ui()
    page.set_viewport_size({"width": 360, "height": 700})
    for address in (
        viewer.address,
        f"{viewer.home}/?q=wide",
        f"{viewer.home}/session?id=" + "n" * 200,
    ):
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.locator("main img, main script").count() == 0
    assert page.locator("#t1 th").count() == 30


def test_it_follows_the_theme(ui, page):
    page.goto(ui().address)
    colours = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert colours == ["rgb(255, 255, 255)", "rgb(20, 23, 28)"]


def test_the_page_says_when_the_viewer_has_stopped(ui, page):
    viewer = ui()
    page.goto(viewer.address)
    viewer.process.kill()
    page.get_by_text("The viewer has stopped").wait_for()


@pytest.fixture
def neighbour():
    """Another server on 127.0.0.1: its address, and the headers of each request that it got."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(self.headers)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<p>Next door")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def test_a_server_on_another_port_receives_nothing_of_the_viewers(host, ui, page, neighbour):
    viewer, (address, received) = ui(), neighbour
    page.goto(viewer.address)
    page.get_by_role("link", name="Stale rates").wait_for()
    for path in ("/", "/session?id=stale"):
        page.evaluate("address => { location = address }", address + path)
        page.wait_for_url(address + path)
        assert page.evaluate("document.cookie + document.referrer") == ""
        page.go_back()
        page.get_by_role("link", name="Stale rates").wait_for()
    assert len(received) >= 2
    assert [each["Cookie"] for each in received if each["Cookie"]] == []
    assert not [each for each in received if viewer.root in str(each)]


def test_a_bookmark_outlasts_the_viewer_and_the_browser(host, ui, page, browser):
    viewer = ui()
    page.goto(viewer.address)
    page.get_by_role("link", name="Stale rates").click()
    page.wait_for_url("**/session?id=stale")
    page.reload()
    assert page.inner_text("h1").startswith("Stale rates")
    lasting = [cookie for cookie in page.context.cookies() if cookie["expires"] > 0]
    viewer.stop()
    ui("--port", viewer.port)
    with browser.new_context() as reopened:
        later = reopened.new_page()
        assert later.goto(page.url).status == 403  # the address alone opens nothing
        reopened.add_cookies(lasting)
        later.goto(page.url)
        assert later.inner_text("h1").startswith("Stale rates")
