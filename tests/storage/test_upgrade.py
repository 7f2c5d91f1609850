"""Format 1 becomes format 2, also under a 1.0.0 server that is still running."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support import (
    CASES,
    git,
    listed,
    make_repository,
    modern_call,
    output,
    step,
    stored_texts,
)

FORMAT_1 = CASES / "format-1/thinkserver.db"

# Dies without any clean-up at the given statement of the upgrade, as under kill -9.
DYING = """
import itertools, os, sqlite3, sys
from thinkserver.cli.main import main

connect, count = sqlite3.connect, itertools.count()

def traced(*arguments, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(lambda _: next(count) == int(sys.argv[1]) and os.kill(os.getpid(), 9))
    return db

sqlite3.connect = traced
main(["show", "everything", "--project", "fixture"])
"""


def format_1_rows(storage):
    columns = {"sessions": "id, project, name, token, owner, recency, trashed_at"}
    with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return {
            table: db.execute(
                f"SELECT {columns.get(table, '*')} FROM {table} ORDER BY 1, 2"
            ).fetchall()
            for table in ("sessions", "thoughts", "branches", "inherited")
        }


@pytest.fixture
def old_store(storage):
    storage.mkdir()
    shutil.copy(FORMAT_1, storage)
    return format_1_rows(storage)


def test_a_kill_anywhere_in_the_upgrade_loses_nothing(project, storage, old_store):
    versions = set()
    for statement in range(0, 400, 5):
        done = subprocess.run([sys.executable, "-c", DYING, str(statement)], capture_output=True)
        assert format_1_rows(storage) == old_store
        with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
            versions.add(db.execute("PRAGMA user_version").fetchone()[0])
        if 2 in versions:
            break
        assert done.returncode == -9
    assert (versions, statement > 25) == ({1, 2}, True)
    assert "everything" in listed("--project", "fixture")


def test_eight_servers_start_on_it_at_once(start, storage, old_store):
    hosts = [start(version=None) for _ in range(8)]
    for number, host in enumerate(hosts):
        host.send(modern_call("sequentialthinking", step(f"Server {number}")))
    assert [host.read()["result"]["structuredContent"].get("warning") for host in hosts] == [
        None
    ] * 8
    assert format_1_rows(storage)["thoughts"][:-8] == old_store["thoughts"]


def test_what_a_running_first_release_acknowledges_is_kept_shown_and_found(
    start, first_release, storage, tmp_path
):
    main = make_repository(tmp_path / "main")
    git(main, "worktree", "add", tmp_path / "linked")
    old = start("--toolsets", "all", command=first_release, cwd=tmp_path / "linked")
    old.think("The walrus is slow", sessionId="before")
    old.text("search_thoughts", query="walrus")
    new = start(cwd=main)
    new.think("A quokka to erase", sessionId="doomed")
    assert "before #1" in new.text("search_thoughts", query="walrus")
    assert "quokka" in start(cwd=main).text("resume_thinking")
    output("delete", "doomed", "--yes", cwd=main)
    assert [path.name for path in storage.iterdir() if b"quokka" in path.read_bytes()] == []
    old.think("The narwhal is slow", 2, sessionId="before", revisesThought=1, branchId="main")
    assert "warning" not in old.think("An axolotl", sessionId="after", branchId="b")
    old.data("process_thought", **step("Cleared", stage="Analysis"))
    old.data("clear_history")
    assert "#1 superseded by #2\n#2 The narwhal" in new.text("resume_thinking", sessionId="before")
    for word, place in (("narwhal", "before #2"), ("axolotl", "after #1")):
        assert new.text("search_thoughts", query=word).startswith(place)
    new.think("The new one goes on", 3, sessionId="before")
    assert "The new one goes on" in old.text("resume_thinking", sessionId="before")
    assert "Cleared" in stored_texts(storage)


def test_a_format_1_stores_work_trees_form_repositories(start, first_release, tmp_path):
    main = make_repository(tmp_path / "main", "https://example.invalid/org/repo")
    clone = make_repository(tmp_path / "clone", "git@example.invalid:org/repo.git")
    removed = main / ".claude/worktrees/fix"
    git(main, "worktree", "add", removed)
    for folder in (main, clone, removed, make_repository(tmp_path / "unrelated")):
        host = start(command=first_release, cwd=folder)
        host.think("Something", sessionId=folder.name)
        host.stop()
    git(main, "worktree", "remove", removed)
    assert listed(cwd=main).keys() == {"main", "clone", "fix"}
    assert listed(cwd=(tmp_path / "unrelated").rename(tmp_path / "moved")).keys() == {"unrelated"}


def test_the_first_release_leaves_an_upgraded_store_alone(start, first_release, storage):
    start().think("New")
    assert "newer format 2" in start(command=first_release).think("Old")["warning"]
    assert stored_texts(storage) == ["New"]


def test_a_running_server_notices_a_newer_format(start, storage):
    host = start()
    host.think("Before")
    with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
        db.execute("PRAGMA user_version = 3")
    assert "newer format 3" in host.think("After", 2)["warning"]
    assert stored_texts(storage) == ["Before"]


def test_a_pi_session_that_was_read_in_stays_read_in(start, first_release, storage):
    storage.mkdir()
    shutil.copy(CASES / "import/pi-bare-array.json", storage / "current_session.json")
    old = start("--toolsets", "stages", command=first_release)
    assert old.data("clear_history")["receipt"]["preCount"] == 3
    old.stop()
    assert start("--toolsets", "stages").data("get_thinking_history")["thoughts"] == []


def test_what_was_stored_under_an_unexpanded_variable_stays_in_reach(start, first_release):
    flags = ("--project", "${workspaceFolder}")
    start(*flags, command=first_release).think("Stranded", sessionId="s")
    assert "Stranded" in output("show", "s", *flags)
    assert "no recorded thoughts" in start(*flags).text("resume_thinking")
