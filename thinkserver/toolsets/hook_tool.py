"""The tool that a host's hooks call in place of starting a process. No model is told of it."""

from contextlib import nullcontext
from typing import Any

import msgspec

from thinkserver.hosts.names import HOOK_TOOL
from thinkserver.log import Log
from thinkserver.protocol.catalog import Handler, Tool
from thinkserver.protocol.context import Caller, Context, caller_of
from thinkserver.thinking.model.errors import ThinkingError
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH
from thinkserver.thinking.projects.programs import time_limited
from thinkserver.toolsets.binding import RECORDS, Binder


class _Hook(msgspec.Struct):
    """Anything is accepted, because the user would be shown a refusal as a failed hook."""

    host: Any = None
    event: Any = None


class _Marks(msgspec.Struct):
    conversation: str | None
    folder: str | None


def tool(binder: Binder, log: Log) -> Tool:
    @time_limited
    def handle(sent: _Hook, context: Context) -> str | None:
        try:
            return _answer(sent, binder, caller_of(context))
        except Exception as error:  # nothing that goes wrong here may stop the user's work
            # Another error's message might quote an edit.
            cause = str(error) if isinstance(error, ThinkingError) else type(error).__name__
            log.warning("the hook gave nothing", cause=cause)
            return None

    return Tool(HOOK_TOOL, "Answers a host's hook.", Handler(handle, _Hook, ordered=True), RECORDS)


def _answer(sent: _Hook, binder: Binder, caller: Caller) -> str | None:
    from thinkserver.hosts.answering import Answering
    from thinkserver.hosts.capturing import Window
    from thinkserver.hosts.known import HOSTS

    folder = binder.options.turns_dir if caller.is_local else None
    if folder and Window not in caller.state:
        caller.state[Window] = Window(folder)
        binder.router.on_close.append(caller.state[Window].close)  # for an interrupted turn
    host = HOSTS[sent.host]
    event = host.read_event(sent.event)
    conversation = (host.conversation(event) or "")[:MAX_NAME_LENGTH]
    answer = Answering(
        host,
        event,
        lambda folder: nullcontext(binder.journal_for(caller, _Marks(conversation, folder), 0)),
        is_local=caller.is_local,
        window=lambda: caller.state.get(Window),
    ).answer()
    return msgspec.json.encode(answer).decode() if answer else None
