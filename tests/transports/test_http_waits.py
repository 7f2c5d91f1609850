"""Nothing holds the server's memory, or its exit, for ever."""

import asyncio
import json
import socket
import sqlite3
import sys
from contextlib import closing

import httpx
import pytest

import thinkserver
from tests.api.support import in_asyncio
from tests.support import MODERN, hello, line, message, meta, step, text_of
from thinkserver.transports.http import bodies

LISTEN = message("subscriptions/listen", 5, notifications={}, _meta=meta())
SERVER = """
import asyncio, fastapi, socket, sys, thinkserver, uvicorn
server = thinkserver.create_server(storage_dir="store")
@server.middleware
async def announce(request, call_next):
    request.context.progress(0)
    return await call_next(request)
@server.tool
async def slow():
    await asyncio.sleep(1)
    return "finished"
app = thinkserver.asgi_app(server)
if sys.argv[1] == "mounted":
    endpoint, app = app, fastapi.FastAPI()
    app.mount("/", endpoint)
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
"""


@pytest.mark.parametrize("how", ["alone", "mounted"])
@pytest.mark.needs("signals")
def test_sigterm_ends_streams_and_waits_and_finishes_the_rest(start, project, how):
    host = start(how, version=None, command=[sys.executable, "-c", SERVER])
    port = int(host.process.stdout.readline())
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)

    def opened(method, headers, body=None):
        return client.send(
            client.build_request(method, "/", json=body, headers=headers), stream=True
        )

    def call(name, arguments):
        request = message("tools/call", name=name, arguments=arguments, _meta={"progressToken": 1})
        return opened("POST", session, request)

    def last_of(response):
        return json.loads(response.read().split(b"data: ")[-1])

    session = {"mcp-session-id": client.post("/", json=hello()).headers["mcp-session-id"]}
    assert not last_of(call("sequentialthinking", step()))["result"]["isError"]
    with (
        closing(client),
        closing(sqlite3.connect(project / "store/thinkserver.db")) as db,
        socket.create_connection(("127.0.0.1", port)) as stalled,
    ):
        stalled.sendall(
            b"POST / HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
            b"content-length: 9\r\n\r\n{"
        )
        db.execute("BEGIN IMMEDIATE")
        notifications = opened("GET", session)
        headers = {"mcp-protocol-version": MODERN, "mcp-method": "subscriptions/listen"}
        listening = opened("POST", headers, LISTEN)
        waiting, slow = call("sequentialthinking", step("t", 2)), call("slow", {})
        host.process.terminate()
        notifications.read()
        assert last_of(listening)["result"]["resultType"] == "complete"
        assert "not recorded" in text_of(last_of(waiting))
        assert text_of(last_of(slow)) == "finished"
        assert stalled.recv(12) == b"HTTP/1.1 503"
        assert (host.process.wait(), host.stderr()) == (-15, "")


async def post(app, *pieces, more_body=False):
    """The status of the response."""
    incoming, sent = asyncio.Queue(), asyncio.Queue()
    for piece in pieces:
        incoming.put_nowait({"type": "http.request", "body": piece, "more_body": True})
    if not more_body:
        incoming.put_nowait({"type": "http.request"})
    headers = [(b"host", b"localhost"), (b"content-type", b"application/json")]
    scope = {"type": "http", "method": "POST", "headers": headers, "client": ("127.0.0.1", 1)}
    await app(scope, incoming.get, sent.put)
    return sent.get_nowait()["status"]


@in_asyncio
async def test_stalled_bodies_are_bounded_in_bytes_and_in_time(monkeypatch):
    monkeypatch.setattr(bodies, "TIME_LIMIT_SECONDS", 0.2)
    app, large = thinkserver.asgi_app(thinkserver.create_server()), b" " * (15 * 2**20)
    stalled = [post(app, large, more_body=True) for _ in range(25)]
    statuses = await asyncio.gather(*stalled, post(app, line(hello())))
    assert statuses == [408] * 4 + [503] * 21 + [200]
    assert await post(app, large, line(hello())) == 200
