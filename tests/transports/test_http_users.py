"""Identity, and HTTP sessions that belong to a user and to no one process."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx
import pytest

import thinkserver
from tests.api.support import in_asyncio
from tests.support import hello, message, text_of
from thinkserver import Identity
from thinkserver.protocol.context import caller_of
from thinkserver.transports.http import sessions
from thinkserver.transports.http.request import HttpError

KEY = b"k" * 16
USERS = {
    b"ann": Identity("ann", "a"),
    b"ann-reading": Identity("ann", "a", read_only=True),
    b"ann-elsewhere": Identity("ann", "b"),
    b"bob": Identity("bob", "a"),
    b"mistake": "ann",
}


async def identify(scope):
    login = dict(scope["headers"]).get(b"login")
    if login == b"hasty":
        raise HttpError(429, "Slow down", {"retry-after": "7"})
    return USERS.get(login)


@asynccontextmanager
async def replica(state_key=KEY, **options):
    server = thinkserver.create_server(toolsets=[], state_key=state_key)

    @server.tool(read_only=True)
    async def whoami(context: thinkserver.Context):
        caller = caller_of(context)
        known = [
            context.protocol_version,
            context.can_ask(thinkserver.ListRoots()),
            caller.connection_id,
        ]
        return json.dumps([context.identity.read_only, *known])

    transport = httpx.ASGITransport(thinkserver.asgi_app(server, identify=identify, **options))
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
        yield client


async def log_in(client, *arguments, **capabilities):
    greeted = await client.post(
        "/", json=hello(*arguments, **capabilities), headers={"login": "ann"}
    )
    return {"login": "ann", "mcp-session-id": greeted.headers["mcp-session-id"]}


async def whoami(client, headers):
    response = await client.post("/", json=message("tools/call", name="whoami"), headers=headers)
    return json.loads(text_of(response.json())) if response.is_success else response.status_code


@in_asyncio
async def test_identify_decides_who_gets_in():
    async with replica() as client:
        nobody = await client.post("/", json=hello())
        assert (nobody.status_code, nobody.headers["www-authenticate"]) == (401, "Bearer")
        hasty = await client.post("/", json=hello(), headers={"login": "hasty"})
        assert (hasty.status_code, hasty.headers["retry-after"]) == (429, "7")
        with pytest.raises(TypeError, match="Identity or None"):
            await client.post("/", json=hello(), headers={"login": "mistake"})
    for fields in (("",), (None,), ("ann", ""), ("ann", 5)):
        with pytest.raises(ValueError, match="string"):
            Identity(*fields)


@pytest.mark.parametrize("state_key", [None, KEY])
@in_asyncio
async def test_a_session_is_bound_to_its_user_and_project(state_key):
    async with replica(state_key) as client, replica(state_key) as second:
        ann = await log_in(client)
        for other in ({"login": "bob"}, {"login": "ann-elsewhere"}):
            assert await whoami(client, ann | other) == await whoami(second, ann | other) == 404
            for method in ("GET", "DELETE"):
                assert (await client.request(method, "/", headers=ann | other)).status_code == 404
        assert (await whoami(client, ann | {"login": "ann-reading"}))[0] is True
        assert (await whoami(client, ann))[0] is False


@in_asyncio
async def test_any_process_with_the_key_takes_a_session_up():
    async with replica() as first, replica() as second, replica(b"x" * 16) as stranger:
        ann = await log_in(first, "2025-06-18", roots={}, experimental={"large": "x" * 100_000})
        assert len(ann["mcp-session-id"]) < 300
        _, version, lists_roots, connection_id = await whoami(second, ann)
        assert (version, lists_roots) == ("2025-06-18", True)
        assert connection_id == (await whoami(first, ann))[3]
        assert connection_id != (await whoami(first, await log_in(first)))[3]
        assert await whoami(stranger, ann) == 404
        for changed in ("A" + ann["mcp-session-id"][1:], ann["mcp-session-id"] + "0", "."):
            assert await whoami(second, ann | {"mcp-session-id": changed}) == 404
    async with replica(None) as alone:
        assert (await whoami(alone, await log_in(alone)))[3] is None


@pytest.mark.parametrize("remembered", [1, 100])
@in_asyncio
async def test_a_session_that_ended_is_not_taken_up_again(monkeypatch, remembered):
    monkeypatch.setattr(sessions, "MAX_REMEMBERED", remembered)
    async with replica(max_sessions=1) as client:
        deleted = await log_in(client)
        await client.delete("/", headers=deleted)
        *evicted, kept = [await log_in(client) for _ in range(3)]
        assert [await whoami(client, each) for each in (deleted, *evicted)] == [404] * 3
        assert await whoami(client, kept) != 404
    async with replica(session_idle_seconds=0.01) as client, replica() as second:
        idle = await log_in(client)
        await asyncio.sleep(0.02)
        assert await whoami(client, idle) == 404
        await asyncio.sleep(0.05)
        assert await whoami(second, idle) == 404
