"""Open the store's file, creating it if need be, and leave any other file as it is."""

import errno
import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from thinkserver.thinking.store.schema import APPLICATION_ID, FORMAT_VERSION, STATEMENTS

# SQLite's own wait cannot be interrupted, so it is kept short and the caller tries again.
_BUSY_SECONDS = 0.01


class UnusableFileError(Exception):
    pass


def is_busy(error: Exception) -> bool:
    # By message, since Python 3.10 does not give the error code.
    return isinstance(error, sqlite3.OperationalError) and "lock" in str(error)


def is_lasting(error: Exception) -> bool:
    """Whether the file will stay unusable, as opposed to a lock or a full disk."""
    if isinstance(error, OSError):
        return error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE)
    signs = (
        "malformed",
        "not a database",
        "readonly",
        "unable to open",
        "no such table",
        "unsupported",
    )
    return isinstance(error, UnusableFileError) or any(sign in str(error) for sign in signs)


def open_memory() -> sqlite3.Connection:
    connection = _connect(":memory:")
    connection.execute("PRAGMA temp_store = MEMORY")
    _create_tables(connection)
    return connection


def open_file(path: Path) -> sqlite3.Connection:
    _create_private(path)
    connection = _connect(path)
    try:
        empty = _check_format(connection)  # before anything that writes
        connection.execute("PRAGMA journal_mode = WAL")
        # A commit reaches the operating system before its reply, and the disk at a checkpoint.
        connection.execute("PRAGMA synchronous = NORMAL")
        if empty:
            _create_tables(connection)
        for table in ("sessions", "thoughts"):  # damage most often lies at the end
            connection.execute(f"SELECT max(id) FROM {table}").fetchall()
    except BaseException:
        connection.close()
        raise
    return connection


def _connect(target: str | Path) -> sqlite3.Connection:
    return sqlite3.connect(
        target, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )


def _create_private(path: Path) -> None:
    """SQLite gives its -wal and -shm files the mode of this one."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # O_EXCL, because closing a second descriptor would drop this process's locks on the file.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    if not os.access(path, os.R_OK | os.W_OK):
        raise UnusableFileError("the file is read-only")


def _check_format(connection: sqlite3.Connection) -> bool:
    """Return whether the database is still empty."""
    application, version, objects = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if version > FORMAT_VERSION:
        raise UnusableFileError(
            f"it has the newer format {version}, and this thinkserver reads {FORMAT_VERSION}"
        )
    if objects and application != APPLICATION_ID:
        raise UnusableFileError("it is another program's database")
    return not objects


def _create_tables(connection: sqlite3.Connection) -> None:
    connection.execute("BEGIN IMMEDIATE")
    if _check_format(connection):  # another process may have come first
        for statement in STATEMENTS:
            connection.execute(statement)
    connection.execute("COMMIT")
