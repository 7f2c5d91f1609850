"""Read sessions and entries out of their rows."""

from sqlite3 import Connection
from typing import Any

import msgspec

from thinkserver.thinking.session import Entry, Session
from thinkserver.thinking.thought import Thought

_decode = msgspec.json.Decoder(Thought).decode

_SESSIONS = """
    SELECT s.id, s.project, s.name, s.token, s.recency, s.trashed_at,
        (SELECT min(position) FROM thoughts WHERE session = s.id),
        t.position, t.timestamp, t.concludes
    FROM sessions s CROSS JOIN thoughts t
        ON t.id = (SELECT id FROM thoughts WHERE session = s.id ORDER BY position DESC LIMIT 1)
"""

# A revision counts on its own branch at once, and from another when that one is adopted.
SUPERSEDED_BY = """(
    SELECT max(r.position) FROM thoughts r INDEXED BY revisions
    LEFT JOIN branches b ON b.session = r.session AND b.name = r.branch
    WHERE r.session = t.session AND r.revises = t.position
        AND (r.branch IS t.branch OR b.status = 'adopted')
)"""


def sessions(db: Connection, clauses: str, *values: object) -> list[Session]:
    rows = db.execute(f"{_SESSIONS} {clauses}", values)
    return [Session(*row[:-1], concluded=bool(row[-1])) for row in rows]  # type: ignore[misc]


def entries(db: Connection, clauses: str, *values: object, with_text: bool = True) -> list[Entry]:
    text = "t.text" if with_text else "''"
    query = (
        f"SELECT t.position, t.revises, {SUPERSEDED_BY}, s.token, t.timestamp, t.details, {text}"
        f" FROM thoughts t CROSS JOIN sessions s ON s.id = t.session {clauses}"
    )
    return [_entry(row) for row in db.execute(query, values)]


def located(db: Connection, thought_id: int) -> tuple[Session, Entry]:
    where = "WHERE s.id = (SELECT session FROM thoughts WHERE id = ?)"
    return sessions(db, where, thought_id)[0], entries(db, "WHERE t.id = ?", thought_id)[0]


def _entry(row: Any) -> Entry:
    position, revises, superseded_by, token, timestamp, details, text = row
    thought = _decode(details)
    thought.text, thought.timestamp = text, timestamp
    thought.id = thought.id or _derived_uuid(token, position)
    return Entry(position, thought, revises, superseded_by)


def _derived_uuid(token: str, position: int) -> str:
    """Unique and stable without being stored."""
    return f"{token[:8]}-{token[8:12]}-4{token[12:15]}-8{token[15:18]}-{position:012x}"
