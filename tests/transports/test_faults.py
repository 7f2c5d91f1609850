"""Each fault against a real process."""

import json
import os
import signal
import sqlite3
import stat
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from tests.support import (
    COMMAND,
    bound_by_modes,
    line,
    message,
    modern_call,
    run,
    step,
    stored_texts,
    text_of,
)


def thoughts(count, size=0, **more):
    steps = (step(f"{n} {'x' * size}".strip(), n, **more) for n in range(1, count + 1))
    return b"".join(
        line(modern_call("sequentialthinking", each, each["thoughtNumber"])) for each in steps
    )


def test_nobody_reads_stderr(start):
    host = start("--log-level", "debug", stderr=subprocess.PIPE)
    for number in range(1, 101):
        assert host.think("line\n" * 999 + "x" * 96, number)["thoughtHistoryLength"] == number
    host.stop()


@pytest.mark.parametrize(
    "how", ["by its reader", pytest.param("from the start", marks=pytest.mark.needs("sh"))]
)
def test_stderr_is_closed(start, how):
    if how == "by its reader":
        host = start(stderr=subprocess.PIPE)
        host.process.stderr.close()
    else:
        host = start(command=["sh", "-c", 'exec "$0" 2>&-', COMMAND])
    assert [host.think()["thoughtHistoryLength"] for _ in range(3)] == [1, 2, 3]
    host.stop()
    assert host.process.stdout.read() == b""


def test_when_stdin_ends_all_that_was_read_is_answered_in_order(project, storage):
    done = run(stdin=thoughts(500).decode().rstrip("\n"))
    replies = [json.loads(each) for each in done.stdout.splitlines()]
    assert done.returncode == 0
    assert [
        each["result"]["structuredContent"]["thoughtHistoryLength"] for each in replies
    ] == list(range(1, 501))
    assert stored_texts(storage) == [str(n) for n in range(1, 501)]
    assert done.stderr.count("💭") == 500


@pytest.mark.needs("descriptors")
def test_descriptors_in_non_blocking_mode(start):
    launch = (
        "import os, sys; os.set_blocking(0, False); os.set_blocking(1, False);"
        "os.execv(sys.argv[1], sys.argv[1:])"
    )
    host = start(command=[sys.executable, "-c", launch, COMMAND])
    host.think("x" * 500_000)
    assert "x" * 500_000 in host.text("resume_thinking", maxChars=600_000)


def test_stdout_closes(start):
    host = start()
    host.process.stdout.close()
    host.send(message("ping"))
    assert (host.process.wait(), host.stderr()) == (0, "")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("waiting_for_lock", [False, True])
@pytest.mark.needs("signals")
def test_a_signal_ends_it_without_a_traceback(start, storage, number, waiting_for_lock):
    host = start(env={"DISABLE_THOUGHT_LOGGING": "true"})
    host.think()
    with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
        if waiting_for_lock:
            db.execute("BEGIN IMMEDIATE")
            assert host.exchange(line(message("ping")) + thoughts(1))["result"] == {}
        host.process.send_signal(number)
        assert (host.process.wait(), host.stderr()) == (128 + number, "")
    assert host.process.stdout.read() == b""


def test_an_acknowledged_thought_survives_a_kill(start):
    host = start()
    host.think("Kept")
    host.kill()
    assert "#1 Kept" in start().text("resume_thinking")


def test_several_servers_create_and_share_one_store(start, storage):
    hosts = [start() for _ in range(8)]
    for host in hosts:
        host.send(thoughts(40))
    for host in hosts:
        results = [host.read()["result"]["structuredContent"] for _ in range(40)]
        assert [each["thoughtHistoryLength"] for each in results] == list(range(1, 41))
        assert not any("warning" in each for each in results)
    assert len(stored_texts(storage)) == 320


def test_servers_that_take_turns_in_one_session_see_each_others_changes(start):
    hosts = [start("--toolsets", "all") for _ in range(2)]
    counts = [hosts[n % 2].think("t", sessionId="s")["thoughtHistoryLength"] for n in range(4)]
    hosts[0].data("clear_history", session_id="s")
    counts += [hosts[n].think("t", sessionId="s")["thoughtHistoryLength"] for n in (1, 0)]
    assert counts == [1, 2, 3, 4, 1, 2]


def test_a_held_lock_fails_that_call_alone(start, storage):
    host = start()
    host.think("Before")
    with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
        db.execute("BEGIN IMMEDIATE")
        assert "not recorded: the store stayed locked" in host.error(
            "sequentialthinking", **step("Lost", 2)
        )
        assert "Before" in start().text("resume_thinking")
    assert host.think("After", 2)["thoughtHistoryLength"] == 2
    assert stored_texts(storage) == ["Before", "After"]


@pytest.mark.needs("limits")
def test_a_full_disk_fails_exactly_the_thoughts_that_were_not_kept(start, storage):
    import resource

    host = start(stderr=subprocess.DEVNULL)
    host.think("0")
    room = (storage / "thinkserver.db-wal").stat().st_size + 100_000
    resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    host.send(thoughts(60, size=500))
    host.send(thoughts(40, size=1500))
    replies = [host.read() for _ in range(100)]
    kept = [reply for reply in replies if not reply["result"]["isError"]]
    assert 0 < len(kept) < 100
    assert all("not recorded" in text_of(reply) for reply in replies if reply not in kept)
    resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    after = host.think("0", 2)
    assert (after["thoughtHistoryLength"], "warning" in after) == (len(kept) + 2, False)
    assert [int(text.split()[0]) for text in stored_texts(storage)[1:-1]] == [r["id"] for r in kept]


def test_a_reader_that_stalls_holds_no_lock_and_loses_nothing(start):
    stalled = start()
    writer = threading.Thread(target=stalled.send, args=[thoughts(3000)])
    writer.start()
    other = start()
    assert [other.think("t", n)["thoughtHistoryLength"] for n in range(1, 21)] == list(range(1, 21))
    assert [stalled.read()["id"] for _ in range(3000)] == list(range(1, 3001))
    writer.join()


def spoil(path, how):
    if how == "corrupt":
        path.write_bytes(b"not a database, at all" * 100)
    elif how == "truncated":
        os.truncate(path, 5000)
    elif how == "read-only":
        path.chmod(0o400)
    else:
        with closing(sqlite3.connect(path)) as db:
            db.execute(
                {"newer": "PRAGMA user_version = 9", "foreign": "PRAGMA application_id = 0"}[how]
            )


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        *(("corrupt", "not a database"), ("truncated", "malformed"), ("read-only", "read-only")),
        *(("newer", "newer format 9"), ("foreign", "another program")),
    ],
)
def test_a_store_that_cannot_be_opened_is_left_as_it_is(start, storage, how, cause):
    host = start()
    host.think()
    host.stop()
    path = storage / "thinkserver.db"
    spoil(path, how)
    before = path.read_bytes()
    host = start(command=bound_by_modes())
    assert cause in host.think("Meanwhile")["warning"]
    resumed = host.text("resume_thinking")
    assert "#1 Meanwhile" in resumed
    assert cause in resumed
    assert cause in host.stop()
    for command in ("sessions", "show", "doctor"):
        done = subprocess.run([*bound_by_modes(), command], capture_output=True, text=True)
        assert done.returncode == 1
        assert cause in done.stderr or "FAIL  store" in done.stdout
    assert path.read_bytes() == before


def test_a_folder_that_cannot_be_made(start, project):
    (project / "file").touch()
    assert "memory only" in start("--storage-dir", "file/store").think()["warning"]


def test_the_store_is_created_with_the_first_thought(start, storage):
    host = start("--toolsets", "all")
    for tool in ("resume_thinking", "get_thinking_status", "clear_history"):
        host.text(tool)
    host.text("search_thoughts", query="x")
    assert not storage.exists()
    host.think()
    assert storage.exists()


@pytest.mark.needs("modes")
def test_the_store_is_for_its_owner_only(start, storage):
    start(umask=0).think()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (storage, *storage.iterdir())] == [
        0o700,
        *[0o600] * 4,
    ]


def test_control_characters_are_stored_as_they_are_and_escaped_on_stderr(start, storage):
    text = "a\x1b[2J\x00\x07\x9b\u202e\rb"
    host = start("--log-level", "debug")
    host.think(text, branchId=text, sessionId=text)
    host.request(text)
    stderr = host.stop()
    assert stored_texts(storage) == [text]
    assert r"a\x1b[2J\x00\x07\x9b\u202e\rb" in stderr
    assert not set(stderr) & set(text[1:-1]) - set("[2J")
