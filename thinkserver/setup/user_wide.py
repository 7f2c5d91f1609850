"""What `setup HOST` wants in the user's files: our entry, our hooks and the rules for our tools.

Adding, updating and removing are one operation, since removal wants nothing. Our entry is known by
its name, and a rule by its tool. Everything else is left as it is.
"""

from functools import partial

import msgspec

from thinkserver.hosts.claude_code import PLUGIN
from thinkserver.hosts.gemini import policy_file
from thinkserver.hosts.host import Hook, Host, listed
from thinkserver.hosts.names import ENTRY_NAME, TOOLS
from thinkserver.setup.editing import Draft, Edit, Plan
from thinkserver.setup.hook_lists import HookLists
from thinkserver.setup.settings_files import SettingsError
from thinkserver.setup.survey import SET_UP_FOR, Survey


class Wanted(msgspec.Struct, frozen=True):
    server: list[str] = []
    """The command of the entry."""
    hook: list[str] = []
    """The command of the `hooks`."""
    hooks: list[Hook] = []
    tools: tuple[str, ...] = ()
    """Those that run without asking."""
    plugins_tools: tuple[str, ...] = ()


def plan(survey: Survey, name: str, wanted: Wanted) -> Plan:
    host = survey.host
    edits: list[Edit] = [(host.entry_file(), partial(_set_entry, host, wanted.server))]
    for path in host.hooks_files():
        hooks = wanted.hooks if path == survey.hooks_file() else []
        edits.append((path, HookLists(host, hooks, wanted.hook)))
    if host.name == "claude-code":
        for naming, tools in (host, wanted.tools), (PLUGIN, wanted.plugins_tools):
            edits.append((survey.hooks_file(), partial(set_rules, "allow", naming, tools)))
    elif host.name == "gemini":
        edits.append((policy_file(), partial(_set_policy, wanted.tools)))
    elif host.name == "copilot":
        names = survey.set_up_for() | {name} if wanted.server else survey.set_up_for() - {name}
        readers: Edit = survey.hooks_file(), partial(_set_readers, sorted(names))
        if names and not wanted.server:  # all else stays for the other one
            return Plan([readers])
        edits.append(readers)
    return Plan(edits, removes=wanted == Wanted())


def set_rules(key: str, naming: Host, tools: tuple[str, ...], draft: Draft) -> None:
    """Of our tools, that list of Claude Code's permissions is to name just these."""
    ours, wanted = ([naming.tool_name(tool) for tool in each] for each in (TOOLS, tools))
    before = draft.get(("permissions", key), [])
    after = [rule for rule in before if rule in wanted or rule not in ours]
    after += [rule for rule in wanted if rule not in before]
    if after != before:
        draft.put(("permissions", key), after)


def _set_entry(host: Host, command: list[str], draft: Draft) -> None:
    place = host.servers_key, ENTRY_NAME
    entry = dict(draft.get(place, {}))
    if entry and "command" not in entry:
        if command:
            raise SettingsError(f"has a remote server named {ENTRY_NAME}")
    elif command:
        for key, ours in host.entry(command).items():
            theirs = entry.setdefault(key, ours)
            if key not in host.entry_extras:
                entry[key] = ours
            elif isinstance(theirs, list):  # the user's value stays, and a list gets what it lacks
                entry[key] = theirs + [it for it in listed(ours) if it not in theirs]
        draft.put(place, entry)
    elif entry:
        draft.put(place, None)


def _set_readers(names: list[str], draft: Draft) -> None:
    """Copilot reports a file without `hooks` as invalid, even where none are wanted."""
    if names:
        draft.document = {"hooks": {}, **draft.document, SET_UP_FOR: names}
    elif SET_UP_FOR in draft.document:
        kept = (it for it in draft.document.items() if it != ("hooks", {}))
        draft.document = {key: value for key, value in kept if key != SET_UP_FOR}


def _set_policy(tools: tuple[str, ...], draft: Draft) -> None:
    """Once the user has edited more than its list of tools, the file is theirs."""
    # The priority is the one that Gemini CLI gives the deprecated `tools.allowed`.
    rule = ["[[rule]]", f"mcpName = {ENTRY_NAME!r}", "decision = 'allow'", "priority = 300"]
    if [it for it in draft.get(("lines",), []) if not it.startswith("toolName = ")] in ([], rule):
        rule.insert(2, f"toolName = {list(tools)!r}")
        draft.put(("lines",), rule if tools else None)
