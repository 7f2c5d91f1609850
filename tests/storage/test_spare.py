"""Beside a store that cannot be used, thoughts wait in a spare file."""

import json
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support import (
    CASES,
    bound_by_modes,
    holding,
    listed,
    load,
    output,
    run,
    stored_texts,
)

# Dies without any clean-up at the given one of its commits and removals of a file.
DYING = """
import itertools, os, sqlite3, sys
from thinkserver.cli.main import main

connect, count = sqlite3.connect, itertools.count()

def tick():
    if next(count) == int(sys.argv[1]):
        os._exit(9)

def traced(*arguments, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(lambda sql: sql == "COMMIT" and tick())
    return db

sqlite3.connect = traced
sys.addaudithook(lambda event, _: event == "os.remove" and tick())
main(["sessions"])
"""


@pytest.fixture
def mend(project, storage, tmp_path):
    """The store is damaged until this is called."""
    load("old", "Earlier")
    sound = (storage / "thinkserver.db").rename(tmp_path / "sound.db")
    (storage / "thinkserver.db").write_text("not a database" * 100)
    return lambda: sound.replace(storage / "thinkserver.db")


def spares(storage):
    return sorted(storage.glob("*-spare*"))


@pytest.mark.parametrize("finder", ["server", "command", "hook", "doctor"])
def test_thoughts_outlast_their_server_and_join_through_anyone(start, storage, mend, finder):
    killed, stopped = start(), start()
    warning = killed.think("One", sessionId="s")["warning"]
    assert warning.startswith("Thoughts are kept in a spare file, until the store works again: ")
    assert stopped.think("Two", 2, sessionId="s")["thoughtHistoryLength"] == 2
    assert stopped.text("search_thoughts", query="one").startswith("s #1")
    killed.kill()
    stopped.stop()
    assert "Thoughts wait for it in" in run("doctor").stdout
    mend()
    event = json.dumps({"hook_event_name": "SessionStart", "source": "startup"})
    {
        "server": lambda: start().stop(),
        "command": listed,
        "hook": lambda: output("hook", "claude-code", stdin=event),
        "doctor": lambda: output("doctor"),
    }[finder]()
    assert (stored_texts(storage), spares(storage)) == (["Earlier", "One", "Two"], [])


@pytest.mark.needs("modes")
def test_a_spare_is_for_its_owner_only(start, storage, mend):
    host = start(umask=0)
    host.think("One")
    host.text("search_thoughts", query="one")
    assert {path.stat().st_mode & 0o777 for path in spares(storage)} == {0o600}


@pytest.mark.needs("moving")
def test_servers_that_write_while_the_store_is_mended_lose_and_double_nothing(start, storage, mend):
    hosts = [start(stderr=subprocess.DEVNULL) for _ in range(4)]

    def write(writer):
        for number in range(1, 41):
            hosts[writer].think(f"{writer}/{number}", number, sessionId=str(writer))
            if (writer, number) == (0, 20):
                mend()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert not any("warning" in host.think("Last", sessionId="last") for host in hosts)
    for writer in range(4):
        own = [text for text in stored_texts(storage) if text.startswith(f"{writer}/")]
        assert own == [f"{writer}/{number}" for number in range(1, 41)]
    assert spares(storage) == []


def test_servers_share_a_spare_and_leave_none_behind(start, storage, mend):
    hosts = [start(stderr=subprocess.DEVNULL) for _ in range(3)]

    def write(host):
        return [host.think(sessionId="s")["thoughtHistoryLength"] for _ in range(10)]

    with ThreadPoolExecutor(3) as pool:
        assert sorted(n for counts in pool.map(write, hosts) for n in counts) == [*range(1, 31)]
    mend()
    assert (listed()["s"]["thoughts"], spares(storage)) == (30, [])


def test_a_running_server_takes_in_what_another_left(start, storage, tmp_path):
    host = start()
    host.think("One", sessionId="s")
    other = start("--storage-dir", tmp_path / "other")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/thinkserver.db").write_text("not a database" * 100)
    other.think("Two", 2, sessionId="s")
    other.stop()
    for file in spares(tmp_path / "other"):
        file.rename(storage / file.name)
    host.think("Three", 3, sessionId="s")
    assert stored_texts(storage) == ["One", "Two", "Three"]


def test_an_older_spare_joins_and_a_newer_one_is_left_alone(start, storage):
    storage.mkdir()
    shutil.copy(CASES / "format-1/thinkserver.db", storage / "thinkserver.db-spare-1")
    newer = shutil.copy(CASES / "format-1/thinkserver.db", storage / "thinkserver.db-spare-99")
    with closing(sqlite3.connect(newer)) as db:
        db.execute("PRAGMA user_version = 99")
    (storage / "thinkserver.db-spare").touch()
    before = newer.read_bytes()
    assert "warning" not in start().think("A step", sessionId="s")
    assert "everything" in listed("--project", "fixture")
    assert not (storage / "thinkserver.db-spare-1").exists()
    assert "spare-99 cannot join the store" in run("doctor").stdout
    done = run("delete", "s", "--yes")
    assert (done.returncode, "spare-99" in done.stderr, newer.read_bytes()) == (1, True, before)


def test_erasing_reaches_the_spare_while_the_store_is_damaged(start, storage, mend):
    host = start()
    host.think("A quokka", sessionId="s")
    host.think("Kept", sessionId="kept")
    host.text("search_thoughts", query="quokka")
    done = run("delete", "s", "--yes")
    assert (done.returncode, "Erased 1 session" in done.stdout) == (1, True)
    assert "the store itself was not reached" in done.stderr
    assert holding(storage, "quokka") == []
    mend()
    assert listed().keys() == {"old", "kept"}


def test_erasing_reaches_what_waited_in_the_spare(start, storage, mend):
    host = start()
    host.think("A quokka", sessionId="s")
    host.text("search_thoughts", query="quokka")
    mend()
    output("delete", "s", "--yes")
    assert holding(storage, "quokka") == []


@pytest.mark.needs("modes")
def test_memory_stands_in_only_until_a_spare_can_be_written(start, storage, mend):
    storage.chmod(0o500)
    host = start(command=bound_by_modes())
    assert "in memory only" in host.think("One")["warning"]
    storage.chmod(0o700)
    assert "in a spare file" in host.think("Two", 2)["warning"]
    host.kill()
    mend()
    assert len(listed()) == 2
    assert stored_texts(storage) == ["Earlier", "One", "Two"]


def test_a_kill_anywhere_in_the_join_loses_and_doubles_nothing(start, storage, mend, tmp_path):
    host = start()
    host.think("Goes on", 2, sessionId="old")
    host.decide("new", "One", "Two")
    host.kill()
    mend()
    shutil.copytree(storage, tmp_path / "before")
    for moment in range(99):
        shutil.rmtree(storage)
        shutil.copytree(tmp_path / "before", storage)
        done = subprocess.run([sys.executable, "-c", DYING, str(moment)], capture_output=True)
        assert listed().keys() == {"old", "new"}
        assert stored_texts(storage) == ["Earlier", "Goes on", "One", "Two"]
        assert spares(storage) == []
        if done.returncode != 9:
            break
    assert (done.returncode, moment > 3) == (0, True)


def test_titles_and_links_join_too(start, mend):
    host = start()
    host.think("Goes on", 2, sessionId="old", title="Retitled")
    host.decide("first", "Use A", title="The first")
    host.decide("second", "Use B", title="The second", replaces="first")
    mend()
    rows = listed()
    titles = {name: row["title"] for name, row in rows.items()}
    assert titles == {"old": "Retitled", "first": "The first", "second": "The second"}
    assert rows["first"]["state"] == "replaced"


def test_what_was_cleared_in_the_spare_joins_the_trash(start, mend):
    host = start("--toolsets", "all")
    host.think("Cleared", sessionId="s")
    host.data("clear_history", session_id="s")
    host.think("Live", sessionId="s")
    mend()
    assert (listed()["s"]["thoughts"], listed("--trash")["s"]["thoughts"]) == (1, 1)
