"""Whose a thought is, and erasing one person."""

import json

import pytest

from tests.support import git, listed, make_repository, output, run
from tests.team.support import sql

pytestmark = pytest.mark.team

ORIGIN = "git@github.com:org/repo"


@pytest.fixture
def clones(tmp_path, project):
    folders = {name: make_repository(tmp_path / name[::-1], ORIGIN) for name in ("Annika", "Bob")}
    for name, folder in folders.items():
        git(folder, "config", "user.name", name)
    return folders.values()


def test_a_step_in_a_teammates_session_is_its_writers(start, url, clones):
    anns, bobs = clones
    start("--store", url, cwd=anns).think("Which queue?", sessionId="queue")
    bob = start("--store", url, cwd=bobs)
    bob.think("Try Kafka.", 2, sessionId="queue")
    found = bob.text("search_thoughts", query="kafka")
    assert ("Try Kafka. (by Bob)" in found, "by Annika and Bob" in found) == (True, True)
    assert "(by Bob)" in bob.text("resume_thinking", sessionId="queue")
    (hit,) = json.loads(output("search", "kafka", "--json", "--store", url, cwd=bobs))
    assert hit["author"] == "Bob"
    said = run("delete", "queue", "--yes", "--store", url, cwd=bobs).stderr
    assert ("is Annika's" in said, "no session" in said) == (True, False)


def test_a_clone_with_a_new_origin_takes_no_session_along(start, url, clones):
    anns, bobs = clones
    start("--store", url, cwd=anns).decide("before", "One.")
    git(anns, "remote", "set-url", "origin", "git@github.com:org/other")
    start("--store", url, cwd=anns).decide("after", "Two.")
    assert list(listed("--store", url, cwd=bobs)) == ["before"]
    assert list(listed("--store", url, "--project", "github.com/org/other")) == ["after"]


def test_one_persons_thoughts_are_erased_and_do_not_come_back(start, url, clones, tmp_path):
    anns, bobs = clones
    ann, bob = (start("--store", url, cwd=it) for it in clones)
    bob.decide("old", "Poll.")
    ann.think("Is zebra.txt it?", sessionId="shared", title="Zebra", tags=["zebra"])
    bob.think("Try Kafka.", 2, sessionId="shared", replaces="old")
    ann.think("No, a zebra.", 3, sessionId="shared")
    revision = {"isRevision": True, "revisesThought": 3, "nextThoughtNeeded": False}
    bob.think("Kafka it is.", 4, sessionId="shared", **revision)
    ann.decide("own", "A zebra.")
    bob.decide("latest", "Other.")
    output("retire", "latest", "--store", url, cwd=anns)
    git(other := make_repository(tmp_path / "other"), "config", "user.name", "Annika")
    start("--store", url, cwd=other).think("Far.")
    assert "zebra" in bob.text("search_thoughts", query="zebra")
    output("copy", "--store", url, "--to", tmp_path / "bobs", cwd=bobs)

    def prune(*flags, **options):
        return run("prune", "--author", "Annika", *flags, "--store", url, cwd=bobs, **options)

    assert 'Erase 3 thoughts in 3 sessions by "Annika"' in prune(stdin="n\n").stderr
    done = prune("--yes")
    assert "Other projects have 1 session" in done.stderr
    assert "Erased 3 thoughts in 3 sessions" in done.stdout
    assert f"shared · github.com/org/repo:{anns} · 2 thoughts by others" in done.stdout
    assert prune("--yes", "--all-projects").returncode == 0
    back = run("copy", "--storage-dir", tmp_path / "bobs", "--all-projects", "--to", url, cwd=bobs)
    assert ('"own" was erased there' in back.stderr, back.returncode) == (True, 0)
    assert "Kafka it is." in bob.text("search_thoughts", query="kafka")
    for table in sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'thinkserver'"):
        rows = str(sql(url, f"SELECT row::text FROM {table} row")).lower()
        assert not [it for it in ("zebra", "annika") if it in rows], table
    states = {name: it["state"] for name, it in listed("--store", url, cwd=bobs).items()}
    assert list(states.items()) == [
        ("latest", "retired"),
        ("shared", "concluded"),
        ("old", "replaced"),
    ]
    texts = "SELECT text FROM thoughts JOIN sessions s ON s.id = session WHERE name = 'shared'"
    assert sql(url, f"{texts} ORDER BY position") == [
        *("[erased]", "Try Kafka."),
        *("[erased]", "Kafka it is."),
    ]
    assert prune("--yes").returncode == 1
