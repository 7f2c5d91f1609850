import json
import signal

import pytest

from tests.support import (
    CASES,
    holding,
    load,
    output,
    project_name,
    run,
    stored_texts,
    watching,
)


def names(*flags):
    return [each["name"] for each in json.loads(output("sessions", "--json", *flags))]


def test_reading_an_empty_store_creates_nothing(project, storage):
    assert names() == []
    assert [
        run(*command).returncode for command in (["show"], ["search", "x"], ["delete", "x"])
    ] == [1] * 3
    assert "No session" in output("prune", "--older-than", "1d", "--yes")
    assert not storage.exists()


def test_sessions_show_and_search(project):
    load("older", "About zebras")
    load("newer\x1b[2J", "About \x9bhorses")
    assert names() == ["newer\x1b[2J", "older"]
    assert "horses" in output("show")
    assert "zebras" in output("show", "older")
    (hit,) = json.loads(output("search", "striped", "zebra", "--json"))
    assert (hit["session"], hit["position"]) == ("older", 1)
    for command in (
        ["sessions"],
        ["sessions", "--json"],
        ["search", "horses"],
        ["export", "newer\x1b[2J"],
    ):
        assert not {"\x1b", "\x9b"} & set(output(*command))


def test_it_says_where_the_sessions_are(start, tmp_path):
    elsewhere = tmp_path / "another folder"
    elsewhere.mkdir()
    start(cwd=elsewhere).think("Over there", sessionId="far")
    for command in (["sessions"], ["show"], ["show", "far"], ["search", "there"]):
        done = run(*command)
        assert done.stdout == ""
        assert f"--project '{project_name(elsewhere)}'" in done.stderr
    assert names("--all-projects") == names("--project", "../another folder/") == ["far"]
    assert "Over there" in output("search", "over", "--all-projects")


def test_restore_brings_back_each_generation_and_overwrites_nothing(start):
    load("s", "First")
    assert "trash" in load("s", "Second")
    start("--toolsets", "stages").data("clear_history", session_id="s")
    assert (names(), names("--trash")) == ([], ["s", "s"])
    assert "thinkserver restore s" in run("show", "s").stderr
    assert run("search", "second").returncode == 1
    output("restore", "s")
    assert "s-restored" in output("restore", "s")
    assert "Second" in output("show", "s")
    assert "First" in output("show", "s-restored")
    assert run("restore", "s").returncode == 1


@pytest.mark.parametrize("command", [("delete", "s"), ("prune", "--older-than", "30d")])
def test_erasing_asks_first(project, command):
    load("s", "Old", timestamp="2020-01-01")
    assert [run(*command, stdin=answer).returncode for answer in ("", "\n", "no\n")] == [1] * 3
    assert names() == ["s"]
    output(*command, stdin="y\n")
    assert names() == []


@pytest.mark.sqlite
def test_erasing_leaves_no_trace_even_beside_a_running_server(start, storage):
    host = start()
    host.think("Keep the giraffe", sessionId="kept")
    load("quokkas", "A quokka in the trash")
    load("quokkas", "A quokka " * 5000, branchId="quokka")
    assert "quokka" in host.text("search_thoughts", query="quokka")
    assert "2 sessions" in output("delete", "quokkas", "--yes")
    assert holding(storage, "quokka") == []
    host.think("Another giraffe", 2, sessionId="kept")
    assert host.text("search_thoughts", query="giraffe quokka").count(" #") == 2


def test_delete_trash_spares_the_live_session(project, storage):
    load("s", "First")
    load("s", "Second")
    output("delete", "s", "--trash", "--yes")
    assert stored_texts(storage) == ["Second"]


def test_prune_takes_old_sessions_of_this_project(project):
    load("recent", "Now")
    load("old", "Then", timestamp="2020-01-01T00:00:00+02:00")
    output("import", CASES / "import/pi-export.json", "--project", "other")
    output("prune", "--older-than", "1d", "--yes")
    assert names("--all-projects") == ["slow-export", "recent"]
    output("prune", "--older-than", "0s", "--yes", "--all-projects")
    assert names("--all-projects") == []


def test_watch_follows_this_project_from_before_the_store_exists(start):
    watcher = watching(start)
    start("--project", "other").think("Not ours")
    host = start()
    for number in (1, 2):
        host.think(f"Live {number}", number)
        assert watcher.read()["thought"] == f"Live {number}"


@pytest.mark.needs("signals")
def test_watch_ends_quietly_when_interrupted(start):
    watcher = watching(start)
    watcher.process.send_signal(signal.SIGINT)
    assert (watcher.process.wait(), watcher.process.stderr.read()) == (130, b"")


def test_a_closed_pipe_is_quiet(start):
    load("s", "line\n" * 100_000)
    shown = start("show", version=None)
    assert shown.process.stdout.readline().split()[0] == b"s"
    shown.process.stdout.close()
    shown.process.wait()
    assert shown.stderr() == ""
