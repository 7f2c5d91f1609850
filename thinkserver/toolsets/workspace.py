"""What the toolsets of one server share, and how a call finds its connection's thinker."""

from collections.abc import Callable
from typing import TypeVar

import msgspec

from thinkserver.lenient import json_text
from thinkserver.log import Log
from thinkserver.protocol.caller import Caller, caller_of
from thinkserver.protocol.catalog import Handler, Hints
from thinkserver.protocol.context import Context
from thinkserver.protocol.errors import ToolError
from thinkserver.thinking.errors import ThinkingError
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.thinker import Thinker
from thinkserver.toolsets.options import Options

Arguments = TypeVar("Arguments", bound=msgspec.Struct)

READS = Hints(read_only=True, destructive=False, idempotent=True, open_world=False)
# Hosts ask for approval on every call of a tool that is not read-only, and a thought changes
# nothing but the server's own journal. The reference server makes the same choice.
RECORDS = READS._replace(idempotent=False)
CLEARS = Hints(read_only=False, destructive=True, idempotent=True, open_world=False)


class Workspace:
    def __init__(self, journal: Journal, options: Options, log: Log) -> None:
        self.journal = journal
        self.options = options
        self.log = log

    def handler(
        self, function: Callable[[Arguments, Thinker], object], arguments: type[Arguments]
    ) -> Handler:
        def handle(parsed: Arguments, context: Context) -> object:
            caller = caller_of(context)
            try:
                return function(parsed, caller.state.get(self) or self._new_thinker(caller))
            except ThinkingError as error:
                raise ToolError(str(error)) from error

        return Handler(handle, arguments, ordered=True)

    def _new_thinker(self, caller: Caller) -> Thinker:
        thinker = caller.state[self] = Thinker(
            self.journal,
            connected=caller.connected,
            remote=caller.remote,
            lasting_default="stages" in self.options.toolsets,
        )
        return thinker


def session_name(sent: str | None) -> str | None:
    return (sent and sent.strip()) or None


def pretty_json(value: object) -> str:
    return json_text.indented(value).decode()
