import re
from urllib.parse import urlsplit

import pytest

from tests.support import commit, git, make_repository, output
from tests.thinking.test_recall import ANSWER, CODE, LINE, PROBLEM, Agent
from tests.views.support import Page
from tests.web.support import import_chain, links
from thinkserver.web.listing import PAGE_SIZE

LOGIN, STALE, CACHE = "Login fails now and then.", "Stale rates", "Cache the rates"


def test_the_home_page_lists_decisions_newest_first(host, ui):
    viewer = ui()
    assert viewer.titles("/") == [LOGIN, STALE, CACHE]
    login, stale, cache = (Page(row).text for row in viewer.get("/").split('<li id="s')[1:])
    assert "unfinished" in login
    assert "Last step: Login fails" in login
    assert "Keep them ten minutes." in stale
    assert "Replaced by Stale rates" in cache


@pytest.mark.needs("git")
def test_filters_narrow_the_list_and_a_search(host, ui, project):
    viewer = ui()
    expected = {
        "state=concluded": [STALE],
        "state=unfinished": [LOGIN],
        "state=replaced": [CACHE],
        "file=src/rates.py": [CACHE],
        "file=src/": [CACHE],
        "file=rates.py": [CACHE],
        "q=keep&file=rates.py": [CACHE],
        "state=Replaced": [CACHE],
        "source=commits": [],
        f"file={project}/src/rates.py": [CACHE],
        "file=src&state=concluded": [],
        "file=/elsewhere": [],
        "q=keep": [STALE, CACHE],
        "q=keep&state=replaced": [CACHE],
        "q=keep&file=src": [CACHE],
        "q=+&file=&state=": [LOGIN, STALE, CACHE],
    }
    assert {query: viewer.titles(f"/?{query}") for query in expected} == expected


def test_a_name_that_several_files_have_is_asked_about(host, ui, project):
    commit(project, {"old/rates.py": "1"})
    viewer = ui()
    assert viewer.titles("/?file=rates.py:1") == []
    choices = links(viewer.get("/?file=rates.py:1"), "button")[1:]
    assert [text for _, text in choices] == ["old/rates.py:1", "src/rates.py:1"]
    assert [viewer.titles(address) for address, _ in choices] == [[], [CACHE]]


def test_a_filter_comes_before_the_cut(start, ui):
    start().decide("old", "A long problem, in which the chain is one word of very many.", "Done.")
    import_chain("new", 1200)
    assert len(ui().titles("/?q=chain&state=concluded")) == 1


def test_names_with_signs_are_marked(start, ui):
    start().think("Not C, nor example.net: use C++, C# or ASP.NET (.NET 8).")
    results = ui().get("/?q=c%2B%2B+c%23+.NET")
    assert re.findall("<mark>(.*?)</mark>", results) == ["C++", "C#", ".NET", ".NET"]


def test_a_branch_is_open_only_until_its_session_concludes(start, ui):
    host, viewer = start(), ui()
    host.think("Why?", sessionId="s")
    host.think("Perhaps.", 2, sessionId="s", branchFromThought=1, branchId="b")
    assert "open, from" in viewer.get("/session?id=s")
    host.think("Because.", 3, sessionId="s", nextThoughtNeeded=False)
    for path in ("/session?id=s", "/session.md?id=s"):
        assert "no verdict, from" in viewer.get(path)


def test_a_session_says_what_agents_hear_of_it_and_what_is_left_of_its_code(ui, project, storage):
    author, viewer = Agent(project, storage, "author"), ui()
    author.decide("batching", PROBLEM, ANSWER)
    author.edit("", CODE)
    assert "ecall" not in viewer.get("/session?id=batching")
    assert Agent(project, storage, "reader").given("prompt", PROBLEM) == ["batching"]
    (project / "export.py").write_text(CODE.replace(LINE, ""))
    shown = viewer.get("/session?id=batching")
    assert "Recalled to an agent <time" in shown
    assert "Still standing: 2 of the 3 lines" in shown


def test_followed_commits_are_listed_only_on_request_and_name_their_source(host, ui, project):
    subject = "Cap the retries"
    reason = (
        "Without a cap the carriers throttle us, because every worker retries at once."
        " We tried a longer delay instead, but that would keep the checkout waiting."
    )
    git(project, "add", ".")
    git(project, "commit", "-m", subject, "-m", reason)
    output("import", "--from", "git")
    viewer = ui()
    assert viewer.titles("/") == [LOGIN, STALE, CACHE]
    for query in ("source=commits", "q=throttle&state=concluded", "q=carriers&source=commits"):
        assert viewer.titles(f"/?{query}") == [subject]
    assert viewer.titles("/?file=rates.py") == [CACHE, subject]
    ((address, _),) = links(viewer.get("/?source=commits"), "lead")
    assert "from a commit" in viewer.get(address)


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
    ((older, _),) = links(viewer.get("/"), "button")[1:]
    assert viewer.titles(older) == ["Problem 1", "Problem 0"]
    assert links(viewer.get(older), "button")[1:] == [("/", "Newest")]


def test_the_switcher_reaches_other_projects(host, start, ui):
    start("--project", "a&b").think("Elsewhere.", sessionId="cache")
    viewer = ui()
    assert "/?project=a%26b" in dict(links(viewer.get("/projects")))
    ((address, _),) = links(viewer.get("/?project=a%26b"), "lead")
    assert "Elsewhere." in viewer.get(address)
    viewer.get("/?project=unknown", 404)


def test_an_empty_store_says_how_to_get_a_thought(ui, storage):
    assert "thinkserver setup claude-code" in (shown := ui().get("/"))
    assert str(storage) in shown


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


def test_a_bad_address_is_explained(host, start, ui):
    viewer = ui()
    for path, status, said in [
        ("/?state=done", 400, "“done” is not a state. The states are: concluded, unfinished"),
        ("/?source=tea", 400, "The sources are: thoughts, conversations, commits, records"),
        ("/?before=" + "9" * 30, 400, "is not a place in the list"),
        ("/session?id=%00&file=%00", 400, "is not plain text"),
        ("/nowhere", 404, "no such page"),
        ("/?q=" + "x" * 70_000, 414, "too long"),
    ]:
        assert said in (shown := viewer.get(path, status))
        assert ("/", "Back to the decisions") in links(shown)
    start("--toolsets", "stages").data("clear_history", session_id="login")
    assert "in the trash" in viewer.get("/session?id=login", 404)
    assert "no session" in viewer.get("/session?id=gone", 404)
    viewer.get("/session", 404)


def test_an_unchanged_store_costs_no_page(host, ui):
    viewer = ui()
    unchanged = {"If-None-Match": viewer.request("/", Cookie=viewer.cookie).headers["ETag"]}
    viewer.get("/", 304, **unchanged)
    output("rename", "login", "Flaky login")
    assert "Flaky login" in viewer.get("/", **unchanged)


def test_a_store_that_cannot_be_read_is_reported(ui, storage):
    storage.mkdir()
    (storage / "thinkserver.db").write_text("not a database" * 100)
    assert "--storage-dir" in (shown := ui().get("/", 503))
    assert str(storage / "thinkserver.db") in shown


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
    assert re.findall(r"\d+ sessions?", viewer.get("/projects")) == ["2 sessions"]


@pytest.mark.team
def test_a_repository_is_read_from_the_store_chosen_for_it(start, ui, project, storage, postgres):
    chosen = urlsplit(postgres.new_database())
    url = chosen._replace(netloc=f"{chosen.username}@{chosen.hostname}:{chosen.port}").geturl()
    login = {"PGPASSWORD": chosen.password}
    output("setup", "cursor", "--yes", "--store", url, env=login)
    output("note", "Shared with the team.", env=login)
    local = make_repository(project.parent / "local")
    output("note", "Kept here.", cwd=local)
    ((address, _),) = links(ui(env=login).get("/"), "lead", whole=True)
    elsewhere = ui(cwd=local, env=login)
    assert elsewhere.titles("/") == ["Kept here."]
    assert "Shared with the team." in elsewhere.get(address)
    assert re.findall(r"\d+ sessions?", elsewhere.get("/projects")) == ["1 session"] * 2
