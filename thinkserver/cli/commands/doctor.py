"""`doctor`."""

import shlex
import sys
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

import msgspec

from thinkserver.app import journal_for
from thinkserver.cli import launching
from thinkserver.cli.arguments import parse
from thinkserver.cli.commands import first_run
from thinkserver.cli.console import report
from thinkserver.cli.settings import Offer, Settings, UsageError
from thinkserver.hosts.host import Document, Host
from thinkserver.hosts.known import HOSTS
from thinkserver.protocol import revisions
from thinkserver.setup import at_url
from thinkserver.setup.checks import CheckError, Verdict, findings, run
from thinkserver.setup.commands import after_program, words
from thinkserver.setup.user_wide import Wanted
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.errors import StoreError
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.session import Contents
from thinkserver.thinking.model.store import FINISH_ERASING
from thinkserver.thinking.model.store_url import without_password
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.text.wording import counted
from thinkserver.toolsets.options import TOOL_NAMES, Options
from thinkserver.version import __version__
from thinkserver.wire.messages import encode_call

_WORST = ("FAIL", "note", "ok")
_OTHER_FOLDER = "or choose another folder with --storage-dir."
_STEP = {"thought": "A check.", "thoughtNumber": 1, "totalThoughts": 1, "stage": "Analysis"}


def run_doctor(arguments: Namespace, settings: Settings) -> int:
    with closing(journal_for(settings.options)) as journal:
        found = sorted(_findings(arguments, settings, journal), key=lambda it: _WORST.index(it[0]))
        verdicts = Counter(verdict for verdict, *_ in found)
        if verdicts["FAIL"]:
            report(f"{counted(verdicts['FAIL'], 'check')} failed.")
        else:
            notes = counted(verdicts["note"], "note")
            report(f"It works, with {notes}." if verdicts["note"] else "All is well.")
        for verdict, subject, text in found:
            report(f"{verdict:<6}{subject}: {without_password(text)}")
        report("")
        if not journal.is_off:
            report(first_run.state(settings))
            first_run.suggest(settings)
            report("")
        _report_settings(settings, journal)
    return 1 if verdicts["FAIL"] else 0


def _findings(
    arguments: Namespace, settings: Settings, journal: Journal
) -> Iterator[tuple[Verdict, str, str]]:
    command = launching.executable() + launching.server_flags(arguments, settings)  # a local store
    tool = TOOL_NAMES[settings.options.toolsets[0]][0]
    checks: dict[str, Callable[[], str]] = {
        f"server, {revision.version}": partial(_check_server, command, revision, tool)
        for revision in (revisions.MODERN, revisions.NEWEST_HANDSHAKE)
    }
    checks["store"] = partial(_check_store, journal)
    if not journal.shared:
        checks["search"] = _check_search
    for name, check in checks.items():
        try:
            yield "ok", name, check()
        except CheckError as error:
            yield "FAIL", name, str(error)
    if journal.is_off:
        yield "note", "off", f"{_extent_of_off()}. {first_run.how_to_turn_on(settings)}"
    for name in HOSTS:
        for verdict, subject, text in findings(name, wanted_for):
            yield verdict, f"{subject}, {name}", text


def _report_settings(settings: Settings, journal: Journal) -> None:
    status, chosen = journal.status(), dict(settings.chosen)
    report(f"thinkserver {__version__} at {shlex.join(launching.executable())}")
    report(f"Python {sys.version.split()[0]}, {status.engine}")
    if journal.is_off and not settings.options.off:
        chosen["off"] = Offer(True, "command", "thinkserver off")
    if journal.shared and settings.options.follows_choice:
        chosen["store"] = Offer(status.location, "setup", "chosen for this repository")
    for name, offer in chosen.items():
        value = ",".join(offer.value) if isinstance(offer.value, tuple) else offer.value
        origin = "default" if offer.source == "default" else f"{offer.source}: {offer.name}"
        shown = "none" if value is None else without_password(str(value))
        report(f"{name:<24} {shown}  ({origin})")


def _extent_of_off() -> str:
    survey = at_url.survey_of()
    if (url := at_url.url_in(survey)) and not at_url.is_cut_off(survey):
        return f"only this machine's servers are off here, and Claude Code still thinks at {url}"
    return "nothing is stored or recalled here"


def wanted_for(host: Host, entry: Document) -> Wanted:
    try:
        parse(after_program(words(entry)) or [])
        return launching.wanted(host, entry, Namespace(command="setup", host=host.name))
    except UsageError as error:
        raise CheckError(f"{error}. Run: thinkserver setup {host.name}") from None


def _check_server(command: list[str], revision: revisions.Revision, tool: str) -> str:
    calls: list[tuple[str, dict[str, Any]]] = [
        ("initialize", {"protocolVersion": revision.version, "capabilities": {}}),
        ("tools/list", {}),
        ("tools/call", {"name": tool, "arguments": _STEP}),
    ]
    meta = {}
    if revision.modern:
        calls[0] = ("server/discover", {})
        meta = {"_meta": {revisions.VERSION_KEY: revision.version, revisions.CAPABILITIES_KEY: {}}}
    requests = b"\n".join(encode_call(method, params | meta, method) for method, params in calls)
    advice = f"Reinstall, or run it yourself to see more: {shlex.join(command)} --log-level debug"
    try:
        with tempfile.TemporaryDirectory() as scratch:  # the last --storage-dir wins
            on_scratch = [*command, "--storage-dir", scratch]
            printed, said = run(on_scratch, requests, THINKSERVER_STORE="")
        replies = map(msgspec.json.decode, printed.splitlines())
        _, listed, called = (reply["result"] for reply in replies if "method" not in reply)
    except CheckError as error:
        raise CheckError(f"it {error}. {advice}") from None
    except (ValueError, KeyError, TypeError, msgspec.DecodeError):
        raise CheckError(f"it did not answer as it should ({said}). {advice}") from None
    if called["isError"]:
        raise CheckError(f"{called['content'][0]['text']} {advice}")
    return f"lists {counted(len(listed['tools']), 'tool')} and records a thought in a scratch store"


def _check_store(journal: Journal) -> str:
    try:
        verdict = _check_main_store(journal)
    except CheckError as error:
        waiting = "".join(f" Thoughts wait for it in {it}." for it in journal.status().spares)
        raise CheckError(f"{error}{waiting}") from None
    status = journal.status()
    if status.spares:
        raise CheckError(
            f"the thoughts in {' and '.join(status.spares)} cannot join the store."
            " Upgrade thinkserver if a newer one wrote them, or else move those files aside."
        )
    if status.unfinished_erasure:
        raise CheckError(f"erased text may still be in {status.location}. {FINISH_ERASING}")
    return verdict


def _check_main_store(journal: Journal) -> str:
    status = journal.status()
    if journal.shared and not status.exists:
        _verify(journal, status.location)  # it gives the cause, or creates the schema
        status = journal.status()
    if not (status.writable or journal.shared):  # there, a role that only reads has its uses
        raise CheckError(
            f"{status.location} cannot be written. Fix its permissions, {_OTHER_FOLDER}"
        )
    if journal.folder is None and not status.exists:
        return "none, since thoughts are kept in memory"
    if not (status.exists or status.spares):
        return f"{status.location} will be created with the first thought"
    sessions = counted(_verify(journal, status.location), "session")
    facts = f"format {status.format}, {status.size / 1e6:.1f} MB, {sessions}"
    state = "is writable and sound" if status.writable else "is sound, and can only be read"
    return f"{status.location} {state}: {facts}"


def _verify(journal: Journal, location: str) -> int:
    """Returns how many sessions there are."""
    try:
        journal.verify()
        return sum(journal.projects().values())
    except StoreError as error:
        raise CheckError(f"{location}: {error}. {error.remedy}") from None


def _check_search() -> str:
    with closing(journal_for(Options(toolsets=(), project=Project("doctor")))) as journal:
        try:
            journal.load("doctor", Contents([Thought("checked", 1, 1)]))
            hits = journal.search("checks", 1)
        except StoreError as error:
            raise CheckError(f"{error}. {error.remedy}") from None
    if not hits:
        raise CheckError("FTS5 did not find a test word. Use a Python with a newer SQLite.")
    return "FTS5 finds a test word"
