"""thinkserver and the reference server, taking turns: `python -m conformance.bench.compare`."""

import argparse
import json
import sqlite3
import subprocess
import sys
import tempfile
import time
import venv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import product
from pathlib import Path
from statistics import median
from typing import IO, NamedTuple

from conformance.bench import measuring
from conformance.client import Client, neutral_environment
from conformance.interop import node

_STARTS = 3
_EARLIER_THOUGHTS = 1000
_ROUND_TRIPS, _TURN = 2000, 100
_PIPELINED = 2000

Key = tuple[str, str]
"""A contender and a measure."""


class _Row(NamedTuple):
    title: str
    ours: Key
    beside: tuple[Key, ...]
    """Their sum is what ours is divided by."""
    at_most: float | None = None


def _row(title: str, measure: str, at_most: float | None = None) -> _Row:
    return _Row(title, ("ours", measure), (("reference", measure),), at_most)


_SYNCED_STEP = (("reference", "p50"), ("insert", "p50"))
_ROWS = (
    _row("Start to first thought (ms)", "start", 0.3),
    _row("Peak memory (MB)", "memory", 0.25),
    _Row("An ordinary step, p50 (µs)", ("ours", "p50"), _SYNCED_STEP, 1.0),
    _Row("The same with `conversation`", ("conversation", "p50"), _SYNCED_STEP, 1.0),
    _Row("The same with `--memory`", ("in memory", "p50"), (("reference", "p50"),), 0.9),
    _row("An ordinary step, p99 (µs)", "p99"),
    _row("A pipelined ordinary step (µs)", "pipelined"),
    _row("An opening step, p50 (µs)", "opening", 20),
    _row("A concluding step, p50 (µs)", "concluding"),
    _Row("The hook at a launch (ms)", ("ours", "hook"), (("reference", "start"),), 0.3),
)


class _Run:
    """The contenders take short turns, so that a busy moment on the machine hits them all."""

    def __init__(self, scratch: Path, ours: str, reference: list[str], stderr: IO[bytes]) -> None:
        self._scratch = scratch
        self._folder = measuring.git_repository(scratch / "repository")
        self._commands = {
            "ours": [ours, "--storage-dir", str(scratch / "ours")],
            "reference": reference,
            "conversation": [ours, "--storage-dir", str(scratch / "conversation")],
            "in memory": [ours, "--memory"],
        }
        self._stderr = stderr

    def figures(self) -> dict[Key, float]:
        for name in ("ours", "conversation"):
            with self._start(name) as client:
                measuring.round_trips(client, measuring.thought_requests(_EARLIER_THOUGHTS))
        samples = defaultdict(list)
        for name, measure, value in (*self._starts(), *self._steps()):
            samples[name, measure].append(value)
        return {key: median(values) for key, values in samples.items()}

    def _start(self, name: str) -> Client:
        return Client(self._commands[name], self._stderr, self._folder)

    def _starts(self) -> Iterator[tuple[str, str, float]]:
        each = measuring.STEPS_PER_PROBLEM
        for opening in measuring.thought_requests(_STARTS * each)[::each]:
            for name in ("ours", "reference"):
                begun = time.perf_counter()
                with self._start(name) as client:
                    measuring.round_trips(client, [opening])
                    elapsed = time.perf_counter() - begun
                yield name, "start", elapsed * 1e3
            yield "ours", "hook", self._hook() * 1e3

    def _hook(self) -> float:
        event = {"hook_event_name": "SessionStart", "source": "startup", "session_id": "bench"}
        sent = json.dumps(event | {"cwd": str(self._folder)}).encode()
        ours, *flags = self._commands["ours"]
        command = [ours, "hook", "claude-code", *flags]
        begun = time.perf_counter()
        done = subprocess.run(command, input=sent, capture_output=True, env=neutral_environment())
        elapsed = time.perf_counter() - begun
        if done.stderr or not done.stdout:
            raise RuntimeError(f"The hook gave nothing: {done.stderr!r}")
        return elapsed

    def _steps(self) -> Iterator[tuple[str, str, float]]:
        times = defaultdict[str, list[float]](list)
        requests = dict.fromkeys(self._commands, measuring.thought_requests(_ROUND_TRIPS))
        requests["conversation"] = measuring.thought_requests(_ROUND_TRIPS, conversation="bench")
        with ExitStack() as stack:
            clients = {name: stack.enter_context(self._start(name)) for name in self._commands}
            bare = stack.enter_context(closing(_bare_database(self._scratch / "bare.db")))
            for at, name in product(range(0, _ROUND_TRIPS, _TURN), [*clients, "insert"]):
                if name == "insert":
                    times[name] += (_insert(bare, it) for it in requests["ours"][at : at + _TURN])
                else:
                    times[name] += measuring.round_trips(
                        clients[name], requests[name][at : at + _TURN]
                    )
            for name in ("ours", "reference"):
                yield name, "pipelined", 1e6 / _pipelined_rate(clients[name])
                yield name, "memory", measuring.peak_megabytes(clients[name].process.pid)
        for name, seconds in times.items():
            each = measuring.STEPS_PER_PROBLEM
            ordinary = [it for at, it in enumerate(seconds) if 0 < at % each < each - 1]
            for rank in (50, 99):
                yield name, f"p{rank}", measuring.percentile(ordinary, rank) * 1e6
            yield name, "opening", median(seconds[::each]) * 1e6
            yield name, "concluding", median(seconds[each - 1 :: each]) * 1e6


def _bare_database(path: Path) -> sqlite3.Connection:
    """The least that keeps a thought through a power cut: one table, and no index."""
    db = sqlite3.connect(path, isolation_level=None)
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (text)")
    return db


def _insert(db: sqlite3.Connection, text: bytes) -> float:
    begun = time.perf_counter()
    db.execute("INSERT INTO t VALUES (?)", (text,))
    return time.perf_counter() - begun


def _pipelined_rate(client: Client) -> float:
    opening, *chain = measuring.one_problem(_PIPELINED + 1)
    measuring.round_trips(client, [opening])
    return measuring.pipelined_rate(client, chain)


def _default_install(folder: Path) -> str:
    """The command as a user has it. Beside the tests' packages, Python and msgspec load more."""
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", str(folder)]
    subprocess.run([*pip, "install", "--quiet", Path(__file__).parents[2]], check=True)
    return str(folder / "bin" / "thinkserver")


def _spread(values: Sequence[float]) -> str:
    return f"{median(values):,.0f} ({min(values):,.0f} to {max(values):,.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    reference = [node.executable(), node.script("server-sequential-thinking", "dist/index.js")]
    count, runs = parser.parse_args().runs, []
    with tempfile.TemporaryDirectory() as installed:
        command = _default_install(Path(installed))
        for _ in range(count):
            with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as stderr:
                runs.append(_Run(Path(scratch), command, reference, stderr).figures())
    rows = []
    for title, key, beside, at_most in _ROWS:
        ours, theirs = (
            [run[key] for run in runs],
            [sum(map(run.__getitem__, beside)) for run in runs],
        )
        ratio = median(a / b for a, b in zip(ours, theirs, strict=True))
        verdict = f"{at_most}: {'met' if ratio <= at_most else 'MISSED'}" if at_most else ""
        rows.append([title, _spread(ours), _spread(theirs), f"{ratio:.2f}", verdict])
    print(f"Median (least to most) of {len(runs)} runs:\n")
    measuring.print_table(["", "thinkserver", "beside", "ratio", "at most"], rows)


if __name__ == "__main__":
    main()
