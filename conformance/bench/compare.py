"""thinkserver and the reference server, taking turns: `python -m conformance.bench.compare`."""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from conformance.bench import measuring
from conformance.client import THINKSERVER, Client
from conformance.interop import node

_STARTS, _ROUND_TRIPS, _PIPELINED = 5, 3000, 10_000

# Each with its target for ours divided by the reference's.
_MEASURES = {
    "start to first thought (ms)": ("at most", 0.4),
    "p50 (µs)": ("at most", 1.5),
    "p99 (µs)": ("at most", 0.6),
    "pipelined (thoughts/s)": ("at least", 2.0),
    "peak memory (MB)": ("at most", 0.3),
}


def _one_turn(command: Sequence[str], scratch: Path, requests: list[bytes]) -> list[float]:
    with (scratch / "stderr").open("wb") as stderr:
        starts = []
        for _ in range(_STARTS):
            begun = time.perf_counter()
            with Client(command, stderr) as client:
                measuring.round_trips(client, requests[:1])
                starts.append(time.perf_counter() - begun)
        with Client(command, stderr) as client:
            times = measuring.round_trips(client, requests[:_ROUND_TRIPS])
            rate = measuring.pipelined_rate(client, requests[_ROUND_TRIPS:])
            memory = measuring.peak_megabytes(client.process.pid)
    latencies = [measuring.percentile(times, rank) * 1e6 for rank in (50, 99)]
    return [median(starts) * 1e3, *latencies, rate, memory]


def _spread(values: Sequence[float]) -> str:
    return f"{median(values):,.0f} ({min(values):,.0f} to {max(values):,.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=9, help="for each server (default: 9)")
    turns = parser.parse_args().turns
    reference = [node.executable(), node.script("server-sequential-thinking", "dist/index.js")]
    requests = measuring.thought_requests(_ROUND_TRIPS + _PIPELINED)
    results: dict[str, list[list[float]]] = defaultdict(list)
    for turn in range(turns):
        with tempfile.TemporaryDirectory() as scratch:
            servers = [("ours", [THINKSERVER, "--storage-dir", scratch]), ("reference", reference)]
            for name, command in servers[:: -1 if turn % 2 else 1]:
                results[name].append(_one_turn(command, Path(scratch), requests))
    rows = []
    for index, (measure, (bound, target)) in enumerate(_MEASURES.items()):
        ours, theirs = ([turn[index] for turn in results[name]] for name in ("ours", "reference"))
        ratio = median(ours) / median(theirs)
        met = ratio <= target if bound == "at most" else ratio >= target
        verdict = f"{bound} {target}: {'met' if met else 'MISSED'}"
        rows.append([measure, _spread(ours), _spread(theirs), f"{ratio:.2f}", verdict])
    print(f"Median (least to most) of {turns} turns each:\n")
    measuring.print_table(["", "thinkserver", "reference", "ratio", "target"], rows)


if __name__ == "__main__":
    main()
