"""Bring a file's hooks into line with a host's table.

A hook is ours if it calls our tool, or runs `thinkserver hook` and nothing else. It keeps its
place, because Codex remembers by position which hooks are trusted. Its matcher and timeout follow
the table while they are as `setup` noted them. Its other keys, and the user's way of starting the
program, stay. One that the user has chained with another command is theirs, and stands for ours.
"""

import re
import sys
from typing import Any

from thinkserver.hosts.host import Document, Hook, Host, listed, table, text_at
from thinkserver.hosts.names import ENTRY_NAME, HOOK_TOOL, TOOLS
from thinkserver.setup import commands, shell
from thinkserver.setup.editing import Draft

Written = dict[str, int]
"""The timeout that went with each matcher."""

_WHAT_IT_RUNS = ("type", "command", "args", "shell", "server", "tool", "input")
_UNNOTED = {
    "claude-code": ["startup|resume", "compact|clear", "Read|Edit|MultiEdit|Write", "Bash"],
    "codex": ["apply_patch|Bash"],
    "copilot": ["Read|Edit|Write|Bash"],
    "cursor": ["^(Read|Write)$", "^Shell$"],
    "gemini": ["^(read_file|replace|write_file|run_shell_command)$"],
}
"""The matchers that 2.0.0 wrote, with a timeout of 10 s and no note. This never changes."""


def handlers(item: object) -> list[Any]:
    """An item of an event's list is a handler, or a group of them."""
    return listed(table(item).get("hooks", [item]))


def all_handlers(document: Document) -> list[Any]:
    lists = map(listed, table(document, "hooks").values())
    return [handler for items in lists for item in items for handler in handlers(item)]


def is_ours(handler: object, host: Host) -> bool:
    if text_at(handler, "tool") == HOOK_TOOL:
        return text_at(handler, "server") == host.entry_name
    return host.entry_name == ENTRY_NAME and bool(commands.hook_command(handler))


def is_chained(handler: object) -> bool:
    line = " ".join(commands.words(handler))
    return bool(commands.RUNS_A_HOOK.search(line)) and not commands.hook_command(handler)


class HookLists:
    def __init__(self, host: Host, hooks: list[Hook], command: list[str]) -> None:
        """Those of the host's `hooks` that are wanted, and the `command` that answers them."""
        ours = "|".join(map(host.tool_name, TOOLS))
        self._host, self._command = host, command
        self._hooks = [
            it._replace(matcher=it.matcher or ours) if it.trigger == "tool" else it for it in hooks
        ]

    def __call__(self, draft: Draft) -> None:
        host, before, noted = self._host, draft.document, draft.note.hooks
        unnoted = dict.fromkeys(["", *_UNNOTED.get(host.name, [])], 10 * host.ticks_in_a_second)
        draft.note.hooks = {}
        for event in dict.fromkeys([*(it.event for it in self._hooks), *table(before, "hooks")]):
            items = listed(table(before, "hooks").get(event))
            if hooks := [it for it in self._hooks if it.event == event]:
                draft.get(("hooks", event), [])  # raises if ours could not go there
                draft.note.hooks[event] = {it.matcher: self._timeout(it) for it in hooks}
            if (edited := self._edited(items, hooks, noted.get(event, unnoted))) != items:
                draft.put(("hooks", event), edited)
        if draft.document != before:
            self._set_preamble(draft)
            self._keep_turned_off(before, draft)

    def _edited(self, items: list[Any], hooks: list[Hook], written: Written) -> list[Any]:
        chained = [item for item in items if any(map(is_chained, handlers(item)))]
        hooks = [it for it in hooks if not any(_overlaps(item, it) for item in chained)]
        result, missing = [], hooks
        for item in items:
            theirs = [it for it in handlers(item) if not is_ours(it, self._host)]
            if theirs == handlers(item):
                result.append(item)
            elif (hook := _hook_in(item, hooks, written)) is None:
                result += [item | {"hooks": theirs}] if theirs else []
            else:
                updated = self._updated(item, hook, written)
                result += [it for it in updated if it not in result]
                missing = [it for it in missing if it != hook and not _overlaps(updated[-1], it)]
        return result + [self._item(hook.matcher, self._handler(hook)) for hook in missing]

    def _updated(self, item: Document, hook: Hook, written: Written) -> list[Document]:
        ours = next(it for it in handlers(item) if is_ours(it, self._host))
        updated, matcher = self._running(ours, hook), text_at(item, "matcher")
        if ours.get("timeout") in written.values():
            updated["timeout"] = self._timeout(hook)
        merged = _merged(matcher, hook.matcher, written)
        theirs = [it for it in handlers(item) if not is_ours(it, self._host)]
        if theirs and merged != matcher:  # they go on running when they did
            return [item | {"hooks": theirs}, self._item(merged, updated)]
        kept = [updated if it is ours else it for it in handlers(item) if it in (ours, *theirs)]
        item = item | {"hooks": kept} if "hooks" in item else updated
        return [item if merged == matcher else item | {"matcher": merged}]

    def _running(self, handler: Document, hook: Hook) -> Document:
        """The handler, made to run what the hook does."""
        model, ours = self._handler(hook), commands.launcher_of(self._command)
        launcher = commands.launcher_of(commands.hook_command(handler))
        arguments = self._command[len(ours) :]
        # The user's own launcher stays even where the server could answer.
        is_of_use = launcher and (hook.template is None or commands.is_users_own(launcher))
        if is_of_use and commands.stays(launcher, ours):
            if "args" in handler:
                return handler | {"args": launcher[1:] + arguments}
            if found := commands.RUNS_A_HOOK.search(line := handler["command"]):
                rest = f" {shell.quoted(arguments)}{shell.SUCCEED}"
                return handler | {"command": line[: found.end(1)] + rest}
        kept = {key: it for key, it in handler.items() if key in model or key not in _WHAT_IT_RUNS}
        return kept | {key: it for key, it in model.items() if key in _WHAT_IT_RUNS}

    def _item(self, matcher: str, handler: Document) -> Document:
        item = {"hooks": [handler]} if self._host.groups_handlers else handler
        return {"matcher": matcher, **item} if matcher else item

    def _handler(self, hook: Hook) -> Document:
        host, command = self._host, self._command
        handler: Document
        if hook.template is not None:
            handler = {"type": "mcp_tool", "server": host.entry_name, "tool": HOOK_TOOL}
            handler["input"] = {"host": host.name, "event": hook.template}
        elif sys.platform == "win32" and host.name == "claude-code":
            # Its shell may be Git Bash or PowerShell, so use neither. No start can be refused.
            handler = {"type": "command", "command": command[0], "args": command[1:]}
        else:
            handler = {"type": "command", "command": shell.join(command) + shell.SUCCEED}
        return handler | {"timeout": self._timeout(hook)}

    def _timeout(self, hook: Hook) -> int:
        return hook.timeout * self._host.ticks_in_a_second

    def _set_preamble(self, draft: Draft) -> None:
        if self._hooks:
            draft.document = {**self._host.hooks_preamble, **draft.document}
        elif draft.document == self._host.hooks_preamble:
            draft.document = {}

    def _keep_turned_off(self, before: Document, draft: Draft) -> None:
        """Gemini CLI turns a hook off by its command, so it would come on with a new one."""
        off = listed(table(before, "hooksConfig").get("disabled"))
        old, new = (
            [it.get("command") for it in all_handlers(each) if is_ours(it, self._host)]
            for each in (before, draft.document)
        )
        if new and any(line in off and line not in new for line in old):
            draft.put(("hooksConfig", "disabled"), [new[0] if it in old else it for it in off])


def _names(matcher: str) -> set[str]:
    return set(re.findall(r"[\w-]+", matcher))


def _overlaps(item: Document, hook: Hook) -> bool:
    """Whether they run on the same occasion. A matcher that names nothing matches all."""
    found, wanted = _names(text_at(item, "matcher")), _names(hook.matcher)
    return not (found and wanted) or bool(found & wanted)


def _hook_in(item: Document, hooks: list[Hook], written: Written) -> Hook | None:
    """The one that an item of ours stands for, unless that is no longer wanted."""
    matcher = text_at(item, "matcher")
    if matcher in written:
        hooks = [it for it in hooks if _overlaps(item, it)]
    return max(hooks, key=lambda it: len(_names(it.matcher) & _names(matcher)), default=None)


def _merged(found: str, wanted: str, written: Written) -> str:
    """A list of names that the user has changed gains and loses what the table's has since."""
    if found in written:
        return wanted
    base = max(written, key=lambda it: len(_names(it) & _names(wanted)))
    if not all(re.fullmatch(r"[\w|-]+", it) for it in (found, wanted, base)):
        return found
    kept = [it for it in found.split("|") if it not in _names(base) - _names(wanted)]
    new = [it for it in wanted.split("|") if it not in _names(base) | _names(found)]
    return "|".join(kept + new) or wanted
