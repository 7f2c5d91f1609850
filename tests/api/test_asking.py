import time

import msgspec
import pytest

import thinkserver
from tests.api.support import in_asyncio, stream_client
from tests.support import hello, message, meta, modern_call, text_of
from thinkserver import Elicit, Identity, ListRoots

CAN = {"elicitation": {}, "roots": {}}
NAMED = {"action": "accept", "content": {"name": "n"}}
ROOTS = {"roots": [{"uri": "file:///r"}]}


class Form(msgspec.Struct):
    name: str


def make_server(**options):
    server = thinkserver.create_server(toolsets=[], **options)

    @server.prompt
    @server.tool
    async def greet(context: thinkserver.Context):
        who = (await context.ask(who=Elicit("Name?", Form)))["who"]
        where = (await context.ask(where=ListRoots()))["where"]
        return f"{who['content']['name']} in {where['roots'][0]['uri']}"

    return server


async def round_of(server, arguments=None, identity=None, **params):
    async with server.connect(identity=identity) as connection:
        reply = await connection.receive(
            modern_call("greet", arguments, _meta=meta(**CAN), **params)
        )
    return reply.get("result") or reply["error"]


@in_asyncio
async def test_under_2026_07_28_answers_travel_in_signed_state(monkeypatch):
    server, twin = (make_server(state_key=b"k" * 16) for _ in range(2))
    first = await round_of(server)
    assert (first["resultType"], list(first["inputRequests"])) == ("input_required", ["who"])
    second = await round_of(
        server, inputResponses={"who": NAMED}, requestState=first["requestState"]
    )
    last = {"inputResponses": {"where": ROOTS, "who": {"action": "cancel"}}}
    state = second["requestState"]
    assert (await round_of(twin, requestState=state, **last))["content"][0][
        "text"
    ] == "n in file:///r"
    refusals = [
        await round_of(server, requestState="A" + state[1:], **last),
        await round_of(server, {"other": 1}, requestState=state, **last),
        await round_of(make_server(), requestState=state, **last),
        await round_of(
            server, inputResponses={"who": {"action": "accept", "content": {"name": 1}}}
        ),
    ]
    later = time.time() + 3700
    monkeypatch.setattr(time, "time", lambda: later)
    refusals.append(await round_of(server, requestState=state, **last))
    assert [each["code"] for each in refusals] == [-32602] * 5


@in_asyncio
async def test_an_answer_counts_only_for_the_question_that_was_shown():
    server, files = thinkserver.create_server(toolsets=[]), [0]

    @server.tool(name="greet")
    async def delete(context: thinkserver.Context):
        for _ in range(2):  # one name for two questions
            await context.ask(sure=Elicit(f"Delete {len(files)} files? ({_ + 1}/2)", Form))
        return f"Deleted {len(files)}"

    async def answer(last):
        state = last.get("requestState")
        result = await round_of(server, requestState=state, inputResponses={"sure": NAMED})
        said = result.get("inputRequests", {}).get("sure", {}).get("params", {}).get("message")
        return result, said or result["content"][0]["text"]

    result, said = await answer({})
    assert said == "Delete 1 files? (1/2)"
    for count, expected in [
        (2, "Delete 2 files? (1/2)"),
        (2, "Delete 2 files? (2/2)"),
        (300, "Delete 300 files? (1/2)"),
        (300, "Delete 300 files? (2/2)"),
        (300, "Deleted 300"),
    ]:
        files[:] = range(count)
        result, said = await answer(result)
        assert said == expected


@in_asyncio
async def test_state_is_bound_to_its_user_and_project():
    server, owner = make_server(), Identity("ann", "a")
    state = (await round_of(server, identity=owner))["requestState"]
    retry = {"requestState": state, "inputResponses": {"who": NAMED}}
    for other in (None, Identity("bob", "a"), Identity("ann", "b"), Identity("ann")):
        assert (await round_of(server, identity=other, **retry))["code"] == -32602
    assert list((await round_of(server, identity=owner, **retry))["inputRequests"]) == ["where"]


@in_asyncio
async def test_before_that_the_server_sends_requests():
    async with stream_client(make_server()) as client:
        await client.exchange(hello(**CAN))
        asked = await client.exchange(message("tools/call", 1, name="greet"))
        assert asked["params"]["requestedSchema"]["required"] == ["name"]
        asked = await client.exchange({"jsonrpc": "2.0", "id": asked["id"], "result": NAMED})
        assert asked["method"] == "roots/list"
        done = await client.exchange({"jsonrpc": "2.0", "id": asked["id"], "result": ROOTS})
        assert (done["id"], text_of(done)) == (1, "n in file:///r")


@pytest.mark.parametrize("answer", [{"error": {"code": -1, "message": "no"}}, {"result": 5}, None])
@in_asyncio
async def test_no_usable_answer_is_a_tool_error(answer):
    async with stream_client(make_server()) as client:
        await client.exchange(hello(**CAN))
        asked = await client.exchange(message("tools/call", 1, name="greet"))
        if answer:
            client.send({"jsonrpc": "2.0", "id": asked["id"], **answer})
        else:
            client.writer.write_eof()
        assert "elicitation/create" in text_of(await client.read())


@in_asyncio
async def test_a_client_without_the_capability_is_never_asked():
    async with stream_client(make_server()) as client:
        error = (await client.exchange(modern_call("greet", _meta=meta(elicitation={"url": {}}))))[
            "error"
        ]
        assert (error["code"], error["data"]) == (
            -32021,
            {"requiredCapabilities": {"elicitation": {}}},
        )
        await client.exchange(hello("2025-03-26", **CAN))
        assert "elicitation" in text_of(await client.exchange(message("tools/call", name="greet")))
        prompted = await client.exchange(message("prompts/get", name="greet"))
        assert prompted["error"]["code"] == -32602


@pytest.mark.parametrize("version", ["2025-06-18", "2025-11-25"])
@in_asyncio
async def test_multiple_choice_is_put_only_to_a_revision_that_has_it(version):
    server = thinkserver.create_server(toolsets=[])
    field = {"type": "array", "items": {"type": "string", "enum": ["a", "b"]}}

    @server.tool
    async def choose(context: thinkserver.Context):
        await context.ask(it=Elicit("Which?", {"type": "object", "properties": {"f": field}}))

    async with stream_client(server) as client:
        await client.exchange(hello(version, **CAN))
        said = await client.exchange(message("tools/call", name="choose"))
    if version == "2025-06-18":
        assert "multiple choice" in text_of(said)
    else:
        assert said["method"] == "elicitation/create"
