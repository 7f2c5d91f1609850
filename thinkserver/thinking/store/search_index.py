"""The full-text index: derived from the thoughts, and brought up to date by whoever searches.

Indexing each thought as it is recorded would slow every call for the sake of a rare one.
"""

from sqlite3 import Connection

from thinkserver.thinking.search_words import searchable
from thinkserver.thinking.store.rows import SUPERSEDED_BY

# One slice holds the write lock, so it is kept to some tens of milliseconds.
_SLICE_CHARACTERS = 500_000
_SUPERSEDED_WEIGHT = 0.7


def is_current(db: Connection) -> bool:
    return _indexed_through(db) >= (db.execute("SELECT max(id) FROM thoughts").fetchone()[0] or 0)


def index_slice(db: Connection) -> None:
    db.execute(
        "CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5"
        "(text, labels, content = '', tokenize = 'porter unicode61')"
    )
    unindexed = db.execute(
        "SELECT id, text, branch, json_extract(details, '$.tags') FROM thoughts"
        " WHERE id > ? ORDER BY id",
        (_indexed_through(db),),
    )
    documents, size = [], 0
    for thought_id, text, branch, tags in unindexed:
        documents.append((thought_id, searchable(text), searchable(f"{branch or ''} {tags or ''}")))
        size += len(text) + 100
        if size > _SLICE_CHARACTERS:
            break
    unindexed.close()
    db.executemany("INSERT INTO search (rowid, text, labels) VALUES (?, ?, ?)", documents)


def best_matches(
    db: Connection, phrases: list[str], project: str | None, session: int | None, limit: int
) -> list[int]:
    """Ids of thoughts that hold any of the phrases, best first."""
    if not _indexed_through(db):
        return []
    # Quoted, a phrase is never FTS5 syntax.
    expression = " OR ".join('"{}"'.format(phrase.replace('"', '""')) for phrase in phrases)
    rows = db.execute(
        "SELECT t.id FROM search CROSS JOIN thoughts t ON t.id = search.rowid"
        " CROSS JOIN sessions s ON s.id = t.session WHERE search MATCH ? AND s.trashed_at IS NULL"
        " AND s.project = coalesce(?, s.project) AND s.id = coalesce(?, s.id)"
        f" ORDER BY bm25(search) * CASE WHEN {SUPERSEDED_BY} THEN ? ELSE 1 END, t.id DESC LIMIT ?",
        (expression, project, session, _SUPERSEDED_WEIGHT, limit),
    )
    return [thought_id for (thought_id,) in rows]


def _indexed_through(db: Connection) -> int:
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'search'").fetchone():
        return 0
    last = db.execute("SELECT rowid FROM search ORDER BY rowid DESC LIMIT 1").fetchone()
    return last[0] if last else 0
