import asyncio
import time

import pytest

import thinkserver
from tests.api.support import in_asyncio, stream_client
from tests.support import hello, message, meta, modern_call, step, text_of
from thinkserver import Identity, ListRoots, ToolError


@in_asyncio
async def test_it_surrounds_every_request_in_the_order_of_registration():
    server, seen = thinkserver.create_server(), []

    @server.middleware
    async def outer(request, call_next):
        seen.append((request.method, request.context.identity.user))
        return await call_next(request)

    @server.middleware
    async def inner(request, call_next):
        if request.method == "tools/call":
            request.params["arguments"]["totalThoughts"] = 77
        result = await call_next(request)
        seen.append(result.get("structuredContent", {}).get("totalThoughts"))
        return result

    async with server.connect(identity=Identity("ann")) as connection:
        await connection.receive(hello())
        await connection.call_tool("sequentialthinking", step())
        assert (await connection.receive(message("nope")))["error"]["code"] == -32601
    assert seen == [("initialize", "ann"), None, ("tools/call", "ann"), 77, ("nope", "ann")]


@in_asyncio
async def test_it_can_refuse_answer_or_fail(caplog):
    server = thinkserver.create_server()

    @server.middleware
    async def gate(request, call_next):
        name = request.params.get("name")
        if name == "cached":
            return {"content": [], "isError": False}
        if name in ("forgetful", "opaque"):
            return None if name == "forgetful" else {"it": object()}
        if name != "resume_thinking":
            raise ToolError("Not today")
        return await call_next(request)

    async with server.connect() as connection:
        refused = await connection.call_tool("sequentialthinking", step("Refused"))
        assert (refused["isError"], refused["content"][0]["text"]) == (True, "Not today")
        assert "Refused" not in str(await connection.call_tool("resume_thinking"))
        assert (await connection.call_tool("cached"))["resultType"] == "complete"
        with pytest.raises(ToolError, match="Not today"):
            await connection.list_tools()
        for name in ("forgetful", "opaque"):
            with pytest.raises(ToolError, match="Internal error"):
                await connection.call_tool(name)
    assert "must return a dict" in caplog.text
    with pytest.raises(TypeError, match="async"):
        server.middleware(lambda request, call_next: {})


@in_asyncio
async def test_thoughts_keep_their_order_through_middleware_that_waits():
    server = thinkserver.create_server()

    @server.middleware
    async def slow_at_first(request, call_next):
        await asyncio.sleep(0.05 / request.params["arguments"]["thoughtNumber"] ** 2)
        return await call_next(request)

    async with server.connect() as connection:
        results = await asyncio.gather(
            *(connection.call_tool("sequentialthinking", step(f"{n}", n)) for n in (1, 2, 3))
        )
    assert [each["structuredContent"]["thoughtHistoryLength"] for each in results] == [1, 2, 3]


@in_asyncio
async def test_its_own_time_limit_reaches_a_handler_on_a_thread():
    server = thinkserver.create_server(toolsets=[])

    @server.middleware
    async def impatient(request, call_next):
        try:
            return await asyncio.wait_for(call_next(request), 0.01)
        except asyncio.TimeoutError:
            raise ToolError("Too slow") from None

    @server.tool
    def poll(context: thinkserver.Context):
        while not context.cancelled:
            time.sleep(0.005)

    async with server.connect() as connection:
        assert (await connection.call_tool("poll"))["content"][0]["text"] == "Too slow"


@in_asyncio
async def test_middleware_and_its_handler_can_both_ask():
    server = thinkserver.create_server(toolsets=[])

    @server.middleware
    async def confirm(request, call_next):
        await request.context.ask(first=ListRoots())
        return await call_next(request)

    @server.tool
    async def work(context: thinkserver.Context):
        await context.ask(second=ListRoots())
        return "done"

    retry = {}
    async with server.connect() as connection:
        for name in ("first", "second"):
            reply = await connection.receive(modern_call("work", _meta=meta(roots={}), **retry))
            state = reply["result"]["requestState"]
            retry = {"requestState": state, "inputResponses": {name: {"roots": []}}}
        reply = await connection.receive(modern_call("work", _meta=meta(roots={}), **retry))
    assert text_of(reply) == "done"


@pytest.mark.parametrize("modern", [False, True])
@in_asyncio
async def test_late_and_removed_tools_are_announced(modern):
    server = thinkserver.create_server()
    wanted = {"toolsListChanged": True}
    async with stream_client(server, identity=Identity("ann", "elsewhere")) as client:
        if modern:
            await client.exchange(
                message("subscriptions/listen", 5, notifications=wanted, _meta=meta())
            )
        else:
            assert (await client.exchange(hello()))["result"]["capabilities"]["tools"] == {
                "listChanged": True
            }
            await client.exchange(message("tools/list"))
        server.tool(name="late")(lambda: "here")
        await asyncio.to_thread(server.remove_tool, "search_thoughts")
        await asyncio.get_running_loop().shutdown_default_executor()
        for _ in range(2):
            assert (await client.read())["method"] == "notifications/tools/list_changed"
        assert text_of(await client.exchange(modern_call("late"))) == "here"
        gone = await client.exchange(modern_call("search_thoughts"))
        assert text_of(gone) == "Tool search_thoughts not found"
        client.serving.cancel()
        if modern:
            assert (await client.read())["id"] == 5
        assert await client.reader.read() == b""
    with pytest.raises(ValueError, match="no tool"):
        server.remove_tool("search_thoughts")
