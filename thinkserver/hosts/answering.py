"""Answer a host's event: translate it into a moment, and what is recalled into the host's JSON."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from thinkserver.hosts.host import TOOLS, Document, Event, Host

if TYPE_CHECKING:  # marking a call needs no store, and the host waits for it
    from thinkserver.thinking.journal import Journal
    from thinkserver.thinking.recall.moment import Kind

_RETURNS: "dict[str | None, Kind]" = {"compact": "compacted", "resume": "resumed"}
_REMEMBER = re.compile(r"\s*remember:", re.IGNORECASE)


def answer(
    host: Host, event: Event, journal_for: "Callable[[Event], AbstractContextManager[Journal]]"
) -> Document | None:
    """The journal's scope has the event's project and conversation."""
    if event.hook_event_name == host.events.get("tool"):
        return _marked_call(host, event)
    if not (kind := _kind(host, event)):
        return None
    from thinkserver.thinking.recall.moment import Moment

    prompt = event.prompt or ""
    if kind == "prompt" and (mark := _REMEMBER.match(prompt)):
        return host.with_context(event, _note(prompt[mark.end() :], event, journal_for))
    with journal_for(event) as journal:
        said = journal.recall(Moment(kind, prompt, size=host.size))
    return host.with_context(event, said.text) if said.text else None


def _kind(host: Host, event: Event) -> "Kind | None":
    if event.hook_event_name == host.events.get("prompt"):
        return "prompt" if event.prompt else None
    if event.hook_event_name != host.events.get("start"):
        return None
    if event.source in host.fresh_sources:
        return "start"
    # Where no hook follows a compaction, a resumed context may have lost anything.
    kind = _RETURNS.get(event.source)
    return "compacted" if kind and not host.tells_of_compaction else kind


def _marked_call(host: Host, event: Event) -> Document | None:
    """The tool's name is checked too, since other hosts run these hooks and skip their matchers."""
    name, conversation = event.tool_name or "", host.conversation(event)
    endings = tuple(host.tool_separator + tool for tool in TOOLS)
    if conversation and name.endswith(endings) and isinstance(event.tool_input, dict):
        return host.with_arguments(event, event.tool_input | {"conversation": conversation})
    return None


def _note(
    text: str, event: Event, journal_for: "Callable[[Event], AbstractContextManager[Journal]]"
) -> str:
    from thinkserver.thinking.model.deadline import Deadline
    from thinkserver.thinking.model.errors import ThinkingError

    try:
        with journal_for(event) as journal:
            # The person asked for this, so unlike a recall it is worth a short wait.
            patient = journal.seen_by(journal.scope, Deadline(lock_wait=2))
            name = patient.note(text.encode(errors="replace").decode()).address.name
    except ThinkingError as error:
        return f"thinkserver: the user's note was NOT recorded. Tell them so, and why: {error}"
    return (
        f"thinkserver: the user's note was recorded as the decision {name}. Do not record it again."
    )
