"""What the hooks cost in the real Claude Code CLI: `python -m conformance.bench.host`.

Two of them run side by side and take turns: one after `thinkserver setup`, with 2,000 commits
followed, and one with the reference server and no hook. A time runs from the model's turn to the
host's next request. After a turn's end, that is the first request for a prompt that was waiting,
so the prompt's hook counts too.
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

from conformance.bench import measuring, project
from conformance.interop import node
from conformance.interop.hosts.claude_code import ClaudeCodeUser
from conformance.interop.hosts.model import Call, Turn
from conformance.interop.hosts.scratch_user import TIMEOUT_SECONDS

_WARM_UP = 3
_SETTLING_SECONDS = 0.05
"""For what a host does after it has sent its request."""
_AT_MOST = 1.3
_TITLES = {
    "step": "A step",
    "read": "A read",
    "edit": "An edit",
    "shell": "A shell command",
    "end": "A turn's end and the next prompt",
}


class _Contender(ClaudeCodeUser):
    def __init__(self) -> None:
        super().__init__()
        self._turns: SimpleQueue[Turn] = SimpleQueue()
        self._requested: SimpleQueue[float] = SimpleQueue()
        project.follow_commits(self.folder, self.home / ".mcp_sequential_thinking")

    def turns(self) -> Iterator[Turn]:
        while True:
            self._requested.put(time.perf_counter())
            yield self._turns.get()

    def give(self, turn: Turn) -> None:
        self._turns.put(turn)

    def next_request(self) -> float:
        return self._requested.get(timeout=TIMEOUT_SECONDS)

    def seconds_for(self, turn: Turn) -> float:
        time.sleep(_SETTLING_SECONDS)
        start = time.perf_counter()
        self.give(turn)
        return self.next_request() - start


def _measure(users: list[_Contender], rounds: int) -> dict[tuple[str, _Contender], list[float]]:
    times = defaultdict(list)
    for user in users:
        user.next_request()
    steps = list(measuring.steps(_WARM_UP + rounds))
    # A host slows down as its context grows, which would flatter the hooks. Steps add least to it.
    for name, (number, step) in product(_TITLES, enumerate(steps)):
        path, line = project.path(number), project.line(number)
        for user in users[:: -1 if number % 2 else 1]:
            turns: dict[str, Turn] = {
                "step": [Call("sequentialthinking", step)],
                "read": [user.reading(path)],
                "edit": [user.editing(path, line, f"{line} + 1")],
                "shell": [Call("Bash", {"command": "git status --short"})],
                "end": project.reason(step["thought"]),
            }
            if name == "end":  # only a turn that has changed a file leaves a decision
                user.seconds_for([user.editing(path, f"{line} + 1", f"{line} + 2")])
            times[name, user].append(user.seconds_for(turns[name]))
    return {key: seconds[_WARM_UP:] for key, seconds in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    rounds = min(parser.parse_args().rounds, project.FILES - _WARM_UP)
    with closing(_Contender()) as ours, closing(_Contender()) as bare, ThreadPoolExecutor() as pool:
        ours.thinkserver("setup", "claude-code", "--yes")
        reference = node.script("server-sequential-thinking", "dist/index.js")
        bare.run("claude", "mcp", "add", "reference", "--", "node", reference)
        bare.tool_prefix, bare.flags = "mcp__reference__", ["--allowedTools", "mcp__reference"]
        prompts = project.prose()[: _WARM_UP + rounds + 1]
        runs = [pool.submit(user.ask, *prompts, script=user.turns()) for user in (ours, bare)]
        try:
            times = _measure([ours, bare], rounds)
        finally:
            ours.give("Done.")
            bare.give("Done.")
        for run in runs:
            assert '"is_error": true' not in run.result(), "a call failed"
        assert not ours.failed_hooks(), "a hook failed"
        assert "the code that was just edited" in runs[0].result(), "no edit was answered"
    rows = []
    for name, title in _TITLES.items():
        hooked, unhooked = (1000 * median(times[name, user]) for user in (ours, bare))
        ratio = f"{hooked / unhooked:.2f}"
        rows.append([title, f"{hooked:.1f}", f"{unhooked:.1f}", ratio, f"at most {_AT_MOST}"])
    header = ["Median (ms)", "thinkserver, with hooks", "Reference, no hook", "Ratio", "Target"]
    measuring.print_table(header, rows)


if __name__ == "__main__":
    main()
