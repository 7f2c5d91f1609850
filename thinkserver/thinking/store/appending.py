"""Write a thought, resolving the numbers that it refers to into positions."""

import os
from sqlite3 import Connection, DatabaseError

import msgspec

from thinkserver.thinking import clock
from thinkserver.thinking.thought import Thought

_encode = msgspec.json.Encoder().encode


class Appended(msgspec.Struct):
    session: str
    session_key: int
    position: int
    revises_nothing: bool
    forks_from_nothing: bool
    repeats: bool
    """Its text is that of both thoughts before it."""


class Tail(msgspec.Struct):
    """The end of a session: all that appending needs to know of it."""

    name: str
    session: int
    position: int = 0
    thought_id: int | None = None
    texts: tuple[str | None, str | None] = (None, None)


def find_tail(db: Connection, project: str, name: str) -> Tail | None:
    rows = db.execute(
        "SELECT s.id, t.position, t.id, t.text FROM sessions s JOIN thoughts t"
        " ON t.session = s.id WHERE s.project = ? AND s.name = ? AND s.trashed_at IS NULL"
        " ORDER BY t.position DESC LIMIT 2",
        (project, name),
    ).fetchall()
    if not rows:
        return None
    session, position, thought_id, text = rows[0]
    return Tail(name, session, position, thought_id, (rows[1][3] if rows[1:] else None, text))


def start_session(db: Connection, project: str, name: str | None, owner: str | None) -> Tail:
    """With no name, it gets a generated one and belongs to `owner`."""
    while True:
        chosen = f"s-{os.urandom(4).hex()}" if name is None else name
        inserted = db.execute(
            "INSERT OR IGNORE INTO sessions (project, name, token, owner) VALUES (?, ?, ?, ?)",
            (project, chosen, os.urandom(10).hex(), owner if name is None else None),
        )
        if inserted.rowcount and inserted.lastrowid:
            return Tail(chosen, inserted.lastrowid)
        if name is not None:
            raise DatabaseError("the store is malformed: a session has no thoughts")


def append(db: Connection, tail: Tail, thought: Thought) -> Appended:
    """Moves `tail` on, and sets `thought.timestamp` if it is unset."""
    session, position, text = tail.session, tail.position + 1, thought.text
    branched = thought.branch or thought.branch_from
    fork_found = _place_on_branch(db, session, position, thought) if branched else True
    revised_number = thought.revised_number
    revises = revised_number and _revised(db, session, revised_number, thought.branch)
    details = _encode(msgspec.structs.replace(thought, text="", timestamp="")).decode()
    thought.timestamp = thought.timestamp or clock.now()
    # Binding None or a bool takes sqlite3's slow path for adapters, hence the NULLIFs.
    thought_id = db.execute(
        "INSERT INTO thoughts VALUES (NULL, ?, ?, ?, nullif(?, 0), ?, ?, nullif(?, 0), ?, ?, ?)",
        (
            session,
            position,
            thought.number,
            thought.branch or 0,
            1 if thought.branch and thought.branch_from else 0,
            0 if thought.next_needed else 1,
            revises or 0,
            thought.timestamp,
            details,
            text,
        ),
    ).lastrowid
    if (
        tail.thought_id is None or thought_id != tail.thought_id + 1
    ):  # else it is the latest already
        db.execute("UPDATE sessions SET recency = ? WHERE id = ?", (thought_id, session))
    repeats = tail.texts == (text, text)
    tail.position, tail.thought_id, tail.texts = position, thought_id, (tail.texts[1], text)
    revises_nothing = revised_number is not None and not revises
    return Appended(tail.name, session, position, revises_nothing, not fork_found, repeats)


def _place_on_branch(db: Connection, session: int, position: int, thought: Thought) -> bool:
    """Bring the thought's branch up to date. False if it forks from no known thought."""
    origin, parent = _fork_point(db, session, thought) or (None, None)
    if thought.branch:
        db.execute(
            "INSERT INTO branches VALUES (:session, :name, :parent, :origin, :at, :at,"
            " coalesce(:status, 'open')) ON CONFLICT (session, name) DO UPDATE SET"
            " head = :at, status = coalesce(:status, status), origin = coalesce(origin, :origin),"
            " parent = CASE WHEN origin IS NULL THEN :parent ELSE parent END",
            {
                "session": session,
                "name": thought.branch,
                "parent": parent,
                "origin": origin,
                "at": position,
                "status": thought.branch_status,
            },
        )
    return origin is not None or not thought.branch_from


def _fork_point(db: Connection, session: int, thought: Thought) -> tuple[int, str | None] | None:
    """The position and branch of the thought forked from: on the main line if it is there."""
    if not thought.branch_from:
        return None
    known = db.execute(  # a branch's thoughts tend to repeat where it started
        "SELECT t.position, t.branch FROM branches b JOIN thoughts t ON t.session = b.session"
        " AND t.position = b.origin WHERE b.session = ? AND b.name = ? AND t.number = ?",
        (session, thought.branch, thought.branch_from),
    ).fetchone()
    if known:
        return known[0], known[1]
    if on_main_line := _latest(db, session, thought.branch_from, None):
        return on_main_line, None
    on_a_branch = db.execute(
        "SELECT position, branch FROM thoughts WHERE session = ? AND number = ?"
        " AND branch IS NOT NULL ORDER BY position DESC LIMIT 1",
        (session, thought.branch_from),
    ).fetchone()
    return (on_a_branch[0], on_a_branch[1]) if on_a_branch else None


def _revised(db: Connection, session: int, number: int, branch: str | None) -> int | None:
    """The latest thought with that number on this branch, else on those that it came from."""
    tried = set()
    while branch is not None and branch not in tried:
        tried.add(branch)
        if position := _latest(db, session, number, branch):
            return position
        parent = db.execute(
            "SELECT parent FROM branches WHERE session = ? AND name = ?", (session, branch)
        ).fetchone()
        branch = parent and parent[0]
    return _latest(db, session, number, None)


def _latest(db: Connection, session: int, number: int, branch: str | None) -> int | None:
    on_branch = "branch IS NULL" if branch is None else "branch = :branch"
    row = db.execute(
        f"SELECT position FROM thoughts WHERE session = :session AND number = :number"
        f" AND {on_branch} ORDER BY position DESC LIMIT 1",
        {"session": session, "number": number, "branch": branch},
    ).fetchone()
    return row[0] if row else None
