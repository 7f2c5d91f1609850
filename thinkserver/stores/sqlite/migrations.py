"""The format on disk, as the steps that lead to it. docs/storage.md describes the result."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain
from sqlite3 import Connection
from typing import TYPE_CHECKING

from thinkserver.stores.rows import TO_ORIGINS, stored_lines
from thinkserver.stores.sqlite.writer import SqliteWriter
from thinkserver.thinking.model.errors import UnusableStoreError
from thinkserver.thinking.model.project import Checkout
from thinkserver.thinking.model.store import fold_name
from thinkserver.thinking.projects.checkout import inspect
from thinkserver.thinking.projects.locating import stored_project

if TYPE_CHECKING:
    from thinkserver.thinking.transfer.upgrading import Upgrade

APPLICATION_ID = int.from_bytes(b"thnk", "big")
OTHER_FOLDER = "or choose another folder with --storage-dir."

_FORMAT_1 = (
    "CREATE TABLE sessions (id, project, name, token, owner, recency, trashed_at)",
    """CREATE TABLE thoughts (
        id INTEGER PRIMARY KEY,
        session INTEGER NOT NULL,
        position INTEGER NOT NULL,
        number INTEGER NOT NULL,
        branch TEXT,
        forks INTEGER NOT NULL,  -- it names both a branch and the thought that it starts from
        concludes INTEGER NOT NULL,
        revises INTEGER,  -- a position
        timestamp TEXT NOT NULL,
        details TEXT NOT NULL,  -- the thought as JSON, less its text and timestamp
        text TEXT NOT NULL  -- last, so that the columns above are read without it
    )""",
    # An ordinary thought touches one index. Each further one would be a page more per commit.
    "CREATE UNIQUE INDEX in_order ON thoughts (session, position)",
    "CREATE INDEX branched ON thoughts (session, position, branch, forks) WHERE branch IS NOT NULL",
    "CREATE INDEX revisions ON thoughts (session, revises) WHERE revises IS NOT NULL",
    "CREATE INDEX conclusions ON thoughts (session, position) WHERE concludes",
    """CREATE TABLE branches (
        session INTEGER NOT NULL,
        name TEXT NOT NULL,
        parent TEXT,  -- NULL is the main line
        origin INTEGER,  -- this and the next two are positions
        first INTEGER NOT NULL,
        head INTEGER NOT NULL,
        status TEXT NOT NULL,
        PRIMARY KEY (session, name)
    ) WITHOUT ROWID""",
    """CREATE TABLE inherited (  -- sessions read in from another program's files, once
        project TEXT NOT NULL,
        name TEXT NOT NULL,
        PRIMARY KEY (project, name)
    ) WITHOUT ROWID""",
    f"PRAGMA application_id = {APPLICATION_ID}",
)
# Only as much of it as format 3 keeps or reads.
_FORMAT_2 = (
    *(
        f"ALTER TABLE sessions ADD COLUMN {column}"
        for column in (
            *("checkout", "conversation", "title", "author"),
            *("git_commit", "git_branch", "replaces", "replaced_by"),
        )
    ),
    # A thought whose number is its position, as most are, is found by that.
    """CREATE INDEX renumbered ON thoughts (session, number, branch, position)
        WHERE number != position""",
    "CREATE TABLE checkouts (id INTEGER PRIMARY KEY, project, origin, main, birthmark)",
    "CREATE TABLE mentions (session, path, settled)",
    """CREATE TABLE visits (  -- the sessions that a conversation has written to
        session INTEGER NOT NULL,
        user TEXT NOT NULL,
        visitor TEXT NOT NULL,
        recency INTEGER NOT NULL,
        PRIMARY KEY (session, user, visitor)
    ) WITHOUT ROWID""",
    "CREATE INDEX by_visitor ON visits (visitor, user, recency)",
    "CREATE TABLE erased (session INTEGER PRIMARY KEY)  -- until its bytes are scrubbed",
    """CREATE TABLE counters (
        changes INTEGER NOT NULL,  -- of every kind but a new thought
        highest_erased INTEGER NOT NULL  -- a thought's id
    )""",
    "INSERT INTO counters VALUES (0, 0)",
)
_FORMAT_3 = (
    "DROP TRIGGER IF EXISTS never_reuse_an_id",
    "DROP TABLE IF EXISTS search",
    *(f"ALTER TABLE {it} RENAME TO old_{it}" for it in ("sessions", "checkouts", "mentions")),
    "ALTER TABLE thoughts ADD COLUMN author TEXT",
    """CREATE TABLE repositories (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        store TEXT  -- the URL of the shared store that was chosen for it
    )""",
    """CREATE TABLE checkouts (  -- each way in which a repository has been seen
        id INTEGER PRIMARY KEY,
        repository INTEGER NOT NULL,
        project TEXT NOT NULL,
        origin TEXT,
        main TEXT,
        clone_id TEXT
    )""",
    """CREATE TABLE sessions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        repository INTEGER NOT NULL,
        project TEXT NOT NULL,
        name TEXT NOT NULL,
        token TEXT NOT NULL,
        owner TEXT,  -- the connection that the name was generated for
        recency INTEGER NOT NULL DEFAULT 0,  -- the id of one of its latest run of thoughts
        changed INTEGER,  -- counters.changes when its name, title or place last changed
        trashed_at TEXT,
        recalled_at TEXT,
        folded_name TEXT,  -- of a chosen name
        conversation TEXT,
        source TEXT,
        title TEXT,
        author TEXT,
        git_commit TEXT,
        git_branch TEXT,
        retirements TEXT,  -- JSON
        state TEXT NOT NULL DEFAULT 'unfinished',  -- this and the rest are its Standing
        conclusion INTEGER,
        concluded INTEGER NOT NULL DEFAULT 0,
        successor TEXT,
        rewound TEXT  -- JSON
    )""",
    """CREATE TABLE replacements (
        id INTEGER PRIMARY KEY,
        old TEXT NOT NULL,  -- this and the next are tokens
        new TEXT NOT NULL,
        old_name TEXT NOT NULL,
        new_name TEXT NOT NULL,
        UNIQUE (old, new)
    )""",
    "CREATE INDEX by_successor ON replacements (new)",
    """CREATE TABLE mentions (
        session INTEGER NOT NULL,
        path TEXT NOT NULL,
        resolved INTEGER NOT NULL,  -- the path starts at the root
        lines BLOB,  -- if it changed the file, four bytes for each line that it wrote
        PRIMARY KEY (session, path, resolved)
    ) WITHOUT ROWID""",
    "INSERT INTO mentions SELECT *, NULL FROM old_mentions",
    "CREATE INDEX by_path ON mentions (path)",
    "CREATE INDEX unresolved ON mentions (session) WHERE NOT resolved",
    """CREATE TABLE conversations (
        user TEXT NOT NULL,
        conversation TEXT NOT NULL,
        saved_at TEXT NOT NULL,
        state TEXT NOT NULL,  -- its chains and its parent, as JSON
        UNIQUE (conversation, user)
    )""",
    """CREATE TABLE told (  -- the sessions that a conversation's context holds
        user TEXT NOT NULL,
        conversation TEXT NOT NULL,
        session INTEGER NOT NULL,
        saved_at TEXT NOT NULL,  -- after the key, or SQLite 3.40's check takes it for NULL
        PRIMARY KEY (conversation, user, session)
    ) WITHOUT ROWID""",
    "CREATE INDEX told_of ON told (session)",
    """CREATE TABLE followed (
        repository INTEGER NOT NULL,
        place TEXT NOT NULL,
        kind TEXT NOT NULL,
        state TEXT NOT NULL,  -- JSON: what is followed, and how far
        PRIMARY KEY (repository, place, kind)
    )""",
    """CREATE TABLE tombstones (  -- sources whose sessions were erased
        source TEXT NOT NULL,
        repository INTEGER NOT NULL,
        PRIMARY KEY (source, repository)
    ) WITHOUT ROWID""",
    # A session's id is not used again, even that of one which was erased.
    "UPDATE sqlite_sequence SET name = 'sessions' WHERE name = 'old_sessions'",
)
_AFTER_FORMAT_3 = (
    *(f"DROP TABLE old_{it}" for it in ("sessions", "checkouts", "mentions")),
    """CREATE UNIQUE INDEX live_names ON sessions (name, project, repository)
        WHERE trashed_at IS NULL""",
    "CREATE INDEX by_token ON sessions (token)",
    "CREATE INDEX by_recency ON sessions (repository, recency)",
    "CREATE INDEX by_project ON sessions (project, recency)",
    "CREATE INDEX by_author ON sessions (repository, author, recency) WHERE author IS NOT NULL",
    "CREATE INDEX by_folded_name ON sessions (folded_name) WHERE folded_name IS NOT NULL",
    "CREATE INDEX by_source ON sessions (source) WHERE source IS NOT NULL",
    "CREATE INDEX by_change ON sessions (repository, changed) WHERE changed IS NOT NULL",
)

_FORMAT_4 = (
    "ALTER TABLE sessions ADD COLUMN origin TEXT NOT NULL DEFAULT 'thoughts'",
    "ALTER TABLE sessions ADD COLUMN version TEXT",
    "DROP INDEX live_names",
    # The versions of a record share their name.
    """CREATE UNIQUE INDEX live_names
        ON sessions (name, project, repository, CASE WHEN source ISNULL THEN '' ELSE token END)
        WHERE trashed_at IS NULL""",
    "CREATE INDEX by_origin ON sessions (repository, origin, recency)",
    "ALTER TABLE mentions ADD COLUMN removed BLOB",
    """CREATE TABLE aliases (  -- each key by which a followed decision is known again
        key TEXT NOT NULL,
        repository INTEGER NOT NULL,
        source TEXT NOT NULL,
        PRIMARY KEY (key, repository)
    ) WITHOUT ROWID""",
    """CREATE TABLE authors (  -- the fingerprints in mentions.lines, to look them up
        line INTEGER NOT NULL,
        file INTEGER NOT NULL,  -- the CRC-32 of the path
        session INTEGER NOT NULL,
        PRIMARY KEY (line, file, session)
    ) WITHOUT ROWID""",
    "CREATE INDEX without_lines ON mentions (path) WHERE NOT ifnull(length(lines), 0)",
    """CREATE TABLE attentions (
        user TEXT NOT NULL,
        conversation TEXT NOT NULL,
        saved_at TEXT NOT NULL,
        state TEXT NOT NULL,  -- what its last prompt was about, as JSON
        UNIQUE (conversation, user)
    )""",
    *TO_ORIGINS,
)


def _move_sessions(db: Connection, upgrade: Upgrade) -> None:
    checkouts = db.execute("SELECT id, project, origin, main, birthmark FROM old_checkouts")
    stored: dict[int | str, Checkout] = {key: Checkout(*ties) for key, *ties in checkouts}
    kept = "id, project, name, token, owner, recency, trashed_at, conversation, title, author"
    kept += ", git_commit, git_branch"
    sessions = db.execute(
        f"SELECT coalesce(checkout, project), {kept} FROM old_sessions"
    ).fetchall()
    for home, _, project, *_ in sessions:  # format 1 knew of no checkouts
        stored.setdefault(home, upgrade.checkouts.get(project) or Checkout(project))
    repositories = upgrade.repositories_of(SqliteWriter(db), stored)
    db.executemany(
        f"INSERT INTO sessions (repository, folded_name, {kept}) VALUES ({'?, ' * 13}?)",
        [
            (repositories[home], None if row[4] else fold_name(row[2]), *row)
            for home, *row in sessions
        ],
    )
    db.execute(
        "UPDATE thoughts SET author = json_extract(details, '$.author')"
        """ WHERE instr(details, '"author"')"""
    )
    upgrade.unstated = db.execute("SELECT id, replaces, replaced_by FROM old_sessions").fetchall()


def _list_authors(db: Connection, _: Upgrade) -> None:
    written = db.execute("SELECT session, path, lines FROM mentions WHERE lines NOTNULL")
    for session, path, lines in written:
        SqliteWriter(db).move_authors(session, path, frozenset(), stored_lines(lines))


_STEPS: tuple[tuple[str | Callable[[Connection, Upgrade], None], ...], ...] = (
    _FORMAT_1,
    _FORMAT_2,
    (*_FORMAT_3, _move_sessions, *_AFTER_FORMAT_3),
    (*_FORMAT_4, _list_authors),
)
FORMAT = len(_STEPS)


def format_of(db: Connection) -> int:
    """0 for an empty database. Refuses one that is not ours to change."""
    application, version, objects = db.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if objects and application != APPLICATION_ID:
        foreign = UnusableStoreError("it is another program's database")
        raise foreign.advising(f"Move the file aside, {OTHER_FOLDER}")
    check_not_newer(version)
    return int(version) if objects else 0


def check_not_newer(version: int) -> None:
    if version > FORMAT:
        cause = f"it has the newer format {version}, and this thinkserver reads {FORMAT}"
        raise UnusableStoreError(cause).advising(f"Upgrade thinkserver, {OTHER_FOLDER}")


def migrate(db: Connection) -> None:
    """One transaction, which another process may have run first."""
    from thinkserver.thinking.transfer.upgrading import Upgrade

    listed = db.execute("SELECT DISTINCT project FROM sessions") if format_of(db) in (1, 2) else ()
    upgrade = Upgrade({name: inspect(stored_project(name)) for (name,) in list(listed)})  # runs git
    db.execute("BEGIN IMMEDIATE")
    if (version := format_of(db)) < FORMAT:
        for step in chain(*_STEPS[version:]):
            if isinstance(step, str):
                db.execute(step)
            else:
                step(db, upgrade)
        if version:
            upgrade.finish(SqliteWriter(db))
        db.execute(f"PRAGMA user_version = {FORMAT}")
    db.execute("COMMIT")
