"""One conversation changes some code. Another comes to those lines, and is told why.

The conversations are scripted, and send what Claude Code's hooks would. Neither calls a thinking
tool. The server is the real one, and what is printed as "told" is what it answered.
"""

import json
import os
import shlex
import subprocess
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from conformance.client import THINKSERVER, Client, neutral_environment, result_of, tool_request
from thinkserver.hosts.names import HOOK_TOOL

_Steps = list[tuple[str, dict[str, Any]]]

_EXPORT = "jobs/export.py"
_FIRST_LINE = "def export(db, out):\n"
_QUERY_FOR_EACH_SHOP = """\
    for shop in db.query("SELECT id FROM shops"):
        out.writerows(db.query("SELECT shop_id, total FROM orders WHERE shop_id = ?", shop.id))
"""
_ONE_QUERY = """\
    query = "SELECT shop_id, total FROM orders ORDER BY shop_id"
    for row in db.stream(query):
        out.writerow(row)
"""

# So that recall has others to choose from, and the viewer has something to list.
_EARLIER: dict[str, _Steps] = {
    "cache-rates": [
        ("Checkout waits 900 ms for shipping rates.", {"title": "Cache shipping rates"}),
        ("Keep each carrier's rates in memory for a day.", {}),
    ],
    "stale-rates": [
        (
            "A carrier raised its prices at noon, and checkout undercharged until midnight.",
            {"title": "Shipping rates go stale", "replaces": "cache-rates"},
        ),
        ("Carriers call a webhook whenever their rates change.", {}),
        ("Keep rates for ten minutes, and drop them when the carrier's webhook fires.", {}),
    ],
    "flaky-test": [
        ("The checkout test fails one run in twenty.", {"title": "A flaky checkout test"}),
        ("Every failure so far ran in parallel with the tax tests.", {"nextThoughtNeeded": True}),
    ],
}


class _Conversation:
    """Prints what the user and the agent do, and what the server tells the agent."""

    def __init__(self, name: str, client: Client, repository: Path) -> None:
        self._name, self._client, self._repository = name, client, repository

    def prompt(self, text: str) -> None:
        _print("user", text)
        self._hook("UserPromptSubmit", prompt=text)

    def answer(self, text: str) -> None:
        _print("agent", text)
        self._hook("Stop", last_assistant_message=text)

    def read(self, path: str, first: int, last: int) -> None:
        _print("agent", f"reads lines {first} to {last} of {path}")
        self._used("Read", path, offset=first, limit=last - first + 1)

    def edit(self, path: str, old: str, new: str) -> None:
        _print("agent", f"edits {path}")
        file = self._repository / path
        file.write_text(file.read_text().replace(old, new))
        self._used("Edit", path, old_string=old, new_string=new)

    def _used(self, tool: str, path: str, **arguments: object) -> None:
        sent = {"file_path": str(self._repository / path), **arguments}
        self._hook("PostToolUse", tool_name=tool, tool_input=sent)

    def _hook(self, name: str, **fields: object) -> None:
        event = {"hook_event_name": name, "session_id": self._name, "cwd": str(self._repository)}
        self._client.send(tool_request(HOOK_TOOL, {"host": "claude-code", "event": event | fields}))
        for part in result_of(self._client.readline())["content"]:
            _print("told", json.loads(part["text"])["hookSpecificOutput"]["additionalContext"])


def main() -> None:
    home = Path(tempfile.mkdtemp(prefix="thinkserver-demo-")).resolve()
    os.environ.update(HOME=str(home), USERPROFILE=str(home))
    repository = _make_repository(home / "shop")
    with _server(repository) as client:
        for session, steps in _EARLIER.items():
            for step in _arguments(session, steps):
                client.call("sequentialthinking", **step)

    print("The conversations are scripted. The server is real, in a scratch repository.\n")
    print("One conversation")
    with _server(repository) as client:
        first = _Conversation("first", client, repository)
        first.prompt("The nightly export takes four hours. Speed it up.")
        first.answer("It makes one query for each of 12,000 shops. Shall I run them in parallel?")
        first.prompt("No, don't use parallel workers, because checkout shares that database.")
        first.edit(_EXPORT, _QUERY_FOR_EACH_SHOP, _ONE_QUERY)
        first.answer("Done! It now streams one query, so the database sees a single reader.")
    _commit(repository, "Speed up the nightly export")

    print("\nAnother conversation, after a restart")
    with _server(repository) as client:
        second = _Conversation("second", client, repository)
        second.prompt("Finance needs a currency column in the CSV.")
        second.read(_EXPORT, 2, 4)

    print(f"\nYou can ask too:\n\n$ thinkserver why {_EXPORT}:3", flush=True)
    why = [THINKSERVER, "why", f"{_EXPORT}:3"]
    subprocess.run(why, cwd=repository, env=neutral_environment(), check=True)
    store = ["--storage-dir", str(home / ".mcp_sequential_thinking"), "--project", str(repository)]
    print(f"\nTo browse these decisions:\n\n  {shlex.join([THINKSERVER, 'ui', *store])}")
    print("\nTo give your own agent this memory:\n")
    print("  uv tool install .\n  thinkserver setup claude-code")


def _make_repository(folder: Path) -> Path:
    (folder / _EXPORT).parent.mkdir(parents=True)
    (folder / _EXPORT).write_text(_FIRST_LINE + _QUERY_FOR_EACH_SHOP)
    _git(folder, "init")
    _commit(folder, "Add the nightly export")
    return folder


def _commit(repository: Path, subject: str) -> None:
    identity = ["-c", "user.name=demo", "-c", "user.email=demo@example.invalid"]
    _git(repository, "add", ".")
    _git(repository, *identity, "-c", "commit.gpgsign=false", "commit", "-m", subject)


def _git(repository: Path, *arguments: str) -> None:
    subprocess.run(["git", *arguments], cwd=repository, check=True, capture_output=True)


def _server(repository: Path) -> Client:
    return Client([THINKSERVER], subprocess.DEVNULL, repository)


def _arguments(session: str, steps: _Steps) -> Iterator[dict[str, Any]]:
    for number, (text, more) in enumerate(steps, 1):
        place = {"sessionId": session, "thoughtNumber": number, "totalThoughts": len(steps)}
        yield {"thought": text, "nextThoughtNeeded": number < len(steps), **place, **more}


def _print(label: str, text: str) -> None:
    lines = (part for line in text.splitlines() for part in textwrap.wrap(line, 86))
    print(f"  {label:7}" + f"\n{'':9}".join(lines))


if __name__ == "__main__":
    main()
