"""What `doctor` says of the hosts that have an entry or hooks of ours.

A set-up is out of date where `setup` would change it, so the two cannot disagree.
"""

import os
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from thinkserver.hosts.claude_code import CLAUDE_CODE, PLUGIN
from thinkserver.hosts.host import HOOK_TIMEOUT_SECONDS, Document, Host, table, text_at
from thinkserver.hosts.known import HOSTS
from thinkserver.hosts.names import ENTRY_NAME
from thinkserver.setup import at_url, commands, settings_files, shell, user_wide
from thinkserver.setup.commands import after_program, flag_in, hook_command, words
from thinkserver.setup.hook_lists import is_chained
from thinkserver.setup.settings_files import SettingsError
from thinkserver.setup.survey import Survey
from thinkserver.setup.switches import switches
from thinkserver.thinking.projects import programs

Finding = tuple[Literal["ok", "note", "FAIL"], str, str]
"""A verdict, its subject, and the words."""
WantedFor = Callable[[Host, Document], user_wide.Wanted]
"""What goes with an entry's flags. Raises `SettingsError` if no server would start with them."""

_TWICE = (
    "it and `setup` each bring a server and hooks. To keep the plugin, run: thinkserver setup"
    " claude-code --remove. Or else: claude plugin uninstall thinkserver"
)
_STORE_FLAGS = ("--storage-dir", "--store", "--project")


def findings(name: str, wanted_for: WantedFor) -> Iterator[Finding]:
    survey = Survey(host := HOSTS[name])
    if survey.set_up_for() and name not in survey.set_up_for():
        return
    for server, entry in survey.servers(user_wide=True).items():
        if after_program(words(entry)) is not None and (store := commands.shared_store_of(entry)):
            remedy = (
                f"Take that out, and where it belongs run: thinkserver setup {name} --store URL"
            )
            yield "FAIL", "store", f'"{server}" sends every repository to {store}. {remedy}'
            return
    if host is CLAUDE_CODE:
        yield from _of_url(at_url.survey_of(survey.folders[0]))
    has_plugin = host is CLAUDE_CODE and ENTRY_NAME in survey.plugins()
    off = list(switches(Survey(PLUGIN) if has_plugin else survey))
    try:
        for path in (host.entry_file(), *host.hooks_files()) if host.hooks else ():
            with settings_files.naming(path):
                settings_files.SettingsFile(path)
        if not (has_plugin or survey.entry() or survey.handlers()):
            return
        found = _of_plugin(survey) if has_plugin else _of_hooks(name, survey, wanted_for)
    except SettingsError as error:
        found = "note", "hooks", str(error)
    if host.hooks and not (found[0] == "ok" and off):
        yield found
    yield from (("note", "settings", switch) for switch in off)
    for other in survey.other_thinking_servers():
        yield "note", "servers", f"it has {other} here, and the agent may think there"


def _of_plugin(survey: Survey) -> Finding:
    if survey.own_entry() or survey.handlers():
        return "FAIL", "plugin", _TWICE
    return "ok", "plugin", "it is enabled, and brings the server and the hooks"


def _of_url(survey: Survey) -> Iterator[Finding]:
    """From the settings alone: the login is Claude Code's, so the server is not asked."""
    url, problems = at_url.url_in(survey), list(switches(survey))
    remedy = _remedy("claude-code", "--url", url or "URL")
    if not url:
        if survey.handlers():
            yield "note", "url", f"there are hooks for a server at a URL, but no entry. {remedy}"
        return
    try:
        if at_url.plan(survey, url, {}).changes():
            problems.append(
                f"this work tree's set-up for {url} is partial or out of date. {remedy}"
            )
    except SettingsError as error:
        problems.append(str(error))
    if at_url.is_cut_off(survey):
        problems.append(f"{at_url.OFF_VARIABLE} is set, so it does not connect to {url}")
    header = text_at(survey.servers(), survey.host.entry_name, "headers", "Authorization")
    unset = (it for it in re.findall(r"\$\{(\w+)\}", header) if not os.getenv(it))
    problems += [f"its entry sends {it}, which is not set" for it in unset]
    yield from (("note", "url", problem) for problem in problems)
    if not problems:
        yield "ok", "url", f"it thinks at {url} here, and the commands do not read that"


def _of_hooks(name: str, survey: Survey, wanted_for: WantedFor) -> Finding:
    entry, handlers = survey.entry(), survey.handlers()
    remedy = _remedy(name, *after_program(words(entry)) or [])
    try:
        wanted = wanted_for(survey.host, entry)
    except SettingsError as error:
        return "FAIL", "hooks", f"{error}. {_remedy(name)}"
    run = {tuple(command): command for command in map(hook_command, handlers) if command}
    for command in run.values():
        if failure := _failure_of(command, wanted.hook if entry else command, remedy):
            return "FAIL", "hooks", failure
    if not entry:
        return (
            "note",
            "hooks",
            f"there are hooks, but no entry in {survey.host.entry_file()}. {remedy}",
        )
    changes = user_wide.plan(survey, name, wanted).changes()
    if any(table(it.before, "hooks") != table(it.after, "hooks") for it in changes):
        lack = (
            "its hooks are out of date, or too few" if handlers else "it has an entry but no hooks"
        )
        return "note", "hooks", f"{lack}, so less comes back unasked. {remedy}"
    if any(is_chained(it) and not shell.always_succeeds(words(it)[0]) for it in handlers):
        risk = "a hook of your own making refuses prompts once thinkserver is missing"
        return "note", "hooks", f"{risk}. End its line with `{shell.SUCCEED}`"
    if not wanted.hooks:
        return "ok", "hooks", "none would help with the entry's toolsets"
    events = ", ".join(dict.fromkeys(hook.event for hook in wanted.hooks))
    return "ok", "hooks", f"{events} set up, and their command runs" if run else f"{events} set up"


def _failure_of(command: list[str], wanted: list[str], remedy: str) -> str | None:
    if (as_run := commands.runnable(command)) and (failure := _try_running(as_run)):
        launcher = commands.launcher_of(command)
        if commands.is_users_own(launcher) and commands.stays(launcher, []):
            remedy = "That command is of your own making, so `setup` will not mend it"
        return f"their command {failure}. {remedy}"
    differ = any(flag_in(command, flag) != flag_in(wanted, flag) for flag in _STORE_FLAGS)
    if "--memory" not in wanted and (differ or "--memory" in command):
        return f"they read another store or project than the server's. {remedy}"
    return None


def _try_running(command: list[str]) -> str | None:
    """With an event that asks for nothing, so that nothing is remembered as said."""
    name, *rest = command
    if not (program := name if Path(name).name != name else programs.find(name)):
        return f"could not be run: {name} is not on the PATH"
    try:
        done = subprocess.run(
            [program, *rest], input=b"{}", capture_output=True, timeout=HOOK_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"could not be run: {error}"
    said = (done.stderr or done.stdout).decode(errors="replace").strip()[-200:]
    if done.returncode or done.stdout or said.endswith("--help)"):  # a hook always exits 0
        return f"did not answer as it should ({said})"
    return None


def _remedy(*arguments: str) -> str:
    return f"Run: {shell.join(['thinkserver', 'setup', *arguments])}"
