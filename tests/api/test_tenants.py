"""One server for many tenants and users, through the built-in tools."""

import json

import pytest

import thinkserver
from tests.api.support import in_asyncio
from tests.support import hello, message, meta, step
from thinkserver import Identity

ANN, BOB = Identity("ann", "north"), Identity("bob", "north")
READER, OUTSIDER = Identity("cy", "north", read_only=True), Identity("ann", "south")
STAGED = {
    "stage": "Analysis",
    "thought_number": 1,
    "total_thoughts": 2,
    "next_thought_needed": True,
}


@pytest.fixture(params=["memory", "disk"])
def server(request, storage, project):
    folder = storage if request.param == "disk" else None
    server = thinkserver.create_server("all", storage_dir=folder, files_root=project)
    yield server
    server.close()


async def call(server, identity, tool, /, **arguments):
    """The result's text, with "!" before an error."""
    async with server.connect(identity=identity) as connection:
        result = await connection.call_tool(tool, arguments)
    return "!" * result["isError"] + result["content"][0]["text"]


def think(server, identity, text, **more):
    return call(server, identity, "sequentialthinking", **step(text, **more))


def texts(server, project="north"):
    journal = server.journal(project)
    return {
        (thought.author, thought.text)
        for session in journal.sessions()
        for thought in journal.transcript(session.name).thoughts
    }


@in_asyncio
async def test_nothing_crosses_projects(server):
    await think(server, ANN, "Shard the zebra table", sessionId="zebra-plan")
    reference = {"type": "ref/resource", "uri": "thinkserver://sessions/{name}"}
    requests = [
        ("resources/list", {}),
        ("resources/read", {"uri": "thinkserver://sessions/zebra-plan"}),
        ("completion/complete", {"ref": reference, "argument": {"name": "name", "value": "z"}}),
        ("tools/call", {"name": "search_thoughts", "arguments": {"query": "shard"}}),
        ("tools/call", {"name": "resume_thinking", "arguments": {"sessionId": "zebra-plan"}}),
        ("tools/call", {"name": "get_thinking_history", "arguments": {"session_id": "zebra-plan"}}),
    ]
    for identity in (BOB, READER, OUTSIDER, Identity("ann"), None):
        async with server.connect(identity=identity) as connection:
            for method, params in requests:
                reply = await connection.receive(message(method, _meta=meta(), **params))
                shown = "zebra-plan" if method.startswith("completion") else "zebra table"
                assert (shown in json.dumps(reply)) == (identity in (BOB, READER)), (
                    identity,
                    reply,
                )
    assert "zebra" not in await call(server, OUTSIDER, "get_thinking_status")
    assert "zebra-plan" not in await think(server, OUTSIDER, "Shard the zebra table")
    assert server.journal().sessions() == []


@in_asyncio
async def test_files_do_not_carry_thoughts_across_projects(server):
    await think(server, ANN, "Private", sessionId="plan")
    await call(server, ANN, "export_session", session_id="plan", file_path="a.json")
    for who in (BOB, OUTSIDER):
        await call(server, who, "import_session", file_path="a.json", session_id="copy")
    assert "copy" in [each.name for each in server.journal("north").sessions()]
    assert texts(server, "south") == set()


@in_asyncio
async def test_changes_are_heard_only_in_their_project(server):
    uri, near, far = "thinkserver://sessions/plan", [], []
    async with (
        server.connect(near.append, identity=BOB) as teammate,
        server.connect(far.append, identity=OUTSIDER) as outsider,
    ):
        for connection in (teammate, outsider):
            await connection.receive(hello())
            await connection.receive({"jsonrpc": "2.0", "method": "notifications/initialized"})
            await connection.receive(message("resources/subscribe", uri=uri))
        for number in (1, 2):
            await think(server, ANN, "A step", number=number, sessionId="plan")
    heard = sorted(each["method"].rpartition("/")[2] for each in near)
    assert (heard, far) == (["list_changed", "updated", "updated"], [])


@in_asyncio
async def test_a_bare_resume_and_the_default_session_are_each_users_own(server):
    await think(server, ANN, "Ann's chain")
    assert "Ann's chain" not in await call(server, BOB, "resume_thinking")
    await think(server, BOB, "Bob's chain", number=2)
    resumed = await call(server, ANN, "resume_thinking")
    assert ("Ann's chain" in resumed, "Bob's chain" in resumed) == (True, False)
    for who in (ANN, BOB):
        await call(server, who, "process_thought", thought=f"{who.user}'s default", **STAGED)
    history = await call(server, ANN, "get_thinking_history")
    assert ("ann's default" in history, "bob's default" in history) == (True, False)
    assert ("bob", "bob's default") in texts(server)


@in_asyncio
async def test_a_clear_or_an_import_never_trashes_anothers_session(server):
    await think(server, ANN, "Named", sessionId="plan")
    await call(server, ANN, "process_thought", thought="Default", **STAGED)
    await think(server, BOB, "Bob's", sessionId="his")
    assert "!" not in await call(
        server, BOB, "export_session", session_id="his", file_path="b.json"
    )
    for tool, arguments in [
        ("import_session", {"file_path": "b.json", "session_id": "plan"}),
        ("import_session", {"file_path": "b.json", "session_id": "default"}),
        ("clear_history", {"session_id": "plan"}),
        ("clear_history", {}),
        ("clear_thinking_history", {"session_id": "plan"}),
        ("clear_thinking_history", {"all_sessions": True}),
    ]:
        await call(server, BOB, tool, **arguments)
    assert texts(server) == {("ann", "Named"), ("ann", "Default")}


@in_asyncio
async def test_a_read_only_identity_changes_nothing(server, project):
    await think(server, Identity("cy", "north"), "Kept", sessionId="plan")
    await call(server, ANN, "export_session", session_id="plan", file_path="a.json")
    for tool, arguments in [
        ("sequentialthinking", step()),
        ("sequentialthinking_tools", step()),
        ("process_thought", STAGED | {"thought": "No"}),
        ("sequential_think", {"topic": "No"}),
        ("import_session", {"file_path": "a.json", "session_id": "new"}),
        ("export_session", {"file_path": "b.json", "session_id": "plan"}),
        ("clear_history", {"session_id": "plan"}),
        ("clear_thinking_history", {"all_sessions": True}),
    ]:
        assert "only read" in await call(server, READER, tool, **arguments), tool
    assert (texts(server), (project / "b.json").exists()) == ({("cy", "Kept")}, False)
