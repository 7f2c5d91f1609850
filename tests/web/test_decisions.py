"""What a person sees of decisions of every origin, in a real browser."""

import json
import shlex
from itertools import count

import pytest

from tests.hosts.test_capture import ASKED, WHY, Conversation
from tests.hosts.test_transcripts import call, transcript  # noqa: F401 - a fixture
from tests.support import commit, git, make_repository, output, step
from tests.thinking.test_recall import ANSWER, PROBLEM
from tests.web.support import import_chain
from tests.web.test_browser import arrive, at_both_widths, choose, on_a_phone, press
from thinkserver.web.listing import PAGE_SIZE

pytestmark = [pytest.mark.browser, pytest.mark.needs("git")]

REASON = "The carriers throttle us, because every worker retries at the very same moment."
CAP = "def retries_for(carrier):\n    return min(carrier.retries, 3)\n"
RECORD = "# Use queues\n\n## Context\n\nCalls time out, because they wait.\n\n## Decision\n\nQueue."
TIMES = count(1_750_000_000, 60)


def explained(folder, subject, files):
    commit(folder, files)
    message = f"{subject}\n\n{REASON}\n\nIt is a part of ENT-108"
    git(folder, "commit", "--amend", "--message", message, "--date", f"{next(TIMES)} +0000")


def titles(page):
    return page.locator(".lead").all_inner_texts()


def opened(page, viewer, path):
    page.goto(viewer.address)
    page.goto(viewer.home + path)


def filter_by(page, text):
    page.get_by_placeholder("Filter by file").fill(text)
    with page.expect_navigation():
        press(page, "Enter")
    return titles(page)


def test_commits_are_shown_counted_and_kept_current(ui, page, project, tmp_path):
    other = make_repository(tmp_path / "other")
    for folder in (project, other):
        explained(folder, f"Cap the retries of {folder.name}", {"retry.py": CAP})
        output("import", "--from", "git", cwd=folder)
    page.goto(ui().address)
    assert titles(page) == ["Cap the retries of project"]
    filter_by(page, "retry.py")
    assert REASON in page.inner_text(".outcome")
    assert page.inner_text(".outcome") in output("why", "retry.py")
    explained(project, "Wait between retries", {"retry.py": CAP + "DELAY_SECONDS = 12\n"})
    page.reload()
    assert titles(page)[0] == "Wait between retries"
    explained(project, "Give up at last", {"retry.py": CAP + "MOST_ATTEMPTS = 100\n"})
    page.get_by_role("link", name="Give up at last").wait_for()
    page.click("#project")
    assert titles(page) == ["project", "other"]
    assert page.locator(".facts > :first-child").all_inner_texts() == ["3 commits", "1 commit"]
    choose(page, "other")
    page.get_by_role("link", name="Cap the retries of other").click()
    assert REASON in page.inner_text("#why")


def test_nothing_is_followed_where_it_is_off(ui, page, project, tmp_path):
    explained(project, "Cap the retries", {"retry.py": CAP})
    output("import", "--from", "git")
    output("off")
    explained(project, "Wait between retries", {"wait.py": "DELAY_SECONDS = 12\n"})
    opened(page, ui(cwd=tmp_path), f"/?project={project}")
    assert titles(page) == ["Cap the retries"]


@on_a_phone
@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_the_empty_pages_imports_fill_it(ui, page, project, transcript, tmp_path, is_elsewhere):  # noqa: F811
    explained(project, "Cap the retries", {"retry.py": CAP, "docs/adr/0001-queues.md": RECORD})
    transcript("past", call(1, step("An old problem.")))
    page.goto(ui(*(["--storage-dir", tmp_path / "a store"] if is_elsewhere else [])).address)
    _, *imports = page.locator("pre").all_inner_texts()
    assert [it.split()[3] for it in imports] == ["git", "adr", "claude-code"]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for command, title in zip(imports, ["Cap the", "Use queues", "An old problem"], strict=True):
        output(*shlex.split(command)[1:])
        page.get_by_role("link", name=title).wait_for()


def test_the_empty_page_says_what_is_being_remembered(ui, page, monkeypatch):
    def after(*command):
        output(*command)
        page.reload()
        return page.inner_text("main")

    monkeypatch.setenv("PATH", "")  # so that no real host's command is run
    output("off")
    page.goto(ui().address)
    assert "Nothing is being remembered here, since thinkserver is off" in page.inner_text("main")
    assert "Nothing is being remembered here yet" in after(*page.inner_text("pre").split()[1:])
    setup = [*page.inner_text("pre").split()[1:], "--yes"]
    assert "The reasons for changes are being remembered" in after(*setup)
    assert "Only thoughts and notes are being" in after(*setup, "--no-capture")


def test_a_search_gives_the_best_sessions_with_a_few_hits_each(start, ui, page):
    host = start()
    host.think("Chain the chain to the chain.", sessionId="best", title="Chain")
    for number in range(PAGE_SIZE):
        host.think(f"Problem {number}, where the chain is one word of many.", sessionId=f"{number}")
    import_chain("long", 1200)
    opened(page, ui(), "/?q=chain")
    first = titles(page)
    assert (first[0], len(first)) == ("Chain", PAGE_SIZE)
    assert page.locator(".row", has_text="1,200 thoughts").locator(".hits li").count() == 3
    page.get_by_role("link", name="Next").click()
    arrive(page, f"before={PAGE_SIZE}")
    assert len(titles(page)) == len({*titles(page)} - {*first}) == 2


def test_the_end_of_a_folder_and_a_line_filter_the_list(ui, page, project):
    file = "cmd/cli/strategy/redact.go"
    explained(project, "Cap the retries", {file: CAP})
    explained(project, "Wait between retries", {file: CAP + "\nconst delaySeconds = 12\n"})
    explained(project, "Elsewhere", {"cmd/cli/strategy2/other.go": "const mostAttempts = 100\n"})
    output("import", "--from", "git")
    page.goto(ui().address)
    both = ["Wait between retries", "Cap the retries"]
    expected = {
        "cli/strategy": both,
        "strategy/": both,
        "li/strategy": [],
        "redact.go:2": both[1:],
        "redact.go:4:7:": both[:1],
        f"{file}:1-4": both,
        "redact.go:40": both,
    }
    assert {text: filter_by(page, text) for text in expected} == expected
    assert "so the whole file counts" in page.inner_text("main")


def conclusion_of(name):
    return json.loads(output("export", name))["thoughts"][-1]["thought"]


def test_a_correction_keeps_what_was_not_changed(start, ui, page):
    text = "Use this:\n\tmake\tall \\t <b>&amp;</textarea>\u2028end"
    start().decide("s", "How?", text)
    opened(page, ui(), "/session?id=s")
    choose(page, "Correct the conclusion")
    press(page, "Tab", "Control+End", "!", "Tab", "Enter")
    page.get_by_text("The conclusion is saved").wait_for()
    assert conclusion_of("s") == text + "!"


@pytest.mark.parametrize("has_script", [True, False])
def test_an_editor_that_is_older_than_a_correction_warns_and_keeps_the_draft(
    host, ui, browser, has_script
):
    with browser.new_context(java_script_enabled=has_script) as context:
        opened(page := context.new_page(), ui(), "/session?id=stale")
        page.get_by_text("Correct the conclusion").click()
        page.fill("textarea", "Mine.")
        output("conclude", "stale", "Theirs.")
        if has_script:
            page.locator("#t4").wait_for()
        page.get_by_text("Save the conclusion").click()
        assert "Not saved" in page.get_by_role("alert").inner_text()
        assert page.inner_text("#conclusion .prose") == conclusion_of("stale") == "Theirs."
        assert page.input_value("textarea") == "Mine."
        page.get_by_text("Save the conclusion").click()
        page.locator("#conclusion").get_by_text("Mine.").wait_for()
        assert page.get_by_role("alert").count() == 0


@pytest.mark.parametrize("how", ["keys", "mouse"])
def test_pressing_retire_twice_retires(host, ui, page, how):
    sent = []
    opened(page, ui(), "/session?id=login")
    page.on("request", lambda it: it.method == "POST" and sent.append(it))
    choose(page, "Retire")
    undo = page.get_by_text("Undo retirement")
    undo.hover()
    if how == "keys":
        press(page, "Enter")
    else:
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
    host.think("Later.", 2, sessionId="login")
    page.locator("#t2").wait_for()
    assert (page.inner_text("main .chip"), len(sent)) == ("retired", 1)


def test_a_recall_that_was_not_noted_is_not_denied(start, ui, page, project):
    start().decide("batching", PROBLEM, ANSWER)
    assert ANSWER in Conversation(start(), project).fire("renewal", source="clear")
    opened(page, ui(), "/session?id=batching")
    assert "recall" not in page.inner_text("main").lower()


@on_a_phone
def test_a_long_step_is_whole_on_a_phone(start, ui, page):
    start().decide("s", "Why?", "It weighs one more thing. " * 200 + "The end.")
    opened(page, ui(), "/session?id=s")
    assert not page.locator("main :not(textarea)").evaluate_all("""all => all.some(
        it => getComputedStyle(it).overflowY !== "visible" && it.scrollHeight > it.clientHeight
    )""")
    page.locator("#conclusion").get_by_text("Read all of it").click()
    assert page.inner_text(":target .prose").endswith("The end.")


def test_the_copied_record_has_titles_and_every_rejected_option(start, ui, page):
    host, why_not = start(), "It loses all at a restart. " * 10 + "So not this."

    def decide(name, option, verdict, **more):
        host.think("Where do the rates go?", sessionId=name, **more)
        rejected = {"branchId": option, "branchFromThought": 1, "branchStatus": "rejected"}
        host.think(verdict, 2, sessionId=name, **rejected)
        host.think("In a table.", 3, sessionId=name, nextThoughtNeeded=False)

    decide("s1", "memory", why_not, title="Cache the rates")
    decide("s2", "files", "Two hosts cannot share them.", title="Stale rates", replaces="s1")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    opened(page, viewer := ui(), "/session?id=s2")
    choose(page, "Copy as Markdown")
    page.get_by_text("Copied as Markdown").wait_for()
    record = page.evaluate("navigator.clipboard.readText()")
    assert "- replaces Cache the rates\n" in record
    for line in [
        "files: Two hosts cannot share them.",
        f"memory (in “Cache the rates”): {why_not}",
    ]:
        assert line in record
        assert line in page.inner_text("#rejected")
    assert "s1" not in record
    assert "replaced by Stale rates" in viewer.get("/session.md?id=s1")


@at_both_widths
def test_a_captured_decision_says_who_spoke_and_whether_it_holds(start, ui, page, project):
    Conversation(start(), project).turn()
    page.goto(ui().address)
    assert f"Agent: {WHY}" in page.inner_text(".outcome")
    page.click(".lead")
    said = [it.split("\n\n") for it in page.locator(".step").all_inner_texts()]
    assert said == [["#1 said by the person", ASKED], ["#2 said by the agent", WHY]]
    assert page.inner_text("#files .file") == "track.py"
    assert "Holds in this checkout" in page.inner_text("main")
    (project / "track.py").write_text("")
    page.reload()
    assert "Holds" not in page.inner_text("main")
    assert "not in this checkout" in page.inner_text("main > header")
    page.click("#home")
    assert "not in this checkout" in page.inner_text(".row")


@on_a_phone
def test_lists_and_searches_are_filtered_by_origin(start, ui, page, project):
    record = RECORD.replace("Calls", "Calls to the carrier")
    explained(project, "Cap the retries", {"retry.py": CAP, "docs/adr/0001-queues.md": record})
    for source in ("git", "adr"):
        output("import", "--from", source)
    Conversation(start(), project).turn()
    start().think("Which carrier?")
    expected = {
        "Thoughts": ["Which carrier?"],
        "Conversations": [ASKED],
        "Commits": ["Cap the retries"],
        "Records": ["Use queues"],
    }
    viewer = ui()
    for path, unfiltered in [("/", 3), ("/?q=carrier", 4)]:
        opened(page, viewer, path)
        assert len(titles(page)) == unfiltered
        for tab, shown in expected.items():
            page.get_by_role("link", name=tab, exact=True).click()
            arrive(page, f"source={tab.lower()}")
            assert titles(page) == shown
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
