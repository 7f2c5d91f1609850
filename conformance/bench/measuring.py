"""What to send, and how to time it."""

import os
import random
import re
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from conformance.client import Client, result_of, tool_request

THOUGHT_BYTES = 400
STEPS_PER_PROBLEM = 20

_LETTERS = random.Random(0)
_WORDS = ["".join(_LETTERS.choices("etaoinshrdlucm", k=3 + rank % 7)) for rank in range(5000)]
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))  # Zipf's law
COMMON_WORD = _WORDS[30]
"""In about one thought in five."""


def steps(count: int, size: int = THOUGHT_BYTES, **more: object) -> Iterator[dict[str, Any]]:
    """Seeded thoughts, all different, in problems of twenty steps with one revision each."""
    chance = random.Random(count)
    for index in range(count):
        number = index % STEPS_PER_PROBLEM + 1
        words = chance.choices(_WORDS, cum_weights=_WEIGHTS, k=size // 4)
        revision = {"isRevision": True, "revisesThought": 5} if number == 10 else {}
        yield {
            "thought": " ".join(words)[:size],
            "thoughtNumber": number,
            "totalThoughts": STEPS_PER_PROBLEM,
            "nextThoughtNeeded": number < STEPS_PER_PROBLEM,
            **revision,
            **more,
        }


def thought_requests(count: int, size: int = THOUGHT_BYTES, **more: object) -> list[bytes]:
    numbered = enumerate(steps(count, size, **more), 1)
    return [tool_request("sequentialthinking", step, index) for index, step in numbered]


def one_problem(count: int, first: int = 1) -> list[bytes]:
    """Steps of a problem that never concludes, from that number on."""
    going_on = {"totalThoughts": 10**6, "nextThoughtNeeded": True}
    return [
        tool_request("sequentialthinking", step | going_on | {"thoughtNumber": number})
        for number, step in enumerate(steps(count), first)
    ]


def git_repository(folder: Path) -> Path:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    commit = [*identity, "-c", "commit.gpgsign=false", "commit", "--allow-empty", "-m", "Start"]
    folder.mkdir()
    for arguments in (["init"], commit):
        subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)
    return folder


def round_trips(client: Client, requests: Sequence[bytes], *, says: bool = False) -> list[float]:
    """Seconds for each request, sent when the one before it has been answered.

    A hook that fails is silent, and quick. With `says`, that is an error.
    """
    times = []
    for request in requests:
        start = time.perf_counter()
        client.send(request)
        reply = client.readline()
        times.append(time.perf_counter() - start)
        if not result_of(reply).get("content") and says:
            raise RuntimeError("The server said nothing")
    return times


def pipelined_rate(client: Client, requests: Sequence[bytes]) -> float:
    """Replies a second, when all the requests are written without waiting."""
    writer = threading.Thread(target=client.send, args=[b"".join(requests)])
    start = time.perf_counter()
    writer.start()
    replies = [client.readline() for _ in requests]
    elapsed = time.perf_counter() - start
    writer.join()
    for reply in replies:
        result_of(reply)
    return len(requests) / elapsed


def percentile(times: Sequence[float], rank: int) -> float:
    return statistics.quantiles(times, n=100)[rank - 1]


def peak_megabytes(pid: int) -> float:
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    assert peak is not None
    return int(peak[1]) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    """With that of the programs that it has run. It is counted in ticks, so take many calls."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)
