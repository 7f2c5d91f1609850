"""Answer a host's event: translate it into moments, and what is recalled into the host's JSON.

The hook command and the hook tool both come here.
"""

import ntpath
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, cast, get_args

from msgspec.structs import replace

from thinkserver.hosts.host import Action, Document, Event, Host
from thinkserver.hosts.names import TOOLS
from thinkserver.hosts.prompts import attached, own_words
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import ThinkingError
from thinkserver.thinking.projects.locating import from_root, may_exist, work_tree_around

if TYPE_CHECKING:  # marking a call needs no store, and the host waits for it
    from thinkserver.hosts.capturing import Window
    from thinkserver.thinking.journal import Journal
    from thinkserver.thinking.recall.moment import Kind, Moment, Recalled

_RETURNS: "dict[str | None, Kind]" = {"compact": "compacted", "resume": "resumed"}
_BEGINNINGS = ("start", "compacted", "resumed", "prompt")
_OF_WORK = ("read", "edit", "diff", "failure", "delegated")
_REMEMBER = "remember:"
_LINKED_WORK_TREE = r"^\.claude/worktrees/[^/]+/"
_MOST_FILES = 100

_forks_met: set[str] = set()


class Answering:
    def __init__(
        self,
        host: Host,
        event: Event,
        journal: "Callable[[str | None], AbstractContextManager[Journal]]",
        *,
        is_local: bool = True,
        window: "Callable[[], Window | None]" = lambda: None,
    ) -> None:
        """`journal` is given a folder, and its scope has that project and the conversation.

        Unless the event `is_local`, its paths are only text, and are never looked for on the disk.
        `window` gives None where turns are not captured.
        """
        self._host, self._event, self._journal, self._is_local = host, event, journal, is_local
        self._window = window

    def answer(self) -> Document | None:
        host, event = self._host, self._event
        if event.hook_event_name == host.events.get("tool") and (marked := self._marked_call()):
            return marked
        actions = list(islice(self._actions(), _MOST_FILES))
        is_typed = actions and actions[0].kind == "prompt" and not event.agent_id
        if is_typed and actions[0].text.lower().startswith(_REMEMBER):
            return self._note(actions[0].text[len(_REMEMBER) :])
        return self._recall(actions) if actions else None

    def _actions(self) -> Iterator[Action]:
        host, event, name = self._host, self._event, self._event.hook_event_name
        if name == host.events.get("prompt"):
            if words := own_words(event.prompt or ""):
                yield Action("prompt", text=words)
        elif name == host.events.get("start"):
            if event.source in host.fresh_sources:
                yield Action("start")
            elif kind := _RETURNS.get(event.source):
                # Where no hook follows a compaction, a resumed context may have lost anything.
                yield Action(kind if host.tells_of_compaction else "compacted")
        elif name == host.events.get("delegation"):
            yield Action("delegated")
        elif name == host.events.get("end"):
            if not event.agent_id:
                yield Action("answer", text=event.last_assistant_message or "")
        elif name in host.events.values():
            yield from host.actions(event)

    def _recall(self, actions: list[Action]) -> Document | None:
        said = [each for action in actions for each in self._told_on(action, actions)]
        text = "\n".join(each.text for each in said if each.text)
        notice = "\n".join(each.notice for each in said if each.notice)
        return self._host.with_context(self._event, text, notice) if text else None

    def _told_on(self, action: Action, others: list[Action]) -> "list[Recalled]":
        with self._journal(self._event.cwd) as journal:
            if journal.is_off:
                return []
            if action.kind == "shell":
                edits = islice(self._made_by(action.text, others), _MOST_FILES)
                return [each for edit in edits for each in self._told_on(edit, [])]
            if action.kind not in _OF_WORK and (window := self._window()):
                window.hear(self._event, action, journal, self._journal)
            if (folder := self._other_work_tree(action, journal.scope.project.folder)) is None:
                return self._recalled(journal, action)
        with self._journal(folder) as journal:
            return self._recalled(journal, action)

    def _made_by(self, command: str, others: list[Action]) -> Iterator[Action]:
        if (window := self._window()) and (folder := self._event.cwd):
            if self._event.hook_event_name == self._host.events.get("before"):
                window.before(command, Path(folder))
            else:
                reported = {Path(os.path.realpath(it.path)) for it in others if it.kind == "edit"}
                yield from window.after(command, Path(folder), reported)

    def _other_work_tree(self, action: Action, root: Path | None) -> str | None:
        """A file belongs to the innermost repository around it, wherever the agent is."""
        if not (self._is_local and action.path and may_exist(action.path)):
            return None
        file = os.path.realpath(Path(self._event.cwd or root or "", action.path))
        tree = work_tree_around(Path(file).parent)
        return None if tree in (None, root) else str(tree)

    def _recalled(self, journal: "Journal", action: Action) -> "list[Recalled]":
        is_first = action.kind in _BEGINNINGS and self._meets_conversation(journal)
        actions = [Action("start"), action] if is_first and action.kind == "prompt" else [action]
        moments = (self._moment(each, journal.scope.project.folder) for each in actions)
        said = []
        for moment in filter(None, moments):
            said.append(journal.recall(moment))
            if moment.kind == "edit" and (window := self._window()):
                window.wrote(self._event, moment, said[-1].unclaimed, journal, self._journal)
        return said

    def _meets_conversation(self, journal: "Journal") -> bool:
        """True the first time, where a start can go unheard and the first prompt must stand in."""
        if self._event.root:  # a launch finds no server at a URL connected yet
            return journal.meets_conversation()
        # With nothing to list, meeting it would only create a store.
        if not (self._host.drops_context_at_clear and journal.sessions(everywhere=True, limit=1)):
            return False
        # Gemini CLI changes its session's id between a launch and the first prompt.
        transcript = Path(self._event.transcript_path or "").name
        scope = replace(journal.scope, conversation=transcript or journal.scope.conversation)
        return journal.seen_by(scope).meets_conversation()

    def _moment(self, action: Action, root: Path | None) -> "Moment | None":
        from thinkserver.thinking.recall.moment import Kind, Moment

        if action.kind not in get_args(Kind):  # it is only for capture
            return None
        path = self._stored_path(action.path, root)
        if action.kind in ("read", "edit") and not path:
            return None
        if root and not self._is_local:
            # New lines are compared with the project's file, which would tell a caller its text.
            action = action._replace(new="")
        return Moment(
            cast(Kind, action.kind),
            action.text,
            self._event.session_id if action.kind == "delegated" else self._forked_from(),
            self._host.size,
            files=self._attached(action.text, root) if action.kind == "prompt" else (),
            path=path,
            lines=action.lines,
            old=action.old,
            new=action.new,
        )

    def _attached(self, words: str, root: Path | None) -> tuple[str, ...]:
        paths = filter(None, (self._stored_path(it, root) for it in attached(words)[:_MOST_FILES]))
        if root and self._is_local:  # a decorator or a person's handle looks the same
            paths = filter(lambda path: os.path.lexists(root / path), paths)
        return tuple(dict.fromkeys(paths))

    def _stored_path(self, sent: str, root: Path | None) -> str:
        """Empty if it lies outside the project."""
        if not (sent and may_exist(sent)):
            return ""
        folder = self._event.cwd
        if self._event.root:
            return _in_work_tree(sent, folder or "", self._event.root)
        path = Path(folder or root or "", sent)
        if self._is_local:
            return from_root(os.path.realpath(path), root) or ""
        # On another machine, the agent's folder is the best guess at the root.
        return from_root(path, root) or from_root(path, Path(folder) if folder else None) or ""

    def _forked_from(self) -> str | None:
        return self._host.forked_from(self._event) if self._is_local else None

    def _marked_call(self) -> Document | None:
        """The tool's name is checked too: other hosts run these hooks and skip their matchers."""
        host, event = self._host, self._event
        name, conversation = event.tool_name or "", host.conversation(event)
        endings = tuple(host.tool_separator + tool for tool in TOOLS)
        if not (conversation and name.endswith(endings) and isinstance(event.tool_input, dict)):
            return None
        if conversation not in _forks_met and self._forked_from():
            self._meet_fork(conversation)
        marks = {"conversation": conversation, "folder": event.cwd or ""}
        return host.with_arguments(event, event.tool_input | marks)

    def _meet_fork(self, conversation: str) -> None:
        """Its first step may be the first event that can name its parent, whose chain it is."""
        _forks_met.add(conversation)
        try:
            self._recall([Action("resumed")])
        except (ThinkingError, OSError):  # the call must still be marked
            _forks_met.discard(conversation)

    def _note(self, text: str) -> Document:
        from thinkserver.thinking.corrections import note

        try:
            with self._journal(self._event.cwd) as journal:
                # The person asked for this, so unlike a recall it is worth a short wait.
                patient = journal.seen_by(journal.scope, Deadline(lock_wait=2))
                name = note(patient, text).address.name
        except ThinkingError as error:
            outcome, advice = f"NOT recorded. {error}", "Tell them so, and why."
        else:
            outcome, advice = f"recorded as the decision {name}.", "Do not record it again."
        context = f"thinkserver: the user's note was {outcome} {advice}"
        notice = f"thinkserver: your note was {outcome}"
        return self._host.with_context(self._event, context, notice)


def _in_work_tree(sent: str, folder: str, root: str) -> str:
    """From the root of a work tree on another machine, whose system may not be this one's."""
    rules = posixpath if root.startswith("/") else ntpath
    path, start = rules.normpath(rules.join(folder, sent)), rules.join(root, "")
    if not rules.normcase(path).startswith(rules.normcase(start)):
        return ""
    return re.sub(_LINKED_WORK_TREE, "", path[len(start) :].replace(rules.sep, "/"))
