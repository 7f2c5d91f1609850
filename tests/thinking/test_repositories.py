"""Which project a thought lands in, and which work trees see it."""

import shutil

import pytest

from tests.support import (
    MODERN,
    git,
    hello,
    listed,
    make_repository,
    message,
    meta,
    output,
    project_name,
    run,
    step,
    text_of,
)
from thinkserver.thinking.projects.origins import spellings

ORIGIN = "https://someone:hunter2secret@Example.invalid/Org/Repo.git"


@pytest.fixture
def main(tmp_path):
    return make_repository(tmp_path / "code/repo")


def related_tree(kind, main, tmp_path):
    other = tmp_path / "other"
    if kind == "worktree":
        git(main, "worktree", "add", other)
    elif kind == "submodule":
        git(main, "submodule", "add", make_repository(tmp_path / "library"), other := main / "lib")
    elif kind == "local clone":
        git(tmp_path, "clone", main, other)
    else:
        git(main, "remote", "add", "origin", ORIGIN)
        make_repository(other, "git@example.invalid:org/repo")
    return other


@pytest.mark.parametrize("kind", ["worktree", "submodule", "local clone", "same origin"])
def test_work_trees_of_one_repository_read_each_other(start, main, tmp_path, storage, kind):
    other = related_tree(kind, main, tmp_path)
    start(cwd=main).decide("cache", "Why is the cache cold?", "Warm it at start.")
    host = start(cwd=other)
    origin = "example.invalid/org/repo" if kind == "same origin" else None
    heading = host.text("resume_thinking").splitlines()[0].replace('"', "")
    assert f"from {project_name(main, origin)} " in heading
    assert host.text("search_thoughts", query="cold").startswith("cache #1")
    assert "Warm it" in host.text("resume_thinking", sessionId="cache", start=2)
    host.think("A walrus", sessionId="walrus")
    start(cwd=main).think("Newer", sessionId="newer")
    assert start(cwd=other).text("resume_thinking").startswith("walrus ")
    shutil.rmtree(other)
    assert listed(cwd=main)["walrus"]["project"] == project_name(other, origin)
    assert "A walrus" in output("search", "walrus", cwd=main)
    assert not any(b"hunter2" in path.read_bytes() for path in storage.glob("*"))


@pytest.mark.parametrize("how", ["renamed", "copied to another disk"])
def test_a_moved_folder_finds_its_former_self_and_a_newcomer_does_not_join(
    start, main, tmp_path, how
):
    start(cwd=main).think("Before the move", sessionId="before")
    moved = tmp_path / "moved"
    if how == "renamed":
        main.rename(moved)
    else:
        shutil.copytree(main, moved)
        assert listed(cwd=moved) == {}
        shutil.rmtree(main)
    start(cwd=make_repository(main)).think("In the old place", sessionId="newcomer")
    start(cwd=moved).think("After the move", sessionId="after")
    assert listed(cwd=moved).keys() == {"before", "after"}
    assert "after" not in listed(cwd=main)
    assert run("search", "place", cwd=moved).returncode == 1


@pytest.mark.parametrize("origin", [None, "https://example.invalid/org/fork"])
def test_a_folder_name_and_a_first_commit_join_nothing(start, main, tmp_path, origin):
    git(main, "remote", "add", "origin", ORIGIN)
    git(tmp_path, "clone", main, twin := tmp_path / "elsewhere/repo")
    git(twin, "remote", *(["set-url", "origin", origin] if origin else ["remove", "origin"]))
    for folder in (main, twin, make_repository(main / "vendored")):
        host = start(cwd=folder)
        assert "no recorded thoughts" in host.text("resume_thinking")
        host.think("Something")


def test_an_origin_that_is_added_later_brings_the_history_along(start, main, tmp_path):
    start(cwd=main).think("Early", sessionId="early")
    other = related_tree("same origin", main, tmp_path)
    start(cwd=main).think("Late", sessionId="late")
    assert listed(cwd=other).keys() == {"early", "late"}


@pytest.mark.parametrize(
    "url",
    [
        *(ORIGIN, "git@example.invalid:org/repo.git", "example.invalid:org/repo/"),
        *(
            "ssh://git@example.invalid:2222/org/repo",
            "https://a:p@ss@example.invalid/org/repo?token=x",
        ),
    ],
)
def test_an_origin_has_one_spelling(url):
    assert spellings(url)[0] == "example.invalid/org/repo"


def test_a_name_is_each_work_trees_own_and_a_hidden_hit_can_be_read_and_continued(
    start, main, tmp_path
):
    here, there = start(cwd=main), start(cwd=related_tree("worktree", main, tmp_path))
    here.think("The main plan", sessionId="plan")
    there.think("A walrus", sessionId="plan")
    hidden = here.text("search_thoughts", query="walrus").split()[0]
    assert "#1 A walrus" in here.text("resume_thinking", sessionId=hidden)
    assert "#1 The main plan" in here.text("resume_thinking", sessionId="plan")
    generated = there.think("Unnamed")["sessionId"]
    for session in (hidden, generated):
        assert here.think("Continued", 2, sessionId=session)["thoughtHistoryLength"] == 2


def project_of(name):
    return listed("--all-projects")[name]["project"]


def test_the_hosts_root_is_asked_for_once(start, home, main):
    (main / "a folder").mkdir()
    host = start(version=None, cwd=home)
    host.exchange(hello(roots={}))
    asked = host.exchange(
        message("tools/call", name="sequentialthinking", arguments=step(sessionId="s"))
    )
    roots = [
        {"uri": uri}
        for uri in ("https://example.invalid", home.as_uri(), (main / "a folder").as_uri())
    ]
    host.exchange({"jsonrpc": "2.0", "id": asked["id"], "result": {"roots": roots}})
    assert host.think("More", 2, sessionId="s")["thoughtHistoryLength"] == 2
    assert project_of("s") == project_name(main)


def test_a_host_that_never_answers_holds_up_one_call(start, home):
    host = start(version=None, cwd=home)
    host.exchange(hello(roots={}))
    assert host.exchange(message("tools/call", name="resume_thinking"))["method"] == "roots/list"
    while "result" not in (reply := host.read()):
        pass
    assert "no recorded thoughts" in text_of(reply)
    host.think(sessionId="s")
    assert project_of("s") == project_name(home)


@pytest.mark.parametrize("place", ["home", "a work tree", "given"])
def test_the_hosts_word_counts_only_where_nothing_else_does(start, home, project, main, place):
    options = {"cwd": project if place == "a work tree" else home, "version": MODERN}
    flags = ["--project", "named"] * (place == "given")
    start(*flags, env={"CLAUDE_PROJECT_DIR": str(main)}, **options).think(sessionId="claude")
    turn = meta() | {"x-codex-turn-metadata": {"workspaces": {str(main): {}}}}
    call = {"name": "sequentialthinking", "arguments": step(sessionId="codex"), "_meta": turn}
    start(*flags, **options).result("tools/call", **call)
    wanted = {"home": project_name(main), "a work tree": project_name(project), "given": "named"}[
        place
    ]
    assert (project_of("claude"), project_of("codex")) == (wanted, wanted)


@pytest.mark.parametrize(
    "folder",
    ["${HOME}/notes", "$HOME/notes", "${userHome}/notes", "${env:BASE}/notes", "${UNSET:-~}/notes"],
)
@pytest.mark.sqlite
def test_a_known_variable_is_expanded(start, home, project, folder):
    start(env={"MCP_STORAGE_DIR": folder, "BASE": str(home)}).think()
    assert (home / "notes/thinkserver.db").exists()
    assert [path.name for path in project.iterdir()] == [".git"]


def test_an_unknown_variable(start, project):
    host = start("--project", "${workspaceFolder}")
    host.think(sessionId="s")
    assert "--project is ignored: ${workspaceFolder}" in host.stop()
    assert project_of("s") == project_name(project)
    done = run(env={"MCP_STORAGE_DIR": "${workspaceFolder}/notes"})
    assert (done.returncode, "MCP_STORAGE_DIR: ${workspaceFolder}" in done.stderr) == (2, True)
