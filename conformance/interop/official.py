"""The official conformance suite, the official TypeScript client and the Inspector's CLI."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial

from conformance.client import THINKSERVER
from conformance.interop import node
from conformance.interop.serving import AUTHORIZATION, http_server

_VERSIONS = ("2026-07-28", "2025-11-25")
_INSPECTED_CALL = (
    *("--method", "tools/call", "--tool-name", "sequentialthinking", "--tool-arg"),
    *("thought=Inspected", "thoughtNumber=1", "totalThoughts=1", "nextThoughtNeeded=false"),
)


def _runs(scratch: str) -> Iterator[tuple[str, list[str], str]]:
    """Each run's name, its arguments to Node, and something that its output must hold."""
    programs = node.modules() / ".bin"
    with http_server([sys.executable, "-m", "conformance.fixture"]) as port:
        suite = [str(programs / "conformance"), "server", "--url", f"http://127.0.0.1:{port}/mcp"]
        for version in _VERSIONS:
            yield f"suite, {version}", [*suite, "--requirements", version], "tools-list"
    server = [THINKSERVER, "--storage-dir", scratch]
    with http_server(server) as port:
        url = f"http://127.0.0.1:{port}/mcp"
        for transport, target in (("stdio", server), ("HTTP", [url, AUTHORIZATION])):
            for version in _VERSIONS:
                client = [str(node.FOLDER / "client.mjs"), version, *target]
                yield f"TypeScript client, {transport}, {version}", client, ""
        stdio = [THINKSERVER, "-e", f"MCP_STORAGE_DIR={scratch}"]
        http = [url, "--transport", "http", "--header", f"Authorization: {AUTHORIZATION}"]
        for transport, target in (("stdio", stdio), ("HTTP", http)):
            inspector = [str(programs / "mcp-inspector"), "--cli", *target, *_INSPECTED_CALL]
            yield f"Inspector CLI, {transport}", inspector, '"thoughtHistoryLength": 1'


def checks() -> Iterator[tuple[str, Callable[[], object]]]:
    with tempfile.TemporaryDirectory() as scratch:
        for name, arguments, expected in _runs(scratch):
            yield name, partial(_check, arguments, expected, scratch)


def _check(arguments: list[str], expected: str, scratch: str) -> None:
    done = subprocess.run(
        [node.executable(), *arguments],
        cwd=scratch,
        env=node.environment() | {"HOME": scratch},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout
    assert expected in done.stdout, done.stdout
