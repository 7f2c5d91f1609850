"""The format on disk, as the steps that lead to it. docs/storage.md describes the result.

A 1.0.0 server never looks at the version again, and may go on writing for as long as it runs. So
`thoughts`, `branches` and `inherited` keep their columns, every new column of `sessions` may be
NULL, and whatever else must hold for all writers is a trigger.
"""

from collections.abc import Callable
from sqlite3 import Connection

from thinkserver.thinking.model.errors import UnusableStoreError
from thinkserver.thinking.model.store import fold_name
from thinkserver.thinking.projects.checkout import inspect
from thinkserver.thinking.projects.locating import stored_project

APPLICATION_ID = int.from_bytes(b"thnk", "big")
OTHER_FOLDER = "or choose another folder with --storage-dir."

_SESSION_INDEXES = (
    "CREATE UNIQUE INDEX live_names ON sessions (project, name) WHERE trashed_at IS NULL",
    "CREATE INDEX by_recency ON sessions (project, recency)",
)
_FORMAT_1 = (
    """CREATE TABLE sessions (
        id INTEGER PRIMARY KEY,
        project TEXT NOT NULL,
        name TEXT NOT NULL,
        token TEXT NOT NULL,
        owner TEXT,
        recency INTEGER NOT NULL DEFAULT 0,
        trashed_at TEXT
    )""",
    *_SESSION_INDEXES,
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
_FORMAT_2 = (
    "DROP TABLE sessions",
    """CREATE TABLE sessions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        project TEXT NOT NULL,
        name TEXT NOT NULL,
        token TEXT NOT NULL,
        owner TEXT,  -- the connection that the name was generated for
        recency INTEGER NOT NULL DEFAULT 0,  -- the id of one of its latest run of thoughts
        trashed_at TEXT,
        checkout INTEGER,
        folded_name TEXT,  -- of a chosen name
        conversation TEXT,
        title TEXT,
        author TEXT,
        git_commit TEXT,
        git_branch TEXT,
        replaces TEXT,
        replaced_by TEXT,
        retitled INTEGER  -- counters.changes when the title last changed
    )""",
    *_SESSION_INDEXES,
    "CREATE INDEX by_author ON sessions (project, author, recency) WHERE author IS NOT NULL",
    "CREATE INDEX by_folded_name ON sessions (project, folded_name) WHERE folded_name IS NOT NULL",
    "CREATE INDEX by_retitled ON sessions (project, retitled) WHERE retitled IS NOT NULL",
    "CREATE INDEX without_checkout ON sessions (project) WHERE checkout IS NULL",
    # A thought whose number is its position, as most are, is found by that.
    """CREATE INDEX renumbered ON thoughts (session, number, branch, position)
        WHERE number != position""",
    """CREATE TABLE checkouts (
        id INTEGER PRIMARY KEY,
        project TEXT NOT NULL,
        origin TEXT,
        main TEXT,
        birthmark TEXT
    )""",
    """CREATE TABLE mentions (
        session INTEGER NOT NULL,
        path TEXT NOT NULL,
        settled INTEGER NOT NULL,
        PRIMARY KEY (session, path, settled)
    ) WITHOUT ROWID""",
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
    # AUTOINCREMENT would do the same, at the price of a page more in every commit.
    """CREATE TRIGGER never_reuse_an_id AFTER INSERT ON thoughts
        WHEN new.id <= (SELECT highest_erased FROM counters) BEGIN
            UPDATE thoughts SET id = (SELECT highest_erased + 1 FROM counters) WHERE id = new.id;
        END""",
)


def _to_format_1(db: Connection) -> None:
    for statement in _FORMAT_1:
        db.execute(statement)


def _to_format_2(db: Connection) -> None:
    columns = "id, project, name, token, owner, recency, trashed_at"
    sessions = db.execute(f"SELECT {columns} FROM sessions").fetchall()
    drop_first_releases_index(db)
    for statement in _FORMAT_2:
        db.execute(statement)
    checkouts = {}
    for project in dict.fromkeys(row[1] for row in sessions):
        found = inspect(stored_project(project))
        values = (project, found.origin, found.main, found.clone_id)
        insert = "INSERT INTO checkouts VALUES (NULL, ?, ?, ?, ?)"
        checkouts[project] = db.execute(insert, values).lastrowid
    db.executemany(
        f"INSERT INTO sessions ({columns}, checkout, folded_name) VALUES (?,?,?,?,?,?,?,?,?)",
        [(*row, checkouts[row[1]], None if row[4] else fold_name(row[2])) for row in sessions],
    )


_MIGRATIONS: tuple[Callable[[Connection], None], ...] = (_to_format_1, _to_format_2)
FORMAT = len(_MIGRATIONS)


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
    """Each step is one transaction, and another process may have taken it first."""
    while format_of(db) < FORMAT:
        db.execute("BEGIN IMMEDIATE")
        if (version := format_of(db)) < FORMAT:
            _MIGRATIONS[version](db)
            db.execute(f"PRAGMA user_version = {version + 1}")
        db.execute("COMMIT")


def drop_first_releases_index(db: Connection) -> None:
    """1.0.0 keeps its words in the store's own file, and makes that index again if it runs on."""
    if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'search'").fetchone():
        db.execute("DROP TABLE search")
        # Pages that it freed earlier may still hold words. Using them all once wipes them.
        db.execute("CREATE TABLE filler (zeros BLOB)")
        while pages := min(10_000, db.execute("PRAGMA freelist_count").fetchone()[0]):
            db.execute("INSERT INTO filler VALUES (zeroblob(?))", (pages * 4096,))
        db.execute("DROP TABLE filler")
