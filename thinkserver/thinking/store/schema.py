"""The format on disk. docs/storage.md describes it; a change needs a version and a migration."""

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"thnk", "big")

STATEMENTS = (
    """CREATE TABLE sessions (
        id INTEGER PRIMARY KEY,
        project TEXT NOT NULL,
        name TEXT NOT NULL,
        token TEXT NOT NULL,
        owner TEXT,  -- the connection that the name was generated for
        recency INTEGER NOT NULL DEFAULT 0,  -- the id of one of its latest run of thoughts
        trashed_at TEXT
    )""",
    "CREATE UNIQUE INDEX live_names ON sessions (project, name) WHERE trashed_at IS NULL",
    "CREATE INDEX by_recency ON sessions (project, recency)",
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
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
