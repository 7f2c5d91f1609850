import asyncio
import enum
import subprocess
import sys
from datetime import date
from typing import Annotated

import jsonschema
import msgspec
import pytest

import thinkserver
from tests.api.support import in_asyncio
from tests.support import hello, message, meta, modern_call, step, text_of


class Colour(enum.Enum):
    RED = "red"


class Node(msgspec.Struct):
    title: str
    default: Annotated[int, msgspec.Meta(gt=0)] = 1
    colour: Colour | None = None
    due: date | None = None
    children: "list[Node]" = []


class Numbered(msgspec.Struct):
    number: int


@pytest.fixture
def server():
    return thinkserver.create_server(toolsets=[])


async def ask(server, request):
    async with server.connect() as connection:
        return await connection.receive(request)


def test_the_public_api_is_exactly_this():
    assert " ".join(thinkserver.__all__) == (
        "Audio CallNext Cleared Connection Context Elicit EmbeddedResource History Identity Image"
        " JournalReader ListRoots PromptMessage RecalledDecision RecordedThought Request"
        " ResourceLink Sample"
        " SearchHit Server SessionSummary SessionTranscript StepResult StoreError ThinkingStore"
        " ThoughtRecord ToolError __version__ asgi_app create_server open_journal sanitize_record"
        " sanitize_text scan_record scan_text serve_stdio serve_stream"
    )
    assert all(getattr(thinkserver, name) for name in thinkserver.__all__)


@in_asyncio
async def test_a_tool_is_derived_from_its_function(server):
    @server.tool
    def echo(node: Node) -> Node:
        """Give it back."""
        return node

    (tool,) = (await ask(server, message("tools/list", _meta=meta())))["result"]["tools"]
    assert (tool["name"], tool["description"]) == ("echo", "Give it back.")
    assert list(tool["inputSchema"]["properties"]) == list(Node.__struct_fields__)
    assert "$ref" not in str(tool)
    sent = {"title": "a", "colour": "RED", "children": [{"title": "b", "default": "2"}]}
    result = (await ask(server, modern_call("echo", sent)))["result"]["structuredContent"]
    assert (result["colour"], result["children"][0]["default"]) == ("red", 2)
    jsonschema.validate(result, tool["outputSchema"])
    assert "due" in text_of(await ask(server, modern_call("echo", {"title": "a", "due": "soon"})))


@in_asyncio
async def test_content_that_a_revision_lacks_becomes_text(server):
    @server.tool
    async def media():
        audio, link = thinkserver.Audio(b"a", "audio/wav"), thinkserver.ResourceLink("x://y", "y")
        return [
            thinkserver.Image(b"i", "image/png"),
            thinkserver.EmbeddedResource("x://y", b"b"),
            audio,
            link,
        ]

    async def kinds(version):
        reply = await ask(server, modern_call("media", _meta=meta(version)))
        return [block["type"] for block in reply["result"]["content"]]

    assert await kinds("2025-06-18") == ["image", "resource", "audio", "resource_link"]
    assert await kinds("2024-11-05") == ["image", "resource", "text", "text"]


@in_asyncio
async def test_a_crash_is_short_on_the_wire_and_whole_in_the_hosts_log(server, caplog):
    @server.prompt
    @server.tool
    def crash():
        raise KeyError("private detail")

    replies = [
        await ask(server, modern_call("crash")),
        await ask(server, message("prompts/get", name="crash", _meta=meta())),
    ]
    assert (replies[0]["result"]["isError"], replies[1]["error"]["code"]) == (True, -32603)
    assert "private detail" not in str(replies)
    assert caplog.text.count("Traceback") == 2


@in_asyncio
async def test_a_request_is_answered_however_its_handler_goes_wrong(server):
    server.tool(name="surrogate")(lambda: "\ud83d")

    @server.tool
    async def abandoned():
        raise asyncio.CancelledError

    for name in ("surrogate", "abandoned"):
        assert (await ask(server, modern_call(name)))["error"]["code"] == -32603


@in_asyncio
async def test_prompts_resources_and_completion(server):
    @server.prompt(complete={"number": lambda typed: (f"{typed}{n}" for n in range(150))})
    async def review(ticket: Numbered):
        return [f"Review {ticket.number + 1}", thinkserver.PromptMessage("assistant", "OK")]

    @server.resource("tickets://{number}.json")
    def ticket(ticket: Numbered):
        return ticket if ticket.number < 10 else None

    async def result(method, **params):
        reply = await ask(server, message(method, _meta=meta(), **params))
        return reply.get("result") or reply["error"]["code"]

    turns = (await result("prompts/get", name="review", arguments={"number": "1"}))["messages"]
    assert [(turn["role"], turn["content"]["text"]) for turn in turns] == [
        ("user", "Review 2"),
        ("assistant", "OK"),
    ]
    assert await result("prompts/get", name="review") == -32602
    read = await result("resources/read", uri="tickets://7.json")
    assert read["contents"] == [{"uri": "tickets://7.json", "text": '{"number":7}'}]
    for missing in ("tickets://77.json", "tickets://x.json"):
        assert await result("resources/read", uri=missing) == -32602
    reference, typed = {"type": "ref/prompt", "name": "review"}, {"name": "number", "value": "4"}
    found = (await result("completion/complete", ref=reference, argument=typed))["completion"]
    assert (len(found["values"]), found["total"], found["hasMore"]) == (100, 150, True)


@in_asyncio
async def test_progress_and_logs_go_only_where_they_are_wanted(server):
    @server.tool
    def work(context: thinkserver.Context):
        context.progress(1, 2, "half")
        context.log("debug", "quiet")
        context.log("error", "loud")

    heard = []
    async with server.connect(lambda sent: heard.append(sent["params"])) as connection:
        await connection.receive(modern_call("work"))
        assert heard == []
        wishes = {"progressToken": "p", "io.modelcontextprotocol/logLevel": "info"}
        await connection.receive(modern_call("work", _meta=meta() | wishes))
        progress = {"progressToken": "p", "progress": 1, "total": 2, "message": "half"}
        assert heard == [progress, {"level": "error", "data": "loud"}]
        await connection.receive(hello())
        await connection.receive(message("logging/setLevel", level="debug"))
        await connection.receive(message("tools/call", name="work"))
        assert [each["data"] for each in heard[2:]] == ["quiet", "loud"]


@in_asyncio
async def test_a_connections_state_is_its_own_and_starts_empty():
    server = thinkserver.create_server()

    @server.tool
    def visit(context: thinkserver.Context):
        context.connection_state[len(context.connection_state)] = context.protocol_version
        return list(context.connection_state.values())

    for _ in range(2):
        async with server.connect() as connection:
            await connection.receive(modern_call("sequentialthinking", step()))
            replies = [await connection.receive(modern_call("visit")) for _ in range(2)]
        assert [len(reply["result"]["content"]) for reply in replies] == [1, 2]
        assert text_of(replies[0]) == "2026-07-28"


def test_mistakes_are_refused_when_they_are_made(server):
    def loose(number): ...

    def plain(): ...

    with pytest.raises(TypeError, match="'number' must be annotated"):
        server.tool(loose)
    with pytest.raises(TypeError, match="names 'id'"):
        server.resource("x://{id}")(plain)
    with pytest.raises(ValueError, match="already a tool"):
        thinkserver.create_server().tool(name="resume_thinking")(plain)
    for bad in (
        {"toolsets": ["nope"]},
        {"guard": "nope"},
        {"max_history_size": 0},
        {"state_key": b"x"},
    ):
        with pytest.raises(ValueError, match=r"toolset|guard|max_history_size|state_key"):
            thinkserver.create_server(**bad)


@in_asyncio
async def test_two_servers_share_nothing(home):
    first, second = thinkserver.create_server(), thinkserver.create_server()
    first.tool(name="extra")(lambda: "x")
    await ask(first, modern_call("sequentialthinking", step("Only in the first \ud83d")))
    assert "Only in the first \ufffd" in text_of(await ask(first, modern_call("resume_thinking")))
    assert "no recorded" in text_of(await ask(second, modern_call("resume_thinking")))
    assert "not found" in text_of(await ask(second, modern_call("extra")))
    assert list(home.iterdir()) == []


GUEST = f"""
import asyncio, logging, signal, structlog, thinkserver
async def main():
    server = thinkserver.create_server(storage_dir="file/store")
    server.tool(name="crash")(lambda: 1 / 0)
    async with server.connect() as connection:
        await connection.receive({modern_call("sequentialthinking", step())})
        assert (await connection.receive({modern_call("crash")}))["result"]["isError"]
asyncio.run(main())
assert not structlog.is_configured() and not logging.root.handlers
assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
"""


def test_it_is_a_quiet_guest(project):
    (project / "file").touch()
    done = subprocess.run([sys.executable, "-c", GUEST], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


NOISY = """
import asyncio, os, thinkserver
server = thinkserver.create_server()
server.tool(name="noisy")(lambda: print("printed") or os.system("echo echoed") or "x" * 300_000)
asyncio.run(thinkserver.serve_stdio(server))
print("afterwards")
"""


def test_serve_stdio_keeps_stdout_for_the_protocol(start):
    host = start(command=[sys.executable, "-c", NOISY])
    assert len(host.text("noisy")) == 300_000
    assert sorted(host.stop().split()) == ["echoed", "printed"]
    assert host.process.stdout.read().splitlines() == [b"afterwards"]


def test_serve_stdio_works_on_files(project):
    (project / "in").write_text('{"jsonrpc":"2.0","id":1,"method":"ping"}')
    with (project / "in").open() as stdin, (project / "out").open("w") as stdout:
        subprocess.run([sys.executable, "-c", NOISY], stdin=stdin, stdout=stdout, check=True)
    assert (project / "out").read_text() == '{"jsonrpc":"2.0","id":1,"result":{}}\nafterwards\n'
