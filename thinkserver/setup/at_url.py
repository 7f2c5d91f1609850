"""What `setup --url` wants: Claude Code, in one repository, thinking at a server elsewhere.

The hooks call that server's hook tool over the host's own connection, so they need no credential,
and they name no file's content. They are in a plugin that only this work tree enables: Copilot CLI
reads the work tree's settings too, and refuses all of a file that has such a hook.
"""

import os
from binascii import crc32
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from thinkserver.hosts.claude_code import CLAUDE_CODE, config_folder, template
from thinkserver.hosts.host import Document, Hook, table, text_at
from thinkserver.hosts.names import TOOLS
from thinkserver.setup.editing import Draft, Edit, Plan
from thinkserver.setup.hook_lists import HookLists
from thinkserver.setup.survey import TEAM_ENTRY_NAME, Survey
from thinkserver.setup.user_wide import set_rules

OFF_VARIABLE = "THINKSERVER_OFF"

_PATH = "tool_input.file_path"
_UNLESS_OFF = f"${{{OFF_VARIABLE}:-"
"""Claude Code puts the variable's value in the place of the URL, and then has nowhere to send."""


def survey_of(folder: Path | None = None) -> Survey:
    """For the work tree around that folder, by default this one."""
    root = Survey(CLAUDE_CODE, folder).folders[0]

    def sends(*fields: str) -> Document:
        return template(*fields) | {"root": str(root)}

    hooks = (
        Hook("renewal", "SessionStart", "compact|clear", sends("source"), 5),
        Hook("prompt", "UserPromptSubmit", "", sends("prompt"), 5),
        Hook("tool", "PreToolUse", "", sends("tool_name", "tool_input"), 5),
        Hook("work", "PostToolUse", "Read|Edit|MultiEdit|Write", sends("tool_name", _PATH), 2),
        Hook("delegation", "SubagentStart", "", sends(), 5),
    )
    host = replace(
        CLAUDE_CODE,
        entry_name=TEAM_ENTRY_NAME,
        other_files=CLAUDE_CODE.hooks_files,
        hooks_files=lambda: [_manifest(root)],
        hooks=hooks,
        hooks_preamble={"name": _plugin(root), "defaultEnabled": False},
    )
    return Survey(host, root)


def url_in(survey: Survey) -> str:
    """Empty if none is set up."""
    url = text_at(survey.servers(), TEAM_ENTRY_NAME, "url")
    return url[len(_UNLESS_OFF) : -1] if url.startswith(_UNLESS_OFF) else url


def is_cut_off(survey: Survey) -> bool:
    url = text_at(survey.servers(), TEAM_ENTRY_NAME, "url")
    return OFF_VARIABLE in os.environ and url.startswith(_UNLESS_OFF)


def plan(survey: Survey, url: str | None, headers: Document) -> Plan:
    """With no `url`, it removes. Local tools are denied, to leave one place to think."""
    host, root = survey.host, survey.folders[0]
    local, tools = root / ".claude/settings.local.json", TOOLS if url else ()
    hooks = list(host.hooks) if url else []
    if root != survey.main_folder and _manifest(survey.main_folder).exists():
        # The main work tree's hooks run here too, and only cannot place this one's files.
        hooks = [it for it in hooks if it.trigger == "work"]
    edits: list[Edit] = [
        (host.entry_file(), partial(_set_entry, survey, url, headers)),
        (survey.hooks_file(), HookLists(host, hooks, [])),
        (local, HookLists(host, [], [])),
        (local, partial(_set_enabled, root, bool(url))),
        (local, partial(set_rules, "allow", host, tools)),
        (local, partial(set_rules, "deny", CLAUDE_CODE, tools)),
    ]
    return Plan(edits, removes=url is None)


def _plugin(root: Path) -> str:
    return f"{TEAM_ENTRY_NAME}-{crc32(bytes(root)):08x}"


def _manifest(root: Path) -> Path:
    return config_folder() / "skills" / _plugin(root) / ".claude-plugin/plugin.json"


def _set_entry(survey: Survey, url: str | None, headers: Document, draft: Draft) -> None:
    """Work trees share the entries of their main one."""
    place = "projects", survey.main_folder.as_posix(), "mcpServers", TEAM_ENTRY_NAME
    had = draft.get(place, {})
    if url:
        # What was added for one server, such as a token, must not go to another.
        kept = had if url_in(survey) == url else {}
        entry = kept | {"type": "http", "url": f"{_UNLESS_OFF}{url}}}"}
        if headers:
            entry["headers"] = table(kept, "headers") | headers
        draft.put(place, entry)
    elif had:
        draft.put(place, None)


def _set_enabled(root: Path, is_wanted: bool, draft: Draft) -> None:
    """A work tree that has moved still names the plugin of its former place."""
    before = draft.get(("enabledPlugins",), {})
    after = {name: on for name, on in before.items() if not name.startswith(f"{TEAM_ENTRY_NAME}-")}
    if is_wanted:
        after[f"{_plugin(root)}@skills-dir"] = True
    if after != before:
        draft.put(("enabledPlugins",), after)
