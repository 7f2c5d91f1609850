"""thinkserver and the reference server, taking turns: `python -m conformance.bench.compare`."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import product
from statistics import harmonic_mean, median
from typing import IO

from conformance.bench import measuring
from conformance.client import THINKSERVER, Client
from conformance.interop import node

_RUNS, _STARTS = 9, 5
_ROUND_TRIPS, _TURN = 3000, 500
_PIPELINED, _BURST = 10_000, 5000

# Each with its target for ours divided by the reference's.
_MEASURES = {
    "start to first thought (ms)": ("at most", 0.4),
    "p50 (µs)": ("at most", 1.5),
    "p99 (µs)": ("at most", 0.6),
    "pipelined (thoughts/s)": ("at least", 2.0),
    "peak memory (MB)": ("at most", 0.3),
}


def _one_run(
    commands: dict[str, list[str]], stderr: IO[bytes], requests: list[bytes]
) -> dict[str, list[float]]:
    """The servers take short turns, so that a busy moment on the machine hits both."""
    starts, times, rates = (defaultdict[str, list[float]](list) for _ in range(3))
    for _, (name, command) in product(range(_STARTS), commands.items()):
        begun = time.perf_counter()
        with Client(command, stderr) as client:
            measuring.round_trips(client, requests[:1])
            starts[name].append(time.perf_counter() - begun)
    with ExitStack() as stack:
        clients = {name: stack.enter_context(Client(it, stderr)) for name, it in commands.items()}
        for at, name in product(range(0, _ROUND_TRIPS, _TURN), clients):
            times[name] += measuring.round_trips(clients[name], requests[at : at + _TURN])
        for at, name in product(range(_ROUND_TRIPS, len(requests), _BURST), clients):
            rates[name].append(measuring.pipelined_rate(clients[name], requests[at : at + _BURST]))
        return {
            name: [
                median(starts[name]) * 1e3,
                measuring.percentile(times[name], 50) * 1e6,
                measuring.percentile(times[name], 99) * 1e6,
                harmonic_mean(rates[name]),
                measuring.peak_megabytes(client.process.pid),
            ]
            for name, client in clients.items()
        }


def _spread(values: Sequence[float]) -> str:
    return f"{median(values):,.0f} ({min(values):,.0f} to {max(values):,.0f})"


def main() -> None:
    reference = [node.executable(), node.script("server-sequential-thinking", "dist/index.js")]
    requests = measuring.thought_requests(_ROUND_TRIPS + _PIPELINED)
    results: dict[str, list[list[float]]] = defaultdict(list)
    for _ in range(_RUNS):
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as stderr:
            commands = {"ours": [THINKSERVER, "--storage-dir", scratch], "reference": reference}
            for name, figures in _one_run(commands, stderr, requests).items():
                results[name].append(figures)
    rows = []
    for index, (measure, (bound, target)) in enumerate(_MEASURES.items()):
        ours, theirs = ([run[index] for run in results[name]] for name in ("ours", "reference"))
        ratio = median(ours) / median(theirs)
        met = ratio <= target if bound == "at most" else ratio >= target
        verdict = f"{bound} {target}: {'met' if met else 'MISSED'}"
        rows.append([measure, _spread(ours), _spread(theirs), f"{ratio:.2f}", verdict])
    print(f"Median (least to most) of {_RUNS} runs:\n")
    measuring.print_table(["", "thinkserver", "reference", "ratio", "target"], rows)


if __name__ == "__main__":
    main()
