"""Another file takes the store's place just as a server opens it."""

import sqlite3
from contextlib import closing

import pytest

import thinkserver
from thinkserver.stores.sqlite import database


@pytest.mark.needs("moving")
@pytest.mark.parametrize("moment", ["before", "after"])
def test_the_log_that_others_write_to_is_kept(storage, tmp_path, monkeypatch, moment):
    def opened(folder):
        return closing(thinkserver.ThinkingStore(storage_dir=folder, project="app"))

    def add(store, text):
        store.add(thought=text, thought_number=1, total_thoughts=9, session_id=text)

    for folder in storage, tmp_path / "backup":
        with opened(folder) as store:
            add(store, folder.name)
    backup, file = tmp_path / "backup/thinkserver.db", storage / "thinkserver.db"

    def connect(target, real=database.connect):
        db = real(target) if moment == "after" else None
        if backup.exists():
            backup.replace(file)
        return db or real(target)

    monkeypatch.setattr(database, "connect", connect)
    with opened(storage) as store:
        add(store, "first")
        with closing(sqlite3.connect(file)) as other:
            other.execute("BEGIN")  # a reader, which keeps the log from being emptied
            other.execute("SELECT 1 FROM thoughts").fetchall()
            log = file.with_name("thinkserver.db-wal").stat()
            add(store, "second")
            assert file.with_name("thinkserver.db-wal").stat().st_ino == log.st_ino
    with closing(sqlite3.connect(file)) as db:
        texts = [text for (text,) in db.execute("SELECT text FROM thoughts ORDER BY id")]
    assert texts == ["backup", "first", "second"]
