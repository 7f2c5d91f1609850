"""What each earlier release stores, with all that a person may have done to it, opens whole."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.storage.test_upgrade import DYING
from tests.support import git, listed, output, run
from tests.thinking.test_following import REASON, change, commits, write_record

ENGINES = ["sqlite", pytest.param("postgres", marks=pytest.mark.team)]


@pytest.fixture
def store(request, monkeypatch):
    """An empty one, since today's template has today's schema."""
    if request.param == "postgres":
        monkeypatch.setenv("THINKSERVER_STORE", request.getfixturevalue("postgres").new_database())


def ran(command, *arguments):
    return subprocess.check_output([*command, *arguments], text=True)


@pytest.fixture
def followed(store, third_release, start, project, monkeypatch):
    """Release 2.0.0 followed commits and records here, and a person had a say on each."""
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2024-01-01T00:00:00Z")
    names = "Kept", "Retired", "Erased", "Corrected"
    hashes = {it: change(project, it, **{it: f"value_of_{it} = 'a line'\n"}) for it in names}
    records = [write_record(project, f"000{n}-r{n}", "Accepted", f"Use {n}.") for n in (1, 2, 3)]
    git(project, "add", "--all")
    git(project, "commit", "--message", "Records")
    git(project, "switch", "--create", "side")
    hashes["Left"] = change(project, "Left", left="value_of_left = 'a line'\n")
    for source in "git", "adr":
        ran(third_release, "import", "--from", source)
    for retired in hashes["Retired"], hashes["Left"], records[1]:
        ran(third_release, "retire", retired)
    for erased in hashes["Erased"], records[2]:
        ran(third_release, "delete", erased, "--yes")
    ran(third_release, "conclude", hashes["Corrected"], "In truth it was the index.")
    git(project, "switch", "trunk")
    old = start("--toolsets", "all", command=third_release)
    old.decide("a", "Which queue?", "Redis.")
    old.decide("b", "Which queue now?", "SQS.", replaces="a")
    old.decide("cleared", "Gone to the trash.")
    old.data("clear_history", session_id="cleared")
    old.stop()
    ran(third_release, "retire", "b")
    assert "Left" in ran(third_release, "sessions", "--commits", "--trash")


def check_it_is_whole(project):
    def of_commits():
        return {
            it: (row["state"], row["conclusion"]) for it, row in commits().items() if row["holds"]
        }

    wanted = {
        "Kept": ("concluded", REASON),
        "Retired": ("retired", REASON),
        "Corrected": ("concluded", "In truth it was the index."),
    }
    assert of_commits() == wanted
    assert {name: row["state"] for name, row in listed().items()} == {
        "a": "replaced",
        "b": "retired",
        "docs/adr/0001-r1.md": "concluded",
        "docs/adr/0002-r2.md": "retired",
    }
    assert "Kept" in output("why", "Kept.py:1")
    output("restore", "cleared")
    git(project, "switch", "side")
    git(project, "rebase", "--force-rebase", "--root", "--committer-date-is-author-date")
    (project / "docs/adr").rename(project / "docs/decisions")
    assert of_commits() == wanted | {"Left": ("retired", REASON)}
    moved = {name[-5:]: row["state"] for name, row in listed().items() if "decisions" in name}
    assert moved == {"r1.md": "concluded", "r2.md": "retired"}


@pytest.mark.parametrize("store", ENGINES, indirect=True)
def test_all_that_was_followed_and_said_of_it_is_there(followed, project):
    check_it_is_whole(project)


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_and_so_it_is_after_a_kill_anywhere_in_the_upgrade(followed, project, storage):
    kills = 0
    while True:
        done = subprocess.run([sys.executable, "-c", DYING, str(kills * 3)], capture_output=True)
        with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
            if db.execute("PRAGMA user_version").fetchone() != (3,):
                break
        assert done.returncode == 9
        kills += 1
    assert kills > 8
    check_it_is_whole(project)


@pytest.mark.needs("sh")
@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_what_was_erased_under_a_git_that_prints_z_stays_out(
    store, third_release, project, tmp_path, monkeypatch
):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2024-01-01T00:00:00Z")
    short = change(project, "Erased")
    (other := tmp_path / "bin/git").parent.mkdir()
    swap = "s/00:00:00+00:00/00:00:00Z/;t;s/00:00:00Z/00:00:00+00:00/"
    other.write_text(f'#!/bin/sh\n{shutil.which("git")} "$@" | sed "{swap}"\n')
    other.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(other.parent), prepend=":")
        assert "Following 1" in ran(third_release, "import", "--from", "git")
    ran(third_release, "delete", short, "--yes")
    assert "Following 0" in output("import", "--from", "git")


@pytest.mark.parametrize(
    ("release", "store"),
    [
        ("first_release", "sqlite"),
        ("second_release", "sqlite"),
        pytest.param("second_release", "postgres", marks=pytest.mark.team),
    ],
    indirect=["store"],
)
def test_older_stores_go_through_every_step(request, release, store, start):
    old = start("--toolsets", "all", command=request.getfixturevalue(release))
    old.decide("kept", "Which queue?", "Redis.")
    old.decide("cleared", "Gone to the trash.")
    old.data("clear_history", session_id="cleared")
    old.stop()
    assert [(it["name"], it["conclusion"]) for it in listed().values()] == [("kept", "Redis.")]
    assert json.loads(output("sessions", "--trash", "--json"))[0]["name"] == "cleared"
    assert run("doctor").returncode == 0
