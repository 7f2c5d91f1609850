import re

import pytest

from tests.support import commit, git, make_repository, output
from tests.views.support import Page
from tests.web.support import links
from thinkserver.web.routes import PAGE_SIZE

LOGIN, STALE, CACHE = "Login fails now and then.", "Stale rates", "Cache the rates"


def test_the_home_page_lists_decisions_newest_first(host, ui):
    viewer = ui()
    assert viewer.titles("/") == [LOGIN, STALE, CACHE]
    login, stale, cache = (Page(row).text for row in viewer.get("/").split('<li id="s')[1:])
    assert "unfinished" in login
    assert "Last step: Login fails" in login
    assert "Keep them ten minutes." in stale
    assert "replaced by stale" in cache


def test_filters_narrow_the_list_and_a_search(host, ui, project):
    viewer = ui()
    expected = {
        "state=concluded": [STALE],
        "state=unfinished": [LOGIN],
        "state=replaced": [CACHE],
        "file=src/rates.py": [CACHE],
        "file=src/": [CACHE],
        f"file={project}/src/rates.py": [CACHE],
        "file=src&state=concluded": [],
        "file=/elsewhere": [],
        "q=keep": [STALE, CACHE],
        "q=keep&state=replaced": [CACHE],
        "q=keep&file=src": [CACHE],
        "q=+&file=&state=": [LOGIN, STALE, CACHE],
    }
    assert {query: viewer.titles(f"/?{query}") for query in expected} == expected


def test_a_hit_links_to_its_thought(host, ui):
    results = ui().get("/?q=webhooks")
    assert "/session?id=stale#t2" in dict(links(results))
    assert "<mark>webhook</mark>" in results


def test_a_session_links_to_its_replacement_its_files_and_its_record(host, ui):
    viewer = ui()
    old = dict(links(viewer.get("/session?id=cache")))
    assert old["/session?id=stale"] == STALE
    assert old["/?file=src/rates.py"] == "src/rates.py"
    assert dict(links(viewer.get("/session?id=stale")))["/session?id=cache"] == CACHE
    assert viewer.get("/session.md?id=cache") == output("show", "cache", "--format", "markdown")


def test_older_decisions_are_on_further_pages(start, ui):
    host = start()
    for number in range(PAGE_SIZE + 2):
        host.think(f"Problem {number}", sessionId=f"s{number}")
    viewer = ui()
    assert len(viewer.titles("/")) == PAGE_SIZE
    ((older, _),) = links(viewer.get("/"), "button")
    assert viewer.titles(older) == ["Problem 1", "Problem 0"]
    assert links(viewer.get(older), "button") == [("/", "Newest")]


def test_the_switcher_reaches_other_projects(host, start, ui):
    start("--project", "a&b").think("Elsewhere.", sessionId="cache")
    viewer = ui()
    assert "/?project=a%26b" in dict(links(viewer.get("/")))
    ((address, _),) = links(viewer.get("/?project=a%26b"), "lead")
    assert "Elsewhere." in viewer.get(address)
    viewer.get("/?project=unknown", 404)


def test_an_empty_store_says_how_to_get_a_thought(ui):
    assert "thinkserver setup" in ui().get("/")


@pytest.mark.parametrize("name", ['"><img src=x>', "../a/b?c#d&e=%41+", "窗口\r\nX-Y: z"])
def test_any_name_is_text_and_can_be_opened(start, ui, name):
    start("--project", '"><img src=x>').think(f"<img src=x> {name}", sessionId=name, title=name)
    viewer = ui("--project", '"><img src=x>')
    ((address, _),) = links(viewer.get("/"), "lead")
    for path in ("/", address, "/?q=%22%3E%3Cimg+src=x%3E", "/?file=%22%3E%3Cimg+src=x%3E"):
        assert "<img src=x" not in viewer.get(path)
    record = viewer.request(address.replace("session", "session.md", 1), Cookie=viewer.cookie)
    assert re.fullmatch(
        r"attachment; filename\*=UTF-8''[\w%-]+\.md", record.headers["Content-Disposition"]
    )


def test_credentials_are_masked_on_every_page(start, ui):
    secret = "a1B2c3" * 6
    start().think("The token ghp" + f"_{secret} leaked.", sessionId="leak")
    viewer = ui()
    for path in ("/", "/?q=leaked", "/session?id=leak", "/session.md?id=leak"):
        assert "masked" in viewer.get(path)
        assert secret not in viewer.get(path)


def test_a_bad_address_is_explained(host, ui):
    viewer = ui()
    assert "$.state" in viewer.get("/?state=done", 400)
    assert "$.before" in viewer.get("/?before=" + "9" * 30, 400)
    assert "no session" in viewer.get("/session?id=gone", 404)
    viewer.get("/session", 404)
    viewer.get("/session?id=%00&file=%00", 404)


def test_an_unchanged_store_costs_no_page(host, ui):
    viewer = ui()
    unchanged = {"If-None-Match": viewer.request("/", Cookie=viewer.cookie).headers["ETag"]}
    viewer.get("/", 304, **unchanged)
    output("rename", "login", "Flaky login")
    assert "Flaky login" in viewer.get("/", **unchanged)


def test_a_store_that_cannot_be_read_is_reported(ui, storage):
    storage.mkdir()
    (storage / "thinkserver.db").write_text("not a database" * 100)
    assert "--storage-dir" in ui().get("/", 503)


def test_a_session_from_another_work_tree_shows_its_commit_and_its_files_fate(start, ui, tmp_path):
    main, linked = make_repository(tmp_path / "main"), tmp_path / "linked"
    decided_at = commit(main, {"rates.py": "1"})
    git(main, "worktree", "add", "-b", "fix", linked)
    start(cwd=linked).think("rates.py is slow.", sessionId="s", nextThoughtNeeded=False)
    start(cwd=main).think("A namesake.", sessionId="s")
    commit(main, {"rates.py": None})
    viewer = ui("--project", main)
    _, (address, _) = links(viewer.get("/"), "lead")
    shown = Page(viewer.get(address)).text
    assert f"commit {decided_at[:12]} on fix" in shown
    assert "rates.py gone, 1 commit since" in shown
