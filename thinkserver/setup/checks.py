"""What `doctor` says of the hosts that have an entry or hooks of ours.

A set-up is out of date where `setup` would change it, so the two cannot disagree.
"""

import os
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from thinkserver.hosts.claude_code import PLUGIN
from thinkserver.hosts.host import Document, Host, table, text_at
from thinkserver.hosts.known import HOSTS
from thinkserver.setup import at_url, commands, settings_files, shell, user_wide
from thinkserver.setup.commands import after_program, flag_in, hook_command, words
from thinkserver.setup.hook_lists import is_chained
from thinkserver.setup.settings_files import SettingsError
from thinkserver.setup.survey import Survey
from thinkserver.setup.switches import switches
from thinkserver.thinking.projects import programs

Verdict = Literal["ok", "note", "FAIL"]
WantedFor = Callable[[Host, Document], user_wide.Wanted]
"""What goes with an entry's flags. Raises `CheckError` if no server would start with them."""

_TWICE = (
    "it and `setup` each bring a server and hooks. To keep the plugin, run: thinkserver setup"
    " claude-code --remove. Or else: claude plugin uninstall thinkserver"
)
_STORE_FLAGS = ("--storage-dir", "--store", "--project")
_SUCCEEDS = r"(\|\||;)\s*(true|:|exit 0)\s*$"


class CheckError(Exception):
    """Says what is wrong, and then what to do."""


def run(command: list[str], sent: bytes, **variables: str) -> tuple[bytes, str]:
    """What it prints, and its last words. Raises `CheckError` unless it ends well."""
    name, *rest = command
    if not (program := name if Path(name).name != name else programs.find(name)):
        raise CheckError(f"could not be run: {name} is not on the PATH")
    try:
        done = subprocess.run(
            [program, *rest],
            input=sent,
            env=os.environ | variables,
            capture_output=True,
            timeout=30,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CheckError(f"could not be run: {error}") from None
    said = (done.stderr or done.stdout).decode(errors="replace").strip()[-200:]
    if done.returncode or said.endswith("--help)"):  # a hook exits 0 even on a bad flag
        raise CheckError(f"did not answer as it should ({said})")
    return done.stdout, said


def findings(name: str, wanted_for: WantedFor) -> Iterator[tuple[Verdict, str, str]]:
    """Each with its subject."""
    survey = Survey(host := HOSTS[name])
    if survey.set_up_for() and name not in survey.set_up_for():
        return
    if leak := survey.leak():
        yield "FAIL", "store", leak
        return
    off = list(switches(Survey(PLUGIN) if survey.has_plugin() else survey))
    try:
        if name == "claude-code":
            yield from ((it, "url", text) for it, text in _of_url(at_url.survey_of()))
        for path in (host.entry_file(), *host.hooks_files()) if host.hooks else ():
            with settings_files.naming(path):
                settings_files.SettingsFile(path)
        if not (survey.has_plugin() or survey.entry() or survey.handlers()):
            return
        if host.hooks:
            subject = "plugin" if survey.has_plugin() else "hooks"
            verdict, text = _of_hooks(name, survey, wanted_for)
            if not (verdict == "ok" and off):
                yield verdict, subject, text
    except (SettingsError, CheckError) as error:
        yield "FAIL" if isinstance(error, CheckError) else "note", "hooks", str(error)
    yield from (("note", "settings", switch) for switch in off)
    for other in survey.other_thinking_servers():
        yield "note", "servers", f"it has {other} here, and the agent may think there"


def _of_url(survey: Survey) -> list[tuple[Verdict, str]]:
    """From the settings alone: the login is Claude Code's, so the server is not asked."""
    url, problems = at_url.url_in(survey), list(switches(survey))
    remedy = _remedy("claude-code", "--url", url or "URL")
    if not url:
        problem = f"there are hooks for a server at a URL, but no entry. {remedy}"
        return [("note", problem)] if survey.handlers() else []
    if at_url.plan(survey, url, {}).changes():
        problems.append(f"here, the set-up for {url} is partial or out of date. {remedy}")
    if at_url.is_cut_off(survey):
        problems.append(f"{at_url.OFF_VARIABLE} is set, so it does not connect to {url}")
    header = text_at(survey.servers(), survey.host.entry_name, "headers", "Authorization")
    unset = (it for it in re.findall(r"\$\{(\w+)\}", header) if not os.getenv(it))
    problems += [f"its entry sends {it}, which is not set" for it in unset]
    if problems:
        return [("note", problem) for problem in problems]
    return [("ok", f"it thinks at {url} here, and the commands do not read that")]


def _of_hooks(name: str, survey: Survey, wanted_for: WantedFor) -> tuple[Verdict, str]:
    host, entry, handlers = survey.host, survey.entry(), survey.handlers()
    if survey.has_plugin():
        is_twice = survey.own_entry() or handlers
        return ("FAIL", _TWICE) if is_twice else ("ok", "it brings the server and the hooks")
    remedy, wanted = _remedy(name, *after_program(words(entry)) or []), wanted_for(host, entry)
    lines = {tuple(command): command for command in map(hook_command, handlers) if command}
    for command in lines.values():
        _check_command(command, wanted.hook if entry else command, remedy)
    if not entry:
        return "note", f"there are hooks, but no entry in {host.entry_file()}. {remedy}"
    changes = user_wide.plan(survey, name, wanted).changes()
    if any(table(it.before, "hooks") != table(it.after, "hooks") for it in changes):
        lack = "its hooks are out of date" if handlers else "it has an entry but no hooks"
        return "note", f"{lack}, so less comes back unasked. {remedy}"
    if any(is_chained(it) and not re.search(_SUCCEEDS, words(it)[0]) for it in handlers):
        risk = "a hook of your own making refuses prompts once thinkserver is missing"
        return "note", f"{risk}. End its line with `{shell.SUCCEED}`"
    if not wanted.hooks:
        return "ok", "none would help with the entry's toolsets"
    events = ", ".join(dict.fromkeys(hook.event for hook in wanted.hooks))
    return "ok", f"{events} set up, and their command runs" if lines else f"{events} set up"


def _check_command(command: list[str], wanted: list[str], remedy: str) -> None:
    """Its event asks for nothing, so that nothing is remembered as said."""
    try:
        if (as_run := commands.runnable(command)) and (answer := run(as_run, b"{}"))[0]:
            raise CheckError(f"did not answer as it should ({answer[1]})")
    except CheckError as error:
        if commands.stays(commands.launcher_of(command), []):
            remedy = "That command is of your own making, so `setup` will not mend it"
        raise CheckError(f"their command {error}. {remedy}") from None
    differ = any(flag_in(command, flag) != flag_in(wanted, flag) for flag in _STORE_FLAGS)
    if "--memory" not in wanted and (differ or "--memory" in command):
        raise CheckError(f"they read another store or project than the server's. {remedy}")


def _remedy(*arguments: str) -> str:
    return f"Run: {shell.join(['thinkserver', 'setup', *arguments])}"
