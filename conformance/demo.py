"""Drive the real server through a short problem, restart it, and get the reasoning back."""

import shlex
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from conformance.client import THINKSERVER, Client

Steps = list[tuple[str, dict[str, Any]]]

_FILES = ("jobs/export.py", "db/queries.sql", "web/checkout.py", "tests/test_checkout.py")

_SLOW_EXPORT: Steps = [
    (
        "The nightly export in jobs/export.py takes four hours, and it must take one.",
        {"title": "Speed up the nightly export"},
    ),
    ("The disk is probably the limit: the file is 40 GB.", {}),
    (
        "The disk is idle. The time goes to one query for each of 12,000 shops.\n\n"
        "| Stage   | Minutes |\n|---------|--------:|\n"
        "| Queries |     228 |\n| Writing |      12 |",
        {"isRevision": True, "revisesThought": 2},
    ),
    (
        "Eight workers would run the queries in parallel, but:\n"
        "- they push the primary to 95% CPU\n- checkout slows down while they run",
        {"branchFromThought": 3, "branchId": "more-workers", "branchStatus": "rejected"},
    ),
    (
        "One `JOIN` in db/queries.sql takes 25 minutes in staging.\n\n"
        "```sql\nSELECT s.id, o.total\n  FROM shops s JOIN orders o ON o.shop_id = s.id\n```",
        {"branchFromThought": 3, "branchId": "one-query", "branchStatus": "adopted"},
    ),
    ("Fetch all shops in one query, and stream the rows to the file.", {}),
]

# What the project had decided before, so that the viewer has something to list.
_EARLIER: dict[str, Steps] = {
    "cache-rates": [
        ("web/checkout.py waits 900 ms for shipping rates.", {"title": "Cache shipping rates"}),
        ("Keep each carrier's rates in memory for a day.", {}),
    ],
    "stale-rates": [
        (
            "A carrier raised its prices at noon, and web/checkout.py undercharged until midnight.",
            {"title": "Shipping rates go stale", "replaces": "cache-rates"},
        ),
        ("Carriers call a webhook whenever their rates change.", {}),
        ("Keep rates for ten minutes, and drop them when the carrier's webhook fires.", {}),
    ],
    "flaky-test": [
        ("tests/test_checkout.py fails one run in twenty.", {"title": "A flaky checkout test"}),
        ("Every failure so far ran in parallel with the tax tests.", {"nextThoughtNeeded": True}),
    ],
}


def main() -> None:
    scratch = Path(tempfile.mkdtemp(prefix="thinkserver-demo-"))
    for name in _FILES:
        (path := scratch / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    flags = ["--storage-dir", str(scratch / "store"), "--project", str(scratch / "shop")]
    command = [THINKSERVER, *flags]
    with Client(command, subprocess.DEVNULL) as client:
        for session, steps in _EARLIER.items():
            _think(client, session, steps)
    print("1. An agent thinks. The server draws each thought on stderr.\n", flush=True)
    with Client(command) as client:
        _think(client, "slow-export", _SLOW_EXPORT, pause=0.2)
    print("\n2. The server restarts. One call to resume_thinking returns:\n")
    with Client(command) as client:
        print(client.call("resume_thinking"))
        print('\n3. search_thoughts("why not more workers") returns:\n')
        print(client.call("search_thoughts", query="why not more workers"))
    print("\n4. The entry for your host (`thinkserver config --help` lists them):\n", flush=True)
    subprocess.run([THINKSERVER, "config", "claude-desktop"], check=True)
    print("\n5. The sessions stay in a scratch store. Open them in the viewer:\n")
    print(shlex.join([THINKSERVER, "ui", *flags]))


def _think(client: Client, session: str, steps: Steps, pause: float = 0) -> None:
    for number, (text, more) in enumerate(steps, 1):
        basics = {"thought": text, "thoughtNumber": number, "totalThoughts": len(steps)}
        ending = {"nextThoughtNeeded": number < len(steps), "sessionId": session}
        client.call("sequentialthinking", **basics | ending | more)
        time.sleep(pause)


if __name__ == "__main__":
    main()
