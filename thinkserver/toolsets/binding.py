"""Give each call of a thinking tool a journal in its own scope, and its caller's place in it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from thinkserver.hosts.whereabouts import project_at
from thinkserver.lenient import json_text
from thinkserver.protocol.caller import Caller, caller_of
from thinkserver.protocol.catalog import Handler, Hints
from thinkserver.protocol.context import Context
from thinkserver.protocol.errors import ToolError
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.deadline import LOCK_WAIT_SECONDS, Deadline
from thinkserver.thinking.model.errors import StoreError, ThinkingError, not_recorded
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import DEFAULT_SESSION
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH
from thinkserver.thinking.projects.programs import time_limited
from thinkserver.thinking.recording.conversation import ConnectionState
from thinkserver.toolsets.hosts_project import hosts_project
from thinkserver.toolsets.options import Options

Arguments = TypeVar("Arguments", bound=msgspec.Struct)

READS = Hints(read_only=True, destructive=False, idempotent=True, open_world=False)
# Hosts ask for approval on every call of a tool that is not read-only, and a thought changes
# nothing but the server's own journal. The reference server makes the same choice.
RECORDS = READS._replace(idempotent=False)
CLEARS = Hints(read_only=False, destructive=True, idempotent=True, open_world=False)

MAX_PAGE_BYTES = 2 * 1024 * 1024
"""Of the thoughts in one page of a history."""


class Binder:
    def __init__(
        self,
        journal: Journal,
        options: Options,
        adopt: Callable[[Journal, str], None] | None = None,
    ) -> None:
        """`adopt` takes over another program's session of that name, if there is one."""
        self.options = options
        self._journal = journal
        self._adopt = adopt

    def handler(
        self,
        function: Callable[[Arguments, Journal, Caller], object],
        arguments: type[Arguments],
        *,
        has_default_session: bool = True,
    ) -> Handler:
        @time_limited
        def handle(parsed: Arguments, context: Context) -> object:
            caller = caller_of(context)
            try:
                journal = self.journal_for(caller, parsed)
                if self._adopt:
                    name = session_name(getattr(parsed, "session_id", None))
                    if name or has_default_session:
                        with reads_before_recording(hasattr(parsed, "thought")):
                            self._adopt(journal, name or DEFAULT_SESSION)
                return function(parsed, journal, caller)
            except ThinkingError as error:
                raise ToolError(str(error)) from error

        return Handler(handle, arguments, ordered=True)

    @contextmanager
    def journal(self, context: Context) -> Iterator[Journal]:
        """For what only reads, and is no handler."""
        try:
            yield self.journal_for(caller_of(context), None)
        except ThinkingError as error:
            raise ToolError(str(error)) from error

    def journal_for(
        self, caller: Caller, sent: msgspec.Struct | None, lock_wait: float = LOCK_WAIT_SECONDS
    ) -> Journal:
        journal, own, identity = self._journal, self._journal.scope, caller.identity
        conversation = caller.conversation or getattr(sent, "conversation", None)
        deadline = Deadline(lambda: caller.cancelled, lock_wait)
        if conversation is None and isinstance(thread := caller.meta.get("threadId"), str):
            conversation = thread[:MAX_NAME_LENGTH]  # from Codex
        conversation = session_name(conversation)
        if identity is not None:
            is_own = identity.project in (None, own.project.name)
            project = own.project if is_own else Project(identity.project or "")
            scope = Scope(project, identity.user, conversation, True, identity.read_only)
        elif self.options.follows_agent and caller.is_local:
            told = hosts_project(caller) if self.options.asks_host_for_project else None
            project = project_at(getattr(sent, "folder", None), told or own.project)
            scope = Scope(project, own.user, conversation)
        else:
            scope = Scope(own.project, own.user, conversation) if conversation else own
        if stores := journal.chosen_stores:
            # A step in the middle of a problem is spared the question.
            anew = getattr(sent, "thought_number", None) in (1, None)
            try:
                if chosen := stores.journal(scope.project, deadline, anew=anew):
                    journal, scope = chosen, replace(chosen.scope, conversation=conversation)
            except StoreError as error:
                raise not_recorded(error) if hasattr(sent, "thought") else error from None
        key = self, scope.project.name, id(journal)  # a place in one store is none in another
        if (connection := caller.state.get(key)) is None:
            connection = caller.state[key] = ConnectionState(
                connected=caller.connected,
                shared_id=caller.connection_id,
                one_default="stages" in self.options.toolsets,  # as pi has it
            )
        return journal.seen_by(scope, deadline, connection)


@contextmanager
def reads_before_recording(is_recording: bool = True) -> Iterator[None]:
    """If one of them fails, the model must still learn that its thought was not recorded."""
    try:
        yield
    except StoreError as error:
        raise not_recorded(error) if is_recording else error from None


def session_name(sent: str | None) -> str | None:
    return (sent and sent.strip()) or None


def memory_warning(journal: Journal) -> str | None:
    outage = journal.outage
    return outage and f"{outage[0].upper()}{outage[1:]}."


def pretty_json(value: object) -> str:
    return json_text.indented(value).decode()
