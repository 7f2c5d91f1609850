"""Gemini CLI. No hook of its follows a compression of the context."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from thinkserver.hosts.host import (
    HOOK_TIMEOUT_SECONDS,
    Action,
    Document,
    Event,
    Here,
    Host,
    Trigger,
    filters_out,
    folder_from,
    listed,
    number_at,
    specific_output,
    table,
    text_at,
)
from thinkserver.hosts.names import ENTRY_NAME, TOOLS

_ATTACHMENTS = "\n--- Content from referenced files ---"
_FAILED_COMMAND = re.compile(r"(?m)^Exit Code: [1-9]\d*$")
_LINES_IN_A_READ = 2000


class Gemini(Host):
    title = "Gemini CLI"
    advice = "For one project, use .gemini/settings.json."
    events: Mapping[Trigger, str] = {
        "start": "SessionStart",
        "prompt": "BeforeAgent",
        "tool": "BeforeTool",
        "work": "AfterTool",
    }
    matchers: Mapping[Trigger, str] = {"work": "^(read_file|replace|write_file|run_shell_command)$"}
    allow_list = ("tools", "allowed")
    disabled_hooks = ("hooksConfig", "disabled")
    project_file = ".gemini/settings.json"
    tool_separator = "_"
    tells_of_compaction = False
    drops_context_at_clear = True
    fresh_sources = ("startup",)

    def entry_file(self) -> Path:
        return folder_from("GEMINI_CLI_HOME", "~") / ".gemini/settings.json"

    def project_files(self, here: Here) -> list[Path]:
        """It reads only that of the folder it starts in: this one if that has one, or the root."""
        nearest = [path for path in super().project_files(here) if path.exists()][-1:]
        return [path for path in nearest if path != self.entry_file()]

    def policy_file(self) -> Path:
        return self.entry_file().parent / "policies" / f"{ENTRY_NAME}.toml"

    def policy(self, tools: tuple[str, ...]) -> list[str]:
        """The priority is the one that Gemini gives the deprecated `tools.allowed`."""
        rule = f"mcpName = {ENTRY_NAME!r}", f"toolName = {list(tools)!r}", "decision = 'allow'"
        return ["[[rule]]", *rule, "priority = 300"]

    def switches(self, here: Here, handlers: list[Document]) -> Iterator[str]:
        files, entry = (
            [self.entry_file(), *self.project_files(here)],
            (self.servers_key, ENTRY_NAME),
        )
        yield from filters_out(here, files, ("mcp",), "allowed", "excluded", [ENTRY_NAME])
        yield from filters_out(here, files, entry, "includeTools", "excludeTools", TOOLS)
        chosen = [self.entry_file().with_name("mcp-server-enablement.json")]
        is_on, where = here.setting(chosen, ENTRY_NAME, "enabled")
        if is_on is False:
            yield f"{where} turns the server off"
        is_on, where = here.setting(files, "hooksConfig", "enabled")
        if is_on is False:
            yield f"{where} turns all hooks off"
        for path in files:
            names, where = here.setting([path], *self.disabled_hooks)
            if any((it.get("name") or it.get("command")) in listed(names) for it in handlers):
                yield f"{where} turns hooks of ours off"
        paths, where = here.setting(files, "policyPaths")
        ours = self.policy_file(), self.policy_file().parent
        if listed(paths) and not any(Path(str(it)) in ours for it in paths):
            yield f"{where} leaves out {ours[0]}, so it asks before each call"

    def handler(self, command: list[str]) -> Document:
        return super().handler(command) | {"timeout": HOOK_TIMEOUT_SECONDS * 1000}

    def read_event(self, sent: Document) -> Event:
        """The content of each `@file` comes as a part of the user's words."""
        event = super().read_event(sent)
        event.prompt = (event.prompt or "").partition(_ATTACHMENTS)[0]
        return event

    def actions(self, event: Event) -> Iterator[Action]:
        sent, result = event.tool_input, event.tool_response
        path = text_at(sent, "file_path")
        if event.tool_name == "run_shell_command":
            if code := _FAILED_COMMAND.search(text_at(result, "llmContent")):
                yield Action("failure", text=code.string[: code.start()].split("Output: ", 1)[-1])
        elif table(result, "error"):
            return
        elif event.tool_name == "read_file":
            start, end = number_at(sent, "start_line"), number_at(sent, "end_line")
            lines = (first := start or 1), end or first + _LINES_IN_A_READ - 1
            yield Action("read", path, lines if start or end else None)
        elif event.tool_name == "write_file":
            former = text_at(result, "returnDisplay", "originalContent")
            yield Action("edit", path, old=former, new=text_at(sent, "content"))
        elif event.tool_name == "replace":
            old, new = text_at(sent, "old_string"), text_at(sent, "new_string")
            yield Action("edit", path, old=old, new=new)

    def with_arguments(self, event: Event, arguments: Document) -> Document:
        return specific_output(event, tool_input=arguments)
