"""`setup` and `config`."""

import json
import os
import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from thinkserver.app import choices_for, journal_for
from thinkserver.cli import console, launching
from thinkserver.cli.arguments import parse
from thinkserver.cli.commands import first_run
from thinkserver.cli.console import report, say
from thinkserver.cli.main import run
from thinkserver.cli.settings import Settings, UsageError, with_hosts_toolsets
from thinkserver.hosts.host import RESTART
from thinkserver.hosts.known import HOSTS, VS_CODES_OWN_LIST
from thinkserver.hosts.names import ENTRY_NAME, TOOLS
from thinkserver.setup import at_url, settings_files, shell, user_wide
from thinkserver.setup.commands import after_program, words
from thinkserver.setup.editing import Change, Plan
from thinkserver.setup.hook_lists import is_chained
from thinkserver.setup.settings_files import SettingsError
from thinkserver.setup.survey import Survey
from thinkserver.setup.switches import switches
from thinkserver.setup.user_wide import Wanted
from thinkserver.thinking.model.errors import StoreError
from thinkserver.thinking.model.store_url import LOCAL, without_password
from thinkserver.thinking.projects import repository
from thinkserver.thinking.projects.locating import work_tree_around
from thinkserver.transports.http.access import is_loopback

_EVENT_TEMPLATE = re.compile(r'"event": \{.*?\}(?=\}, "timeout")')
"""It only hands the host's event on, field by field, and would bury what else is listed."""
_URL = r"https?://(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d+)?/[\w.~%+@/-]+"
_TOKEN = "THINKSERVER_TOKEN"
_WHAT_IS_KEPT = (
    "When a turn changes files, a few sentences that say why are kept, from your prompts, the plan"
    " and the agent's answers, with credentials masked (--no-capture turns that off)."
)
_WHAT_IS_SENT = (
    "In this repository, the hooks send that server your prompts, and the paths of the files that"
    " the agent reads and edits. They send no file's content. Prompts are not stored, unless they"
    " begin with `remember:`."
)


def run_config(arguments: Namespace, settings: Settings) -> int:
    host = VS_CODES_OWN_LIST if arguments.host == "vscode" else HOSTS[arguments.host]
    flags = launching.server_flags(with_hosts_toolsets(arguments), settings)
    document = {host.servers_key: {ENTRY_NAME: host.entry(launching.executable() + flags)}}
    console.emit(settings_files.formatted(host.entry_file(), document))
    say(f"Merge this into {host.entry_file()} and restart the host. {host.advice}".rstrip())
    if host.hooks:
        say(f"`thinkserver setup {arguments.host}` does that, and adds the hooks.")
    if hasattr(arguments, "store"):
        flags = ["--store", settings.chosen["store"].value or "URL"]
        flags += ["--project", arguments.project] if hasattr(arguments, "project") else []
        say(
            "The entry names no store, since it may serve every repository. To choose one for this"
            f" repository, run: {shell.join(['thinkserver', 'setup', arguments.host, *flags])}"
        )
    for caution in launching.cautions(arguments, settings):
        say(caution)
    return 0


def run_setup(arguments: Namespace, settings: Settings) -> int:
    host, survey = HOSTS[arguments.host], Survey(HOSTS[arguments.host])
    next_step, choice = "Restart it, and log in under /mcp if the server asks.", None
    if arguments.url is not None:
        plan = _plan_for_url(arguments, settings)
    else:
        wanted = _wanted(survey, arguments, settings)
        plan = user_wide.plan(survey, arguments.host, wanted)
        next_step = host.next_step if wanted.hooks else RESTART
        if any(hook.trigger == "end" for hook in wanted.hooks):
            say(_WHAT_IS_KEPT)
        if wanted.server and hasattr(arguments, "store"):
            choice = _StoreChoice(launching.settings_under(survey.own_entry(), arguments))
    try:
        changes = plan.changes()
    except SettingsError as error:
        say(f"thinkserver: {error}. Nothing was changed.")
        _leave_to_the_user(plan, removing=arguments.remove)
        if choice:
            say("Then run this again, to choose the store.")
        return 1
    for change in changes:
        _show(change)
    if choice:
        report(choice.describe())
    is_needed = changes or (choice and choice.is_new)
    if is_needed and not arguments.yes and not console.confirm("Make these changes?"):
        say("Nothing was changed. Pass --yes to go ahead without being asked.")
        return 1
    plan.apply()
    if choice and choice.is_new:
        choice.save()
    if arguments.remove:
        done = f"Removed from {host.title}. Your thoughts are kept."
        report(done if changes else f"{host.title} has nothing to remove.")
        return 0
    report(
        f"{host.title} is set up. {next_step}" if changes else f"{host.title} is set up already."
    )
    report(first_run.state(settings))
    offered = [] if arguments.url else first_run.suggest(settings)
    if offered and os.isatty(0) and not arguments.yes and console.confirm("Run them now?"):
        return max(run(parse(it.split()[1:]), settings) for it in offered)
    return 0


def _wanted(survey: Survey, arguments: Namespace, settings: Settings) -> Wanted:
    host, entry = survey.host, survey.own_entry()
    for line in dict.fromkeys(" ".join(words(it)) for it in survey.handlers() if is_chained(it)):
        say(f"This hook is of your own making, and stays as it is: {without_password(line)}")
    if arguments.remove:
        if survey.set_up_for() - {arguments.host}:
            say("Copilot CLI and VS Code read the same files, which stay for the other.")
        return Wanted()
    if leak := survey.leak():
        raise UsageError(leak)
    for other in survey.other_thinking_servers():
        say(f"{host.title} already has {other}. Remove it, or the agent may think there.")
    for caution in (*switches(survey), *launching.cautions(arguments, settings)):
        say(caution)
    wanted = launching.wanted(host, entry, arguments)
    if not survey.has_plugin(user_wide=True):
        return wanted
    if after_program(wanted.server) or entry.get("env") or hasattr(arguments, "store"):
        raise UsageError(
            "the plugin brings a server and hooks too, and would not have these settings."
            " First run: claude plugin uninstall thinkserver"
        )
    say("The plugin brings the server and the hooks, so only its tools are allowed here.")
    return Wanted(plugins_tools=TOOLS)


def _plan_for_url(arguments: Namespace, settings: Settings) -> Plan:
    if arguments.host != "claude-code":
        raise UsageError("--url is for claude-code, whose hooks can call a server")
    if others := vars(arguments).keys() - {*launching.NOT_SERVER_FLAGS, "project"}:
        raise UsageError(f"--{min(others).replace('_', '-')} does not go with --url")
    if settings.options.project.folder is None:
        raise UsageError("with --url, --project must be a folder")
    survey, url = at_url.survey_of(settings.options.project.folder), arguments.url.strip()
    if arguments.remove:
        return at_url.plan(survey, None, {})
    if not re.fullmatch(_URL, url, re.ASCII):
        raise UsageError("--url: it must be like https://think.example/mcp/PROJECT, with no query")
    if url.startswith("http:") and not is_loopback(urlsplit(url).hostname):
        raise UsageError("--url: prompts would travel in the clear. Use https://, or loopback")
    say(_WHAT_IS_SENT)
    if not os.environ.get(_TOKEN, "").strip():
        return at_url.plan(survey, url, {})
    say(f"Claude Code will send it {_TOKEN}, so keep that set. It is not written down.")
    return at_url.plan(survey, url, {"Authorization": f"Bearer ${{{_TOKEN}}}"})


class _StoreChoice:
    """One repository's store. Making one changes nothing, and raises if it could not be kept."""

    def __init__(self, settings: Settings) -> None:
        given = settings.chosen["store"].value  # which has no password
        project = settings.options.project
        if given is None:
            raise UsageError(f"--store: give the URL itself, or {LOCAL}")
        if not settings.storage_dir.is_absolute():
            raise UsageError(f"--store cannot be remembered in {settings.storage_dir}")
        if given != LOCAL and project.folder:
            if not project.folder.is_dir():
                raise UsageError(f"--project: {project.name} is not a folder")
            if settings.options.asks_host_for_project and not work_tree_around(project.folder):
                raise UsageError(
                    "--store is for one repository. Run this in it, or name it with --project."
                )
        self._local = settings.local
        self._url = None if given == LOCAL else given
        with closing(choices_for(self._local)) as choices:
            self.is_new = self._url != choices.choice()

    def describe(self) -> str:
        verb = "will use" if self.is_new else "already uses"
        store = self._url or "the local store"
        return f"{self._local.project.name} {verb} {store}. Other repositories stay as they are."

    def save(self) -> None:
        with closing(choices_for(self._local)) as choices, choices.edit() as edit:
            repository.choose(edit.writer, edit.here, self._url)
        if not (url := self._url):
            return
        try:
            with closing(journal_for(replace(self._local, store=url))) as chosen:
                chosen.version()
        except StoreError as error:
            say(f"That store cannot be used yet. {error}")
        with closing(journal_for(self._local)) as journal:
            has_sessions = journal.latest() is not None
        if has_sessions:
            command = ["thinkserver", "copy", "--project", self._local.project.name, "--to", url]
            say(f"Its earlier sessions stay local. To share them, run: {shell.join(command)}")


def _show(change: Change) -> None:
    report(f"In {change.path}:")
    for sign, place, value in _differences(change.before, change.after):
        is_secret = ".env." in place or ".headers." in place
        shown = "…" if is_secret else json.dumps(value, ensure_ascii=False)
        shown = _EVENT_TEMPLATE.sub('"event": …', shown)
        report(f"  {sign} {place}: {without_password(shown)}")


def _differences(before: Any, after: Any, place: str = "") -> Iterator[tuple[str, str, Any]]:
    """Each value that goes ("-") or comes ("+"), with its place in the document."""
    if before == after:
        return
    if isinstance(before, dict | None) and isinstance(after, dict | None):
        before, after = before or {}, after or {}
        for key in before | after:
            yield from _differences(before.get(key), after.get(key), f"{place}.{key}".lstrip("."))
    elif isinstance(before or after, list) and not place.endswith(".args"):
        yield from (("-", place, item) for item in before or () if item not in (after or ()))
        yield from (("+", place, item) for item in after or () if item not in (before or ()))
    else:
        sides = (("-", before), ("+", after))
        yield from ((sign, place, value) for sign, value in sides if value is not None)


def _leave_to_the_user(plan: Plan, *, removing: bool) -> None:
    for path in plan.paths:
        if removing and path.exists():
            say(f"Take what names thinkserver out of {path}.")
        elif document := plan.edited(path, {}).document:
            report(f"Merge this into {path}:")
            console.emit(settings_files.formatted(path, document))
