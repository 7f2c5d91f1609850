"""thinkserver and the reference server, taking turns: `python -m conformance.bench.compare`."""

import argparse
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import textwrap
import time
import venv
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import chain, cycle, product
from pathlib import Path
from statistics import median
from typing import IO, NamedTuple

from conformance.bench import measuring, project
from conformance.client import Client, neutral_environment, tool_request
from conformance.interop import node

_STARTS = 5
_EARLIER_THOUGHTS = 1000
_ROUND_TRIPS, _TURN = 2000, 100
_PIPELINED = 2000
_PROBLEMS, _READS, _TURNS = 30, 100, 20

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
_OUR_STEP = (("ours", "p50"),)
_ROWS = (
    _row("Start to first thought (ms)", "start", 0.3),
    _Row("The hook at a launch (ms)", ("ours", "launch"), (("reference", "start"),), 0.3),
    _Row(
        "The hook for a read with no decision, beside Python with sqlite3 and msgspec (ms)",
        ("ours", "quiet read"),
        (("python", "start"),),
        1.6,
    ),
    _row("Peak memory (MB)", "memory", 0.25),
    _Row("An ordinary step, p50, beside a step and an insert (µs)", ("ours", "p50"), _SYNCED_STEP),
    _Row("The same with `conversation`", ("conversation", "p50"), _SYNCED_STEP),
    _Row("The same with `--memory`", ("in memory", "p50"), (("reference", "p50"),)),
    _row("An ordinary step, p99 (µs)", "p99"),
    _row("A pipelined ordinary step (µs)", "pipelined"),
    _Row("A first step among prose, beside its next (µs)", ("prose", "first"), (("prose", "p50"),)),
    _Row("A last step, likewise (µs)", ("prose", "last"), (("prose", "p50"),)),
    _Row("CPU for a read that brings a decision, beside a step (µs)", ("work", "read"), _OUR_STEP),
    _Row("A turn's end, beside a step (µs)", ("work", "end"), _OUR_STEP),
)
_MOST_MICROSECONDS = {("work", "read"): 6000, ("work", "end"): 50_000}


class _Run:
    """The contenders take short turns, so that a busy moment on the machine hits them all."""

    def __init__(self, scratch: Path, ours: str, reference: list[str], stderr: IO[bytes]) -> None:
        self._scratch = scratch
        self._ours = ours
        self._folder = measuring.git_repository(scratch / "repository")
        self._commands = {
            "ours": self._with_store("ours"),
            "reference": reference,
            "conversation": self._with_store("conversation"),
            "in memory": [ours, "--memory"],
        }
        self._stderr = stderr

    def figures(self, followed: Path) -> dict[Key, float]:
        for name in ("ours", "conversation"):
            with self._start(name) as client:
                measuring.round_trips(client, measuring.thought_requests(_EARLIER_THOUGHTS))
        samples = defaultdict(list)
        for name, measure, value in chain(
            self._starts(followed), self._steps(), self._problems(), self._work(followed)
        ):
            samples[name, measure].append(value)
        return {key: median(values) for key, values in samples.items()}

    def _with_store(self, name: str) -> list[str]:
        return [self._ours, "--storage-dir", str(self._scratch / name)]

    def _start(self, name: str) -> Client:
        return Client(self._commands[name], self._stderr, self._folder)

    def _starts(self, followed: Path) -> Iterator[tuple[str, str, float]]:
        each = measuring.STEPS_PER_PROBLEM
        folder, storage = followed / "project", followed / "store"
        file = shutil.copy(textwrap.__file__, folder)  # of about 500 lines
        read = {"cwd": str(folder), "tool_name": "Read", "tool_input": {"file_path": str(file)}}
        launch = {"cwd": str(self._folder), "source": "startup"}
        python = [str(Path(self._ours).with_name("python")), "-c", "import sqlite3, msgspec.json"]
        for opening in measuring.thought_requests(_STARTS * each)[::each]:
            for name in ("ours", "reference"):
                begun = time.perf_counter()
                with self._start(name) as client:
                    measuring.round_trips(client, [opening])
                    elapsed = time.perf_counter() - begun
                yield name, "start", elapsed * 1e3
            yield "ours", "launch", self._hook("SessionStart", launch, self._scratch / "ours")
            yield "ours", "quiet read", self._hook("PostToolUse", read, storage)
            yield "python", "start", self._milliseconds(python, b"", says=False)

    def _hook(self, name: str, fields: Mapping[str, object], storage: Path) -> float:
        event = json.dumps({"hook_event_name": name, "session_id": "bench", **fields})
        command = [self._ours, "hook", "claude-code", "--storage-dir", str(storage)]
        return self._milliseconds(command, event.encode(), says=name == "SessionStart")

    def _milliseconds(self, command: list[str], sent: bytes, *, says: bool) -> float:
        begun = time.perf_counter()
        done = subprocess.run(
            command, input=sent, capture_output=True, cwd=self._folder, env=neutral_environment()
        )
        elapsed = time.perf_counter() - begun
        if done.stderr or bool(done.stdout) != says:
            raise RuntimeError(f"{command} gave {done.stdout!r} and {done.stderr!r}")
        return elapsed * 1e3

    def _problems(self) -> Iterator[tuple[str, str, float]]:
        """Of five steps each. The first and the last look for an earlier decision."""
        texts = project.prose()[: _EARLIER_THOUGHTS + 5 * _PROBLEMS]
        steps = (
            {"thought": text, "thoughtNumber": at % 5 + 1, "nextThoughtNeeded": at % 5 < 4}
            for at, text in enumerate(texts)
        )
        requests = [tool_request("sequentialthinking", it | {"totalThoughts": 5}) for it in steps]
        with Client(self._with_store("prose"), self._stderr, self._folder) as client:
            seconds = measuring.round_trips(client, requests)[-5 * _PROBLEMS :]
        for measure, it in zip(cycle(["first", "p50", "p50", "p50", "last"]), seconds):
            yield "prose", measure, it * 1e6

    def _work(self, followed: Path) -> Iterator[tuple[str, str, float]]:
        """In a project with followed commits. Each read and each turn has a conversation."""
        folder, name = followed / "project", self._scratch.name
        command = [self._ours, "--storage-dir", str(followed / "store")]
        reads = [
            project.Conversation(f"{name}-{at}", folder).read(project.path(at), offset=140, limit=3)
            for at in range(_READS)
        ]
        with Client(command, self._stderr, folder) as client:
            measuring.round_trips(client, reads[:1], says=True)
            before = measuring.cpu_seconds(client.process.pid)
            measuring.round_trips(client, reads[1:], says=True)
            spent = measuring.cpu_seconds(client.process.pid) - before
            yield "work", "read", spent / len(reads[1:]) * 1e6
            texts = project.prose()
            for at in range(_TURNS):
                work = project.Conversation(f"{name}-turn-{at}", folder)
                file, new = f"{name}_{at}.py", "".join(f"{name}_{at}_{n} = 1\n" for n in range(20))
                (folder / file).write_text(new)
                answer = "\n\n".join([project.reason(texts[at]), *texts[at : at + 5]])
                turn = [work.prompt(texts[-at]), work.edit(file, "", new), work.end(answer)]
                yield "work", "end", measuring.round_trips(client, turn)[-1] * 1e6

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
    parser.add_argument("--runs", type=int, default=3)
    reference = [node.executable(), node.script("server-sequential-thinking", "dist/index.js")]
    count, runs = parser.parse_args().runs, []
    with tempfile.TemporaryDirectory() as installed, tempfile.TemporaryDirectory() as followed:
        command = _default_install(Path(installed))
        folder = measuring.git_repository(Path(followed, "project"))
        project.follow_commits(folder, Path(followed, "store"))
        for _ in range(count):
            with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as stderr:
                runs.append(_Run(Path(scratch), command, reference, stderr).figures(Path(followed)))
    rows = []
    for title, key, beside, at_most in _ROWS:
        ours, theirs = (
            [run[key] for run in runs],
            [sum(map(run.__getitem__, beside)) for run in runs],
        )
        ratio = median(a / b for a, b in zip(ours, theirs, strict=True))
        verdict = f"{at_most}: {'met' if ratio <= at_most else 'MISSED'}" if at_most else ""
        if most := _MOST_MICROSECONDS.get(key):
            verdict = f"{most:,} µs: {'met' if median(ours) <= most else 'MISSED'}"
        rows.append([title, _spread(ours), _spread(theirs), f"{ratio:.2f}", verdict])
    print(f"Median (least to most) of {len(runs)} runs:\n")
    measuring.print_table(["", "thinkserver", "beside", "ratio", "at most"], rows)


if __name__ == "__main__":
    main()
