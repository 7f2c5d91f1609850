import json
import socket
import subprocess
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest

from conformance.interop import node
from conformance.interop.serving import http_server
from tests.support import COMMAND, hello, meta
from tests.web.support import import_chain

DECLARED = {"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}}


@pytest.fixture(params=["handshake", "modern"])
def ask(request, start):
    """Requests from a client that shows apps."""
    client = start(version=None)
    if request.param == "handshake":
        client.exchange(hello(extensions=DECLARED))
        return client.result
    return lambda method, **params: client.result(method, _meta=meta(extensions=DECLARED), **params)


def test_only_a_client_that_shows_apps_hears_of_the_graph(host, ask):
    tools = {tool["name"]: tool.get("_meta", {}) for tool in ask("tools/list")["tools"]}
    assert [name for name in tools if "ui" in tools[name]] == ["resume_thinking"]
    (frame,) = ask("resources/read", uri=tools["resume_thinking"]["ui"]["resourceUri"])["contents"]
    assert frame["mimeType"] == "text/html;profile=mcp-app"
    assert frame["text"].startswith("<!doctype html>")
    assert "ui://" not in json.dumps([host.result("tools/list"), host.result("resources/list")])


def test_the_model_gets_the_same_result(host, ask):
    plain = host.call("resume_thinking", {"sessionId": "stale"})
    drawn = ask("tools/call", name="resume_thinking", arguments={"sessionId": "stale"})
    assert drawn["content"] == plain["content"]
    assert "structuredContent" not in drawn
    assert "_meta" not in plain
    assert drawn["_meta"]["thinkserver/graph"].count("<circle") == 3


def test_a_long_session_is_drawn_in_part(ask):
    import_chain("long", 1000)
    drawing = ask("tools/call", name="resume_thinking")["_meta"]["thinkserver/graph"]
    assert "900 earlier steps left out" in drawing
    assert len(drawing) < 60_000


@pytest.fixture(scope="module")
def inspector_command():
    """Installed before a test moves HOME away from npm's settings."""
    return [node.executable(), node.modules() / ".bin" / "mcp-inspector", "--web"]


def free_ports(count):
    with ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [str(listener.getsockname()[1]) for listener in listeners]


@pytest.fixture
def inspector(inspector_command, host):
    """The address at which the official Inspector opens the app of a real server."""
    port, sandbox_port, app_port = free_ports(3)
    settings = {
        "HOST": "127.0.0.1",
        "CLIENT_PORT": port,
        "MCP_SANDBOX_PORT": sandbox_port,
        "MCP_APP_ORIGIN_PORT": app_port,
        "MCP_AUTO_OPEN_ENABLED": "false",
        "MCP_INSPECTOR_API_TOKEN": "test",
        "MCP_INSPECTOR_SECRET_STORE": "memory",
    }
    with (
        http_server([COMMAND, "--no-token"], token="") as server_port,
        subprocess.Popen(
            inspector_command, env=node.environment() | settings, stdout=subprocess.PIPE, text=True
        ) as process,
    ):
        try:
            assert any(f":{port}" in line for line in process.stdout)
            server = {"serverUrl": f"http://127.0.0.1:{server_port}/mcp", "transport": "http"}
            opening = {"autoConnect": "test", "openApp": "resume_thinking"}
            yield f"http://127.0.0.1:{port}/?{urlencode(server | opening)}"
        finally:
            process.terminate()


@pytest.mark.browser
def test_the_official_inspector_shows_the_graph(host, inspector, browser):
    host.think("<img src=x> It is the clock.", 2, sessionId="login", revisesThought=1)
    page = browser.new_page(color_scheme="dark")
    page.goto(inspector)
    page.get_by_role("button", name="Open App").click()
    app = page.frame_locator("iframe").frame_locator("iframe")
    app.locator("#t2").get_by_role("link", name="#1").click()
    assert "Login fails" in app.locator(".superseded.chosen").inner_text()
    assert "<img src=x>" in app.locator("#t2").inner_text()
    assert app.locator("circle").count() == 2
    assert app.locator("html").evaluate("it => it.style.colorScheme") == "dark"
