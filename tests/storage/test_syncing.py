"""What is acknowledged has been synced, as the system calls show."""

import json
import re
import subprocess
from contextlib import closing

import pytest

from tests.needs import need
from tests.support import COMMAND, load, step
from thinkserver.stores.sqlite.file_store import FileStore
from thinkserver.thinking.model.deadline import DEFAULT_DEADLINE


@pytest.fixture
def traced(tmp_path):
    """A command that runs thinkserver under strace."""
    need("strace")
    strace = ["strace", "-fy", "-e", "trace=write,pwrite64,fsync,fdatasync", "-o", tmp_path / "log"]
    return [*strace, COMMAND]


def events(tmp_path):
    """A letter for each: `w` writes the log, `s` syncs it, `r` replies, `i` syncs an index."""
    patterns = {
        "w": r"pwrite64\(\d+<[^>]*-wal>",
        "s": r"sync\(\d+<[^>]*-wal>",
        "r": r'write\(\d+<pipe[^>]*>, "\{\\"jsonrpc',
        "i": r"sync\(\d+<[^>]*-words-",
    }
    calls = (tmp_path / "log").read_text().splitlines()
    return "".join(it for call in calls for it in patterns if re.search(patterns[it], call))


@pytest.mark.parametrize("store", ["sound", "damaged"])
def test_each_thought_is_synced_once_before_its_reply(start, storage, tmp_path, traced, store):
    load("s", "Earlier")
    if store == "damaged":
        (storage / "thinkserver.db").write_text("not a database" * 100)
    host = start(command=traced)
    for number in range(1, 5):
        host.think("A step", number)
    host.text("search_thoughts", query="step")
    host.stop()
    assert re.fullmatch("r[ws]*wsr(w+sr){3}rs*", events(tmp_path))


def test_an_import_syncs_once(start, tmp_path, traced):
    start().think("This server keeps the log open")
    thoughts = json.dumps([step("x" * 500, number) for number in range(1, 301)])
    subprocess.run([*traced, "import", "-"], input=thoughts, text=True, check=True)
    assert re.fullmatch("w+s", events(tmp_path))


def test_macos_is_asked_to_empty_the_drives_cache(storage):
    with closing(FileStore(storage)) as store, store.write(DEFAULT_DEADLINE) as writer:
        assert writer.db.execute("PRAGMA fullfsync").fetchall() == [(1,)]
