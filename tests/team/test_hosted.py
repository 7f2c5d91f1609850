"""A database as a company has it: pooled, replicated, full, and with roles that only read."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from itertools import islice

import pytest

from tests.support import COMMAND, commit, listed, make_repository, output, run, step
from tests.team.postgres import pooler
from tests.team.support import Client, connect, sql
from tests.web.conftest import ui  # noqa: F401 - a fixture

pytestmark = pytest.mark.team


def role(url, rights=""):
    """The URL for a new one, with the grants that the manual gives a reader."""
    name = f"reader_{url.rpartition('/')[2]}"
    sql(
        url,
        f"CREATE ROLE {name} LOGIN PASSWORD 'x' {rights};"
        f" GRANT USAGE ON SCHEMA thinkserver TO {name};"
        f" GRANT SELECT ON ALL TABLES IN SCHEMA thinkserver TO {name}",
    )
    return f"postgresql://{name}:x@{url.partition('@')[2]}"


def test_everything_works_behind_a_transaction_pooler(start, url, project):
    commit(make_repository(project), {"cache.py": ""})
    with pooler(url, connections=2) as pooled:
        hosts = [start("--store", pooled) for _ in range(2)]
        for turn in range(8):
            for host in hosts:
                host.decide(f"s{turn}{id(host)}", "Is cache.py slow?", "Use Redis.")
                assert "Use Redis." in host.text("search_thoughts", query="redis")
        assert "16 sessions" in output("prune", "--older-than", "0s", "--yes", "--store", pooled)


def test_a_role_that_may_only_select_reads_everything(start, ui, url, project):  # noqa: F811
    commit(make_repository(project), {"cache.py": ""})
    host = start("--store", url)
    host.decide("old", "Is cache.py slow?", "Use Redis.", title="Walrus")
    output("search", "redis", "--store", url)
    output("rename", "old", "Zebra", "--store", url)
    output("import", "-", "--session", "new", "--store", url, stdin=json.dumps([step("Redis!")]))
    assert sql(url, "SELECT count(*) FROM sessions WHERE unindexed") == [2]
    reader = role(url)

    def found(store):
        runs = (run("search", it, "--store", store).stdout for it in ("redis", "zebra", "walrus"))
        return [it for it in runs if it]

    as_reader = found(reader)
    assert "Redis!" in ui("--store", reader).get("/?q=redis")
    assert (len(as_reader), as_reader) == (2, found(url))
    assert list(listed("--store", reader)) == ["new", "old"]
    for command in (("show", "old"), ("why", "cache.py"), ("export", "old")):
        assert "Use Redis." in output(*command, "--store", reader)
    assert "permission denied" in run("note", "Mine.", "--store", reader).stderr
    command = [COMMAND, "watch", "--json", "--store", reader]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watch:
        try:
            assert b"Watching" in watch.stderr.readline()
            host.think("Heard.")
            assert json.loads(watch.stdout.readline())["thought"] == "Heard."
        finally:
            watch.kill()


def test_a_held_lock_leaves_a_replica_its_connections(replica, url, issuer):
    server = replica(url)
    clients = [Client(issuer.token(sub=f"user{number}")) for number in range(16)]
    elsewhere = Client(issuer.token(), "beta")
    clients[0].think(server, sessionId="held")
    with ThreadPoolExecutor(len(clients)) as pool, connect(url) as db:
        with db.transaction():
            db.execute("SELECT FROM sessions FOR UPDATE")
            sent = step("Blocked.", 2, sessionId="held")
            calls = [pool.submit(it.result, server, "sequentialthinking", **sent) for it in clients]
            for call in islice(as_completed(calls), 8):
                assert "another writer kept the session locked" in str(call.result())
            elsewhere.think(server)
        assert [call for call in calls if not call.result()["isError"]]


def test_a_full_server_is_not_called_unreachable(url, project):
    output("sessions", "--store", url)
    limited = role(url, "CONNECTION LIMIT 1")
    with closing(connect(limited)):
        said = run("sessions", "--store", limited).stderr
    assert "the database refused the connection: too many connections" in said


def test_a_publication_of_all_tables_hinders_nothing(start, url, project):
    sql(url, "CREATE PUBLICATION everything FOR ALL TABLES")
    host = start("--store", url)
    host.decide("old", "One.", conversation="c")
    host.decide("new", "Two.", replaces="old")
    assert "Two." in host.text("search_thoughts", query="two")
    assert "2 sessions" in output("prune", "--older-than", "0s", "--yes", "--store", url)
