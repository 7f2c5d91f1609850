"""Clear erased rows out of the store's file and its log, holding the write lock only in moments."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from thinkserver.stores.sqlite import slack
from thinkserver.stores.sqlite.database import COUNT_CHANGE, MAX_LOG_BYTES, Connection, Database
from thinkserver.stores.sqlite.failures import when_unlocked
from thinkserver.stores.sqlite.transaction import Transaction
from thinkserver.thinking.model.deadline import Deadline

T = TypeVar("T")

_PAGES_IN_A_TURN = 2000


def scrub(database: Database, deadline: Deadline) -> None:
    """Lets OSError through."""
    pages = _when_log_is_copied(database, partial(slack.Pages, database.files.path), deadline)
    if pages.can_be_told_apart:
        offsets = list(pages.with_remains())
        for start in range(0, len(offsets), _PAGES_IN_A_TURN):
            turn = offsets[start : start + _PAGES_IN_A_TURN]
            _when_log_is_copied(database, partial(_wipe, pages, turn), deadline)
        pages.sync()
    else:
        _when_log_is_copied(database, partial(_vacuum, deadline), deadline)
    since = time.monotonic()
    while not _when_log_is_copied(database, partial(_empty_log, database, deadline), deadline):
        deadline.keep_waiting(since)


def _when_log_is_copied(
    database: Database, work: Callable[[Connection], T], deadline: Deadline
) -> T:
    """Do it under the write lock. A reader of an older snapshot holds up the copying."""
    since = time.monotonic()
    while True:
        db = database.begin_writing(deadline)
        with Transaction(db, db, database.end_writing):
            if database.checkpoint(deadline):
                return work(db)
        deadline.keep_waiting(since)
        time.sleep(0.005)


def _wipe(pages: slack.Pages, offsets: list[int], db: Connection) -> None:
    pages.wipe(offsets)
    db.execute(COUNT_CHANGE)  # so that no other connection writes a page back from its cache
    db.execute("PRAGMA shrink_memory")  # nor this one


def _vacuum(deadline: Deadline, db: Connection) -> None:
    db.execute("ROLLBACK")
    when_unlocked(deadline, db.execute, "VACUUM")
    db.execute("BEGIN")


def _empty_log(database: Database, deadline: Deadline, db: Connection) -> bool:
    """The first commit after a whole checkpoint starts the log over, and can cut it short."""
    db.execute("ROLLBACK")
    db.execute("PRAGMA journal_size_limit = 0")
    try:
        when_unlocked(deadline, db.execute, COUNT_CHANGE)
        page_size: int = db.execute("PRAGMA page_size").fetchone()[0]
        return database.files.look()[1] < 2 * page_size
    finally:
        db.execute(f"PRAGMA journal_size_limit = {MAX_LOG_BYTES}")
        db.execute("BEGIN")
