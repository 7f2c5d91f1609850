"""How costs grow in PostgreSQL: `python -m conformance.bench.team`. Needs 8 GB of disk.

The product fills and indexes a first block of thoughts, and SQL then repeats its rows.
"""

import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack, closing
from itertools import product
from statistics import median

import msgspec
import psycopg

from conformance.bench import measuring
from conformance.bench.measuring import STEPS_PER_PROBLEM, print_table, round_trips
from conformance.client import THINKSERVER, Client, tool_request
from tests.team.postgres import scratch_server
from thinkserver.app import journal_for
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.session import Contents
from thinkserver.thinking.model.thought import Thought
from thinkserver.toolsets.options import Options

_SIZES = (100_000, 1_000_000)
_BLOCK = 10_000
_SESSIONS = _BLOCK // STEPS_PER_PROBLEM
PROJECT = "bench"
_MOST_GROWTH = 1.3
_BOUNDED = ("An ordinary step", "An opening step, with `related`", "Resume")
_QUERIES = {
    "Resume": tool_request("resume_thinking", {}),
    "Search, a common word": tool_request("search_thoughts", {"query": measuring.COMMON_WORD}),
}

# For each table, the columns that differ in the nth repetition.
_SHIFTED = {
    "sessions": {
        "id": f"id + n * {_SESSIONS}",
        "recency": f"recency + n * {_BLOCK}",
        "name": "name || '-' || n",
        "token": "token || '-' || n",
        "name_digest": "uuid_send(gen_random_uuid())",
        "folded_digest": "uuid_send(gen_random_uuid())",
    },
    "thoughts": {"id": f"id + n * {_BLOCK}", "session": f"session + n * {_SESSIONS}"},
    "indexed_sessions": {"session": f"session + n * {_SESSIONS}"},
    "documents": {"session": f"session + n * {_SESSIONS}"},
    "postings": {"block": f"block + (n::bigint * {_SESSIONS} << 26)"},
}


def fill(url: str, size: int) -> int:
    """All in one project. Returns the database's size in bytes."""
    thoughts = [msgspec.convert(step, Thought) for step in measuring.steps(_BLOCK)]
    with closing(journal_for(Options(toolsets=(), project=Project(PROJECT), store=url))) as journal:
        for at in range(0, _BLOCK, STEPS_PER_PROBLEM):
            journal.load(f"session-{at}", Contents(thoughts[at : at + STEPS_PER_PROBLEM]))
        journal.search(measuring.COMMON_WORD, 1)
    with psycopg.connect(url, autocommit=True, options="-c search_path=thinkserver") as db:
        _repeat(db, size // _BLOCK)
        db.execute("VACUUM ANALYZE")  # as autovacuum would have, while a store grew
        db.execute("CHECKPOINT")
        (row,) = db.execute("SELECT count(*), pg_database_size(current_database()) FROM thoughts")
    assert row[0] == size
    return int(row[1])


def _repeat(db: psycopg.Connection, times: int) -> None:
    query = "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'postings_pkey'"
    ((key,),) = db.execute(query)
    db.execute("ALTER TABLE postings DROP CONSTRAINT postings_pkey")  # quicker to build afterwards
    for table, shifted in _SHIFTED.items():
        columns = [each.name for each in db.execute(f"TABLE {table} LIMIT 0").description or ()]
        values = ", ".join(shifted.get(name, name) for name in columns)
        db.execute(
            f"INSERT INTO {table} OVERRIDING SYSTEM VALUE SELECT copy.*"
            f" FROM generate_series(1, {times - 1}) n, LATERAL (SELECT {values} FROM {table}"
            " OFFSET 0) copy"
        )
    db.execute("SET maintenance_work_mem = '1GB'")
    db.execute(f"ALTER TABLE postings ADD {key}")
    totals = ", ".join(f"{it} = {it} * {times}" for it in ("sessions", "thoughts", "terms"))
    db.execute(f"UPDATE indexed_repositories SET {totals}")
    for table in ("sessions", "thoughts"):
        db.execute(f"SELECT setval('{table}_id_seq', max(id)) FROM {table}")


def _calls() -> list[tuple[str, bytes]]:
    calls = []
    for at, step in enumerate(measuring.thought_requests(50 * STEPS_PER_PROBLEM)):
        calls.append((_BOUNDED[0] if at % STEPS_PER_PROBLEM else _BOUNDED[1], step))
        if at % STEPS_PER_PROBLEM == STEPS_PER_PROBLEM - 1:
            calls += list(_QUERIES.items()) * 3
    return calls


def main() -> int:
    """The two sizes take turns call by call, so that a busy moment on the machine hits both."""
    samples = {size: defaultdict[str, list[float]](list) for size in _SIZES}
    with scratch_server() as server, ExitStack() as stack:
        clients, stored = {}, []
        for size in _SIZES:
            url = server.new_database()
            stored.append(f"{fill(url, size) / 1e6:,.0f}")
            command = [THINKSERVER, "--store", url, "--project", PROJECT]
            clients[size] = stack.enter_context(Client(command, subprocess.DEVNULL))
        for (name, call), size in product(_calls(), _SIZES):
            samples[size][name] += round_trips(clients[size], [call])
    rows, ratios = [], {}
    for name in samples[_SIZES[0]]:
        small, large = (median(samples[size][name]) for size in _SIZES)
        ratios[name] = large / small
        rows.append([name, f"{small * 1e3:.1f}", f"{large * 1e3:.1f}", f"{ratios[name]:.2f}"])
    rows.append(["The database, with its word index (MB)", *stored, ""])
    print_table(["median (ms)", *(f"{size:,} thoughts" for size in _SIZES), "ratio"], rows)
    return 0 if all(ratios[name] <= _MOST_GROWTH for name in _BOUNDED) else 1


if __name__ == "__main__":
    sys.exit(main())
