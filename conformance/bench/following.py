"""What following its commits costs: `python -m conformance.bench.following CLONE`."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from conformance.bench.measuring import print_table
from conformance.client import THINKSERVER, neutral_environment

_STARTS = 31


def main(clone: Path) -> None:
    def run(*command: str, stdin: str = "") -> tuple[float, bytes]:
        start = time.perf_counter()
        printed = subprocess.check_output(
            command, cwd=clone, input=stdin.encode(), env=neutral_environment()
        )
        return 1000 * (time.perf_counter() - start), printed

    with tempfile.TemporaryDirectory() as scratch:
        following, plain = stores = [("--storage-dir", f"{scratch}/{name}") for name in "ab"]
        for store in stores:
            run(THINKSERVER, "note", "Something for the start list", *store)
        imported, _ = run(THINKSERVER, "import", "--from", "git", *following)
        listed = json.loads(run(THINKSERVER, "sessions", "--commits", "--json", *following)[1])
        logged, _ = run("git", "log", "-p", "--no-walk", *(each["commit"] for each in listed))
        event = {"hook_event_name": "SessionStart", "source": "startup", "cwd": str(clone)}
        starts: dict[tuple[str, str], list[float]] = {store: [] for store in stores}
        for number in range(_STARTS):
            sent = json.dumps(event | {"session_id": str(number)})
            for store in stores:
                starts[store].append(run(THINKSERVER, "hook", "claude-code", *store, stdin=sent)[0])
    rows = {
        f"Importing {len(listed):,} commits, beside `git log -p`": (imported, logged),
        "A start, beside one that follows nothing": (
            median(starts[following]),
            median(starts[plain]),
        ),
    }
    table = [[name, f"{a:,.0f}", f"{b:,.0f}", f"{a / b:.2f}"] for name, (a, b) in rows.items()]
    print_table(["", "ms", "Beside (ms)", "Ratio"], table)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() if sys.argv[1:] else sys.exit(__doc__))
