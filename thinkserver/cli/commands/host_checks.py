"""What `doctor` says of the hosts that have an entry or hooks of ours."""

import os
import re
import subprocess
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from thinkserver.cli import arguments
from thinkserver.cli.arguments import UsageError
from thinkserver.cli.commands.setup import useful_triggers
from thinkserver.cli.settings import Settings, resolve
from thinkserver.hosts import sharing, shell
from thinkserver.hosts.claude_code import ClaudeCode
from thinkserver.hosts.claude_remote import RemoteClaudeCode
from thinkserver.hosts.handlers import always_succeeds, hook_command, is_chained, words
from thinkserver.hosts.host import HOOK_TIMEOUT_SECONDS, Document, Host, table, text_at
from thinkserver.hosts.known import HOSTS
from thinkserver.hosts.launchers import after_program, is_users_own, launcher_of, runnable, stays
from thinkserver.hosts.names import ENTRY_NAME
from thinkserver.hosts.survey import Survey
from thinkserver.thinking.model.store_url import without_password
from thinkserver.thinking.projects import programs

Verdict = Literal["ok", "note", "FAIL"]

_TWICE = (
    "it and `setup` each bring a server and hooks. To keep the plugin, run: thinkserver setup"
    " claude-code --remove. Or else: claude plugin uninstall thinkserver"
)
_OWN_HOOK = "That hook is of your own making, so `setup` will not mend it"


class Finding(NamedTuple):
    verdict: Verdict
    subject: str
    text: str


def findings() -> Iterator[Finding]:
    for name, host in HOSTS.items():
        if (names := sharing.set_up_for(host)) and name not in names:
            continue
        for verdict, subject, text in _of_host(name, host):
            yield Finding(verdict, f"{subject}, {name}", without_password(text))


def _of_host(name: str, host: Host) -> Iterator[Finding]:
    survey, plugin = Survey(host), host.as_plugin()
    if leaks := list(_leaks(name, host, survey)):
        yield from (Finding("FAIL", "store", leak) for leak in leaks)
        return
    if isinstance(host, ClaudeCode):
        yield from _of_url(RemoteClaudeCode(survey.here.folders[0]))
    if host.events and (unreadable := survey.unreadable):
        yield from (Finding("note", "hooks", f"{path} {unreadable[path]}") for path in unreadable)
        return
    is_set_up = survey.entry() or survey.our_handlers()
    if plugin and survey.has_plugin(only_here=True):
        switches = Survey(plugin).switches()
        if survey.own_entry() or survey.our_handlers():
            yield Finding("FAIL", "plugin", _TWICE)
        elif not switches:
            yield Finding("ok", "plugin", "it is enabled, and brings the server and the hooks")
    elif is_set_up:
        switches = survey.switches()
        verdict, text = _examine(name, host, survey) if host.events else ("ok", "")
        if text and not (verdict == "ok" and switches):
            yield Finding(verdict, "hooks", text)
    else:
        return
    yield from (Finding("note", "settings", switch) for switch in switches)
    for other in survey.other_thinking_servers():
        yield Finding("note", "servers", f"it has {other} here, and the agent may think there")


def _of_url(host: RemoteClaudeCode) -> Iterator[Finding]:
    """From the settings alone: the login is Claude Code's, so the server is not asked."""
    survey = Survey(host)
    entry = table(survey.servers(), host.entry_name)
    url, problems = text_at(entry, "url"), survey.switches()
    if not (url or survey.our_handlers()):
        return
    remedy = f"Run: {shell.join(['thinkserver', 'setup', 'claude-code', '--url', url or 'URL'])}"
    if not url:
        problems.append(f"there are hooks for a server at a URL, but no entry. {remedy}")
    elif survey.hooks() != list(host.events):
        problems.append(f"this work tree has the entry for {url}, but not all its hooks. {remedy}")
    needed = re.findall(r"\$\{(\w+)\}", text_at(entry, "headers", "Authorization"))
    problems += [f"its entry sends {it}, which is not set" for it in needed if not os.getenv(it)]
    yield from (Finding("note", "url", problem) for problem in problems)
    if not problems:
        yield Finding("ok", "url", f"it thinks at {url} here, and the commands do not read that")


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
    except UsageError as error:
        return "FAIL", f"{error}. Run: thinkserver setup {name}"
    for handler in {str(hook_command(it)): it for it in handlers}.values():
        if failure := _failure_of(handler, server, remedy):
            return "FAIL", failure
    if server is None:
        return "note", f"there are hooks, but no entry in {host.entry_file()}. {remedy}"
    if not set(useful_triggers(host, server)) <= set(hooks):
        lack = "the hooks of an older set-up, or too few" if handlers else "no hooks"
        return "note", f"it has an entry but {lack}, so less comes back unasked. {remedy}"
    for path in survey.misplaced_hooks():
        return "note", f"they are in {path}, and yours in {host.hooks_file()}. {remedy}"
    if any(is_chained(it) and not always_succeeds(it) for it in handlers):
        risk = "a hook of your own making refuses prompts once thinkserver is missing"
        return "note", f"{risk}. End its line with `{shell.SUCCEED}`"
    if not hooks:
        return "ok", "none would help with the entry's toolsets"
    events = ", ".join(dict.fromkeys(host.events[each] for each in hooks))
    runs = ", and their command runs" * any(map(hook_command, handlers))
    return "ok", f"{events} set up{runs}"


def _failure_of(handler: Document, server: Settings | None, remedy: str) -> str | None:
    command = hook_command(handler)
    if not (command and (as_run := runnable(command))):
        return None
    remedy = _OWN_HOOK if is_chained(handler) else remedy
    try:
        _try_running(as_run)
    except UsageError as error:
        launcher = launcher_of(command)
        return f"{error}. {_OWN_HOOK if is_users_own(launcher) and stays(launcher, []) else remedy}"
    try:
        hook = _settings(as_run, {})
    except UsageError as error:
        return f"{error}. {remedy}"
    if server and _store_of(server) not in (None, _store_of(hook)):
        return f"they read another store or project than the server's. {remedy}"
    return None


def _settings(command: list[str], environment: Document) -> Settings:
    parsed = arguments.parse(after_program(command) or [])
    parsed.command = "setup"  # so that a variable unknown here is left for the host to fill in
    return resolve(parsed, os.environ | {key: str(value) for key, value in environment.items()})


def _store_of(settings: Settings) -> tuple[object, ...] | None:
    options = settings.options
    place = without_password(options.store) if options.store else options.storage_dir
    return (place, options.project) if place else None


def _try_running(command: list[str]) -> None:
    """With an event that asks for nothing, so that nothing is remembered as said."""
    name, *rest = command
    if not (program := name if Path(name).name != name else programs.find(name)):
        raise UsageError(f"their command could not be run: {name} is not on the PATH")
    try:
        done = subprocess.run(
            [program, *rest], input=b"{}", capture_output=True, timeout=HOOK_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"their command could not be run: {error}") from None
    if done.returncode or done.stdout:
        said = (done.stderr or done.stdout).decode(errors="replace").strip()[-200:]
        raise UsageError(f"their command did not answer as it should ({said})")
