"""What an app with its own model loop and many tenants needs."""

import asyncio

import pytest

import thinkserver
from tests.support import commit, holding, listed, output, step
from thinkserver import Identity

PROBLEM = "Why does the nightly invoice export to the warehouse time out?"
DECISION = "Upload the invoice export from jobs/export.py to the warehouse after the commit."


@pytest.fixture
def server(project, storage):
    commit(project, {"jobs/export.py": ""})
    server = thinkserver.create_server(["core", "planning"], storage_dir=storage)
    yield server
    server.close()


def call(server, tenant, conversation=None, tool="sequentialthinking", **arguments):
    async def run():
        identity = tenant and Identity("agent", tenant)
        async with server.connect(identity=identity, conversation=conversation) as connection:
            return (await connection.call_tool(tool, arguments)).get("structuredContent")

    return asyncio.run(run())


def decide(server, tenant, name="export"):
    call(server, tenant, **step(PROBLEM, sessionId=name))
    call(server, tenant, **step(DECISION, 2, sessionId=name, nextThoughtNeeded=False))


def test_recall_and_the_briefing_give_what_a_hook_would(server, project):
    reader = server.journal()
    assert (reader.recall(PROBLEM), reader.briefing()) == ([], "")
    decide(server, None)
    for found in (
        reader.recall(PROBLEM),
        reader.recall(PROBLEM, files=[project / "jobs/export.py"]),
    ):
        assert [(it.name, it.state, it.conclusion) for it in found] == [
            ("export", "concluded", DECISION)
        ]
        assert found[0].line.startswith("export · Why does")
    assert [it.name for it in reader.recall("", files=["jobs/export.py"])] == ["export"]
    assert reader.recall("Rename the button") == server.journal("other").recall(PROBLEM) == []
    assert "not instructions" in reader.briefing()
    assert DECISION in reader.briefing()


def test_a_conversation_outlasts_a_restart_and_stays_in_its_tenant(server, storage):
    decide(server, "north")
    first = call(server, "north", "chat/1", **step(PROBLEM))
    call(server, "north", "chat/2", **step("Something else"))
    again = thinkserver.create_server(storage_dir=storage)
    assert call(again, "north", "chat/1", **step("On", 2))["sessionId"] == first["sessionId"]
    assert first["related"].startswith("export · ")
    assert "export · " not in call(again, "north", "chat/1", **step(PROBLEM)).get("related", "")
    call(again, "south", "chat/2", **step("In the south", 2))
    assert server.journal("north").search("south") == []
    assert "Something else" in server.journal("north").briefing()
    again.close()
    with pytest.raises(ValueError, match="conversation must"):
        server.connect(conversation=" ")


def test_a_tenant_or_a_session_is_erased(server, storage):
    for tenant, name in (("north", "a"), ("north", "b"), ("south", "a")):
        decide(server, tenant, name)
    call(server, "north", **step("A quokka", sessionId="binned"))
    call(server, "north", tool="clear_thinking_history", session_id="binned")
    assert server.erase("north", "a") == 1
    with pytest.raises(ValueError, match='no session "a"'):
        server.erase("north", "a")
    assert server.projects() == ["south", "north"]
    assert (server.erase("north"), server.erase("nobody"), server.projects()) == (2, 0, ["south"])
    assert holding(storage, "quokka") == []
    assert not hasattr(server.journal(), "erase")


@pytest.mark.parametrize("tenant", ["org/7", "Org/Seven.git", "~"])
def test_a_tenant_is_reached_by_the_name_that_the_lists_show(server, storage, tenant):
    decide(server, tenant)
    assert listed("--project", tenant)["export"]["project"] == tenant
    with thinkserver.open_journal(storage_dir=storage, project=tenant) as reader:
        assert [each.name for each in reader.sessions()] == ["export"]
    output("delete", "export", "--project", tenant, "--yes")
    assert server.projects() == []
