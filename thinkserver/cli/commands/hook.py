"""`hook`. The host waits for it before a prompt or a thought, so it loads little."""

import gc
import json
import sys
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from thinkserver.cli import console
from thinkserver.cli.settings import Settings
from thinkserver.hosts.host import TOOLS, Document, Event, Host
from thinkserver.hosts.known import HOSTS
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.projects.locating import project_around

_RETURNING_SOURCES = ("compact", "resume")


def run_hook(arguments: Namespace, settings: Settings) -> int:
    host = HOSTS[arguments.host]
    try:
        event = host.read_event(json.loads(sys.stdin.buffer.read()))
        if answer := _answer(host, event, settings):
            # Half a surrogate pair in the agent's arguments goes back as the escape that it was.
            text = json.dumps(answer, ensure_ascii=False).encode(errors="backslashreplace")
            console.emit_json(text)
    except Exception as error:  # nothing that goes wrong here may stop the user's work
        console.say(f"thinkserver: the hook gave nothing: {error}")
    gc.freeze()  # or Python goes through every loaded object on its way out
    return 0


def _answer(host: Host, event: Event, settings: Settings) -> Document | None:
    if event.hook_event_name == host.events.get("tool"):
        return _marked_call(host, event)
    if event.hook_event_name in host.events.values() and (text := _recall(host, event, settings)):
        return host.with_context(event, text)
    return None


def _marked_call(host: Host, event: Event) -> Document | None:
    """The tool's name is checked too, since other hosts run these hooks and skip their matchers."""
    name, conversation = event.tool_name or "", host.conversation(event)
    endings = tuple(host.tool_separator + tool for tool in TOOLS)
    if conversation and name.endswith(endings) and isinstance(event.tool_input, dict):
        return host.with_arguments(event, event.tool_input | {"conversation": conversation})
    return None


def _recall(host: Host, event: Event, settings: Settings) -> str:
    from thinkserver.app import journal_for
    from thinkserver.hosts import recall

    options, conversation = settings.options, host.conversation(event)
    is_given = settings.chosen["project"].name in ("--project", "THINKSERVER_PROJECT")
    if not is_given and (folder := host.folder(event)):
        options = replace(options, project=project_around(Path(folder)))
    with closing(journal_for(options)) as opened:
        scope = replace(opened.scope, conversation=conversation)
        journal = opened.seen_by(scope, Deadline(lock_wait=0))
        if event.hook_event_name == host.events.get("prompt"):
            if event.prompt and conversation:
                return recall.related_session(journal, event.prompt, settings.storage_dir)
        elif event.source in host.fresh_sources:
            return recall.latest_sessions(journal)
        elif event.source in _RETURNING_SOURCES:
            return recall.own_session(journal, host.size)
    return ""
