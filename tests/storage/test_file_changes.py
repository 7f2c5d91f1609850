"""The store's files are deleted, replaced, damaged and starved under running servers."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support import ROOT, listed, load, output, run, step, stored_texts, watching


def is_sound(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def back_up(storage, target):
    with (
        closing(sqlite3.connect(storage / "thinkserver.db")) as db,
        closing(sqlite3.connect(target)) as copy,
    ):
        db.backup(copy)
    return target


@pytest.mark.parametrize("removed", ["folder", "thinkserver.db", "thinkserver.db-wal"])
@pytest.mark.needs("moving")
def test_what_is_acknowledged_after_a_removal_is_on_disk(start, storage, removed):
    host = start()
    host.think("Before")
    host.text("search_thoughts", query="before")
    shutil.rmtree(storage) if removed == "folder" else (storage / removed).unlink()
    assert [host.think(f"After {n}", n).get("warning") for n in (2, 3)] == [None, None]
    assert host.text("search_thoughts", query="before after").count("· After") >= 2
    host.kill()
    assert stored_texts(storage) == ["Before"] * removed.endswith("wal") + ["After 2", "After 3"]
    assert is_sound(storage / "thinkserver.db")


@pytest.mark.parametrize("first", ["the server", "a command", "a killed server", "its exit"])
@pytest.mark.needs("moving")
def test_a_backup_moved_into_place_stays_sound(start, storage, tmp_path, first):
    hosts = [start(), start()]
    hosts[0].think("Backed up", sessionId="s")
    backup = back_up(storage, tmp_path / "backup.db")
    for number in range(2, 60):
        hosts[number % 2].think(f"Undone {number} " + "x" * 900, number, sessionId=f"s{number % 7}")
    hosts[0].text("search_thoughts", query="undone")
    backup.replace(storage / "thinkserver.db")
    if first in ("a killed server", "its exit"):
        [host.kill() if "killed" in first else host.stop() for host in hosts]
        hosts = [start(), start()]
    if first != "the server":
        assert listed().keys() == {"s"}
    for number, host in enumerate(hosts, 2):
        host.think(f"Later {number}", number, sessionId="s")
    assert hosts[0].text("search_thoughts", query="undone later").count(" #") == 2
    assert stored_texts(storage) == ["Backed up", "Later 2", "Later 3"]
    assert is_sound(storage / "thinkserver.db")


@pytest.mark.parametrize(
    "inode", [pytest.param("the same", marks=pytest.mark.needs("inodes")), "another"]
)
def test_a_backup_is_restored_after_a_crash_whatever_its_inode(start, storage, tmp_path, inode):
    host, file = start(), storage / "thinkserver.db"
    host.think("Backed up", sessionId="s")
    backup = back_up(storage, tmp_path / "backup.db")
    for number in range(2, 30):
        host.think(f"Undone {number} " + "x" * 900, number, sessionId=f"s{number % 7}")
    host.kill()
    old = file.stat().st_ino
    file.unlink()
    copies = (shutil.copy2(backup, storage / f"copy-{number}") for number in range(200))
    fitting = (it for it in copies if (it.stat().st_ino == old) == (inode == "the same"))
    (next(fitting, None) or pytest.skip("this file system gave no inode again")).rename(file)
    assert listed().keys() == {"s"}
    assert (stored_texts(storage), is_sound(file)) == (["Backed up"], True)


def test_a_file_that_is_only_touched_after_a_crash_keeps_its_log(start, storage):
    host = start()
    host.think("Only in the log so far", sessionId="s")
    host.kill()
    (storage / "thinkserver.db").touch()
    (storage / "thinkserver.db").chmod(0o640)
    assert listed().keys() == {"s"}


@pytest.mark.needs("links", "moving")
def test_the_log_of_a_linked_file_stays_short_and_is_its_own(start, storage, tmp_path):
    load("s", "Backed up")
    backup = back_up(storage, tmp_path / "backup.db")
    real = (storage / "thinkserver.db").rename(tmp_path / "real.db")
    (storage / "thinkserver.db").symlink_to(real)
    host = start(stderr=subprocess.DEVNULL)
    for number in range(1, 41):
        host.think("x" * 200_000, number)
    assert (tmp_path / "real.db-wal").stat().st_size < 2e6
    host.kill()
    backup.replace(real)
    assert (listed().keys(), is_sound(real)) == ({"s"}, True)


@pytest.mark.needs("moving")
def test_a_file_moved_aside_gets_its_latest_thoughts(start, storage, tmp_path):
    host = start()
    host.think("Only in the log so far")
    (tmp_path / "aside").mkdir()
    (storage / "thinkserver.db").rename(tmp_path / "aside/thinkserver.db")
    host.think("In the new file")
    assert stored_texts(tmp_path / "aside") == ["Only in the log so far"]
    assert stored_texts(storage) == ["In the new file"]


def test_a_copy_of_the_folder_keeps_its_log(start, storage, tmp_path):
    start().think("Only in the log so far", sessionId="s")
    shutil.copytree(storage, tmp_path / "copy")
    assert listed("--storage-dir", tmp_path / "copy").keys() == {"s"}


@pytest.mark.needs("moving")
def test_watch_goes_on_after_an_erasure_a_removal_and_a_backup(start, storage, tmp_path):
    host = start()
    host.think("Old", sessionId="kept")
    backup = back_up(storage, tmp_path / "backup.db")
    load("doomed", "One", "Two", "Three")
    watcher = watching(start)
    events = {
        "erasure": lambda: output("delete", "doomed", "--yes"),
        "removal": lambda: shutil.rmtree(storage),
        "backup": lambda: backup.replace(storage / "thinkserver.db"),
    }
    for name, event in events.items():
        event()
        host.think(f"After the {name}")
        assert watcher.read()["thought"] == f"After the {name}"


@pytest.mark.needs("limits")
def test_with_no_free_descriptor_that_call_alone_fails(start, storage):
    import resource

    host = start(env={"DISABLE_THOUGHT_LOGGING": "1"})
    host.text("resume_thinking")
    limits = resource.prlimit(host.process.pid, resource.RLIMIT_NOFILE)
    used = len(os.listdir(f"/proc/{host.process.pid}/fd"))  # noqa: PTH208
    for spare in (0, 2):
        resource.prlimit(host.process.pid, resource.RLIMIT_NOFILE, (used + spare, limits[1]))
        assert "not recorded: too many files" in host.error("sequentialthinking", **step())
    resource.prlimit(host.process.pid, resource.RLIMIT_NOFILE, limits)
    assert "warning" not in host.think("Kept")
    assert stored_texts(storage) == ["Kept"]


@pytest.mark.parametrize(
    ("toolset", "tool"),
    [
        *(("core", "sequentialthinking"), ("reference", "sequentialthinking")),
        *(("planning", "sequentialthinking_tools"), ("stages", "process_thought")),
    ],
)
def test_the_spare_is_always_admitted_and_lasts_only_until_the_disk_works(
    start, storage, toolset, tool
):
    storage.mkdir()
    (storage / "thinkserver.db").write_text("not a database, at all" * 100)
    host = start("--toolsets", toolset)
    assert "in a spare file" in host.text(tool, **step("Stranded", stage="Analysis"))
    (storage / "thinkserver.db").unlink()
    assert "are kept in" not in host.text(tool, **step("Kept", 2, stage="Analysis"))
    assert stored_texts(storage) == ["Stranded", "Kept"]
    assert len(listed()) == 1


@pytest.mark.parametrize("offset", [0, 4096, -4096])
def test_a_damaged_index_is_built_again(start, storage, offset):
    host = start()
    load("s", *(f"Thought {n} of a zebra" for n in range(300)))
    host.text("search_thoughts", query="zebra")
    (index,) = storage.glob("*-words-*")
    with index.open("r+b") as file:
        file.seek(offset, os.SEEK_END if offset < 0 else os.SEEK_SET)
        file.write(b"\xff" * 4096)
    assert host.text("search_thoughts", query="299 zebra").startswith("s #300")
    assert "warning" not in host.think("Recorded")
    assert stored_texts(storage)[-1] == "Recorded"


FILLING = """
import json, subprocess, sys
from tests.support import watching, Host, run, step
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "none", sys.argv[1]], check=True)
host = Host("--storage-dir", sys.argv[1])
host.think("Kept")
with open(sys.argv[1] + "/filler", "wb", 0) as filler:
    filler.write(bytes(2**20))
said = [host.error("sequentialthinking", **step("x" * 9000, 2))]
said.append(host.text("search_thoughts", query="kept"))
said.append(run("doctor", "--storage-dir", sys.argv[1]).stdout)
host.stop()
said.append(run("doctor", "--storage-dir", sys.argv[1]).stdout)
print(json.dumps(said))
"""


@pytest.mark.needs("mounts")
def test_a_full_disk_is_called_that(tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    (tmp_path / "small").mkdir()
    command = [*private, sys.executable, "-c", FILLING, tmp_path / "small"]
    refusal, found, *diagnoses = json.loads(subprocess.check_output(command, cwd=ROOT))
    assert refusal == "The thought was not recorded: the disk is full"
    assert "· Kept" in found
    for diagnosis in diagnoses:
        assert "the disk is full. Free some space" in diagnosis
        assert "aside" not in diagnosis


@pytest.mark.needs("moving")
def test_a_deleted_working_directory(start, tmp_path, monkeypatch):
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    host = start("--toolsets", "stages")
    host.data("process_thought", **step(stage="Analysis"))
    gone.rmdir()
    host.data("export_session", file_path=str(tmp_path / "tool.json"))
    output("export", "default", "-o", tmp_path / "command.json", env={"PWD": str(gone)})
    assert {path.name for path in tmp_path.glob("*.json")} == {"tool.json", "command.json"}
    for command, known in ((["export", "default", "-o", "x.json"], gone), (["sessions"], "")):
        assert "working directory has been deleted" in run(*command, env={"PWD": str(known)}).stderr


def test_the_log_shrinks_once_an_outside_reader_has_left(start, storage):
    host = start(stderr=subprocess.DEVNULL)
    host.think()
    log = storage / "thinkserver.db-wal"
    with closing(sqlite3.connect(storage / "thinkserver.db", isolation_level=None)) as db:
        db.execute("BEGIN")
        db.execute("SELECT count(*) FROM thoughts").fetchall()
        for number in range(2, 30):
            host.think(f"{number} " * 300_000, number)
        assert log.stat().st_size > 20e6
    host.think("One more", 30)
    assert log.stat().st_size < 5e6


def test_busy_writers_keep_the_log_short(start, storage):
    def write(host):
        sizes = []
        for number in range(1, 501):
            host.think("x" * 4000, number)
            sizes.append((storage / "thinkserver.db-wal").stat().st_size)
        return max(sizes)

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(write, [start(stderr=subprocess.DEVNULL) for _ in range(4)])) < 12e6
    assert is_sound(storage / "thinkserver.db")


def test_a_copied_folder_keeps_its_log_through_a_second_crash(start, storage, tmp_path):
    host = start()
    host.think("Only in the log so far", sessionId="s")
    host.kill()
    (copy := tmp_path / "copy").mkdir()
    for name in ("thinkserver.db-set", "thinkserver.db-wal", "thinkserver.db"):
        shutil.copy2(storage / name, copy)
        time.sleep(0.02)  # so that the file is younger than its log
    reader = start("--storage-dir", copy)
    assert "Only in the log" in reader.text("resume_thinking")
    reader.kill()
    assert listed("--storage-dir", copy).keys() == {"s"}
