"""What the core offers to the built-in handlers alone."""

import asyncio
import json
import socket
import threading
from typing import Annotated

import msgspec
import pytest

import thinkserver
from tests.support import hello, line, message, meta, modern_call, text_of
from thinkserver.protocol.catalog import Handler, Resource, Tool
from thinkserver.protocol.content import WithMeta
from thinkserver.protocol.context import caller_of
from thinkserver.transports.blocking import BlockingServer

ROOTS = {"roots": [{"uri": "file:///r"}]}
INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}


class Patience(msgspec.Struct):
    seconds: float
    hidden: Annotated[str, msgspec.Meta(extra_json_schema={"x-unadvertised": True})] = ""


def roots(patience, context):
    return json.dumps(caller_of(context).roots(patience.seconds)) + patience.hidden


def call_roots(seconds, request_id=1):
    return message("tools/call", request_id, name="roots", arguments={"seconds": seconds})


@pytest.fixture
def server():
    server = thinkserver.create_server(toolsets=[])
    server._app.catalog.add(Tool("roots", "d", Handler(roots, Patience, ordered=True)))
    return server


@pytest.fixture(params=["blocking", "asyncio"])
def client(request, server):
    """Sends messages if given any, and returns the server's next one."""
    ours, theirs = socket.socketpair()

    def serve_blocking():
        BlockingServer(server._app.catalog, theirs.sendall).serve(lambda: theirs.recv(4096))

    async def serve_asyncio():
        await thinkserver.serve_stream(server, *await asyncio.open_connection(sock=theirs))

    blocks = request.param == "blocking"
    serving = threading.Thread(
        target=serve_blocking if blocks else lambda: asyncio.run(serve_asyncio())
    )
    serving.start()
    with ours, theirs, ours.makefile("rb") as replies:

        def talk(*messages):
            ours.sendall(b"".join(map(line, messages)))
            return json.loads(replies.readline())

        yield talk
        ours.shutdown(socket.SHUT_WR)
        serving.join()


def test_requests_keep_their_order_while_roots_are_asked_for(client):
    client(hello(roots={}))
    asked = client(call_roots(60))
    assert asked["method"] == "roots/list"
    later = modern_call("roots", {"seconds": 60}, 2, _meta=meta(roots={}))
    first = client(later, {"jsonrpc": "2.0", "id": asked["id"], "result": ROOTS})
    second = client()
    assert [(r["id"], text_of(r)) for r in (first, second)] == [(1, '["file:///r"]'), (2, "[]")]


def test_a_late_or_useless_answer_gives_no_roots(client):
    client(hello(roots={}))
    missed = client(call_roots(0.01))
    assert text_of(client()) == "[]"
    for answer in ({"error": {"code": -1, "message": "no"}}, {"result": {"roots": 5}}):
        asked = client(call_roots(60))
        late = {"jsonrpc": "2.0", "id": missed["id"], "result": ROOTS}
        assert text_of(client(late, {"jsonrpc": "2.0", "id": asked["id"], **answer})) == "[]"


def test_a_client_without_roots_is_not_asked(client):
    client(hello())
    assert text_of(client(call_roots(60))) == "[]"


def test_an_unadvertised_argument_is_accepted(client):
    (tool,) = client(message("tools/list", _meta=meta()))["result"]["tools"]
    assert list(tool["inputSchema"]["properties"]) == ["seconds"]
    assert text_of(client(modern_call("roots", {"seconds": 1, "hidden": "!"}))) == "[]!"


def test_only_a_client_with_the_extension_sees_what_belongs_to_it(client, server):
    catalog, handler = server._app.catalog, Handler(lambda *_: WithMeta("text", {"k": 1}))
    catalog.extensions["x/ui"] = {}
    catalog.add(Tool("show", "d", handler, meta={"a": 1}, extension_meta={"x/ui": {"b": 2}}))
    catalog.add(Resource("ui://p", "p", "d", handler, meta={"c": 3}, extension="x/ui"))

    def seen(**capabilities):
        tools, resources = (
            client(message(f"{kind}/list", _meta=meta(**capabilities)))["result"][kind]
            for kind in ("tools", "resources")
        )
        return [each.get("_meta") for each in tools + resources]

    assert seen() == seen(extensions=5) == [None, {"a": 1}]
    assert seen(extensions={"x/ui": {}}) == [None, {"a": 1, "b": 2}, {"c": 3}]
    assert client(hello())["result"]["capabilities"]["extensions"] == {"x/ui": {}}
    shown = client(modern_call("show"))
    assert (text_of(shown), shown["result"]["_meta"]["k"]) == ("text", 1)


def test_a_pager_or_completer_can_refuse(client, server):
    def refuse(_, context):
        raise thinkserver.ToolError(f"Locked for {caller_of(context).meta['who']}")

    server._app.catalog.add(
        Resource("x://{n}", "x", "d", Handler(print), completers={"n": refuse}, pager=refuse)
    )
    typed = {
        "ref": {"type": "ref/resource", "uri": "x://{n}"},
        "argument": {"name": "n", "value": ""},
    }
    for method in ("resources/list", "completion/complete"):
        reply = client(message(method, _meta=meta() | {"who": "me"}, **typed))
        assert reply["error"]["message"] == "Locked for me"


@pytest.mark.parametrize("modern", [False, True])
def test_a_change_is_heard_in_its_own_project(client, server, modern):
    catalog = server._app.catalog
    assert not catalog.changes.has_subscribers
    if modern:
        wanted = {"resourcesListChanged": True, "resourceSubscriptions": ["x://a"]}
        agreed = client(message("subscriptions/listen", notifications=wanted, _meta=meta()))
        assert agreed["params"]["notifications"] == wanted
        client(message("ping"))
    else:
        client(hello())
        client(INITIALIZED, message("resources/subscribe", uri="x://a"))
    catalog.list_changed("resources", "another")
    catalog.resource_updated("x://b")
    catalog.resource_updated("x://a", catalog.default_project)
    catalog.list_changed("resources")
    assert [client()["method"] for _ in range(2)] == [
        "notifications/resources/updated",
        "notifications/resources/list_changed",
    ]
