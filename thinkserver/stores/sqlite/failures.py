"""Name the true cause of what SQLite reports, and say what is safe to do about it.

SQLite's errors are told apart by their messages, because Python 3.10 does not give their codes.
"""

import errno
import os
import re
import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import ParamSpec, TypeVar

from thinkserver.stores.sqlite.migrations import OTHER_FOLDER
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import StoreError, UnusableStoreError

P = ParamSpec("P")
T = TypeVar("T")

FAILURES = (sqlite3.Error, OSError)
BUSY_SECONDS = 0.01
"""SQLite's own wait cannot be interrupted, so it is kept short and `when_unlocked` tries again."""

OLDEST_SQLITE = (3, 24)
"""The first that has UPSERT."""

_OTHER_PYTHON = "Install thinkserver with another Python. Leave the store's files as they are."
_DESCRIPTORS_NEEDED = 5
_NEARLY_FULL_BYTES = 256 * 1024
_DAMAGE = "malformed|not a database|no such (table|column|index)|unsupported file format|corrupt"


def when_unlocked(
    deadline: Deadline, attempt: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
) -> T:
    since = time.monotonic()
    while True:
        try:
            return attempt(*args, **kwargs)
        except FAILURES as error:
            if not is_busy(error):
                raise
        deadline.keep_waiting(since)
        time.sleep(0.001)


def is_busy(error: Exception) -> bool:
    is_lock = isinstance(error, sqlite3.OperationalError) and "lock" in str(error)
    return isinstance(error, BlockingIOError) or (is_lock and "block" not in str(error))


def check_version() -> None:
    """An older SQLite would call a sound store's schema malformed."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        oldest = ".".join(map(str, OLDEST_SQLITE))
        cause = f"this Python has SQLite {sqlite3.sqlite_version}, and {oldest} or later is needed"
        raise StoreError(cause).advising(_OTHER_PYTHON)


def damaged(cause: str) -> StoreError:
    return UnusableStoreError(f"the store is damaged: {cause}").advising(
        "Move the file aside or move a backup into its place (servers may keep running), "
        + OTHER_FOLDER
    )


def explain(error: Exception, path: Path | None) -> StoreError:
    said = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    if lacking := re.match(r"no such (?:module|table|function): (?:main\.)?(fts5|json)", said):
        cause = f"this Python's SQLite was built without {lacking[1].upper()}"
        return UnusableStoreError(cause).advising(_OTHER_PYTHON)
    if re.search(_DAMAGE, said):
        return damaged(said)
    code = error.errno if isinstance(error, OSError) else path and _shortage(path, said)
    if code in (errno.ENOSPC, errno.EDQUOT):
        full = StoreError("the disk is full")
        return full.advising("Free some space on it. Leave the store's files as they are.")
    if code in (errno.EMFILE, errno.ENFILE):
        return StoreError("too many files are open").advising("Raise the limit on open files.")
    if isinstance(error, OSError) or "readonly" in said or "unable to open" in said:
        refused = UnusableStoreError(f"the store cannot be opened for writing: {said}")
        return refused.advising(f"Fix its permissions, {OTHER_FOLDER}")
    failed = StoreError(f"the system refused a read or a write: {said}")
    return failed.advising("Check the disk, its quota and the limit on file size, and try again.")


def _shortage(path: Path, said: str) -> int | None:
    """SQLite hides these behind "disk I/O error" and "unable to open database file"."""
    try:
        with ExitStack() as opened:
            for _ in range(_DESCRIPTORS_NEEDED):
                opened.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        import shutil  # only now: an import needs a descriptor too

        is_full = "is full" in said or shutil.disk_usage(path.parent).free < _NEARLY_FULL_BYTES
    except OSError as error:
        return error.errno
    return errno.ENOSPC if is_full else None
