"""How thinkserver's costs grow: `python -m conformance.bench.scale`. Needs 2 GB of disk."""

import http.client
import json
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from statistics import median

from conformance.bench import measuring
from conformance.bench.measuring import print_table, round_trips, thought_requests
from conformance.client import THINKSERVER, Client, request, result_of, tool_request
from conformance.interop.serving import http_server

_BLOCK = 20_000
_RARE_WORD = "zeppelin"
_QUERIES = {
    "resume": tool_request("resume_thinking", {}),
    "search, rare word": tool_request("search_thoughts", {"query": _RARE_WORD}),
    "search, common word": tool_request("search_thoughts", {"query": measuring.COMMON_WORD}),
}


def _start(store: Path, *flags: str) -> Client:
    return Client([THINKSERVER, "--storage-dir", str(store), *flags], subprocess.DEVNULL)


def _fill(client: Client, count: int, **more: object) -> None:
    block = thought_requests(_BLOCK, measuring.THOUGHT_BYTES, **more)
    for _ in range(count // _BLOCK):
        measuring.pipelined_rate(client, block)


def stores(scratch: Path) -> None:
    """The two sizes take turns call by call, so that a busy moment on the machine hits both."""
    sizes = (100_000, 1_000_000)
    indexing, samples = [], {}
    for size in sizes:
        with _start(scratch / str(size)) as client:
            client.call("sequentialthinking", thought=_RARE_WORD, thoughtNumber=1, totalThoughts=1)
            _fill(client, size)
            indexing += round_trips(client, [_QUERIES["search, rare word"]])
        samples[size] = {name: list[float]() for name in ("start", "record", *_QUERIES)}
    recordings = thought_requests(200)
    calls = [("record", each) for each in recordings[1:]]
    for name, query in _QUERIES.items():
        calls += [(name, query)] * (1 if "common" in name else 21)
    for _ in range(11):
        with ExitStack() as stack:
            clients = {}
            for size in sizes:
                begun = time.perf_counter()
                clients[size] = stack.enter_context(_start(scratch / str(size)))
                round_trips(clients[size], recordings[:1])
                samples[size]["start"].append(time.perf_counter() - begun)
            for (name, call), size in product(calls, sizes):
                samples[size][name] += round_trips(clients[size], [call])
    medians = {name: [median(samples[s][name]) for s in sizes] for name in samples[sizes[0]]}
    medians["first search, which indexes them all"] = indexing
    rows = [
        [name, f"{a * 1e3:,.2f}", f"{b * 1e3:,.2f}", f"{b / a:.2f}"]
        for name, (a, b) in medians.items()
    ]
    megabytes = [(scratch / str(size) / "thinkserver.db").stat().st_size / 1e6 for size in sizes]
    rows.append(["file (MB)", *(f"{size:,.0f}" for size in megabytes), ""])
    print_table(["median (ms)", "100,000 thoughts", "1,000,000 thoughts", "ratio"], rows)


def one_long_session(scratch: Path) -> None:
    rows = []
    for label, flags in (("on disk", ()), ("--memory", ("--memory",))):
        with _start(scratch / "long", *flags) as client:
            for length in range(_BLOCK, 100_001, _BLOCK):
                _fill(client, _BLOCK, sessionId="long")
                if length in (_BLOCK, 100_000):
                    record = median(round_trips(client, thought_requests(200, sessionId="long")))
                    resume = median(round_trips(client, [_QUERIES["resume"]] * 21))
                    memory = measuring.peak_megabytes(client.process.pid)
                    figures = f"{record * 1e3:.2f}", f"{resume * 1e3:.2f}", f"{memory:.1f}"
                    rows.append([f"{length:,} thoughts, {label}", *figures])
    print_table(["one session", "record (ms)", "resume (ms)", "peak memory (MB)"], rows)


def large_frames(scratch: Path) -> None:
    rows = []
    with _start(scratch / "large") as client:
        for label, size in (("thought of 100 KB", 100_000), ("thought of 1 MiB", 2**20)):
            seconds = median(round_trips(client, thought_requests(15, size)))
            rows.append([label, f"{seconds * 1e3:.1f}", f"{seconds * 1e3 / (size / 2**20):.1f}"])
        for mebibytes in (1, 4, 15):
            frame = request("ping", {"padding": "x" * mebibytes * 2**20})
            seconds = median(_in_pieces(client, frame) for _ in range(5))
            label = f"frame of {mebibytes} MiB in 256-byte writes"
            rows.append([label, f"{seconds * 1e3:.1f}", f"{seconds * 1e3 / mebibytes:.1f}"])
    print_table(["", "median (ms)", "ms per MiB"], rows)


def _in_pieces(client: Client, frame: bytes) -> float:
    begun = time.perf_counter()
    for start in range(0, len(frame), 256):
        client.send(frame[start : start + 256])
    result_of(client.readline())
    return time.perf_counter() - begun


def http_clients(scratch: Path) -> None:
    clients, each = 100, 50
    with ExitStack() as stack:
        port = stack.enter_context(
            http_server([THINKSERVER, "--storage-dir", str(scratch / "http")])
        )
        pool = stack.enter_context(ThreadPoolExecutor(clients))
        begun = time.perf_counter()
        runs = list(pool.map(lambda index: _http_client(port, index, each), range(clients)))
        elapsed = time.perf_counter() - begun
    times = [seconds for run in runs for seconds in run]
    figures = [f"{measuring.percentile(times, rank) * 1e3:.0f}" for rank in (50, 99)]
    row = [f"{clients} clients, {each} thoughts each", f"{len(times) / elapsed:,.0f}", *figures]
    print_table(["HTTP on loopback", "thoughts/s", "p50 (ms)", "p99 (ms)"], [row])


def _http_client(port: int, index: int, count: int) -> list[float]:
    version, name = "2026-07-28", "sequentialthinking"
    headers = {"Content-Type": "application/json", "MCP-Protocol-Version": version}
    headers |= {"Mcp-Method": "tools/call", "Mcp-Name": name}
    prefix = "io.modelcontextprotocol"
    meta = {f"{prefix}/protocolVersion": version, f"{prefix}/clientCapabilities": {}}
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    times = []
    for length, step in enumerate(measuring.steps(count, sessionId=f"client-{index}"), 1):
        body = request("tools/call", {"name": name, "arguments": step, "_meta": meta})
        begun = time.perf_counter()
        connection.request("POST", "/mcp", body, headers)
        result = result_of(connection.getresponse().read())
        times.append(time.perf_counter() - begun)
        if json.loads(result["content"][0]["text"])["thoughtHistoryLength"] != length:
            raise RuntimeError("A client's history is not its own")
    connection.close()
    return times


def main() -> None:
    for measure in (one_long_session, large_frames, http_clients, stores):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch))


if __name__ == "__main__":
    main()
