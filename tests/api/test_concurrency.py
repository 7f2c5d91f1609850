import asyncio
import sqlite3
import threading
import time
from contextlib import closing
from contextvars import ContextVar

import pytest

import thinkserver
from tests.api.support import in_asyncio, stream_client
from tests.support import message, modern_call, step, stored_texts, text_of

PING = message("ping", "ping")


def cancel(request_id):
    return {
        "jsonrpc": "2.0",
        "method": "notifications/cancelled",
        "params": {"requestId": request_id},
    }


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)


@in_asyncio
async def test_100_connections_each_keep_their_own_history_in_order(storage):
    server = thinkserver.create_server(storage_dir=storage)

    async def converse(name):
        async with stream_client(server) as client:
            client.send(
                *(modern_call("sequentialthinking", step(f"{name}/{n}", n), n) for n in range(1, 6))
            )
            for _ in range(5):
                reply = await client.read()
                assert reply["result"]["structuredContent"]["thoughtHistoryLength"] == reply["id"]
            resumed = text_of(await client.exchange(modern_call("resume_thinking")))
            assert "\n".join(f"#{n} {name}/{n}" for n in range(1, 6)) in resumed

    await asyncio.gather(*map(converse, range(100)))
    server.close()
    assert len(stored_texts(storage)) == 500


@in_asyncio
async def test_slow_tools_hold_up_no_other_request():
    server, release = thinkserver.create_server(), threading.Event()
    server.tool(name="slow")(lambda: release.wait())
    async with stream_client(server) as client:
        client.send(*(modern_call("slow", request_id=n) for n in range(40)))
        assert (await client.exchange(modern_call("sequentialthinking", step(), "t")))["id"] == "t"
        release.set()
        assert {(await client.read())["id"] for _ in range(40)} == set(range(40))


@pytest.mark.parametrize("kind", ["sync", "async"])
@pytest.mark.parametrize("by", ["notification", "closing"])
@in_asyncio
async def test_cancelling_stops_the_handler_and_sends_no_reply(kind, by):
    server, events = thinkserver.create_server(), []

    @server.tool(name="sync")
    def polling(context: thinkserver.Context):
        events.append("started")
        while not context.cancelled:
            time.sleep(0.005)
        events.append("stopped")

    @server.tool(name="async")
    async def waiting():
        events.append("started")
        try:
            await asyncio.Event().wait()
        finally:
            events.append("stopped")

    async with stream_client(server) as client:
        client.send(modern_call(kind, request_id=7), cancel("7"))
        await until(lambda: events)
        assert (await client.exchange(PING))["id"] == "ping"
        assert events == ["started"]
        if by == "notification":
            client.send(cancel(7))
            client.writer.write_eof()
        else:
            client.serving.cancel()
        assert await client.reader.read() == b""
    assert events == ["started", "stopped"]


@in_asyncio
async def test_cancelling_a_receive_cancels_its_handler():
    server, started = thinkserver.create_server(), asyncio.Event()

    @server.tool
    async def forever():
        started.set()
        await asyncio.Event().wait()

    async with server.connect() as connection:
        receiving = asyncio.create_task(connection.receive(modern_call("forever")))
        await started.wait()
        receiving.cancel()
        await asyncio.wait([receiving])
        assert asyncio.all_tasks() == {asyncio.current_task()}
    with pytest.raises(RuntimeError, match="async with"):
        await connection.receive(PING)


@in_asyncio
async def test_a_reader_that_stalls_stops_the_work_until_it_reads():
    server, calls = thinkserver.create_server(), []

    @server.tool
    async def large():
        calls.append(None)
        return "x" * 100_000

    async with stream_client(server) as client:
        client.writer.transport.pause_reading()
        client.send(*(modern_call("large", request_id=n) for n in range(500)))
        await until(lambda: len(calls) >= 64)
        await asyncio.sleep(0.2)
        assert len(calls) < 100
        client.writer.transport.resume_reading()
        assert {(await client.read())["id"] for _ in range(500)} == set(range(500))


@in_asyncio
async def test_a_locked_store_never_stalls_the_loop(storage):
    server = thinkserver.create_server(storage_dir=storage)
    async with stream_client(server) as client:
        await client.exchange(modern_call("sequentialthinking", step()))
        with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
            db.execute("BEGIN IMMEDIATE")
            client.send(modern_call("sequentialthinking", step(), "waits"))
            for _ in range(20):
                assert (await client.exchange(PING))["id"] == "ping"
        assert not (await client.read())["result"]["isError"]
    server.close()


@in_asyncio
async def test_calls_one_after_another_share_a_thread_and_keep_their_context():
    server, tenant, seen = thinkserver.create_server(), ContextVar("tenant"), []
    server.tool(name="where")(lambda: seen.append((threading.current_thread(), tenant.get())))
    async with server.connect() as connection:
        for name in "abc":
            tenant.set(name)
            await connection.call_tool("where")
    assert seen == [(seen[0][0], name) for name in "abc"]


@in_asyncio
async def test_writers_that_wait_for_the_store_hold_up_no_reader(storage):
    server = thinkserver.create_server(storage_dir=storage)

    async def call(*arguments):
        async with server.connect() as connection:
            return await connection.call_tool(*arguments)

    await call("sequentialthinking", step("Stored"))
    with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
        db.execute("BEGIN IMMEDIATE")
        writers = [asyncio.create_task(call("sequentialthinking", step())) for _ in range(20)]
        await asyncio.sleep(0.01)
        assert "Stored" in str(await call("resume_thinking"))
        assert not any(writer.done() for writer in writers)
    assert not any(result["isError"] for result in await asyncio.gather(*writers))
    server.close()
