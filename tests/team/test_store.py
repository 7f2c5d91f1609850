"""What PostgreSQL needs beyond the contract that all stores share."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from tests.team.support import connect, sql, until
from thinkserver.thinking import corrections
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.deadline import DEFAULT_DEADLINE as DEADLINE
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import StoreError
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import About, Address, Contents
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects.checkout import inspect
from thinkserver.thinking.recording.steps import Step
from thinkserver.thinking.recording.writing import Edit
from thinkserver.thinking.text import words
from thinkserver.thinking.transfer.loading import load

pytestmark = pytest.mark.team

SCOPE = Scope(Project("p"))


@pytest.fixture
def open_store():
    from thinkserver.stores.postgres.store import PostgresStore

    with ExitStack() as stack:
        yield lambda url: stack.enter_context(closing(PostgresStore(url)))


@pytest.fixture
def store(open_store, url):
    return open_store(url)


@pytest.fixture
def journal(store):
    return Journal(store, SCOPE)


def chain(*texts):
    return Contents([Thought(text, at, len(texts)) for at, text in enumerate(texts, 1)])


def extend(writer, scope, address, contents):
    load(Edit(writer, scope, inspect(scope.project)), address, contents, {}, "extend")


def heard(journal, cursor):
    found, cursor, _ = journal.recorded_after(cursor)
    return [entry.thought.text for _, entry in found], cursor


def test_many_may_create_the_schema_at_once(open_store, url):
    stores = [open_store(url) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda store: store.shared_key(), stores))) == 1


def test_the_index_was_built_with_todays_words():
    from thinkserver.stores.postgres.migrations import WORDS_VERSION

    assert WORDS_VERSION == words.VERSION


@pytest.mark.parametrize("watching_first", [True, False])
def test_a_thought_that_commits_out_of_order_is_heard_and_found(store, journal, watching_first):
    _, cursor = heard(journal, None)
    with store.write(DEADLINE) as slow:
        extend(slow, SCOPE, Address("p", "slow"), chain("early"))
        journal.load("quick", chain("late"))
        texts, cursor = heard(journal, cursor if watching_first else None)
        assert texts == ["late"] * watching_first
        for _ in range(3):
            texts, cursor = heard(journal, cursor)
            assert texts == journal.search("early", 5) == []
    texts, cursor = heard(journal, cursor)
    assert texts == ["early"]
    assert heard(journal, cursor)[0] == []
    assert len(journal.search("early late", 5)) == 2


def test_a_cursor_forgets_the_ids_that_never_came(store, journal):
    _, cursor = heard(journal, None)
    for number in range(5):
        with store.write(DEADLINE) as writer:
            extend(writer, SCOPE, Address("p", "lost"), chain("never"))
            writer.db.run("ROLLBACK; BEGIN; SET LOCAL search_path = thinkserver")
        journal.load(str(number), chain("kept"))
    texts, with_gaps = heard(journal, cursor)
    assert texts == ["kept"] * 5
    until(lambda: heard(journal, with_gaps) == ([], "[10,[]]"))


def test_names_may_be_longer_than_an_index_entry(store):
    long = "".join(chr(0x20000 + at * 7919 % 40_000) for at in range(1024))
    journal = Journal(store, Scope(Project(long), long, long))
    journal.load(long, Contents([Thought(long, 1, 1, branch=long)], About(long), (long,)))
    assert list(journal.sessions(written_by=journal.scope.conversation_key).values()) == [long]
    assert [hit.entry.thought.branch for hit in journal.search(long[:9], 5)] == [long]


def test_the_escape_character_itself_comes_back_and_a_cut_counts_characters(store, journal):
    text = "\1\0\1\2\1\1\0"
    key = journal.load("s", chain(text)).after.key
    with store.read(DEADLINE) as reader:
        for length in range(9):
            assert reader.rows(key, 1, 1, length)[0].thought.text == text[:length]


def test_the_index_takes_long_sessions_in_slices(store, journal):
    key = journal.load("long", chain(*(f"all w{at % 7}" for at in range(400)))).after.key
    journal.load("large", chain(*["all " + "filler " * 140_000] * 4))
    for number in range(150):
        journal.load(str(number), chain("all"))
    corrections.rename(journal, "long", "w3 title")
    with store.words((journal.session("long").repository,), DEADLINE) as index:
        assert len(index.holding([["all"]], 1000)[0]) == index.size().thoughts == 554
        assert index.holding([["w3", "all"]], 99) == [[(key, at) for at in range(396, 0, -7)]]
        terms = ["w3", "absent", "all"]
        assert index.holding([[it] for it in terms], 60) == [
            index.holding([[it]], 60)[0] for it in terms
        ]


def test_erasing_leaves_no_row_with_its_words(journal, url):
    session = journal.load("s", Contents(chain("zebra").thoughts, About("zebra"))).after
    assert journal.search("zebra", 5)
    journal.erase([session])
    journal.scrub()
    for table in sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'thinkserver'"):
        assert "zebra" not in str(sql(url, f"SELECT row::text FROM {table} row"))


def test_two_successors_that_are_cleared_at_once_leave_the_old_decision_standing(store):
    def clear(name):
        Journal(store, SCOPE).clear(Address("p", name))

    for turn in map(str, range(10)):
        journal = Journal(store, SCOPE)
        for name, replaces in (("old", None), ("a", f"old{turn}"), ("b", f"old{turn}")):
            journal.record(Step([Thought("Decided", 1, 1)], name + turn, replaces=replaces))
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(clear, ["a" + turn, "b" + turn]))
        assert journal.session(f"old{turn}").state == "concluded"


def test_only_writers_of_one_session_wait_for_each_other(store, journal):
    impatient = journal.seen_by(SCOPE, Deadline(lock_wait=0))
    journal.load("s", chain("one"))
    with store.write(DEADLINE) as writer:
        writer.tails(Address("p", "s"))
        impatient.load("t", chain("two"))
        with pytest.raises(StoreError, match="another writer"):
            impatient.load("s", chain("three"))


def test_a_server_that_never_greets_is_given_up_on(open_store):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        store = open_store(f"postgresql://127.0.0.1:{silent.getsockname()[1]}/none")
        with pytest.raises(StoreError, match="the database cannot be reached"):
            Journal(store, SCOPE).load("s", chain("one"))


def test_racing_to_start_replace_and_clear_a_session_loses_no_thought(journal, url):
    def work(number):
        if number % 4 == 0:
            journal.clear(Address("p", "s"))
        else:
            journal.load("s", chain(str(number)), "replace" if number % 4 == 1 else "extend")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(200)))
    assert sql(url, "SELECT text::int FROM thoughts ORDER BY 1") == [
        number for number in range(200) if number % 4
    ]
    journal.verify()


def test_a_frozen_server_is_given_up_on(journal, url):
    journal.load("s", chain("one"))
    query = "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
    (backend,) = sql(url, f"{query} AND application_name = 'thinkserver'")
    os.kill(backend, signal.SIGSTOP)
    try:
        with pytest.raises(StoreError, match=r"not recorded: .* did not answer"):
            journal.record(Step([Thought("two", 2, 2)], "s", by_numbers=False))
    finally:
        os.kill(backend, signal.SIGCONT)
    assert journal.record(Step([Thought("two", 2, 2)], "s", by_numbers=False)).tail.last == 2


def test_a_running_server_notices_a_newer_format(journal, url):
    journal.load("s", chain("one"))
    sql(url, "UPDATE store SET format = format + 1")
    with pytest.raises(StoreError, match="it has the newer format 4"):
        journal.load("s", chain("two"))


def test_a_database_that_cannot_serve_is_left_alone(open_store, postgres, url):
    sql(url, "CREATE SCHEMA thinkserver; CREATE TABLE store (shelves int)")
    narrow = postgres.new_database("ENCODING 'LATIN1' TEMPLATE template0")
    for each, cause in ((url, "another program's"), (narrow, "encoding is LATIN1")):
        with pytest.raises(StoreError, match=cause):
            open_store(each).verify(DEADLINE)


def test_a_role_that_owns_only_the_schema_is_enough(open_store, url):
    with connect(url) as db:
        db.execute("CREATE ROLE modest LOGIN PASSWORD 'x' CONNECTION LIMIT 3")
        db.execute("CREATE SCHEMA thinkserver AUTHORIZATION modest")
    journal = Journal(open_store(f"postgresql://modest:x@{url.partition('@')[2]}"), SCOPE)
    with ThreadPoolExecutor(8) as pool:  # more than the role may connect
        list(pool.map(lambda at: journal.load(str(at), chain("one")), range(80)))
    assert journal.projects() == {"p": 80}


def test_calls_share_the_connections_that_a_full_server_leaves(open_store, own_postgres):
    """It says so in other words than to a role at its limit, and they differ by version."""
    url = own_postgres.new_database()
    sql(url, "ALTER SYSTEM SET max_connections = 5")
    sql(url, "CREATE ROLE few LOGIN PASSWORD 'x'; CREATE SCHEMA thinkserver AUTHORIZATION few")
    own_postgres.run("pg_ctl", "restart", "--wait", "-D", "data", "-l", "log")
    store = open_store(f"postgresql://few:x@{url.partition('@')[2]}")
    journal = Journal(store, SCOPE)
    with ThreadPoolExecutor() as pool:
        with store.read(DEADLINE), store.read(DEADLINE):
            third = pool.submit(journal.projects)
            until(lambda: third.done() or own_postgres.log().count("slots are reserved") > 1)
        assert third.result() == {}


def test_a_dump_restores_into_another_cluster(open_store, own_postgres, journal, url):
    journal.load("s", chain("indexed"))
    assert journal.search("indexed", 5)
    journal.load("t", chain("unindexed"))
    elsewhere = own_postgres.new_database()
    own_postgres.run("pg_dump", "--format=custom", "--schema=thinkserver", "--file=dump", url)
    own_postgres.run("pg_restore", "--no-owner", f"--dbname={elsewhere}", "dump")
    restored = Journal(open_store(elsewhere), SCOPE)
    _, cursor = heard(restored, None)
    restored.load("u", chain("new"))
    assert heard(restored, cursor)[0] == ["new"]
    assert len(restored.search("indexed unindexed new", 5)) == 3
