"""The server's CPU time for a call of an embedded tool: `python -m conformance.bench.embedded`.

It takes turns with the official Python SDK. Needs Linux.
"""

import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from http.client import HTTPResponse
from statistics import median
from typing import Any, NamedTuple

from conformance.bench import measuring
from conformance.client import Client, request, result_of, tool_request
from conformance.interop.serving import AUTHORIZATION, http_server

_MODERN, _HANDSHAKE = "2026-07-28", "2025-11-25"
_META = {
    "io.modelcontextprotocol/protocolVersion": _MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_TURNS, _CALLS = 7, 1000


class _Contender(NamedTuple):
    pid: int
    make_calls: Callable[[], object]
    """`_CALLS` of them."""


class _HttpClient:
    """One kept-alive connection."""

    def __init__(self, connection: socket.socket, version: str) -> None:
        self._connection = connection
        self._version = version
        self._headers = {
            "host": "{}:{}".format(*connection.getpeername()),
            "authorization": AUTHORIZATION,
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            "mcp-protocol-version": version,
        }
        if version == _HANDSHAKE:
            hello = {"protocolVersion": version, "capabilities": {}}
            self._post(request("initialize", hello | {"clientInfo": {"name": "b", "version": "1"}}))
            self._headers["mcp-session-id"] = self._response()[0].headers["mcp-session-id"]
            self._post(b'{"jsonrpc":"2.0","method":"notifications/initialized"}')
            self._response()

    def call(self, name: str, arguments: dict[str, Any]) -> None:
        params: dict[str, Any] = {"name": name, "arguments": arguments}
        if self._version == _MODERN:
            self._headers |= {"mcp-method": "tools/call", "mcp-name": name}
            params["_meta"] = _META
        self._post(request("tools/call", params))
        result_of(self._response()[1])

    def _post(self, body: bytes) -> None:
        headers = self._headers | {"content-length": len(body)}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self._connection.sendall(f"POST /mcp HTTP/1.1\r\n{head}\r\n".encode() + body)

    def _response(self) -> tuple[HTTPResponse, bytes]:
        with HTTPResponse(self._connection) as response:
            response.begin()
            return response, response.read()


@contextmanager
def _over_stdio(command: Sequence[str], tool: str) -> Iterator[_Contender]:
    requests = [tool_request(tool, {"a": n, "b": 2}, n + 1) for n in range(_CALLS)]
    with Client(command) as client:
        yield _Contender(client.process.pid, lambda: measuring.round_trips(client, requests))


@contextmanager
def _over_http(command: Sequence[str], version: str, tool: str) -> Iterator[_Contender]:
    with (
        tempfile.NamedTemporaryFile() as pid_file,
        http_server(["sh", "-c", 'echo $$ >"$0"; exec "$@"', pid_file.name, *command]) as port,
    ):

        def make_calls() -> None:
            # Anew for each turn, since the server closes idle connections.
            with socket.create_connection(("127.0.0.1", port)) as connection:
                client = _HttpClient(connection, version)
                for n in range(_CALLS):
                    client.call(tool, {"a": n, "b": 2})

        yield _Contender(int(pid_file.read()), make_calls)


def _cpu_seconds(pid: int) -> float:
    """Of all the process's threads, ended ones too, to the nanosecond."""
    return time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid(3) gives on Linux


def _compare(title: str, target: float, *servers: AbstractContextManager[_Contender]) -> list[str]:
    with ExitStack() as stack:
        contenders = [stack.enter_context(server) for server in servers]
        costs: list[list[float]] = [[] for _ in contenders]
        for _ in range(1 + _TURNS):
            for contender, cost in zip(contenders, costs, strict=True):
                before = _cpu_seconds(contender.pid)
                contender.make_calls()
                cost.append((_cpu_seconds(contender.pid) - before) / _CALLS * 1e6)
    ours, theirs = (median(cost[1:]) for cost in costs)  # the first turn warms up
    return [title, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}", f"{target}"]


def _tools() -> Iterator[list[str]]:
    adders = [sys.executable, "-m", "conformance.bench.adders"]
    commands = [[*adders, "thinkserver"], [*adders, "official"]]
    for kind, tool, on_stdio, on_http in (
        ("sync", "add", 0.2, 0.6),
        ("async", "add_async", 0.12, 0.45),
    ):
        yield _compare(f"{kind} tool, stdio", on_stdio, *(_over_stdio(c, tool) for c in commands))
        for version in (_MODERN, _HANDSHAKE):
            servers = (_over_http(command, version, tool) for command in commands)
            yield _compare(f"{kind} tool, HTTP, {version}", on_http, *servers)


def main() -> None:
    print(f"Median of {_TURNS} turns of {_CALLS:,} calls:\n")
    header = ["CPU for a call (µs)", "thinkserver", "official SDK", "ratio", "at most"]
    measuring.print_table(header, list(_tools()))


if __name__ == "__main__":
    main()
