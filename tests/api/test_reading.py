import pytest

import thinkserver
from tests.api.support import in_asyncio
from tests.support import step


@in_asyncio
async def test_what_a_connection_thought_is_read_back():
    server = thinkserver.create_server()
    journal = server.journal()
    assert (journal.sessions(), journal.search("cache")) == ([], [])
    async with server.connect() as connection:
        assert (
            journal.resume()
            == (await connection.call_tool("resume_thinking"))["content"][0]["text"]
        )
        for arguments in (
            step("The export is slow.", 1),
            step("Blame the cache.", 2),
            step("It is a missing index.", 3, revisesThought=2),
            step("Add the index.", 4, nextThoughtNeeded=False),
        ):
            await connection.call_tool("sequentialthinking", arguments)
        resumed = (await connection.call_tool("resume_thinking"))["content"][0]["text"]
    (session,) = journal.sessions()
    assert (session.conclusion, session.state) == ("Add the index.", "concluded")
    assert session.title.startswith("The export is slow")
    assert journal.resume() == journal.resume(session.name) == resumed
    transcript = journal.transcript(session.name)
    links = [(each.position, each.revises, each.superseded_by) for each in transcript.thoughts]
    assert links == [(1, None, None), (2, None, 3), (3, 2, None), (4, None, None)]
    (hit,) = journal.search("cache")
    assert (hit.session, hit.position, hit.text) == (session.name, 2, "Blame the cache.")
    assert not hit.stands


def test_a_hosts_store_is_read_with_no_server(start, storage):
    with thinkserver.open_journal(storage_dir=storage) as journal:
        assert (journal.sessions(), storage.exists()) == ([], False)
        host = start()
        for name in ("older", "newer"):
            host.think(f"The {name} plan", sessionId=name)
        assert [each.name for each in journal.sessions()] == ["newer", "older"]
        assert [each.name for each in journal.sessions(limit=1)] == ["newer"]
        assert [hit.session for hit in journal.search("plan", session="older")] == ["older"]
        for bad in (journal.transcript, journal.resume):
            with pytest.raises(ValueError, match='no session "missing"'):
                bad("missing")
        with pytest.raises(ValueError, match="limit"):
            journal.search("plan", limit=0)
    with thinkserver.open_journal(storage_dir=storage, project="another") as journal:
        assert journal.sessions() == []


def test_a_store_that_cannot_be_read_is_an_error_and_not_an_empty_one(project):
    (project / "thinkserver.db").write_text("not a database" * 100)
    with pytest.raises(thinkserver.StoreError), thinkserver.open_journal(storage_dir=".") as it:
        it.sessions()


def test_results_are_frozen_and_their_types_exported(storage):
    store = thinkserver.ThinkingStore(storage_dir=storage)
    results = [store.add(thought="Plan", thought_number=1, total_thoughts=1, session_id="s")]
    results += [history := store.get_history(session_id="s"), *history.thoughts]
    with thinkserver.open_journal(storage_dir=storage) as journal:
        results += [*journal.sessions(), *journal.search("plan"), journal.transcript("s")]
    results += [*results[-1].thoughts, store.clear(session_id="s")]
    store.close()
    assert len(results) == 8
    for result in results:
        assert getattr(thinkserver, type(result).__name__) is type(result)
        with pytest.raises(AttributeError):
            setattr(result, result.__struct_fields__[0], None)
