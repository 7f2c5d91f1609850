import asyncio
import os

import pytest

from conformance.interop.serving import http_server
from tests.needs import need
from tests.support import COMMAND, HANDSHAKE, MODERN, step

need("rust")
from mcp import Client, StdioServerParameters  # noqa: E402


async def think_and_resume(target, mode, version):
    async with Client(target, mode=mode) as client:
        assert client.protocol_version == version
        assert len((await client.list_tools()).tools) == 3
        first = (await client.call_tool("sequentialthinking", step("One."))).structured_content
        more = step("Two.", 2, sessionId=first["sessionId"])
        second = (await client.call_tool("sequentialthinking", more)).structured_content
        assert second["thoughtHistoryLength"] == 2
        return (await client.call_tool("resume_thinking", {})).content[0].text


@pytest.mark.parametrize(("mode", "version"), [("auto", MODERN), ("legacy", HANDSHAKE)])
class TestOfficialPythonClient:
    def test_over_stdio(self, project, mode, version):
        server = StdioServerParameters(command=COMMAND, env=dict(os.environ))
        assert "#1 One.\n#2 Two." in asyncio.run(think_and_resume(server, mode, version))

    def test_over_http(self, project, mode, version):
        with http_server([COMMAND, "--no-token"], token="") as port:
            resumed = asyncio.run(think_and_resume(f"http://127.0.0.1:{port}/mcp", mode, version))
        assert "#1 One.\n#2 Two." in resumed
