"""Write a thought, resolving the numbers that it refers to into positions."""

import os
from sqlite3 import Connection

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


def append(
    db: Connection, project: str, name: str, thought: Thought, owner: str | None = None
) -> Appended:
    """Start the session if there is none of that name. Sets `thought.timestamp` if unset."""
    tail = db.execute(
        "SELECT s.id, t.id, t.position, t.text = ? FROM sessions s JOIN thoughts t"
        " ON t.session = s.id WHERE s.project = ? AND s.name = ? AND s.trashed_at IS NULL"
        " ORDER BY t.position DESC LIMIT 2",
        (thought.text, project, name),
    ).fetchall()
    session, previous_id, last, _ = (
        tail[0] if tail else (_start(db, project, name, owner), -1, 0, 0)
    )
    position = last + 1

    fork_found = _place_on_branch(db, session, position, thought)
    revised_number = thought.revised_number
    revises = revised_number and _revised(db, session, revised_number, thought.branch)
    thought.timestamp = thought.timestamp or clock.now()
    details = _encode(msgspec.structs.replace(thought, text="", timestamp="")).decode()
    thought_id = db.execute(
        "INSERT INTO thoughts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            session,
            position,
            thought.number,
            thought.branch,
            1 if thought.branch and thought.branch_from else 0,
            1 if thought.concludes else 0,
            revises,
            thought.timestamp,
            details,
            thought.text,
        ),
    ).lastrowid
    if thought_id != previous_id + 1:  # otherwise this is the most recent session already
        db.execute("UPDATE sessions SET recency = ? WHERE id = ?", (thought_id, session))
    return Appended(
        name,
        session,
        position,
        revises_nothing=bool(revised_number and not revises),
        forks_from_nothing=not fork_found,
        repeats=len(tail) == 2 and bool(tail[0][3] and tail[1][3]),
    )


def _start(db: Connection, project: str, name: str, owner: str | None) -> int:
    inserted = db.execute(
        "INSERT INTO sessions (project, name, token, owner) VALUES (?, ?, ?, ?)",
        (project, name, os.urandom(10).hex(), owner),
    )
    assert inserted.lastrowid is not None
    return inserted.lastrowid


def _place_on_branch(db: Connection, session: int, position: int, thought: Thought) -> bool:
    """Bring the thought's branch up to date. False if it forks from no known thought."""
    if not (thought.branch or thought.branch_from):
        return True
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
    if not known and (on_main_line := _latest(db, session, thought.branch_from, None)):
        return on_main_line, None
    found: tuple[int, str | None] | None = (
        known
        or db.execute(
            "SELECT position, branch FROM thoughts WHERE session = ? AND number = ?"
            " AND branch IS NOT NULL ORDER BY position DESC LIMIT 1",
            (session, thought.branch_from),
        ).fetchone()
    )
    return found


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
