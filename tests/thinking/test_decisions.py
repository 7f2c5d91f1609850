"""A session as a decision: its title, its files, and being overturned."""

import json
import os
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support import commit, git, listed, make_repository, output, run

KEY = "ghp_" + "a1B2" * 9
EXPORT = ("The nightly export of shops takes four hours. Why?", "Stream all shops in one query.")


@pytest.fixture
def repository(project):
    shutil.rmtree(project / ".git")
    names = (
        "src/export.py",
        "src/util.py",
        "lib/util.py",
        "docs/read me.md",
        "Makefile",
        "lib/old.py",
    )
    commit(make_repository(project), dict.fromkeys(names, "1"))
    return project


def test_a_title_is_given_stands_in_or_is_set_later(start, by):
    host = start()
    host.decide("a", *EXPORT)
    host.decide("b", "Let me see.", "Done.", title=" Cold\nstarts ")
    assert {name: row["title"] for name, row in listed().items()} == {
        "a": "The nightly export of shops takes four hours.",
        "b": "Cold starts",
    }
    assert "\nTitle: Cold starts\n" in host.text("resume_thinking")
    assert host.text("search_thoughts", query="cold").startswith("b #1")
    output("rename", "a", "Slow reports")
    assert host.text("search_thoughts", query="report").endswith(
        f"\n  Slow reports{by} · Conclusion: {EXPORT[1]}"
    )
    author = by.removeprefix(" · by ")
    assert re.search(
        rf"\na +{author} *[\d-]+ \d\d:\d\d +2 +concluded +Slow reports\n  Conclusion: Stream",
        output("sessions"),
    )
    assert run("rename", "c", "None").returncode == 1


def test_a_session_is_replaced_once_its_successor_concludes(start):
    host = start("--toolsets", "all")
    host.decide("old", *EXPORT)
    assert '"lost" is no other session' in host.think(sessionId="x", replaces="lost")["warning"]
    assert "no other session" in host.think("Self", 2, sessionId="x", replaces="x")["warning"]
    host.think("Streaming times out.", sessionId="new", replaces="old")
    assert listed()["old"]["replacedBy"] is None
    host.think("Page through each shop.", 2, sessionId="new", nextThoughtNeeded=False)
    found = host.text("search_thoughts", query="nightly export shops")
    assert found.startswith("new #2")
    places = [found, host.text("resume_thinking", sessionId="old"), host.text("resume_thinking")]
    places += [str(host.result("resources/list")), output("sessions"), output("show", "old")]
    assert ["replaced by new" in text for text in places] == [True] * 6
    assert host.think(EXPORT[0], sessionId="again")["related"].startswith("new · ")
    host.data("clear_history", session_id="new")
    assert listed()["old"]["replacedBy"] is None
    output("restore", "new")
    assert listed()["old"]["replacedBy"] == "new"
    host.think(
        "Streaming works after all.", 3, sessionId="old", replaces="new", nextThoughtNeeded=False
    )
    assert [listed()[name]["replacedBy"] for name in ("old", "new")] == [None, "old"]


@pytest.mark.parametrize("order", [("old", "new"), ("new", "old")])
def test_export_and_import_carry_all_of_it(start, repository, order):
    host = start()
    host.decide("old", "Is export.py slow?", "No.", title="Speed")
    host.decide("new", "Is it now?", "Yes.", replaces="old")
    for name in order:
        output("import", "-", "--project", "other", stdin=output("export", name))
    assert listed()["old"]["files"] == ["src/export.py"]
    assert listed("--project", "other") == {
        name: row | {"project": "other"} for name, row in listed().items()
    }


def test_the_files_that_thoughts_name_and_what_became_of_them(start, repository):
    host, decided_at = start(), git(repository, "rev-parse", "HEAD")
    text = f"See export.py:12, `docs/read me.md`, the Makefile and {repository}/lib/old.py."
    text += " Not util.py, os.path or ../x.py"
    host.think(text, sessionId="s")
    host.think("Threads overload it", 2, sessionId="s", branchId="threads", branchStatus="rejected")
    files = ["Makefile", "docs/read me.md", "lib/old.py", "src/export.py"]
    assert listed()["s"]["files"] == files
    host.think("Stream it.", 3, sessionId="s", nextThoughtNeeded=False)
    commit(repository, {"src/export.py": "2", "lib/old.py": None})
    commit(repository, {"src/export.py": "3", "lib/export.py": "A namesake, too late to confuse"})
    row = listed()["s"]
    assert (row["commit"], row["gitBranch"], row["files"]) == (decided_at, "trunk", files)
    resumed = host.text("resume_thinking")
    assert "lib/old.py (gone, 1 commit since); src/export.py (2 commits since)" in resumed
    host.decide("later", "Drop src/util.py.")
    assert [row["name"] for row in json.loads(output("why", "src", "--json"))] == ["later", "s"]
    assert output("why", "export.py", cwd=repository / "src").splitlines()[1:] == [
        "  Conclusion: Stream it.",
        "  Rejected threads: Threads overload it",
        "  src/export.py: 2 commits since",
    ]
    assert "gone" in output("why", repository / "lib/old.py")
    assert [run("why", path).returncode for path in ("lib/util.py", "sr", "/")] == [1, 1, 1]


@pytest.mark.parametrize("state", ["packed", "detached", "linked"])
def test_the_commit_is_read_however_git_keeps_it(start, repository, tmp_path, state):
    commands = {
        "packed": ["pack-refs", "--all"],
        "detached": ["checkout", "--detach"],
        "linked": ["worktree", "add", tmp_path / "fix"],
    }
    git(repository, *commands[state])
    start(cwd=tmp_path / "fix" if state == "linked" else repository).think(sessionId="s")
    row, branch = listed()["s"], {"packed": "trunk", "linked": "fix"}.get(state)
    assert (row["commit"], row["gitBranch"]) == (git(repository, "rev-parse", "HEAD"), branch)


@pytest.mark.parametrize(
    "program",
    [None, pytest.param("echo run >> ../runs; exec sleep 600", marks=pytest.mark.needs("sh"))],
)
def test_git_is_off_an_ordinary_steps_path_and_may_be_absent_or_stuck(
    start, repository, tmp_path, program
):
    (tmp_path / "bin").mkdir()
    if program:
        (tmp_path / "bin/git").write_text(f"#!/bin/sh\nPATH={os.defpath}; {program}")
        (tmp_path / "bin/git").chmod(0o755)
    host = start(env={"PATH": str(tmp_path / "bin")})
    host.think("About export.py")
    assert (tmp_path / "runs").exists() == bool(program)
    (tmp_path / "runs").unlink(missing_ok=True)
    host.think("About export.py and src/util.py", 2)
    assert not (tmp_path / "runs").exists()
    host.think("Done.", 3, nextThoughtNeeded=False)
    assert next(iter(listed().values()))["files"] == ["src/export.py", "src/util.py"]


def test_a_hit_says_what_became_of_it_and_a_correction_comes_first(start, by):
    host = start()
    host.think("The cache is stale, the cache is the cause", sessionId="s")
    host.think(
        "No: the cache is fine, and many other words follow here",
        2,
        sessionId="s",
        revisesThought=1,
    )
    host.think("Drop the cache", 3, sessionId="s", branchId="drop", branchStatus="rejected")
    lines = host.text("search_thoughts", query="stale cache").splitlines()
    assert [line.split(" · ")[0] for line in lines if line[0] != " "] == ["s #2", "s #1", "s #3"]
    assert f"unfinished{by} · Last step: No: the cache is fine" in lines[1]
    assert lines[-1].endswith("(on a rejected branch)")


@pytest.mark.sqlite
def test_search_works_while_the_store_is_locked(start, storage):
    host = start()
    host.think("A zebra")
    with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
        db.execute("BEGIN IMMEDIATE")
        assert "A zebra" in host.text("search_thoughts", query="zebra")


def test_credentials_are_masked_when_read_back_and_kept_as_sent(start, engine):
    host = start()
    host.decide(
        "s", f"The deploy token {KEY} of the export leaked", f"Rotate {KEY}", title=f"Leak of {KEY}"
    )
    places = [host.text("resume_thinking"), host.text("search_thoughts", query="rotate leak")]
    places += [
        str(host.result("resources/list")),
        str(host.result("resources/read", uri="thinkserver://sessions/s")),
    ]
    places += [
        output("sessions", "--json"),
        *(output("show", "--format", it) for it in ("text", "html")),
    ]
    places += [host.think("Which deploy token of the export leaked?")["related"], host.stop()]
    for text in places:
        assert ("masked" in text, KEY[4:12] in text) == (True, False)
    is_kept = engine == "sqlite"  # a shared store is never sent one
    assert (KEY in output("show", "s", "--original")) == is_kept
    assert output("export", "s").count(KEY) == 3 * is_kept


def test_a_unique_prefix_reads_a_session_and_erases_none(start, project):
    host = start()
    for name in ("export-slow", "export-fast", "login"):
        host.think(f"About {name}", sessionId=name)
    output("show", "export-s", "--format", "markdown", "-o", "out/record.md")
    assert "About export-slow" in (project / "out/record.md").read_text()
    assert '"export-fast", "export-slow"' in run("show", "export").stderr
    assert run("delete", "log", "--yes").returncode == 1


@pytest.mark.parametrize("others", [0, 1, 30])
def test_an_opening_step_is_told_of_a_related_session_and_of_no_other(start, by, others):
    host = start()
    assert "related" not in host.decide("export", *EXPORT, "Conclusion " * 99, title="Slow export")
    for number in range(others):
        host.decide(
            f"other-{number}", f"Why does widget{number} fail its query?", f"Fix gadget{number}."
        )
    related = host.think("Let me see why the nightly export of shops is slow again.")["related"]
    assert re.fullmatch(
        rf"export · Slow export · \d{{4}}-\d\d-\d\d{by} · Conclusion: Conclusion .*…", related
    )
    assert len(related) <= 400
    assert "related" not in host.think(EXPORT[0], 2)
    for text in ("Add an export button to the admin page", "Let me think about this", "shops", ""):
        assert "related" not in host.think(text)
    assert "related" not in start("--project", "other").think(EXPORT[0])


@pytest.mark.sqlite
def test_a_locked_index_does_not_fail_the_recording(start, storage):
    host = start()
    host.decide("export", *EXPORT)
    host.text("search_thoughts", query="export")
    with closing(sqlite3.connect(*storage.glob("*-words-*"))) as db:
        db.execute("BEGIN EXCLUSIVE")
        assert host.think(EXPORT[0]).keys().isdisjoint({"related", "warning"})
