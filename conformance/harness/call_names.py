"""Refuses a `--call` of a tool that the server does not have, which would examine nothing."""

import contextlib
from collections.abc import Iterator

from .clients import DECLINING, PLAIN
from .connection import Connection
from .errors import NotApplicableError, SetupError, ViolationError
from .protocol import LEGACY, MODERN, as_object
from .session import Session, ToolCall


def require_listed(calls: list[ToolCall], sessions: list[Session]) -> None:
    """The sessions come newest first. A faulty list settles nothing, and is left to its checks."""
    if not (calls and sessions):
        return
    listed: set[str] = set()
    try:
        for names in _listings(calls, sessions):
            listed |= names
            if all(call.name in listed for call in calls):
                return
    except (ViolationError, NotApplicableError):
        return
    unknown = dict.fromkeys(call.name for call in calls if call.name not in listed)
    tools = f"its tools are {', '.join(sorted(listed))}" if listed else "it lists none"
    raise SetupError(f"--call {', '.join(unknown)}: the server has no such tool; {tools}")


def _listings(calls: list[ToolCall], sessions: list[Session]) -> Iterator[set[str]]:
    """A tool may be listed in one era only, to a client with capabilities, or after a call."""
    for era in (MODERN, LEGACY):
        for session in [each for each in sessions if each.revision in era][:1]:
            for client in (PLAIN, DECLINING):
                yield (names := _names(session, session.connect(client)))
                for call in calls[:-1]:
                    if call.name in names and session.declares("tools.listChanged"):
                        with contextlib.suppress(ViolationError):
                            session.connect(client).work("tools/call", call.params)
                        yield (names := _names(session, session.connect(client)))


def _names(session: Session, connection: Connection) -> set[str]:
    if session.dialect.capabilities is None:
        raise NotApplicableError("the server's capabilities could not be read")
    pages = connection.pages("tools/list")
    if pages[0].error and not session.declares("tools"):
        return set()
    if pages[-1].result.get("nextCursor") is not None:
        raise NotApplicableError("the list does not end")
    names = set()
    for page in pages:
        page.expect(isinstance(page.result.get("tools"), list), "a list of tools")
        for tool in page.result["tools"]:
            page.expect(isinstance(as_object(tool).get("name"), str), "a name for each tool")
            names.add(tool["name"])
    return names
