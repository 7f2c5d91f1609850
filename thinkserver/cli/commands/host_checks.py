"""What `doctor` says of the hosts that have an entry or hooks of ours."""

import os
import subprocess
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from thinkserver.cli import arguments
from thinkserver.cli.arguments import UsageError
from thinkserver.cli.commands.setup import useful_triggers
from thinkserver.cli.settings import Settings, resolve
from thinkserver.hosts import shell
from thinkserver.hosts.host import HOOK_TIMEOUT_SECONDS, Document, Host, table
from thinkserver.hosts.known import HOSTS
from thinkserver.hosts.names import ENTRY_NAME
from thinkserver.hosts.survey import Survey, after_program, hook_command, words
from thinkserver.store_url import without_password

Verdict = Literal["ok", "note", "FAIL"]


class Finding(NamedTuple):
    verdict: Verdict
    subject: str
    text: str


def findings() -> Iterator[Finding]:
    for name, host in HOSTS.items():
        survey, subject = Survey(host), f"hooks, {name}"
        if leaks := list(_leaks(name, host, survey)):
            yield from (Finding("FAIL", f"store, {name}", without_password(it)) for it in leaks)
            continue
        if not host.events:
            continue
        for path, error in survey.unreadable.items():
            yield Finding("note", subject, f"{path} {error}")
        if not survey.unreadable and (survey.entry() or survey.our_handlers()):
            verdict, text = _examine(name, host, survey)
            yield Finding(verdict, subject, without_password(text))


def _leaks(name: str, host: Host, survey: Survey) -> Iterator[str]:
    stores = survey.stores_for_all()
    of_entry, of_hooks = stores.pop(ENTRY_NAME, None), stores.pop(None, None)
    flags = after_program(words(survey.entry())) or []

    def remedy(store: str) -> str:
        kept = [
            word
            for before, word in pairwise(["", *flags])
            if "--store" not in (before, word.partition("=")[0])
        ]
        url = without_password(store) if "://" in store else "URL"
        command = shell.join(["thinkserver", "setup", name, *kept, "--store", url])
        return f"in each repository that belongs there, run: {command}"

    if store := of_entry or of_hooks:
        what = "its entry sends" if of_entry else "its hooks take"
        yield f"{what} every repository to {store}. To mend it, {remedy(store)}"
    for other, store in stores.items():
        yield (
            f'the server "{other}" sends every repository to {store}.'
            f" Take it out of {host.entry_file()}, and {remedy(store)}"
        )


def _examine(name: str, host: Host, survey: Survey) -> tuple[Verdict, str]:
    entry, hooks, handlers = survey.entry(), survey.hooks(), survey.our_handlers()
    flags = after_program(words(entry)) or []
    remedy = f"Run: {shell.join(['thinkserver', 'setup', name, *flags])}"
    try:
        server = _settings(words(entry), table(entry, "env")) if entry else None
        for command in set(map(tuple, filter(None, map(hook_command, handlers)))):
            _try_running(command)
            hook = _settings(list(command), {})
            if server and _store_of(server) not in (None, _store_of(hook)):
                raise UsageError("they read another store or project than the server's")
    except UsageError as error:
        return "FAIL", f"{error}. {remedy}"
    if server is None:
        return "note", f"there are hooks, but no entry in {host.entry_file()}. {remedy}"
    if not set(useful_triggers(host, server)) <= set(hooks):
        lack = "the hooks of an older set-up, or too few" if handlers else "no hooks"
        return "note", f"it has an entry but {lack}, so less comes back unasked. {remedy}"
    if not hooks:
        return "ok", "none would help with the entry's toolsets"
    if survey.hooks_are_disabled():
        return "note", f"{host.hooks_file()} turns all hooks off"
    events = ", ".join(dict.fromkeys(host.events[each] for each in hooks))
    runs = ", and their command runs" * any(map(hook_command, handlers))
    return "ok", f"{events} set up{runs}"


def _settings(command: list[str], environment: Document) -> Settings:
    parsed = arguments.parse(after_program(command) or [])
    parsed.command = "setup"  # so that a variable unknown here is left for the host to fill in
    return resolve(parsed, os.environ | {key: str(value) for key, value in environment.items()})


def _store_of(settings: Settings) -> tuple[object, ...] | None:
    options = settings.options
    place = without_password(options.store) if options.store else options.storage_dir
    return (place, options.project) if place else None


def _try_running(command: tuple[str, ...]) -> None:
    """With an event that asks for nothing, so that nothing is remembered as said."""
    program = Path(os.path.expandvars(command[0])).expanduser()  # as the host's shell would
    try:
        done = subprocess.run(
            [program, *command[1:]], input=b"{}", capture_output=True, timeout=HOOK_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"their command could not be run: {error}") from None
    if done.returncode or done.stdout:
        said = (done.stderr or done.stdout).decode(errors="replace").strip()[-200:]
        raise UsageError(f"their command did not answer as it should ({said})")
