"""`setup`."""

import json
import os
import re
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from thinkserver.cli import console, launching
from thinkserver.cli.arguments import UsageError, with_hosts_toolsets
from thinkserver.cli.commands.earlier_entry import Kept, kept_of
from thinkserver.cli.commands.following import suggest_imports
from thinkserver.cli.commands.remote_setup import remote_setup
from thinkserver.cli.commands.store_choice import StoreChoice
from thinkserver.cli.console import report, say
from thinkserver.cli.settings import Settings, resolve
from thinkserver.hosts import sharing
from thinkserver.hosts.claude_remote import RemoteClaudeCode
from thinkserver.hosts.host import Document, Host, Trigger, table
from thinkserver.hosts.known import HOSTS
from thinkserver.hosts.names import ENTRY_NAME, TOOLS
from thinkserver.hosts.setting_up import NOTHING, SettingsEdit, Setup, Wanted, differences
from thinkserver.hosts.settings_files import SettingsError
from thinkserver.hosts.survey import Survey
from thinkserver.thinking.model.store_url import STORE_VARIABLE, without_password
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
    survey, choice = Survey(host), None
    for line in survey.chained_lines():
        say(f"This hook is of your own making, and stays as it is: {without_password(line)}")
    if arguments.remove:
        return Setup(host, _left_for_others(arguments.host)), None, ""
    entry = survey.own_entry()
    kept, stores = kept_of(entry, arguments), survey.stores_for_all()
    if "toolsets" not in kept.flags:
        arguments = with_hosts_toolsets(arguments)
    former = [stores[it] for it in (ENTRY_NAME, None) if it in stores]
    for caution in (
        *_cautions(host, survey, former),
        *launching.cautions(arguments, settings, *former),
    ):
        say(caution)
    wanted = _wanted(host, launching.without_choice(arguments), kept, entry)
    if survey.has_plugin():
        if wanted.server != kept.launcher or table(entry, "env") or hasattr(arguments, "store"):
            raise UsageError(
                "the plugin brings a server and hooks too, and would not have these settings."
                " First run: claude plugin uninstall thinkserver"
            )
        say("The plugin brings the server and the hooks, so only its tools are allowed here.")
        return Setup(host, Wanted([], {}, TOOLS, of_plugin=True)), None, Host.next_step
    if hasattr(arguments, "store"):
        choice = StoreChoice(resolve(kept.under(arguments), os.environ | _environment(entry)))
    return Setup(host, wanted), choice, host.next_step if wanted.hooks else Host.next_step


def _left_for_others(removed: str) -> Wanted:
    """What two hosts read stays for the one that is still set up."""
    host = HOSTS[removed]
    for name in sharing.set_up_for(host):
        if name != removed and (entry := Survey(other := HOSTS[name]).own_entry()):
            say(f"What {other.title} needs stays, and {host.title} reads that too.")
            arguments = Namespace(command="setup", host=name)
            wanted = _wanted(other, arguments, kept_of(entry, arguments), entry)
            server = wanted.server if other.entry_file() == host.entry_file() else []
            return Wanted(server, wanted.hooks, (), set_up_for=[name])
    return NOTHING


def _environment(entry: Document) -> dict[str, str]:
    return {name: str(it) for name, it in table(entry, "env").items() if name != STORE_VARIABLE}


def useful_triggers(host: Host, server: Settings) -> list[Trigger]:
    """Hooks speak of `core`'s tools, and a command cannot read what a server keeps in memory."""
    if "core" not in server.options.toolsets:
        return []
    in_memory = server.chosen["memory"].value
    return [it for it in host.events if not in_memory or it == "tool" or host.served_handler(it)]


def _cautions(host: Host, survey: Survey, former_stores: list[str]) -> Iterator[str]:
    for other in survey.other_thinking_servers():
        yield f"{host.title} already has {other}. Remove it, or the agent may think there."
    yield from (f"{switch}." for switch in survey.switches())
    for store in former_stores[:1]:
        yield (
            f"{host.title} uses {without_password(store)} for every repository. After this, only"
            " those in which you run `setup --store` do."
        )


def _wanted(host: Host, arguments: Namespace, kept: Kept, entry: Document) -> Wanted:
    environment = _environment(entry)
    server = resolve(kept.under(arguments), environment)
    # A hook does not get the entry's `env`, so it is told in flags what that says of the store.
    inherited = {
        name: True if name == "memory" else environment[offer.name]
        for name in ("storage_dir", "project", "memory")
        if (offer := server.chosen.get(name)) and offer.source == "env" and offer.value
    }
    flags = kept.with_flags(launching.server_flags(arguments, server))
    hook_flags = flags + launching.server_flags(Namespace(**inherited), server)
    hook = [*launching.executable(), "hook", arguments.host, *hook_flags]
    served = {tool for toolset in server.options.toolsets for tool in TOOL_NAMES[toolset]}
    return Wanted(
        kept.launcher + flags,
        dict.fromkeys(useful_triggers(host, server), hook),
        tuple(tool for tool in TOOLS if tool in served),
        set_up_for=sharing.joined_by(arguments.host),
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
