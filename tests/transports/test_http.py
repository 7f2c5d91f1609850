import asyncio
import base64
import json
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import thinkserver
from tests.api.support import in_asyncio
from tests.needs import has
from tests.support import MODERN, hello, line, message, meta, modern_call, run, step, text_of

ACCEPT = {"accept": "application/json, text/event-stream"}
PING = message("ping")


def mirrored(request):
    name = request["params"].get("name") or request["params"].get("uri")
    headers = {"mcp-protocol-version": MODERN, "mcp-method": request["method"]}
    return headers | ({"mcp-name": name} if name else {})


def post_modern(client, request, **headers):
    return client.post("/mcp", json=request, headers=mirrored(request) | headers)


def session_of(response):
    return {"mcp-session-id": response.headers["mcp-session-id"]}


@pytest.fixture
def serve(start):
    clients = []

    def serve_http(*flags, **options):
        flags += () if "THINKSERVER_TOKEN" in options.get("env", {}) else ("--no-token",)
        host = start("--http", "0", *flags, version=None, stderr=subprocess.PIPE, **options)
        url = re.search(r"(http://127\.0\.0\.1:\d+)/mcp", host.process.stderr.readline().decode())[
            1
        ]
        clients.append(httpx.Client(base_url=url, headers=ACCEPT, trust_env=False, timeout=60))
        clients[-1].host = host
        return clients[-1]

    yield serve_http
    for client in clients:
        client.close()


def in_process(server, **options):
    transport = httpx.ASGITransport(thinkserver.asgi_app(server, **options))
    return httpx.AsyncClient(transport=transport, base_url="http://localhost", headers=ACCEPT)


def test_without_a_connection_a_step_continues_the_chain_that_it_fits(serve):
    client = serve("--toolsets", "core,planning")

    def call(name, arguments):
        return json.loads(text_of(post_modern(client, modern_call(name, arguments)).json()))

    results = [
        call("sequentialthinking", step("The same words", number, totalThoughts=total))
        for number in (1, 2)
        for total in (5, 8)
    ]
    first, second, *_ = ids = [result["sessionId"] for result in results]
    assert (ids, first != second) == ([first, second] * 2, True)
    assert [result["thoughtHistoryLength"] for result in results] == [1, 1, 2, 2]
    assert not any("warning" in result for result in results)
    assert [call("sequentialthinking_tools", step())["history_length"] for _ in range(2)] == [1, 2]
    listed = post_modern(client, message("tools/list", _meta=meta()))
    assert "pass the returned sessionId" in listed.json()["result"]["tools"][0]["description"]
    assert "mcp-session-id" not in listed.headers


def test_a_handshake_session_is_a_connection(serve):
    client = serve()
    first, second = (session_of(client.post("/mcp", json=hello())) for _ in range(2))
    think = message("tools/call", name="sequentialthinking", arguments=step())
    replies = [
        client.post("/mcp", json=think, headers=each).json() for each in (first, first, second)
    ]
    assert [each["result"]["structuredContent"]["thoughtHistoryLength"] for each in replies] == [
        1,
        2,
        1,
    ]
    notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    assert client.post("/mcp", json=notification, headers=first).status_code == 202
    assert client.post("/mcp", json=message("nope"), headers=first).status_code == 200
    assert (
        client.post("/mcp", json=PING, headers=first | {"mcp-protocol-version": "1"}).status_code
        == 400
    )
    assert client.delete("/mcp", headers=first).status_code == 200
    assert client.post("/mcp", json=PING, headers=first).status_code == 404
    assert client.post("/mcp", json=PING).status_code == 400


def test_the_get_stream_carries_updates_and_a_signal_still_ends_the_server(serve):
    client, uri = serve(), "thinkserver://sessions/a"
    session = session_of(client.post("/mcp", json=hello()))
    client.post("/mcp", json=message("resources/subscribe", uri=uri), headers=session)
    with client.stream("GET", "/mcp", headers=session) as stream:
        post_modern(client, modern_call("sequentialthinking", step(sessionId="a")))
        lines = stream.iter_lines()
        assert uri in next(each for each in lines if each.startswith("data:"))
        client.host.process.terminate()
        assert client.host.process.wait() == 143 or not has("signals")
    assert b"Traceback" not in client.host.process.stderr.read()


def test_statuses_and_codes(serve):
    client, listing = serve(), message("tools/list", _meta=meta())
    call = modern_call("é")
    encoded = f"=?base64?{base64.b64encode('é'.encode()).decode()}?="
    future = message("tools/list", _meta=meta("2099-01-01"))
    for response, status, code in [
        (post_modern(client, call, **{"mcp-name": encoded}), 200, None),
        (post_modern(client, call, **{"mcp-name": "other"}), 400, -32020),
        (post_modern(client, listing, **{"mcp-method": "ping"}), 400, -32020),
        (client.post("/mcp", json=listing), 400, -32020),
        (post_modern(client, future), 400, -32020),
        (post_modern(client, future, **{"mcp-protocol-version": "2099-01-01"}), 400, -32022),
        (post_modern(client, message("tools/list")), 400, -32602),
        (post_modern(client, message("ping", _meta=meta())), 404, -32601),
        (
            client.post("/mcp", content=b"{", headers={"content-type": "application/json"}),
            400,
            -32700,
        ),
        (
            client.post("/mcp", content=line(listing), headers={"content-type": "text/plain"}),
            415,
            -32600,
        ),
        (post_modern(client, listing, accept="text/html"), 406, -32600),
        (client.get("/mcp"), 405, -32600),
        (client.post("/other", json=PING), 404, -32600),
    ]:
        assert (response.status_code, response.json().get("error", {}).get("code")) == (
            status,
            code,
        )


@pytest.mark.parametrize("declared", [True, False])
def test_the_body_is_limited(serve, declared):
    pieces = [b" " * 2**20] * 16 + [b"1"]
    content = b"".join(pieces) if declared else iter(pieces)
    response = serve().post("/mcp", content=content, headers={"content-type": "application/json"})
    assert response.status_code == 413


def test_host_origin_and_token(serve):
    client = serve(env={"THINKSERVER_TOKEN": "s3cret"})
    good = {"authorization": "bearer s3cret"}
    for headers, status in [
        (good, 200),
        (good | {"origin": "http://localhost:6274", "host": "[::1]:1"}, 200),
        ({}, 401),
        ({"authorization": "Bearer s3cre"}, 401),
        ({"authorization": "Basic s3cret"}, 401),
        *(
            (good | {"host": bad}, 403)
            for bad in ("evil.example", "localhost.example", "a@localhost")
        ),
        *((good | {"origin": bad}, 403) for bad in ("http://evil.example", "null")),
    ]:
        assert client.post("/mcp", json=hello(), headers=headers).status_code == status, headers


def test_what_stops_it_from_starting(project):
    exposed = run("--http", "0.0.0.0:0")
    assert (exposed.returncode, "THINKSERVER_TOKEN" in exposed.stderr) == (2, True)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = run("--http", taken.getsockname()[1])
    assert (busy.returncode, "cannot listen" in busy.stderr) == (1, True)
    code = "import sys; sys.modules['uvicorn'] = None; import thinkserver.__main__"
    bare = subprocess.run(
        [sys.executable, "-c", code, "--http", "0"], capture_output=True, text=True
    )
    assert (bare.returncode, ".[http]" in bare.stderr) == (2, True)


def test_file_tools_stay_in_the_exports_folder(serve, storage, project):
    client = serve("--toolsets", "stages")
    for path in ("a.json", str(project / "b.json")):
        post_modern(client, modern_call("export_session", {"file_path": path}))
    assert list(project.parent.rglob("*.json")) == [storage / "exports/a.json"]


def test_100_clients_at_once(serve):
    client = serve()

    def converse(index):
        calls = [
            modern_call("sequentialthinking", step("t", n, sessionId=f"c{index}"))
            for n in (1, 2, 3)
        ]
        return [
            json.loads(text_of(post_modern(client, c).json()))["thoughtHistoryLength"]
            for c in calls
        ]

    with ThreadPoolExecutor(100) as pool:
        assert list(pool.map(converse, range(100))) == [[1, 2, 3]] * 100


@in_asyncio
async def test_sessions_are_capped_and_expire():
    async def statuses(client, sessions):
        return [(await client.post("/", json=PING, headers=each)).status_code for each in sessions]

    server = thinkserver.create_server()
    async with in_process(server, max_sessions=2) as client:
        sessions = [session_of(await client.post("/", json=hello())) for _ in range(3)]
        assert await statuses(client, sessions) == [404, 200, 200]
    async with in_process(server, session_idle_seconds=0.01) as client:
        session = session_of(await client.post("/", json=hello()))
        await asyncio.sleep(0.02)
        assert await statuses(client, [session]) == [404]


@in_asyncio
async def test_allowed_hosts_and_origins():
    options = {"allowed_hosts": ["mcp.example"], "allowed_origins": ["https://app.example"]}
    async with in_process(thinkserver.create_server(), **options) as client:
        for origin, status in (("https://app.example", 200), ("https://mcp.example", 403)):
            headers = {"host": "MCP.example:8443", "origin": origin}
            assert (await client.post("/", json=hello(), headers=headers)).status_code == status


async def anyone(scope):
    return thinkserver.Identity("anyone")


@pytest.mark.parametrize(
    ("peer", "options", "status"),
    [
        *((peer, {}, 200) for peer in ("127.0.0.1", "::1", "::ffff:127.0.0.1")),
        *((peer, {}, 403) for peer in ("192.0.2.7", "::ffff:192.0.2.7", None)),
        ("192.0.2.7", {"allowed_origins": ["https://app.example"]}, 403),
        ("192.0.2.7", {"allowed_hosts": ["mcp.example"]}, 200),
        ("192.0.2.7", {"token": "s3cret"}, 200),
        ("192.0.2.7", {"identify": anyone}, 200),
    ],
)
@in_asyncio
async def test_a_bare_app_serves_only_loopback_peers(peer, options, status):
    app = thinkserver.asgi_app(thinkserver.create_server(), **options)
    transport = httpx.ASGITransport(app, client=peer and (peer, 1))
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
        reply = await client.post("/", json=hello(), headers={"authorization": "Bearer s3cret"})
    assert reply.status_code == status


@in_asyncio
async def test_progress_streams_and_leaving_cancels():
    server, events, sent = thinkserver.create_server(), [], asyncio.Queue()

    @server.tool
    async def endless(context: thinkserver.Context):
        context.progress(1)
        try:
            await asyncio.Event().wait()
        finally:
            events.append("cancelled")

    request = modern_call("endless", _meta=meta() | {"progressToken": 1})
    headers = mirrored(request) | {"host": "localhost", "content-type": "application/json"}
    scope = {
        "type": "http",
        "method": "POST",
        "client": ("127.0.0.1", 1),
        "headers": [(k.encode(), v.encode()) for k, v in headers.items()],
    }
    incoming = asyncio.Queue()
    incoming.put_nowait({"type": "http.request", "body": line(request)})
    serving = asyncio.create_task(thinkserver.asgi_app(server)(scope, incoming.get, sent.put))
    assert (b"content-type", b"text/event-stream") in (await sent.get())["headers"]
    assert b"notifications/progress" in (await sent.get())["body"]
    incoming.put_nowait({"type": "http.disconnect"})
    await serving
    assert (events, sent.empty()) == (["cancelled"], True)
