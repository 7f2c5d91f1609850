"""How long `why --diff` takes for 5,000 changed lines among 10,000 decisions."""

import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from conformance.bench.stand_in import User
from conformance.client import THINKSERVER
from thinkserver.app import journal_for
from thinkserver.thinking.model.session import Contents
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects.locating import project_around
from thinkserver.thinking.text import fingerprints
from thinkserver.toolsets.options import Options

_DECISIONS, _FILES, _LINES_EACH = 10_000, 200, 5
_MOST_SECONDS = 2


def _code(decision: int, name: str = "limit") -> str:
    return "".join(f"{name}_{decision}_{at} = measured({at})\n" for at in range(_LINES_EACH))


def _fill(user: User, storage: Path) -> None:
    options = Options(toolsets=(), project=project_around(user.folder), storage_dir=storage)
    with closing(journal_for(options)) as journal:
        for number in range(_DECISIONS):
            why = Thought(f"Limit {number} is low, because more overloads the ledger.", 1, 1)
            lines = {f"part{number % _FILES}.py": fingerprints.to_keep(_code(number))}
            journal.load(f"d{number}", Contents([why], files=tuple(lines), lines=lines))


def _write(user: User, *, changed: bool) -> None:
    """The change rewrites every twentieth decision's lines, which is 2,500 out and 2,500 in."""
    for file in range(_FILES):
        numbers = enumerate(range(file, _DECISIONS, _FILES), file)
        parts = (_code(it, "bound" if changed and at % 20 == 0 else "limit") for at, it in numbers)
        user.write(f"part{file}.py", "".join(parts))


def main() -> int:
    with tempfile.TemporaryDirectory() as home:
        _write(user := User(Path(home)), changed=False)
        user.commit("Begin")
        _fill(user, Path(home, ".mcp_sequential_thinking"))
        _write(user, changed=True)
        seconds = []
        for _ in range(5):
            began, command = time.perf_counter(), [THINKSERVER, "why", "--diff"]
            subprocess.run(
                command, cwd=user.folder, env=user.environment, capture_output=True, check=True
            )
            seconds.append(time.perf_counter() - began)
    print(f"why --diff: {median(seconds):.2f} s")
    return 0 if median(seconds) < _MOST_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
