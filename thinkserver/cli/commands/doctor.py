"""`doctor`."""

import shlex
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from thinkserver.cli import launching
from thinkserver.cli.console import report
from thinkserver.cli.settings import Settings
from thinkserver.protocol.revisions import (
    CAPABILITIES_KEY,
    MODERN,
    NEWEST_HANDSHAKE,
    VERSION_KEY,
    Revision,
)
from thinkserver.thinking.errors import StoreError
from thinkserver.thinking.store import FILE_NAME, Store
from thinkserver.thinking.thought import Thought
from thinkserver.thinking.wording import counted
from thinkserver.toolsets.options import TOOL_NAMES
from thinkserver.version import __version__
from thinkserver.wire.messages import encode_call

_SERVER_TIMEOUT_SECONDS = 30
_OTHER_FOLDER = "or choose another folder with --storage-dir."
_STEP = {"thought": "A check.", "thoughtNumber": 1, "totalThoughts": 1, "stage": "Analysis"}


class _CheckError(Exception):
    """Says what is wrong, and then what to do."""


def run_doctor(arguments: Namespace, settings: Settings) -> int:
    command = launching.executable()
    report(f"thinkserver {__version__} at {shlex.join(command)}")
    report(f"Python {sys.version.split()[0]}, {Store.engine}")
    report("")
    for name, offer in settings.chosen.items():
        value = ",".join(offer.value) if isinstance(offer.value, tuple) else offer.value
        origin = "default" if offer.source == "default" else f"{offer.source}: {offer.name}"
        report(f"{name:<24} {'none' if value is None else value}  ({origin})")
    report("")
    command += launching.server_flags(arguments, settings)
    tool = TOOL_NAMES[settings.options.toolsets[0]][0]
    checks: dict[str, Callable[[], str]] = {
        f"server, {revision.version}": partial(_check_server, command, revision, tool)
        for revision in (MODERN, NEWEST_HANDSHAKE)
    }
    checks["store"] = partial(_check_store, settings.options.storage_dir)
    checks["search"] = _check_search
    failures = 0
    for name, check in checks.items():
        try:
            report(f"ok    {name}: {check()}")
        except _CheckError as error:
            report(f"FAIL  {name}: {error}")
            failures += 1
    return 1 if failures else 0


def _check_server(command: list[str], revision: Revision, tool: str) -> str:
    calls: list[tuple[str, dict[str, Any]]] = [
        ("initialize", {"protocolVersion": revision.version, "capabilities": {}}),
        ("tools/list", {}),
        ("tools/call", {"name": tool, "arguments": _STEP}),
    ]
    meta = {}
    if revision.modern:
        calls[0] = ("server/discover", {})
        meta = {"_meta": {VERSION_KEY: revision.version, CAPABILITIES_KEY: {}}}
    requests = b"\n".join(encode_call(method, params | meta, method) for method, params in calls)
    advice = f"Reinstall, or run it yourself to see more: {shlex.join(command)} --log-level debug"
    try:
        with tempfile.TemporaryDirectory() as scratch:  # the last --storage-dir wins
            done = subprocess.run(
                [*command, "--storage-dir", scratch],
                input=requests,
                capture_output=True,
                timeout=_SERVER_TIMEOUT_SECONDS,
            )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _CheckError(f"it could not be run: {error}. {advice}") from None
    try:
        _, listed, called = (
            msgspec.json.decode(line)["result"] for line in done.stdout.splitlines()
        )
    except (ValueError, KeyError, TypeError, msgspec.DecodeError):
        said = (done.stderr or done.stdout).decode(errors="replace").strip()[-200:]
        raise _CheckError(f"it did not answer as it should ({said}). {advice}") from None
    if called["isError"]:
        raise _CheckError(f"{called['content'][0]['text']} {advice}")
    return f"lists {counted(len(listed['tools']), 'tool')} and records a thought in a scratch store"


def _check_store(folder: Path | None) -> str:
    if folder is None:
        return "none, since thoughts are kept in memory"
    path = folder / FILE_NAME
    with closing(Store(folder)) as store:
        if not store.is_writable():
            raise _CheckError(f"{path} cannot be written. Fix its permissions, {_OTHER_FOLDER}")
        if not store.exists():
            return f"{path} will be created with the first thought"
        try:
            with store.transaction("write"):  # takes the lock, and changes nothing
                sessions = sum(store.projects().values())
            damage = store.damage()
        except StoreError as error:
            raise _CheckError(f"{error}. {_remedy(str(error))}") from None
    if damage:
        raise _CheckError(f"{path} is damaged: {damage[0]}. {_remedy('')}")
    size = sum(file.stat().st_size for file in folder.glob(f"{FILE_NAME}*"))
    facts = f"format {Store.format_version}, {size / 1e6:.1f} MB, {counted(sessions, 'session')}"
    return f"{path} is writable and sound: {facts}"


def _remedy(cause: str) -> str:
    if "locked" in cause:
        return "Close the program that holds it."
    if "newer format" in cause:
        return f"Upgrade thinkserver, {_OTHER_FOLDER}"
    return f"Move the file aside or put back a backup, {_OTHER_FOLDER}"


def _check_search() -> str:
    with closing(Store(None)) as store:
        try:
            with store.transaction("append"):
                store.append("doctor", "doctor", Thought("checked", 1, 1))
            hits = store.search(["checks"], None, None, 1)
        except StoreError as error:
            raise _CheckError(f"{error}. Use a Python whose SQLite has FTS5.") from None
    if not hits:
        raise _CheckError("FTS5 did not find a test word. Use a Python with a newer SQLite.")
    return "FTS5 finds a test word"
