"""The settings of each host that turn off the server, its tools or its hooks."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from thinkserver.hosts.gemini import policy_file
from thinkserver.hosts.host import listed, table
from thinkserver.hosts.names import ENTRY_NAME, TOOLS
from thinkserver.setup.hook_lists import handlers
from thinkserver.setup.survey import TEAM_ENTRY_NAME, Survey

_SERVER, _TOOLS, _HOOKS = "turns the server off", "turns tools of ours off", "turns our hooks off"

_Test = Callable[[Any], bool]


def switches(survey: Survey) -> Iterator[str]:
    """The last file that has a yes or a no decides. A list counts in every file."""
    for key, is_off, effect in _table(survey):
        *outer, name = key.split(".")
        places = [(path, table(document, *outer)) for path, document in survey.layers]
        found = [(path, place[name]) for path, place in places if name in place]
        for path, value in found[-1:] if found and isinstance(found[-1][1], bool) else found:
            if is_off(value):
                yield f"`{key}` in {path} {effect}"


def _table(survey: Survey) -> list[tuple[str, _Test, str]]:
    host, policy = survey.host, policy_file()
    entry = f"{host.servers_key}.{host.entry_name}"
    rules = [host.tool_name("").rstrip("_"), *map(host.tool_name, ("*", *TOOLS))]
    if host.entry_name == ENTRY_NAME and TEAM_ENTRY_NAME in survey.servers():
        rules = []  # `setup --url` denies these tools, in favour of that server's
    by_host = {
        "claude-code": [
            ("disabledMcpServers", _lists(host.entry_name), _SERVER),
            ("disableAllHooks", bool, _HOOKS),
            ("permissions.deny", _lists(*rules), _TOOLS),
        ],
        "codex": [
            (f"{entry}.enabled", _is_false, _SERVER),
            (f"{entry}.enabled_tools", _omits(*TOOLS), _TOOLS),
            (f"{entry}.disabled_tools", _lists(*TOOLS), _TOOLS),
            ("features.hooks", _is_false, _HOOKS),
            ("features.codex_hooks", _is_false, _HOOKS),
            ("hooks.state", lambda it: any(_is_off_in_codex(survey, it)), _HOOKS),
        ],
        "copilot": [
            ("disabledMcpServers", _lists(ENTRY_NAME), _SERVER),
            ("disableAllHooks", bool, _HOOKS),
            (f"servers.{ENTRY_NAME}", bool, "is an entry beside the one that `setup` keeps"),
        ],
        "gemini": [
            (f"{ENTRY_NAME}.enabled", _is_false, _SERVER),
            ("mcp.allowed", _omits(ENTRY_NAME), _SERVER),
            ("mcp.excluded", _lists(ENTRY_NAME), _SERVER),
            (f"{entry}.includeTools", _omits(*TOOLS), _TOOLS),
            (f"{entry}.excludeTools", _lists(*TOOLS), _TOOLS),
            ("hooksConfig.enabled", _is_false, _HOOKS),
            (
                "hooksConfig.disabled",
                _lists(*(it.get("name") or it.get("command") for it in survey.handlers())),
                _HOOKS,
            ),
            (
                "policyPaths",
                lambda it: _omits(str(policy))(it) and _omits(str(policy.parent))(it),
                f"leaves out {policy}, so it asks before each call",
            ),
        ],
    }
    others = [(f"{entry}.enabled", _is_false, _SERVER), (f"{entry}.disabled", bool, _SERVER)]
    return by_host.get(host.name, others)


def _is_false(value: object) -> bool:
    return value is False


def _lists(*names: object) -> _Test:
    return lambda value: any(name in listed(value) for name in names)


def _omits(*names: str) -> _Test:
    return lambda value: bool(listed(value)) and any(name not in value for name in names)


def _is_off_in_codex(survey: Survey, states: object) -> Iterator[bool]:
    """For each hook of ours. Codex keeps what was chosen under /hooks by the hook's position."""
    for path in survey.host.hooks_files():
        for event, items in table(survey.read(path), "hooks").items():
            label = re.sub("(?<=.)(?=[A-Z])", "_", event).lower()
            for group, item in enumerate(listed(items)):
                for index, handler in enumerate(handlers(item)):
                    state = table(states, f"{path}:{label}:{group}:{index}")
                    yield handler in survey.handlers() and state.get("enabled") is False
