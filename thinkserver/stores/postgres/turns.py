"""Keep one held lock from taking all of a process's connections.

A transaction that waits for a lock has a connection, and cannot give it back and carry on later.
So of those that want one lock, only the first waits at the server, and the rest in a line here.
When a line has stopped moving and the waiters have half of the pool, those behind give up at once.
"""

import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from threading import Condition

from thinkserver.stores.postgres.connection import locked
from thinkserver.thinking.model.deadline import Deadline

STUCK_SECONDS = 0.5
_GLANCE_SECONDS = 0.05


class _Line:
    def __init__(self) -> None:
        self.tickets: list[object] = []
        self.moved_at = time.monotonic()


class Turns:
    def __init__(self, room: float) -> None:
        """`room` is how many may wait behind locks that are stuck."""
        self._room = room
        self._lines: dict[Hashable, _Line] = {}
        self._changed = Condition()

    @contextmanager
    def take(self, lock: Hashable, deadline: Deadline) -> Iterator[float]:
        """First come, first served. It gives the seconds that were waited."""
        ticket, since = object(), time.monotonic()
        with self._changed:
            line = self._lines.setdefault(lock, _Line())
            line.tickets.append(ticket)
            try:
                while line.tickets[0] is not ticket:
                    if time.monotonic() - since >= deadline.lock_wait or self._is_hopeless(line):
                        raise locked()
                    deadline.check()
                    self._changed.wait(_GLANCE_SECONDS)
            except BaseException:
                self._leave(lock, ticket)
                raise
        try:
            yield time.monotonic() - since
            line.moved_at = time.monotonic()
        finally:
            with self._changed:
                self._leave(lock, ticket)

    def _is_hopeless(self, line: _Line) -> bool:
        waiting = sum(len(each.tickets) for each in self._lines.values())
        return waiting > self._room and time.monotonic() - line.moved_at > STUCK_SECONDS

    def _leave(self, lock: Hashable, ticket: object) -> None:
        self._lines[lock].tickets.remove(ticket)
        if not self._lines[lock].tickets:
            del self._lines[lock]
        self._changed.notify_all()
