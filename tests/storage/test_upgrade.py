"""What the earlier releases stored becomes today's format."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support import (
    CASES,
    git,
    holding,
    listed,
    make_repository,
    modern_call,
    output,
    step,
    stored_texts,
)
from thinkserver.stores.sqlite.migrations import FORMAT

# Dies without any clean-up at the given statement of the upgrade, as under kill -9.
DYING = """
import itertools, os, sqlite3, sys
from thinkserver.cli.main import main

connect, count = sqlite3.connect, itertools.count()

def traced(*arguments, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(lambda _: next(count) == int(sys.argv[1]) and os._exit(9))
    return db

sqlite3.connect = traced
main(["show", "everything", "--project", "fixture"])
"""


def format_1_rows(storage):
    columns = {
        "sessions": "id, project, name, token, owner, recency, trashed_at",
        "thoughts": "id, session, position, number, branch, revises, timestamp, details, text",
    }
    with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return {
            table: db.execute(
                f"SELECT {columns.get(table, '*')} FROM {table} ORDER BY 1, 2"
            ).fetchall()
            for table in ("sessions", "thoughts", "branches", "inherited")
        }


@pytest.fixture(params=[1, 2, 3])
def old_store(storage, request):
    storage.mkdir()
    shutil.copy(CASES / f"format-{request.param}/thinkserver.db", storage)
    return format_1_rows(storage)


def test_a_kill_anywhere_in_the_upgrade_loses_nothing(project, storage, old_store):
    versions = set()
    for statement in range(0, 900, 13):
        done = subprocess.run([sys.executable, "-c", DYING, str(statement)], capture_output=True)
        assert format_1_rows(storage) == old_store
        with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
            versions.add(db.execute("PRAGMA user_version").fetchone()[0])
        if FORMAT in versions:
            break
        assert done.returncode == 9
    assert (len(versions), max(versions), statement > 13) == (2, FORMAT, True)
    assert "everything" in listed("--all-projects")


def test_eight_servers_start_on_it_at_once(start, storage, old_store):
    hosts = [start(version=None) for _ in range(8)]
    for number, host in enumerate(hosts):
        host.send(modern_call("sequentialthinking", step(f"Server {number}")))
    assert [host.read()["result"]["structuredContent"].get("warning") for host in hosts] == [
        None
    ] * 8
    assert format_1_rows(storage)["thoughts"][:-8] == old_store["thoughts"]


@pytest.mark.parametrize("release", ["first_release", "second_release", "third_release"])
def test_an_old_server_that_still_runs_acknowledges_nothing_in_silence(
    start, storage, request, release
):
    old = start("--toolsets", "all", command=request.getfixturevalue(release))
    old.think("The walrus is slow", sessionId="before")
    old.text("search_thoughts", query="walrus")
    assert "before #1" in start().text("search_thoughts", query="walrus")
    for arguments in (step("On", 2, sessionId="before"), step("Anew", sessionId="after")):
        result = old.call("sequentialthinking", arguments)
        assert result["isError"] or "newer format" in result["content"][0]["text"]
    old.call("search_thoughts", {"query": "walrus"})
    assert stored_texts(storage) == ["The walrus is slow"]
    output("delete", "before", "--yes")
    assert holding(storage, "walrus") == []


def decide_with_links(old, first_conclusion):
    """A chain of three, and a link to a name that another session has since taken."""
    old.decide("a", "Which queue?", first_conclusion)
    old.decide("b", "Which queue now?", "SQS.", replaces="a")
    old.decide("c", "And now?", "Kafka.", replaces="b")
    old.decide("x", "Which cache?", "None.")
    old.decide("y", "Which cache now?", "Memcached.", replaces="x")
    old.data("clear_history", session_id="x")
    old.decide("x", "Which font?", "Serif.")


def test_links_that_were_names_become_links_that_stay(start, second_release):
    old = start("--toolsets", "all", command=second_release)
    decide_with_links(old, "Redis.")
    old.think("A branch", sessionId="z")
    old.think(
        "No good", 2, sessionId="z", branchId="b", branchStatus="rejected", nextThoughtNeeded=False
    )
    old.stop()
    assert {name: (row["state"], row["replacedBy"]) for name, row in listed().items()} == {
        **dict.fromkeys("ab", ("replaced", "c")),
        **dict.fromkeys("cxy", ("concluded", None)),
        "z": ("unfinished", None),
    }


def test_an_erased_sessions_key_is_not_used_again_after_the_upgrade(start, storage, second_release):
    old = start(command=second_release)
    for name in ("kept", "gone"):
        old.think(sessionId=name)
    old.stop()
    subprocess.run([*second_release, "delete", "gone", "--yes"], check=True)
    start().think(sessionId="new")
    assert [row[0] for row in format_1_rows(storage)["sessions"]] == [1, 3]
    assert [row[0] for row in format_1_rows(storage)["thoughts"]] == [1, 3]


def test_what_was_stored_under_an_old_spelling_stays_in_its_repository(
    start, second_release, home, tmp_path
):
    (home / ".gitconfig").write_text('[url "https://example.invalid/"]\ninsteadOf = work:\n')
    aliased = make_repository(tmp_path / "aliased", "work:org/repo")
    old = start(command=second_release, cwd=aliased)
    old.think(sessionId="early")
    old.stop()
    plain = make_repository(tmp_path / "plain", "https://example.invalid/org/repo")
    assert listed(cwd=plain).keys() == listed(cwd=aliased).keys() == {"early"}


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
    assert f"newer format {FORMAT}" in start(command=first_release).think("Old")["warning"]
    assert stored_texts(storage) == ["New"]


def test_a_running_server_notices_a_newer_format(start, storage):
    host = start()
    host.think("Before")
    with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    assert f"newer format {FORMAT + 1}" in host.think("After", 2)["warning"]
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
    assert "Stranded" in output("show", "s", *flags, env={"workspaceFolder": flags[1]})
    assert "no recorded thoughts" in start(*flags).text("resume_thinking")
