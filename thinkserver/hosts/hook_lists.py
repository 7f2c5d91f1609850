"""Bring one event's list of hooks to a wanted state.

A hook of ours keeps its place, because Codex remembers by position which hooks are trusted. It also
keeps its matcher, its timeout, its other keys and the user's way of starting the program. One that
the user has chained with a command of their own is theirs: it stays as it is, and stands for ours.
"""

from collections.abc import Mapping
from typing import Any

from thinkserver.hosts import launchers, shell
from thinkserver.hosts.handlers import always_succeeds, call_in, handlers, is_chained, is_ours
from thinkserver.hosts.host import Document, Host, Trigger, text_at

_WHAT_IT_RUNS = ("type", "command", "args", "shell", "server", "tool", "input")


def triggers_of(item: object, event: str, host: Host) -> list[Trigger]:
    """Those that an item of the event's list runs for. Only its matcher tells several apart."""
    triggers = [trigger for trigger, name in host.events.items() if name == event]
    matched = set(text_at(item, "matcher").split("|"))
    named = [it for it in triggers if matched & set(host.matchers.get(it, "").split("|"))]
    return named or triggers


class HookLists:
    def __init__(self, host: Host, wanted: Mapping[Trigger, list[str]]) -> None:
        self._host = host
        self._wanted = wanted
        self.rewritten: dict[str, str] = {}
        """The new line of each command that was changed, by its old one."""

    def edited(self, event: str, items: list[Any]) -> list[Any]:
        host, result = self._host, []
        chained = [item for item in items if any(map(is_chained, handlers(item)))]
        theirs = {trigger for item in chained for trigger in triggers_of(item, event, host)}
        wanted = [it for it in self._wanted if host.events[it] == event and it not in theirs]
        missing, matchers = list(wanted), set()
        for item in items:
            if not any(is_ours(handler, host) for handler in handlers(item)):
                result.append(item)
                continue
            triggers = [it for it in triggers_of(item, event, host) if it in wanted]
            is_a_repeat = text_at(item, "matcher") in matchers
            matchers.add(text_at(item, "matcher"))
            result += self._items_for(item, event, [] if is_a_repeat else triggers)
            missing = [it for it in missing if it not in triggers]
        return result + [host.hook(trigger, self._wanted[trigger]) for trigger in missing]

    def _items_for(self, item: Document, event: str, triggers: list[Trigger]) -> list[Document]:
        host, all_of_them = self._host, handlers(item)
        ours = next(handler for handler in all_of_them if is_ours(handler, host))
        if not triggers:
            return _holding(item, [it for it in all_of_them if not is_ours(it, host)])
        is_for_several = len(triggers_of(item, event, host)) > 1
        is_bare = len(all_of_them) == 1 and "matcher" not in item
        if is_for_several and is_bare and not self._is_users_line(ours, triggers[0]):
            return [
                each | {"matcher": host.matchers[trigger]}
                for trigger in triggers
                for each in _holding(item, [self._updated(ours, trigger)])
            ]
        updated = self._updated(ours, triggers[0])
        kept = (it for it in all_of_them if it is ours or not is_ours(it, host))
        return _holding(item, [updated if it is ours else it for it in kept])

    def _updated(self, handler: Document, trigger: Trigger) -> Document:
        served, call = self._host.served_handler(trigger), call_in(handler)
        command = self._wanted[trigger]
        if served and not self._is_users_line(handler, trigger):
            return _running(handler, served)
        launcher = launchers.launcher_of(command)
        arguments = command[len(launcher) :]
        if not (call and launchers.stays(call.launcher, launcher)):
            updated = _running(handler, self._host.handler(command))
        elif not call.launcher_text:
            updated = handler | {"args": call.launcher[1:] + arguments}
        else:
            is_same = [*map(launchers.expanded, call.arguments)] == [
                *map(launchers.expanded, arguments)
            ]
            spelled = call.arguments_text if is_same else f" {shell.quoted(arguments)}"
            ending = call.rest + shell.SUCCEED * (not always_succeeds(handler))
            updated = handler | {"command": call.launcher_text + spelled + ending}
        self.rewritten[text_at(handler, "command")] = updated["command"]
        return updated

    def _is_users_line(self, handler: Document, trigger: Trigger) -> bool:
        """Such a one stays a command, even where the server could answer."""
        call = call_in(handler)
        if not (call and call.launcher_text and launchers.is_users_own(call.launcher)):
            return False
        return launchers.stays(call.launcher, launchers.launcher_of(self._wanted[trigger]))


def _holding(item: Document, kept: list[Document]) -> list[Document]:
    """The item with these handlers, if there are any."""
    return [item | {"hooks": kept}] if kept and "hooks" in item else kept


def _running(handler: Document, model: Document) -> Document:
    """The handler, made to run what the model runs."""
    kept = {key: it for key, it in handler.items() if key in model or key not in _WHAT_IT_RUNS}
    return kept | {key: it for key, it in model.items() if key in _WHAT_IT_RUNS}
