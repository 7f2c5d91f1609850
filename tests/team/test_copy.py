import json
import os
import subprocess

import pytest

from tests.support import COMMAND, commit, listed, load, make_repository, output, run
from tests.team.support import sql

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture(params=["folder", pytest.param("postgres", marks=pytest.mark.team)])
def target(request, tmp_path, project):
    """The flag that reads it, and what `--to` takes."""
    if request.param == "folder":
        return "--storage-dir", tmp_path / "target"
    return "--store", request.getfixturevalue("url")


def exported(name, *flags):
    """Without what a shared store adds."""
    document = json.loads(output("export", name, *flags))
    for part in (document, *document["thoughts"]):
        for key in ("author", "exportedAt"):
            part.pop(key, None)
    return document


def test_sessions_arrive_whole_and_a_second_run_adds_what_is_new(start, project, target):
    commit(make_repository(project), {"cache.py": ""})
    host = start()
    host.think_trace(sessionId="trace")
    host.decide("old", "Keep cache.py.", title="Caching")
    host.think("Drop it?", sessionId="new", replaces="old")
    start("--project", "elsewhere").think()
    assert "of 3 sessions" in output("copy", "--to", target[1])
    assert "0 thoughts of 0 sessions" in output("copy", "--to", target[1])
    host.think("Drop it.", 2, sessionId="new", nextThoughtNeeded=False)
    assert "1 thought of 1 session" in output("copy", "--to", target[1])
    assert listed(*target)["old"]["replacedBy"] == "new"
    assert listed(*target)["old"]["files"] == ["cache.py"]
    for name in ("trace", "old", "new"):
        assert exported(name, *target) == exported(name)
    assert "1 thought of 1 session" in output("copy", "--all-projects", "--to", target[1])


def test_nothing_in_the_target_is_overwritten(start, target):
    theirs, ours = start(*target), start()
    theirs.decide("plan", "Theirs.")
    ours.decide("plan", "Ours.")
    ours.decide("better", "Better.", replaces="plan")
    assert '"plan-copied"' in run("copy", "--to", target[1]).stderr
    assert "replaced by" not in output("show", "plan", *target)
    assert exported("better", *target)["replaces"] == "plan-copied"
    theirs.think("Their way.", 2, sessionId="better")
    assert "0 thoughts" in output("copy", "--to", target[1])
    ours.think("Our way.", 2, sessionId="better")
    done = run("copy", "--to", target[1])
    assert (done.returncode, "went on differently" in done.stderr) == (1, True)
    assert "Our way." not in output("show", "better", *target)


@pytest.mark.team
def test_a_copy_is_masked_finds_its_clones_and_comes_back(start, url, tmp_path, project):
    make_repository(project, "git@github.com:org/repo")
    load("default", f"Use {TOKEN}.")
    output("copy", "--to", url)
    assert sql(url, "SELECT text FROM thoughts") == ["Use ghp_[masked]."]
    assert "ghp_[masked]" in output("show", "default", "--store", url)
    teammates = make_repository(tmp_path / "teammate", "https://github.com/org/repo")
    start("--store", url, cwd=teammates).decide("theirs", "Two.")
    assert "1 thought of 1 session" in output(
        "copy", "--store", url, "--to", "~/.mcp_sequential_thinking"
    )
    assert list(listed()) == ["theirs", "default"]
    assert "0 thoughts" in output("copy", "--to", url)


@pytest.mark.team
def test_an_earlier_repository_in_the_folder_stays_out_of_the_new_ones(url, tmp_path, monkeypatch):
    folder = tmp_path / "work"
    for name in ("private", "public"):
        monkeypatch.chdir(make_repository(folder, f"git@github.com:org/{name}"))
        load(name, "One.")
        (folder / ".git").rename(tmp_path / name)
    output("copy", "--to", url, "--all-projects")
    assert list(listed("--store", url, "--project", "github.com/org/public")) == ["public"]


def test_a_terminal_sees_progress(project, tmp_path):
    pty = pytest.importorskip("pty")
    load("one", "One.")
    ours, theirs = pty.openpty()
    subprocess.run([COMMAND, "copy", "--to", tmp_path / "target"], stderr=theirs, check=True)
    assert b"Session 1 of 1" in os.read(ours, 1000)
    for descriptor in (ours, theirs):
        os.close(descriptor)


@pytest.mark.parametrize(
    ("to", "cause"),
    [
        ("~/.mcp_sequential_thinking", "the store that is read"),
        ("mysql://u:p@h/d", "postgresql://"),
    ],
)
def test_a_wrong_target_is_refused(project, to, cause):
    done = run("copy", "--to", to)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_only_the_named_sessions_go_and_a_dry_run_sends_nothing(start, target):
    host = start()
    for name in ("private", "plan", "queue"):
        host.decide(name, "One.", "Two.")
    said = output("copy", "plan", "queue", "--dry-run", "--to", target[1])
    assert ('"plan"' in said, "private" in said) == (True, False)
    assert "Would copy 4 thoughts of 2 sessions" in said
    assert run("copy", "plan", "absent", "--to", target[1]).returncode == 1
    assert listed(*target) == {}
    output("copy", "--to", target[1], "queue", "plan")
    assert list(listed(*target)) == ["queue", "plan"]
    assert "2 thoughts of 1 session" in output("copy", "--dry-run", "--to", target[1])


@pytest.mark.team
def test_no_piece_of_a_password_goes_as_a_files_name(start, url, project):
    start().think("Is pool.py right for postgresql://app:hunter.two!x.yz@db.example/app ?")
    output("copy", "--to", url)
    paths = sql(url, "SELECT path FROM mentions")
    assert ("pool.py" in paths, "hunter" in str(paths), "yz" in str(paths)) == (True, False, False)


@pytest.mark.team
def test_a_successor_that_the_target_cleared_or_erased_replaces_nothing(start, url, project):
    ours = start()
    ours.decide("old", "One.")
    ours.decide("new", "Two.", replaces="old")
    output("copy", "--to", url)
    start("--store", url, "--toolsets", "stages").text("clear_history", session_id="new")
    for erasing in (False, True):
        if erasing:
            output("delete", "new", "--yes", "--store", url)
        assert ("was erased there" in run("copy", "--to", url).stderr) == erasing
        states = {name: it["state"] for name, it in listed("--store", url).items()}
        assert states == {"old": "concluded"}
