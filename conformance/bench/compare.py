"""thinkserver and the reference server, taking turns: `python -m conformance.bench.compare`."""

import json
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from statistics import median
from typing import IO

from conformance.bench import measuring
from conformance.client import THINKSERVER, Client, neutral_environment, tool_request
from conformance.interop import node

_RUNS, _STARTS = 9, 5
_EARLIER_THOUGHTS = 1000
_ROUND_TRIPS, _TURN = 3000, 500
_PIPELINED, _BURST = 10_000, 5000

_START = "Start to first thought (ms)"
_HOOKS: dict[str, dict[str, object]] = {
    "Hook before a tool (ms)": {
        "hook_event_name": "PreToolUse",
        "tool_name": "mcp__thinkserver__sequentialthinking",
        "tool_input": {"thought": "A step."},
    },
    "Hook at a new start (ms)": {"hook_event_name": "SessionStart", "source": "startup"},
    "Hook after a compaction (ms)": {"hook_event_name": "SessionStart", "source": "compact"},
    "Hook on a prompt (ms)": {
        "hook_event_name": "UserPromptSubmit",
        "prompt": next(measuring.steps(1))["thought"],
    },
}
# The most that ours, divided by the reference's, may be. Hooks are set beside its start.
_TARGETS = {
    _START: 0.3,
    "Peak memory (MB)": 0.25,
    "An ordinary step, p50 (µs)": 1.0,
    "An ordinary step, p99 (µs)": 0.5,
    "A pipelined ordinary step (µs)": 1.0,
    "An opening step, p50 (µs)": None,
    "A concluding step, p50 (µs)": None,
    **dict.fromkeys(_HOOKS, 0.3),
}

Figures = dict[tuple[str, str], float]
"""By server and measure."""


class _Run:
    """The servers take short turns, so that a busy moment on the machine hits both."""

    def __init__(self, scratch: Path, reference: list[str], stderr: IO[bytes]) -> None:
        self._folder = measuring.git_repository(scratch / "repository")
        self._store_flags = ["--storage-dir", str(scratch / "store")]
        self._commands = {"ours": [THINKSERVER, *self._store_flags], "reference": reference}
        self._stderr = stderr
        self._requests = measuring.thought_requests(_ROUND_TRIPS)

    def figures(self) -> Figures:
        earlier = measuring.thought_requests(_EARLIER_THOUGHTS, conversation="bench")
        with self._start("ours") as client:
            measuring.round_trips(client, earlier)
        samples = defaultdict(list)
        for name, measure, value in (*self._starts(), *self._steps()):
            samples[name, measure].append(value)
        return {key: median(values) for key, values in samples.items()}

    def _start(self, name: str) -> Client:
        return Client(self._commands[name], self._stderr, self._folder)

    def _starts(self) -> Iterator[tuple[str, str, float]]:
        for opening in self._requests[:: measuring.STEPS_PER_PROBLEM][:_STARTS]:
            for name in self._commands:
                begun = time.perf_counter()
                with self._start(name) as client:
                    measuring.round_trips(client, [opening])
                    elapsed = time.perf_counter() - begun
                yield name, _START, elapsed * 1e3
            for measure, event in _HOOKS.items():
                yield "ours", measure, self._hook(event) * 1e3

    def _hook(self, event: dict[str, object]) -> float:
        sent = json.dumps(event | {"session_id": "bench", "cwd": str(self._folder)}).encode()
        command = [THINKSERVER, "hook", "claude-code", *self._store_flags]
        begun = time.perf_counter()
        done = subprocess.run(command, input=sent, capture_output=True, env=neutral_environment())
        elapsed = time.perf_counter() - begun
        if done.stderr or not (done.stdout or "prompt" in event):
            raise RuntimeError(f"The hook gave nothing: {done.stderr!r}")
        return elapsed

    def _steps(self) -> Iterator[tuple[str, str, float]]:
        times = defaultdict[str, list[float]](list)
        going_on = {"totalThoughts": 10**6, "nextThoughtNeeded": True}
        chain = [
            tool_request("sequentialthinking", step | going_on | {"thoughtNumber": number})
            for number, step in enumerate(measuring.steps(_PIPELINED + 1), 1)
        ]
        with ExitStack() as stack:
            clients = {name: stack.enter_context(self._start(name)) for name in self._commands}
            for at, name in product(range(0, _ROUND_TRIPS, _TURN), clients):
                times[name] += measuring.round_trips(clients[name], self._requests[at : at + _TURN])
            for client in clients.values():
                measuring.round_trips(client, chain[:1])
            for at, name in product(range(1, _PIPELINED, _BURST), clients):
                rate = measuring.pipelined_rate(clients[name], chain[at : at + _BURST])
                yield name, "A pipelined ordinary step (µs)", 1e6 / rate
            for name, client in clients.items():
                yield name, "Peak memory (MB)", measuring.peak_megabytes(client.process.pid)
        for name, seconds in times.items():
            each = measuring.STEPS_PER_PROBLEM
            ordinary = [it for at, it in enumerate(seconds) if 0 < at % each < each - 1]
            for rank in (50, 99):
                measure = f"An ordinary step, p{rank} (µs)"
                yield name, measure, measuring.percentile(ordinary, rank) * 1e6
            yield name, "An opening step, p50 (µs)", median(seconds[::each]) * 1e6
            yield name, "A concluding step, p50 (µs)", median(seconds[each - 1 :: each]) * 1e6


def _spread(values: Sequence[float]) -> str:
    return f"{median(values):,.0f} ({min(values):,.0f} to {max(values):,.0f})"


def main() -> None:
    reference = [node.executable(), node.script("server-sequential-thinking", "dist/index.js")]
    runs = []
    for _ in range(_RUNS):
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as stderr:
            runs.append(_Run(Path(scratch), reference, stderr).figures())
    rows = []
    for measure, target in _TARGETS.items():
        ours = [run["ours", measure] for run in runs]
        theirs = [run["reference", _START if measure in _HOOKS else measure] for run in runs]
        ratio = median(a / b for a, b in zip(ours, theirs, strict=True))
        verdict = f"{target}: {'met' if ratio <= target else 'MISSED'}" if target else ""
        rows.append([measure, _spread(ours), _spread(theirs), f"{ratio:.2f}", verdict])
    print(f"Median (least to most) of {_RUNS} runs:\n")
    measuring.print_table(["", "thinkserver", "reference", "ratio", "at most"], rows)


if __name__ == "__main__":
    main()
