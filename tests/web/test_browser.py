import re
from pathlib import Path

import pytest

from tests.support import output
from tests.web.support import import_chain, neighbour

pytestmark = pytest.mark.browser


at_both_widths = pytest.mark.parametrize("page", [1100, 360], indirect=True)
on_a_phone = pytest.mark.parametrize("page", [360], indirect=True)

PARAGRAPH = (
    "Step {} of the chain. " + "It weighs one more thing, at the length of real steps. " * 14
)


def top_of(page, selector):
    return page.locator(selector).bounding_box()["y"]


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def choose(page, text):
    """Tabs to the link or button with that text, and presses Enter."""
    page.get_by_text(text, exact=True).locator("visible=true").first.wait_for()
    for _ in range(60):
        if page.evaluate("document.querySelector(':focus')?.textContent") == text:
            return press(page, "Enter")
        press(page, "Tab")
    return pytest.fail(f"Tab does not reach {text}")


def arrive(page, ending):
    page.wait_for_url(re.compile(re.escape(ending) + "$"))


def focus_is_in_sight(page):
    return page.evaluate("""() => {
        const { x, y, height } = document.activeElement.getClientRects()[0];
        return document.activeElement.contains(document.elementFromPoint(x + 2, y + height / 2));
    }""")


def settle(page):
    """Until the page has stopped scrolling."""
    page.evaluate("""async () => {
        for (let still = 0, last; still < 6; last = scrollY) {
            await new Promise(requestAnimationFrame);
            still = scrollY === last ? still + 1 : 0;
        }
    }""")


@at_both_widths
def test_search_filter_and_go_back(host, start, ui, page):
    start("--project", "other").think("Elsewhere.")
    page.goto(ui().address)
    assert "token" not in page.url
    choose(page, "Replaced")
    arrive(page, "&state=replaced")
    page.keyboard.type("/day\n")
    arrive(page, "&state=replaced&q=day")
    page.get_by_placeholder("Filter by file").press_sequentially("rates.py\n")
    arrive(page, "&file=rates.py")
    assert page.locator(".lead, mark").all_inner_texts() == ["Cache the rates", "day"]
    page.go_back()
    assert page.locator("[type=search]").evaluate_all("all => all.map(it => it.value)") == [
        "day",
        "",
    ]
    choose(page, "Stale rates")
    arrive(page, "&id=stale")
    choose(page, "project")
    arrive(page, "/project")
    page.get_by_text("3 sessions").wait_for()
    choose(page, "other")
    page.get_by_role("link", name="Elsewhere.").wait_for()


@pytest.mark.parametrize(
    ("page", "engine"), [(1100, "sqlite"), (360, "sqlite"), (360, "postgres")], indirect=True
)
def test_a_person_corrects_and_retires_a_decision(host, ui, page):
    page.goto(ui().address)
    page.keyboard.type("/webhook\n")
    arrive(page, "q=webhook")
    press(page, "j", "Enter")
    arrive(page, "id=stale")
    choose(page, "Correct the conclusion")
    press(page, "Tab", "Control+a")
    page.keyboard.type("Keep them just\n")
    host.think("Meanwhile.", 4, sessionId="stale", nextThoughtNeeded=False)
    page.locator("#t4").wait_for()
    page.keyboard.type("a minute/k.")
    choose(page, "Save the conclusion")
    page.get_by_text("the conclusion changed while you wrote").wait_for()
    press(page, "Enter")
    page.get_by_text("The conclusion is saved").wait_for()
    assert page.inner_text("#conclusion .prose") == "Keep them just\na minute/k."
    assert page.inner_text(":focus") == "Correct the conclusion"
    choose(page, "Retire")
    page.get_by_text("This decision was retired by").wait_for()
    assert "a minute/k." in (shown := output("show", "stale"))
    assert "retired by" in shown
    choose(page, "Undo retirement")
    page.get_by_text("no longer retired").wait_for()
    assert page.inner_text("main .chip") == "concluded"
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@at_both_widths
def test_a_long_session_keeps_the_readers_place_and_says_where_it_is(start, ui, page):
    import_chain("long", 149, PARAGRAPH)
    host = start()
    host.think("Use a zeppelin.", 150, sessionId="long", nextThoughtNeeded=False)
    host.decide("new", "It was too slow.", "Use a train.", title="By rail", replaces="long")
    page.goto(ui().address)
    page.keyboard.type("/140\n")
    arrive(page, "q=140")
    press(page, "j", "Tab", "Tab", "Enter")
    arrive(page, "id=long#t140")
    for text in ("Step 1 of the chain.", "Replaced by By rail", "Use a zeppelin."):
        page.locator("#reminder").get_by_text(text).wait_for()
    press(page, "j")
    assert page.inner_text(":focus") == "#140"
    for key in ["k"] * 4 + ["Shift+Tab"] * 4:
        press(page, key)
        settle(page)
        assert focus_is_in_sight(page), key
    for _ in range(3):
        press(page, "PageDown")
        settle(page)
    press(page, "j")
    assert int(page.inner_text(":focus")[1:]) > 133
    row = "#t" + page.inner_text(":focus")[1:]
    page.locator(":focus").blur()  # a browser never skips the group that has the focus
    before = top_of(page, row)

    def grow():
        host.think(PARAGRAPH.format(151), 151, sessionId="long")
        page.locator("#t151").wait_for(state="attached")

    def leave_and_return():
        page.locator("#home").evaluate("it => it.click()")
        page.locator("#decisions").wait_for()
        page.go_back()

    for disturb in (grow, page.reload, leave_and_return):
        disturb()
        settle(page)
        assert top_of(page, row) == pytest.approx(before, abs=2), disturb


@on_a_phone
def test_a_bad_address_leads_back(host, ui, page):
    viewer = ui()
    page.goto(viewer.address)
    for path, said in [("/?state=done", "is not a state"), ("/session?id=x", "has no session")]:
        page.goto(viewer.home + path)
        assert said in page.inner_text("main")
        choose(page, "Back to the decisions")
        page.get_by_role("link", name="Stale rates").first.wait_for()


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


@on_a_phone
def test_the_record_is_copied_and_saved(host, ui, page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    viewer = ui()
    page.goto(viewer.address)
    choose(page, "Stale rates")
    record = output("show", "stale", "--format", "markdown")
    arrive(page, "id=stale")
    choose(page, "Copy as Markdown")
    page.get_by_text("Copied as Markdown").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == record
    with page.expect_download() as download:
        choose(page, "Save as Markdown")
    assert download.value.suggested_filename == "stale-rates.md"
    assert Path(download.value.path()).read_text("utf-8") == record
    viewer.stop()
    page.get_by_text("The viewer has stopped").wait_for()
    press(page, "Shift+Tab", "Enter")
    page.get_by_text("could not be copied").wait_for()
    assert "The viewer has stopped" in page.inner_text("#status")


def test_a_copy_that_both_the_clipboard_and_the_viewer_fail_is_one_message(host, ui, page):
    viewer = ui()
    page.goto(viewer.address)
    choose(page, "Stale rates")
    arrive(page, "id=stale")
    page.evaluate("() => { navigator.clipboard.write = () => Promise.reject(new Error('Denied')) }")
    viewer.stop()
    with page.expect_event("requestfailed", lambda request: "/session?" not in request.url):
        choose(page, "Copy as Markdown")
    page.get_by_text("could not be copied").wait_for()
    page.get_by_text("The viewer has stopped").wait_for()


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


def test_a_server_on_another_port_gets_nothing_and_changes_nothing(host, ui, page):
    viewer = ui()
    page.goto(viewer.address)
    page.goto(address := viewer.home + "/session?id=stale")
    form = page.locator("#memory > form").evaluate("it => it.outerHTML")
    forged = re.sub('action=".*?"', f'action="{address}"', form)
    with neighbour(answer=lambda _: forged) as received:
        page.evaluate("address => { location = address }", received.address + "/session")
        page.wait_for_url(received.address + "/session")
        assert page.evaluate("document.cookie + document.referrer + localStorage.length") == "0"
        choose(page, "Retire")
        page.get_by_text("came from another site").wait_for()
    assert [headers["Cookie"] for _, headers in received if headers["Cookie"]] == []
    assert not [headers for _, headers in received if viewer.root in str(headers)]
    assert viewer.titles("/?state=retired") == []


@on_a_phone
def test_a_tab_and_a_bookmark_outlast_a_restart_in_another_folder(host, ui, page, tmp_path):
    viewer = ui()
    page.goto(viewer.address)
    choose(page, "Stale rates")
    arrive(page, "id=stale")
    bookmark = page.url + "#t2"
    viewer.stop()
    page.get_by_text("The viewer has stopped").wait_for()
    with neighbour(viewer.port, lambda _: '<main>Planted</main><p id="reminder">') as received:
        while len(received) < 2:
            page.wait_for_timeout(50)
    assert page.inner_text("h1") == "Stale rates"
    again = ui(port=viewer.port, cwd=tmp_path)
    early, opened = page.context.new_page(), page.context.new_page()
    assert early.goto(bookmark).status == 403
    opened.goto(again.address)
    early.locator("#t2:target").wait_for()
    opened.goto(bookmark, wait_until="commit")
    opened.locator("#t2:target").wait_for()
    host.think("And later.", 4, sessionId="stale")
    page.locator("#t4").wait_for()
    assert page.inner_text("#status") == ""
