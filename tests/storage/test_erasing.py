"""Only what was confirmed is erased, and nothing of it stays."""

import json
import random
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support import holding, listed, load, output, run, step, stored_texts
from thinkserver.stores.sqlite.file_store import FileStore
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import StoreError


def asking(start, *command):
    eraser = start(*command, version=None, stderr=subprocess.PIPE)
    said = b""
    while b"[y/N]" not in said:
        said += eraser.process.stderr.read1()
    return lambda: (eraser.process.communicate(b"y\n")[1].decode(), eraser.process.returncode)


@pytest.mark.parametrize("change", ["grows", "is another of that name", "is restored"])
def test_a_session_that_changed_while_the_user_was_asked_is_spared(start, storage, change):
    load("unchanged", "Goes", timestamp="2020-01-01")
    load("s", "Old", timestamp="2020-01-01")
    host = start("--toolsets", "all")
    if change == "is restored":
        host.data("clear_history", session_id="s")
    confirm = asking(start, "prune", "--older-than", "30d")
    if change == "is restored":
        output("restore", "s")
    else:
        if change != "grows":
            output("delete", "s", "--yes")
        host.think("New", 2, sessionId="s")
    said, code = confirm()
    assert ("Left 1 session that changed" in said, code) == (True, 1)
    kept = {"grows": ["Old", "New"], "is restored": ["Old"]}.get(change, ["New"])
    assert stored_texts(storage) == kept


def test_restore_goes_by_the_order_of_events_and_not_by_the_clock(project, storage):
    for text in ("First", "Second", "Third"):
        load("s", text)
    with closing(sqlite3.connect(storage / "thinkserver.db")) as db, db:
        db.execute("UPDATE sessions SET trashed_at = '2999-01-01T00:00:00.000Z' WHERE id = 1")
    output("restore", "s")
    assert "Second" in output("show", "s-restored")


def test_no_byte_of_interleaved_sessions_stays_in_any_file(start, storage):
    chance, host = random.Random(1), start(stderr=subprocess.DEVNULL)
    for number in range(1, 601):
        word = chance.choice(["quokka", "wombat", "giraffe"])
        text = f"{word}{number} " * chance.choice([1, 20, 900]) + f"{word}.py"
        host.think(text, number, sessionId=word, title=word, branchId=word, conversation=word)
        if number % 100 == 0:
            host.text("search_thoughts", query=word)
    output("search", "quokka", "--all-projects")
    for word in ("quokka", "wombat"):
        output("delete", word, "--yes")
        assert holding(storage, word) == []
    assert host.text("search_thoughts", query="giraffe").startswith("giraffe #")
    host.stop()
    assert len(stored_texts(storage)) == listed()["giraffe"]["thoughts"] > 150
    with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_erasing_beside_a_busy_writer_harms_nothing(start, storage):
    host, done, acknowledged = start(stderr=subprocess.DEVNULL), threading.Event(), []

    def write():
        while not done.is_set():
            text = f"{len(acknowledged)} " * (len(acknowledged) % 300 + 1)
            host.think(text, 2, sessionId=f"s{len(acknowledged) % 9}", branchId=text[:9])
            acknowledged.append(text)

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        try:
            for _ in range(3):
                load("doomed", *["A quokka " * 50] * 100)
                output("delete", "doomed", "--yes")
        finally:
            done.set()
        writing.result()
    assert holding(storage, "quokka") == []
    assert stored_texts(storage) == acknowledged
    with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_erasing_leaves_another_repositorys_index_alone(project, storage):
    thoughts = json.dumps([step(f"Kept {n} " + "x" * 2000, n) for n in range(1, 1001)])
    output("import", "-", "--project", "large", stdin=thoughts)
    output("search", "kept", "--project", "large")
    (index,) = storage.glob("*-words-*")
    load("s", "A quokka")
    old = index.read_bytes()
    output("search", "quokka")
    assert sum(path.stat().st_size for path in storage.glob("*-words-*") if path != index) < 99_000
    output("delete", "s", "--yes")
    output("search", "kept", "--project", "large")
    new = index.read_bytes()
    assert sum(old[at : at + 4096] != new[at : at + 4096] for at in range(0, len(old), 4096)) < 30


def test_an_erasure_that_a_reader_holds_up_can_be_finished(project, storage):
    load("s", "A quokka")
    with closing(sqlite3.connect(storage / "thinkserver.db", isolation_level=None)) as db:
        db.execute("BEGIN")
        db.execute("SELECT count(*) FROM thoughts").fetchall()
        done = run("delete", "s", "--yes")
        db.execute("COMMIT")
        assert (done.returncode, "may still be" in done.stderr, listed()) == (1, True, {})
        output(*done.stderr.rpartition("run: thinkserver ")[2].split())
        assert holding(storage, "quokka") == []


def test_a_damaged_index_that_is_open_keeps_no_erased_word_unnoticed(project, storage):
    load("s", "A quokka")
    output("search", "quokka")
    (index,) = storage.glob("*-words-*")
    with index.open("r+b", buffering=0) as file:
        file.write(b"not a database")
        done = run("delete", "s", "--yes")
    assert bool(holding(storage, "quokka")) == ("may still be" in done.stderr)
    run("delete", "s", "--yes")
    assert holding(storage, "quokka") == []


# Runs a command, and does something else just before a statement that begins with the given text.
INTERRUPTED = """
import os, sqlite3, sys
from thinkserver.cli.main import main

connect, (statement, action, *command) = sqlite3.connect, sys.argv[1:]

def traced(*arguments, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(lambda sql: sql.startswith(statement) and exec(action))
    return db

sqlite3.connect = traced
sys.exit(main(command))
"""


def deleting(statement, action):
    return [sys.executable, "-c", INTERRUPTED, statement, action, "delete", "s", "--yes"]


@pytest.mark.parametrize("statement", ["DELETE FROM sessions", "VACUUM", "PRAGMA wal_checkpoint"])
def test_a_writer_outwaits_an_erasure_unless_it_will_not_wait(project, storage, statement):
    load("s", "A quokka")
    pause = "print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    def write(deadline):
        with closing(FileStore(storage)) as store, store.write(deadline) as writer:
            return writer.tails((str(project), "s"))

    with ThreadPoolExecutor(1) as pool, subprocess.Popen(deleting(statement, pause), **pipes) as it:
        it.stdout.readline()
        patient = pool.submit(write, Deadline(lock_wait=0.5))
        with pytest.raises(StoreError, match="locked"):
            write(Deadline(lock_wait=0))
        then = time.monotonic() + 1
        with pytest.raises(StoreError, match="cancelled"):
            write(Deadline(lambda: time.monotonic() > then, lock_wait=0.1))
        assert not patient.done()
        it.communicate()
        assert (patient.result(), it.returncode) == ([], 0)
    assert holding(storage, "quokka") == []


@pytest.mark.parametrize("statement", ["VACUUM", "PRAGMA wal_checkpoint"])
def test_a_killed_erasure_is_reported_and_finished_by_the_next(start, storage, statement):
    host = start()
    host.think("A quokka", sessionId="s")
    assert subprocess.run(deleting(statement, "os._exit(9)")).returncode == 9
    assert "warning" not in host.think("Goes too", sessionId="other")
    assert holding(storage, "quokka")
    assert "FAIL  store: erased text may still be" in run("doctor").stdout
    assert "Erased text may still be" in run("sessions").stderr
    assert run("delete", "s", "--yes").returncode == 1  # it is gone, but this finishes the job
    assert holding(storage, "quokka") == []
    assert "ok    store" in run("doctor").stdout


@pytest.mark.needs("limits")
def test_an_erasure_without_room_says_so_and_gives_the_room_back(project, storage):
    import resource

    load("kept", *["x" * 5000] * 200)
    load("s", "A quokka")
    size = (storage / "thinkserver.db").stat().st_size

    def cap():  # the file fits, but not a log with all of its pages
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
        db.execute("PRAGMA user_version").fetchall()
        done = run("delete", "s", "--yes", preexec_fn=cap)
        assert (done.returncode, "may still be" in done.stderr) == (1, True)
        assert (storage / "thinkserver.db-wal").stat().st_size == 0
    assert "erased text may still be" in run("doctor").stdout
    output(*done.stderr.rpartition("run: thinkserver ")[2].split())
    assert (holding(storage, "quokka"), run("doctor").returncode) == ([], 0)


def test_erasing_copies_nothing_to_a_temporary_folder(project, tmp_path):
    load("kept", *["x" * 50_000] * 200)  # more than SQLite's cache holds
    load("s", "A quokka")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    untouched = elsewhere.stat().st_mtime_ns
    output("delete", "s", "--yes", env={"SQLITE_TMPDIR": str(elsewhere)})
    assert elsewhere.stat().st_mtime_ns == untouched


def test_an_erasure_leaves_no_lock_for_each_write_to_try(project, storage):
    load("s", "A quokka")
    output("delete", "s", "--yes")
    assert not (storage / "thinkserver.db-erasing").exists()
