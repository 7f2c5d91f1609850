"""The schema, as the steps that lead to it. docs/team.md says what an upgrade does.

A column whose name ends in `digest` holds `text.digest` of the names that it is looked up by.
"""

import os

from thinkserver.stores.postgres.connection import LONG_WORK_SECONDS, Connection
from thinkserver.stores.postgres.text import digest
from thinkserver.stores.postgres.writer import PostgresWriter
from thinkserver.stores.rows import TO_ORIGINS
from thinkserver.thinking.model.errors import UnusableStoreError
from thinkserver.thinking.model.project import Checkout
from thinkserver.thinking.transfer.upgrading import Upgrade

SCHEMA = "thinkserver"
WORDS_VERSION = 2
"""What the word index was built with. A new `words.VERSION` needs a step that empties it."""

_OLDEST_SERVER = 14
_OTHER_DATABASE = "Choose another database with --store."

# Less its word index, and what the next format builds or sets anew.
_FORMAT_1 = """
    CREATE TABLE store (
        format integer NOT NULL,
        shared_key bytea  -- with which replicas sign what they hand to clients
    );
    CREATE TABLE commits (  -- counted in many rows, so that writers do not wait for each other
        slot integer PRIMARY KEY,
        count bigint NOT NULL
    );

    CREATE TABLE checkouts (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        project text NOT NULL,
        origin text,
        main text,
        birthmark text
    );
    CREATE INDEX ON checkouts USING hash (project);
    CREATE INDEX ON checkouts USING hash (origin);
    CREATE INDEX ON checkouts USING hash (main);
    CREATE INDEX ON checkouts USING hash (birthmark);

    CREATE TABLE sessions (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        project text NOT NULL,
        name text NOT NULL,
        token text NOT NULL,
        checkout bigint,
        owner text,  -- the connection that the name was generated for
        conversation text,
        title text,
        author text,
        git_commit text,
        git_branch text,
        replaces text,
        replaced_by text,
        trashed_at text,
        recency bigint NOT NULL DEFAULT 0,  -- this and the next three are its last thought's
        last bigint NOT NULL DEFAULT 0,
        updated_at text NOT NULL DEFAULT '',
        concluded boolean NOT NULL DEFAULT false,
        unindexed boolean NOT NULL DEFAULT true,  -- the word index may lag behind it
        project_digest bytea NOT NULL,
        name_digest bytea NOT NULL,
        folded_digest bytea,  -- of a chosen name
        author_digest bytea  -- of the author
    );
    CREATE INDEX trashed_names ON sessions (name_digest) WHERE trashed_at IS NOT NULL;
    CREATE INDEX by_folded_name ON sessions (folded_digest) WHERE folded_digest IS NOT NULL;
    CREATE INDEX by_recency ON sessions (project_digest, recency);

    CREATE TABLE thoughts (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        session bigint NOT NULL,
        position bigint NOT NULL,
        number bigint NOT NULL,
        revises bigint,  -- a position
        concludes boolean NOT NULL,
        forks boolean NOT NULL,  -- it names both a branch and the thought that it starts from
        branch text,
        timestamp text NOT NULL,
        details text NOT NULL,  -- the thought as JSON, less its text and timestamp
        text text NOT NULL
    );
    CREATE UNIQUE INDEX in_order ON thoughts (session, position);
    CREATE INDEX branched ON thoughts (session, position) WHERE branch IS NOT NULL;
    CREATE INDEX revisions ON thoughts (session, revises) WHERE revises IS NOT NULL;
    CREATE INDEX conclusions ON thoughts (session, position) WHERE concludes;
    CREATE INDEX renumbered ON thoughts (session, number) WHERE number <> position;

    CREATE TABLE branches (
        session bigint,
        name_digest bytea,
        name text NOT NULL,
        status text NOT NULL,
        origin bigint,  -- this and the next two are positions
        head bigint NOT NULL,
        first bigint NOT NULL,
        parent text,  -- NULL is the main line
        PRIMARY KEY (session, name_digest)
    );
    CREATE TABLE mentions (
        session bigint,
        path_digest bytea,
        path text COLLATE "C" NOT NULL,
        settled boolean,
        PRIMARY KEY (session, path_digest, settled)
    );
    CREATE TABLE visits (  -- the sessions that a conversation or a client has written to
        session bigint,
        visitor_digest bytea,
        recency bigint NOT NULL,
        PRIMARY KEY (session, visitor_digest)
    );
    CREATE INDEX by_visitor ON visits (visitor_digest, recency);
    CREATE TABLE inherited (address_digest bytea PRIMARY KEY);
"""
_FORMAT_2 = """
    ALTER TABLE store REPLICA IDENTITY FULL;  -- or a publication of all tables refuses updates
    CREATE TABLE repositories (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
    ALTER TABLE checkouts RENAME birthmark TO clone_id;
    ALTER TABLE checkouts ADD repository bigint;
    ALTER TABLE sessions
        ADD repository bigint,
        ADD recalled_at text,
        ADD source text COLLATE "C",
        ADD retirements text,  -- JSON
        ADD state text NOT NULL DEFAULT 'unfinished',  -- from here on, its Standing
        ADD conclusion bigint,
        ADD successor text,
        ADD rewound text;  -- JSON
    DROP INDEX IF EXISTS live_names, by_author, unindexed;
    ALTER INDEX by_recency RENAME TO by_project;
    CREATE INDEX by_token ON sessions (token);
    CREATE INDEX by_source ON sessions (source) WHERE source IS NOT NULL;
    ALTER TABLE thoughts ADD author text;
    GRANT SELECT ON SEQUENCE thoughts_id_seq TO PUBLIC;  -- feed.py reads it, and it is no table
    CREATE TABLE replacements (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        old text NOT NULL,  -- this and the next are tokens
        new text NOT NULL,
        old_name text NOT NULL,
        new_name text NOT NULL,
        UNIQUE (old, new)
    );
    CREATE INDEX ON replacements (new);
    ALTER TABLE mentions RENAME settled TO resolved;
    ALTER TABLE mentions ADD lines bytea;  -- if it changed the file, four bytes for each it wrote
    CREATE INDEX by_path ON mentions (left(path, 500));
    CREATE INDEX by_file ON mentions (path_digest, session);
    CREATE INDEX unresolved ON mentions (session) WHERE NOT resolved;
    CREATE TABLE conversations (
        digest bytea PRIMARY KEY,
        saved_at text NOT NULL,
        state text  -- its chains and its parent, as JSON
    );
    CREATE TABLE told (  -- the sessions that a conversation's context holds
        digest bytea,
        session bigint,
        saved_at text NOT NULL,
        PRIMARY KEY (digest, session)
    );
    CREATE INDEX ON told (session);
    CREATE TABLE followed (
        repository bigint,
        place_digest bytea,
        kind text,
        state text NOT NULL,  -- JSON: what is followed, and how far
        PRIMARY KEY (repository, place_digest, kind)
    );
    CREATE TABLE tombstones (  -- sources whose sessions were erased
        source text,
        repository bigint,
        PRIMARY KEY (source, repository)
    );

    -- The word index, which word_index.py explains.
    DROP TABLE IF EXISTS erased, indexed_projects, indexed_sessions, documents, postings;
    CREATE TABLE erased (  -- until its words are out of the index
        session bigint PRIMARY KEY,
        repository bigint NOT NULL
    );
    CREATE TABLE indexed_repositories (
        repository bigint PRIMARY KEY,
        sessions bigint NOT NULL,
        thoughts bigint NOT NULL,
        terms bigint NOT NULL
    );
    CREATE TABLE indexed_sessions (
        session bigint PRIMARY KEY,
        repository bigint NOT NULL,
        last bigint NOT NULL,
        length bigint NOT NULL,
        heading text
    );
    CREATE INDEX ON indexed_sessions (repository, session);
    CREATE TABLE documents (
        session bigint,
        position bigint,
        terms text NOT NULL,
        PRIMARY KEY (session, position)
    );
    CREATE TABLE postings (
        repository bigint,
        block bigint,
        bits bigint NOT NULL,
        term text COLLATE "C",
        PRIMARY KEY (repository, term, block) INCLUDE (bits)
    );
"""
_AFTER_FORMAT_2 = """
    ALTER TABLE checkouts ALTER repository SET NOT NULL;
    ALTER TABLE sessions ALTER repository SET NOT NULL,
        DROP checkout, DROP replaces, DROP replaced_by;
    CREATE UNIQUE INDEX live_names ON sessions (name_digest, project_digest, repository)
        WHERE trashed_at IS NULL;
    CREATE INDEX by_recency ON sessions (repository, recency);
    CREATE INDEX by_author ON sessions (repository, author_digest, recency);
    CREATE INDEX unindexed ON sessions (repository, id) WHERE unindexed;
"""


_FORMAT_3 = """
    ALTER TABLE sessions ADD origin text NOT NULL DEFAULT 'thoughts', ADD version text;
    DROP INDEX live_names;
    CREATE UNIQUE INDEX live_names ON sessions (  -- the versions of a record share their name
        name_digest, project_digest, repository, (CASE WHEN source ISNULL THEN '' ELSE token END)
    ) WHERE trashed_at IS NULL;
    CREATE INDEX by_origin ON sessions (repository, origin, recency);
    ALTER TABLE mentions ADD removed bytea;
    CREATE INDEX without_lines ON mentions (path_digest, session) WHERE coalesce(lines, '') = '';

    CREATE TABLE aliases (  -- each key by which a followed decision is known again
        key text COLLATE "C",
        repository bigint,
        source text NOT NULL,
        PRIMARY KEY (key, repository)
    );
    CREATE TABLE authors (  -- the fingerprints in mentions.lines, to look them up
        line bigint,
        path_digest bytea,
        session bigint,
        PRIMARY KEY (line, path_digest, session)
    );
    INSERT INTO authors SELECT DISTINCT get_byte(lines, at) + (get_byte(lines, at + 1) << 8)
            + (get_byte(lines, at + 2) << 16) + (get_byte(lines, at + 3)::bigint << 24),
            path_digest, session
        FROM mentions, generate_series(0, length(lines) - 4, 4) at;
    CREATE TABLE attentions (
        digest bytea PRIMARY KEY,
        saved_at text NOT NULL,
        state text NOT NULL  -- what its last prompt was about, as JSON
    );
"""


def _to_format_1(db: Connection, _: Upgrade) -> None:
    if not db.one("SELECT true FROM pg_namespace WHERE nspname = %s", SCHEMA):
        db.run(f"CREATE SCHEMA {SCHEMA}")  # IF NOT EXISTS would need the right to, even so
    db.run(_FORMAT_1)
    db.run("INSERT INTO store VALUES (0, %s)", os.urandom(32))


def _to_format_2(db: Connection, upgrade: Upgrade) -> None:
    db.run(_FORMAT_2)
    checkouts = db.all("DELETE FROM checkouts RETURNING id, project, origin, main, clone_id")
    stored: dict[int | str, Checkout] = {key: Checkout(*ties) for key, *ties in sorted(checkouts)}
    sessions = db.all("SELECT id, checkout, project, author, replaces, replaced_by FROM sessions")
    for _, key, project, *_ in sessions:
        stored.setdefault(key or project, Checkout(project, project))
    repositories = upgrade.repositories_of(PostgresWriter(db), stored)
    db.cursor().executemany(
        "UPDATE sessions SET repository = %s, author_digest = %s, unindexed = true,"
        " concluded = false WHERE id = %s",
        [
            (repositories[checkout or project], author and digest(author), key)
            for key, checkout, project, author, *_ in sessions
        ],
    )
    # As text, because `json` refuses the escape of a NUL, which a tag may hold.
    db.run(
        r"UPDATE thoughts SET author = replace(details, '\u0000', '\ufffd')::json ->> 'author'"
        """ WHERE strpos(details, '"author"') > 0"""
    )
    db.run(_AFTER_FORMAT_2)
    upgrade.unstated = [(row[0], *row[4:]) for row in sessions]


def _to_format_3(db: Connection, _: Upgrade) -> None:
    for statement in (_FORMAT_3, *TO_ORIGINS):
        db.run(statement)


_MIGRATIONS = (_to_format_1, _to_format_2, _to_format_3)
FORMAT = len(_MIGRATIONS)


def format_of(db: Connection) -> int:
    """0 where there is nothing yet. Refuses a database that is not ours to change."""
    if db.info.server_version // 10_000 < _OLDEST_SERVER:
        old = UnusableStoreError(f"the server is older than PostgreSQL {_OLDEST_SERVER}")
        raise old.advising(_OTHER_DATABASE)
    if (encoding := db.info.parameter_status("server_encoding")) != "UTF8":
        narrow = UnusableStoreError(f"the database's encoding is {encoding}, and not UTF8")
        raise narrow.advising("Make one with: createdb --encoding UTF8 --template template0")
    tables = {
        it for (it,) in db.all("SELECT tablename FROM pg_tables WHERE schemaname = %s", SCHEMA)
    }
    if not tables:
        return 0
    query = f"SELECT (to_jsonb(store) -> 'format')::integer FROM {SCHEMA}.store"
    version: int | None = "store" in tables and db.one(query)
    if not version:
        foreign = UnusableStoreError(f"the schema {SCHEMA} is another program's")
        raise foreign.advising(_OTHER_DATABASE)
    if version > FORMAT:
        cause = f"it has the newer format {version}, and this thinkserver reads {FORMAT}"
        raise UnusableStoreError(cause).advising("Upgrade thinkserver.")
    return version


def migrate(db: Connection) -> None:
    """One transaction, which another process may have run first."""
    db.silence, upgrade = LONG_WORK_SECONDS, Upgrade()
    db.run(f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL search_path = {SCHEMA}")
    db.take_lock("migration")
    if (version := format_of(db)) < FORMAT:
        for step in _MIGRATIONS[version:]:
            step(db, upgrade)
        upgrade.finish(PostgresWriter(db))
        db.run("UPDATE store SET format = %s", FORMAT)
    db.run("COMMIT")
