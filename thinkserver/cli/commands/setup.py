"""`setup`."""

import json
import os
import re
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from thinkserver.cli import console, launching
from thinkserver.cli.commands.following import suggest_imports
from thinkserver.cli.commands.remote_setup import remote_setup
from thinkserver.cli.commands.store_choice import StoreChoice
from thinkserver.cli.console import report, say
from thinkserver.cli.settings import Settings, resolve
from thinkserver.hosts.claude_remote import RemoteClaudeCode
from thinkserver.hosts.host import Host, Trigger
from thinkserver.hosts.known import HOSTS
from thinkserver.hosts.names import ENTRY_NAME, TOOLS
from thinkserver.hosts.setting_up import NOTHING, SettingsEdit, Setup, Wanted, differences
from thinkserver.hosts.settings_files import SettingsError
from thinkserver.hosts.survey import Survey
from thinkserver.store_url import STORE_VARIABLE, without_password
from thinkserver.toolsets.options import TOOL_NAMES

_EVENT_TEMPLATE = re.compile(r'"event": \{.*?\}(?=\}, "timeout")')
"""It only hands the host's event on, field by field, and would bury what else is listed."""


def run_setup(arguments: Namespace, settings: Settings) -> int:
    host = HOSTS[arguments.host]
    setup, choice, next_step = _plan(host, arguments, settings)
    needless, done = f"{host.title} is set up already.", f"{host.title} is set up. {next_step}"
    if arguments.remove:
        needless = f"{host.title} has nothing to remove."
        done = f"Removed from {host.title}. Your thoughts are kept."
    try:
        changes = setup.changes()
    except SettingsError as error:
        say(f"thinkserver: {error}. Nothing was changed.")
        _leave_to_the_user(setup, removing=arguments.remove)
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
    try:
        setup.apply(changes)
    except SettingsError as error:
        say(f"thinkserver: {error}")
        return 1
    if choice and choice.is_new:
        choice.save()
    report(done if changes else needless)
    if not (arguments.remove or hasattr(arguments, "url")):
        suggest_imports(settings)
    return 0


def _plan(
    host: Host, arguments: Namespace, settings: Settings
) -> tuple[Setup, StoreChoice | None, str]:
    """The last is what the user has to do afterwards."""
    if hasattr(arguments, "url"):
        return remote_setup(arguments, settings.options.project), None, RemoteClaudeCode.next_step
    if arguments.remove:
        return Setup(host, NOTHING), None, ""
    survey, choice = Survey(host), None
    for caution in (*_cautions(host, survey), *launching.cautions(arguments, settings)):
        say(caution)
    environment = {name: str(value) for name, value in survey.own_environment().items()}
    environment.pop(STORE_VARIABLE, None)
    wanted = _wanted(host, launching.without_choice(arguments), environment)
    if hasattr(arguments, "store"):
        choice = StoreChoice(resolve(arguments, os.environ | environment))
    return Setup(host, wanted), choice, host.next_step if wanted.hooks else Host.next_step


def useful_triggers(host: Host, server: Settings) -> list[Trigger]:
    """Hooks speak of `core`'s tools, and a command cannot read what a server keeps in memory."""
    if "core" not in server.options.toolsets:
        return []
    in_memory = server.chosen["memory"].value
    return [it for it in host.events if not in_memory or it == "tool" or host.served_handler(it)]


def _cautions(host: Host, survey: Survey) -> Iterator[str]:
    for other in survey.other_thinking_servers():
        yield f"{host.title} already has {other}. Remove it, or the agent may think there."
    stores = survey.stores_for_all()
    if store := stores.get(ENTRY_NAME) or stores.get(None):
        yield (
            f"{host.title} uses {without_password(store)} for every repository. After this, only"
            " those in which you run `setup --store` do, with the password from ~/.pgpass."
        )


def _wanted(host: Host, arguments: Namespace, entry_environment: dict[str, str]) -> Wanted:
    server = resolve(arguments, entry_environment)
    # A hook does not get the entry's `env`, so it is told in flags what that says of the store.
    inherited = {
        name: True if name == "memory" else entry_environment[offer.name]
        for name in ("storage_dir", "project", "memory")
        if (offer := server.chosen.get(name)) and offer.source == "env" and offer.value
    }
    hook_flags = launching.server_flags(Namespace(**vars(arguments) | inherited), server)
    hook = [*launching.executable(), "hook", arguments.host, *hook_flags]
    served = {tool for toolset in server.options.toolsets for tool in TOOL_NAMES[toolset]}
    return Wanted(
        launching.executable() + launching.server_flags(arguments, server),
        dict.fromkeys(useful_triggers(host, server), hook),
        tuple(tool for tool in TOOLS if tool in served),
    )


def _show(change: SettingsEdit) -> None:
    means = f", with {Path(change.command[0]).name}'s own command" if change.command else ""
    report(f"In {change.path}{means}:")
    for sign, place, value in differences(change.before, change.after):
        is_secret = ".env." in place or ".headers." in place
        shown = "…" if is_secret else json.dumps(value, ensure_ascii=False)
        shown = _EVENT_TEMPLATE.sub('"event": …', shown)
        report(f"  {sign} {place}: {without_password(shown)}")


def _leave_to_the_user(setup: Setup, *, removing: bool) -> None:
    for path in setup.paths:
        if removing and path.exists():
            say(f"Take what names thinkserver out of {path}.")
        elif text := setup.to_paste(path):
            report(f"Merge this into {path}:")
            console.emit(text)
