"""Codex. It names the conversation in each call, and runs our tools without asking."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from thinkserver.hosts.host import (
    Action,
    Document,
    Event,
    Here,
    Host,
    Trigger,
    filters_out,
    folder_from,
    listed,
    table,
    text_at,
)
from thinkserver.hosts.names import ENTRY_NAME, TOOLS


class Codex(Host):
    title = "Codex"
    next_step = "Restart it, and trust the hooks under /hooks: it runs none until you do."
    servers_key = "mcp_servers"
    # Its servers get only a few variables, and those that are named here.
    entry_extras: Mapping[str, list[str]] = {"env_vars": ["THINKSERVER_OFF"]}
    events: Mapping[Trigger, str] = {
        "start": "SessionStart",
        "prompt": "UserPromptSubmit",
        "work": "PostToolUse",
        "delegation": "SubagentStart",
    }
    matchers: Mapping[Trigger, str] = {"work": "apply_patch|Bash"}
    project_file = ".codex/config.toml"

    def entry_file(self) -> Path:
        return folder_from("CODEX_HOME", "~/.codex") / "config.toml"

    def hooks_files(self) -> list[Path]:
        return [self.entry_file().with_name("hooks.json"), self.entry_file()]

    def hooks_file(self) -> Path:
        """Codex warns if both have hooks, so ours go where the user's are."""
        from thinkserver.hosts.handlers import handlers, is_chained, is_ours
        from thinkserver.hosts.settings_files import document_at

        def rank(path: Path) -> tuple[bool, ...]:
            events = table(document_at(path), "hooks").values()
            found = [each for it in events for item in listed(it) for each in handlers(item)]
            ours = [is_ours(each, self) for each in found]
            return any(map(is_chained, found)), not all(ours), any(ours)

        return max(self.hooks_files(), key=rank)

    def switches(self, here: Here, handlers: list[Document]) -> Iterator[str]:
        yield from super().switches(here, handlers)
        files, entry = (
            [self.entry_file(), *self.project_files(here)],
            (self.servers_key, ENTRY_NAME),
        )
        yield from filters_out(here, files, entry, "enabled_tools", "disabled_tools", TOOLS)
        for name in ("hooks", "codex_hooks"):
            is_on, where = here.setting(files, "features", name)
            if is_on is False:
                yield f"{where} turns all hooks off"
        for event, key in self._keys_of(here, handlers):
            is_on, where = here.setting(files[:1], "hooks", "state", key, "enabled")
            if is_on is False:
                yield f"{where} turns the {event} hook off"

    def _keys_of(self, here: Here, handlers: list[Document]) -> Iterator[tuple[str, str]]:
        """Each one's event, and the name under which Codex keeps what was chosen under /hooks."""
        for path in self.hooks_files():
            for event, items in table(here.read(path), "hooks").items():
                label = re.sub("(?<=.)(?=[A-Z])", "_", event).lower()
                for group, item in enumerate(listed(items)):
                    for index, handler in enumerate(listed(table(item).get("hooks"))):
                        if handler in handlers:
                            yield event, f"{path}:{label}:{group}:{index}"

    def adding_command(self, entry: Document) -> list[str]:
        return ["codex", "mcp", "add", ENTRY_NAME, "--", entry["command"], *entry["args"]]

    def removing_command(self) -> list[str]:
        return ["codex", "mcp", "remove", ENTRY_NAME]

    def conversation(self, event: Event) -> str | None:
        """A call's `threadId`. A sub-agent is a thread of its own."""
        return event.agent_id or event.session_id

    def actions(self, event: Event) -> Iterable[Action]:
        """No event has a command's exit code, so none counts as a failure."""
        from thinkserver.hosts import codex_tools

        command = text_at(event.tool_input, "command")
        if event.tool_name == "apply_patch" and str(event.tool_response).startswith("Exit code: 0"):
            return codex_tools.edits(command)
        return codex_tools.reads(command) if event.tool_name == "Bash" else ()
