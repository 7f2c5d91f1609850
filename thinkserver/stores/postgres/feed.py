"""Follow the thoughts that are recorded, and miss none that commit out of order.

A thought gets its id before it commits, so a reader can see 6 while 5 is still on its way. The
cursor therefore keeps the spans of ids that it has passed and not yet given. A span is dropped
once it is found empty after every transaction that was running when it was noted has ended.

No row holds a transaction's number, since those mean nothing after a dump and a restore.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from thinkserver.stores.postgres.connection import Connection
from thinkserver.thinking.model.store import Place

_THOUGHTS_AT_ONCE = 256
_LOOK_BACK = 10_000
"""A new cursor looks among so many of the latest ids for those that are still on their way."""


class _Span(NamedTuple):
    first: int
    last: int
    noted_by: int = 0
    """A transaction that began after any that can still fill it. 0 until one is known."""


class _Cursor(NamedTuple):
    passed: int
    spans: list[_Span]


def recorded_after(db: Connection, cursor: str | None) -> tuple[list[Place], str]:
    ((newest, given_out, oldest_running),) = db.all(
        "SELECT (SELECT coalesce(max(id), 0) FROM thoughts), last_value,"
        " pg_snapshot_xmin(pg_current_snapshot())::text::bigint FROM thoughts_id_seq"
    )
    known = msgspec.json.decode(cursor, type=_Cursor) if cursor else None
    if known is None or known.passed > given_out:  # the latter after a backup was restored
        recent = _Span(max(1, newest - _LOOK_BACK), newest)
        present = db.all("SELECT id FROM thoughts WHERE id >= %s ORDER BY id", recent.first)
        return [], _encode(db, newest, list(_without(recent, [at for (at,) in present])))
    spans = [*known.spans, _Span(known.passed + 1, newest)]
    found = db.all(
        "SELECT t.* FROM unnest(%s::bigint[], %s::bigint[]) span (first, last), LATERAL"
        " (SELECT id, session, position FROM thoughts WHERE id BETWEEN span.first AND span.last"
        f" ORDER BY id LIMIT {_THOUGHTS_AT_ONCE}) t ORDER BY id LIMIT {_THOUGHTS_AT_ONCE}",
        [span.first for span in spans],
        [span.last for span in spans],
    )
    ids = [row[0] for row in found]
    searched_to = ids[-1] if len(ids) == _THOUGHTS_AT_ONCE else math.inf
    left = [
        rest
        for span in spans
        for rest in _without(span, ids)
        if not (0 < rest.noted_by < oldest_running and rest.last < searched_to)
    ]
    return [row[1:] for row in found], _encode(db, max(known.passed, newest), left)


def _without(span: _Span, ids: Sequence[int]) -> Iterator[_Span]:
    """What is left of it. `ids` are sorted."""
    first = span.first
    for stop in [*ids[bisect_left(ids, first) : bisect_right(ids, span.last)], span.last + 1]:
        if first < stop:
            yield _Span(first, stop - 1, span.noted_by)
        first = stop + 1


def _encode(db: Connection, passed: int, spans: list[_Span]) -> str:
    if not all(span.noted_by for span in spans):
        # A writer has its number before its thought has an id, as it locks the session first.
        now = db.one("SELECT pg_current_xact_id()::text::bigint")
        spans = [span._replace(noted_by=span.noted_by or now) for span in spans]
    return msgspec.json.encode(_Cursor(passed, spans)).decode()
