"""How well search ranks, and when `related` speaks: `python -m conformance.bench.search SET`.

SET is a JSON file with `sessions` (each a `name` and its `thoughts`) and `queries` (each a `query`
and the `relevant` pairs of a name and a position). Further arguments go to the server.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

from conformance.bench.measuring import print_table
from conformance.client import THINKSERVER, Client

_LEAST_MRR, _LEAST_RECALL, _MOST_FALSE_ALARMS = 0.655, 0.5, 0.05
# How many sessions are stored, and how many times that is tried with others.
_TRIALS = {20: 9, 2: 30, 1: 40}

Start = Callable[[], Client]


def _store(client: Client, name: str, thoughts: list[str]) -> None:
    for number, text in enumerate(thoughts, 1):
        step = {"thought": text, "thoughtNumber": number, "totalThoughts": len(thoughts)}
        client.call("sequentialthinking", sessionId=name, **step)


def ranking(start: Start, cases: dict[str, Any]) -> bool:
    ranks = defaultdict(list)
    with start() as client:
        for session in cases["sessions"]:
            _store(client, session["name"], session["thoughts"])
        for case in cases["queries"]:
            found = client.call("search_thoughts", query=case["query"], limit=10)
            hits = [[name, int(at)] for name, at in re.findall(r"^(\S+) #(\d+) ", found, re.M)]
            rank = next((at for at, hit in enumerate(hits, 1) if hit in case["relevant"]), 0)
            for group in (case.get("group", "other"), "all"):
                ranks[group].append(rank and 1 / rank)
    rows = [[group, str(len(them)), f"{mean(them):.3f}"] for group, them in sorted(ranks.items())]
    print_table(["queries", "count", "MRR@10"], rows)
    return mean(ranks["all"]) >= _LEAST_MRR


def _related_to(client: Client, text: str) -> str | None:
    step = {"thought": text, "thoughtNumber": 1, "totalThoughts": 2, "sessionId": "probe"}
    line = json.loads(client.call("sequentialthinking", **step)).get("related")
    client.call("clear_thinking_history", session_id="probe")
    return str(line).partition(" ")[0] if line else None


def recall(start: Start, sessions: list[dict[str, Any]]) -> bool:
    """Sessions are stored without their first thought, which should then bring them back."""
    rows, met = [], True
    for count, trials in _TRIALS.items():
        found, alarms = [], []
        for trial in range(trials):
            drawn = random.Random(trial).sample(sessions, count + max(count, 5))
            with start() as client:
                for session in drawn[:count]:
                    _store(client, session["name"], session["thoughts"][1:])
                answers = [_related_to(client, session["thoughts"][0]) for session in drawn]
            found += [it == own["name"] for it, own in zip(answers[:count], drawn, strict=False)]
            alarms += [answer is not None for answer in answers[count:]]
        met &= mean(found) >= _LEAST_RECALL and mean(alarms) <= _MOST_FALSE_ALARMS
        shares = [f"{mean(them):.0%} of {len(them)}" for them in (found, alarms)]
        rows.append([str(count), *shares])
    print_table(["earlier sessions", "recalled", "false alarms"], rows)
    return met


def main() -> int:
    path, *flags = sys.argv[1:] or sys.exit(__doc__)
    cases = json.loads(Path(path).read_bytes())
    with tempfile.TemporaryDirectory() as scratch:

        def start() -> Client:
            """Each time in a new project."""
            own = ["--toolsets", "core,planning", "--project", uuid.uuid4().hex]
            store = [] if "--store" in flags else ["--storage-dir", scratch]
            return Client([THINKSERVER, *own, *store, *flags], subprocess.DEVNULL)

        met = [ranking(start, cases), recall(start, cases["sessions"])]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
