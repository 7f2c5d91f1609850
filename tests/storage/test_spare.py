"""Beside a store that cannot be used, thoughts wait in a spare file."""

import json
import os
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support import CASES, COMMAND, listed, load, output, run, stored_texts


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
    killed, stopped = start(umask=0), start()
    warning = killed.think("One", sessionId="s")["warning"]
    assert warning.startswith("Thoughts are kept in a spare file, until the store works again: ")
    assert stopped.think("Two", 2, sessionId="s")["thoughtHistoryLength"] == 2
    assert stopped.text("search_thoughts", query="one").startswith("s #1")
    assert {path.stat().st_mode & 0o777 for path in spares(storage)} == {0o600}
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


def test_erasing_reaches_what_waited_in_the_spare(start, storage, mend):
    host = start()
    host.think("A quokka", sessionId="s")
    host.text("search_thoughts", query="quokka")
    mend()
    output("delete", "s", "--yes")
    assert [path.name for path in storage.iterdir() if b"quokka" in path.read_bytes()] == []


def test_memory_stands_in_only_until_a_spare_can_be_written(start, storage, mend):
    storage.chmod(0o500)
    # Without this capability, root too is bound by a file's mode.
    powerless = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    host = start(command=[*powerless, COMMAND])
    assert "in memory only" in host.think("One")["warning"]
    storage.chmod(0o700)
    assert "in a spare file" in host.think("Two", 2)["warning"]
    host.kill()
    mend()
    assert len(listed()) == 2
    assert stored_texts(storage) == ["Earlier", "One", "Two"]
