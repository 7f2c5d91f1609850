"""What the hooks cost in the real Claude Code CLI: `python -m conformance.bench.host`.

Two of them run side by side and take turns: one after `thinkserver setup`, with 2,000 commits
followed, and one with the reference server and no hook. A time runs from the model's turn to the
host's next request.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import product
from queue import SimpleQueue
from statistics import median

from conformance.bench import as_commits, measuring
from conformance.bench.follow_ups import Decision
from conformance.interop import node
from conformance.interop.hosts.claude_code import ClaudeCodeUser
from conformance.interop.hosts.model import Call, Turn
from conformance.interop.hosts.scratch_user import TIMEOUT_SECONDS

_COMMITS, _FILES = 2000, 100
_WARM_UP = 3
_SETTLING_SECONDS = 0.05
"""For what a host does after it has sent its request."""
_AT_MOST = 1.4


class _Contender(ClaudeCodeUser):
    def __init__(self) -> None:
        super().__init__()
        self._turns: SimpleQueue[Turn] = SimpleQueue()
        self._requested: SimpleQueue[float] = SimpleQueue()
        as_commits.store(_commits(), self.folder, self.home / ".mcp_sequential_thinking")

    def turns(self) -> Iterator[Turn]:
        while True:
            self._requested.put(time.perf_counter())
            yield self._turns.get()

    def give(self, turn: Turn) -> None:
        self._turns.put(turn)

    def next_request(self) -> float:
        return self._requested.get(timeout=TIMEOUT_SECONDS)

    def seconds_for(self, call: Call) -> float:
        time.sleep(_SETTLING_SECONDS)
        start = time.perf_counter()
        self.give([call])
        return self.next_request() - start


def _path(number: int) -> str:
    return f"module_{number}.py"


def _line(number: int) -> str:
    return f"setting_{number} = compute({number})"


def _commits() -> list[Decision]:
    """They take the files in turn, so that each has many, and every edit has one to bring."""
    commits = []
    for number, step in enumerate(measuring.steps(_COMMITS)):
        path, lines = _path(number % _FILES), map(_line, range(number, 3 * _COMMITS, _COMMITS))
        wrote = {path: "".join(f"{line}\n" for line in lines)}
        commits.append(Decision(str(number), f"Set {number}", [step["thought"]], [path], wrote))
    return commits


def _measure(users: list[_Contender], rounds: int) -> dict[tuple[str, _Contender], list[float]]:
    times = defaultdict(list)
    for user in users:
        user.next_request()
    steps = list(measuring.steps(_WARM_UP + rounds))
    # A host slows down as its context grows, which would flatter the hooks. Steps add least to it.
    for name, (number, step) in product(("step", "read", "edit"), enumerate(steps)):
        path, line = _path(number), _line(number)
        for user in users[:: -1 if number % 2 else 1]:
            calls = {
                "step": Call("sequentialthinking", step),
                "read": user.reading(path),
                "edit": user.editing(path, line, f"{line} + 1"),
            }
            times[name, user].append(user.seconds_for(calls[name]))
    return {key: seconds[_WARM_UP:] for key, seconds in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    rounds = min(parser.parse_args().rounds, _FILES - _WARM_UP)
    with closing(_Contender()) as ours, closing(_Contender()) as bare, ThreadPoolExecutor() as pool:
        ours.thinkserver("setup", "claude-code", "--yes")
        reference = node.script("server-sequential-thinking", "dist/index.js")
        bare.run("claude", "mcp", "add", "reference", "--", "node", reference)
        bare.tool_prefix, bare.flags = "mcp__reference__", ["--allowedTools", "mcp__reference"]
        prompt = next(measuring.steps(1))["thought"]
        runs = [pool.submit(user.ask, prompt, script=user.turns()) for user in (ours, bare)]
        try:
            times = _measure([ours, bare], rounds)
        finally:
            ours.give("Done.")
            bare.give("Done.")
        for run in runs:
            assert '"is_error": true' not in run.result(), "a call failed"
        assert not ours.failed_hooks(), "a hook failed"
        assert "wrote lines that this edit touched" in runs[0].result(), "no edit was answered"
    titles = {"step": "A step", "read": "A read", "edit": "An edit"}
    rows = []
    for name, title in titles.items():
        hooked, unhooked = (1000 * median(times[name, user]) for user in (ours, bare))
        ratio = f"{hooked / unhooked:.2f}"
        rows.append([title, f"{hooked:.1f}", f"{unhooked:.1f}", ratio, f"at most {_AT_MOST}"])
    header = ["Median (ms)", "thinkserver, with hooks", "Reference, no hook", "Ratio", "Target"]
    measuring.print_table(header, rows)


if __name__ == "__main__":
    main()
