"""A minimal stdio MCP client that favours no server. The demo and the benchmark use it."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

THINKSERVER = str(Path(sys.executable).with_name("thinkserver"))


def request(method: str, params: dict[str, Any], request_id: int = 1) -> bytes:
    message = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
    return json.dumps(message).encode() + b"\n"


def tool_request(name: str, arguments: dict[str, Any], request_id: int = 1) -> bytes:
    return request("tools/call", {"name": name, "arguments": arguments}, request_id)


def result_of(line: bytes) -> Any:
    """Raises unless the line is a successful reply: a quick failure must not count as speed."""
    result = json.loads(line or "{}").get("result")
    if result is None or result.get("isError"):
        raise RuntimeError(f"The server answered {line[:300]!r}")
    return result


def neutral_environment() -> dict[str, str]:
    """Without the settings of whoever runs this, so that servers run with their defaults."""
    settings = ("THINKSERVER_", "MCP_", "SEQ_THINK_", "MAX_", "DISABLE_THOUGHT_")
    return {name: value for name, value in os.environ.items() if not name.startswith(settings)}


class Client:
    """Starts the server and shakes hands. Use it in `with`."""

    def __init__(
        self,
        command: Sequence[str],
        stderr: IO[bytes] | int | None = None,
        folder: Path | None = None,
    ) -> None:
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            cwd=folder,
            env=neutral_environment(),
        )
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        self._stdin, self._stdout = self.process.stdin, self.process.stdout
        identity = {"name": "conformance", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": identity}
        self.send(request("initialize", hello, 0))
        result_of(self.readline())
        self.send(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate(timeout=60)

    def send(self, data: bytes) -> None:
        self._stdin.write(data)
        self._stdin.flush()

    def readline(self) -> bytes:
        """The next reply. Notifications are passed over."""
        while b'"method":"notifications/' in (line := self._stdout.readline())[:60]:
            pass
        return line

    def call(self, name: str, **arguments: object) -> str:
        self.send(tool_request(name, arguments))
        return str(result_of(self.readline())["content"][0]["text"])
