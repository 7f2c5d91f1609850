"""Drive the real server through a short problem, restart it, and get the reasoning back."""

import subprocess
import tempfile
import time
from typing import Any

from conformance.client import THINKSERVER, Client

_STEPS: list[tuple[str, dict[str, Any]]] = [
    ("The nightly export takes four hours, and it must take one.", {}),
    ("The disk is probably the limit: the file is 40 GB.", {}),
    (
        "The disk is idle. The time goes to one query for each of 12,000 shops.",
        {"isRevision": True, "revisesThought": 2},
    ),
    (
        "Eight workers would run the queries in parallel, but they overload the primary.",
        {"branchFromThought": 3, "branchId": "more-workers", "branchStatus": "rejected"},
    ),
    ("Fetch all shops in one query and stream the rows: 25 minutes in staging.", {}),
]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        command = [THINKSERVER, "--storage-dir", scratch]
        print("1. An agent thinks. The server draws each thought on stderr.\n", flush=True)
        with Client(command) as client:
            for number, (text, more) in enumerate(_STEPS, 1):
                client.call(
                    "sequentialthinking",
                    thought=text,
                    thoughtNumber=number,
                    totalThoughts=len(_STEPS),
                    nextThoughtNeeded=number < len(_STEPS),
                    sessionId="slow-export",
                    **more,
                )
                time.sleep(0.2)
        print("\n2. The server restarts. One call to resume_thinking returns:\n")
        with Client(command) as client:
            print(client.call("resume_thinking"))
            print('\n3. search_thoughts("why not parallel workers") returns:\n')
            print(client.call("search_thoughts", query="why not parallel workers"))
    print("\n4. The entry for your host (`thinkserver config --help` lists them):\n", flush=True)
    subprocess.run([THINKSERVER, "config", "claude-desktop"], check=True)


if __name__ == "__main__":
    main()
