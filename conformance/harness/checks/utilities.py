"""Pagination, completion, logging, progress and subscriptions."""

import contextlib
import re
from collections.abc import Iterator

from ..calls import answered
from ..clients import has_capability
from ..errors import NotApplicableError, ViolationError
from ..protocol import (
    ACKNOWLEDGED,
    CANCELLED,
    FEATURES,
    INVALID_PARAMS,
    LEGACY,
    LISTEN,
    LOG,
    LOG_LEVEL_KEY,
    METHOD_NOT_FOUND,
    MODERN,
    PROGRESS,
    RESOURCE_UPDATED,
    REVISIONS,
    SUBSCRIPTION_KEY,
    as_array,
    as_object,
    since,
)
from ..registry import Level, audit, probe
from ..session import Server, Session
from ..shapes import is_number
from ..transcript import Received, Sent, Transcript
from .prompts import complete, suggestions
from .tasks import ended_tasks

_COMPLETION = "server/utilities/completion"
_LOGGING = "server/utilities/logging"
_SUBSCRIPTIONS = "basic/patterns/subscriptions"
# Each notification that needs a subscription, with the field of the filter that asks for it.
_FILTERS = {f"notifications/{each}/list_changed": f"{each}ListChanged" for each in FEATURES} | {
    RESOURCE_UPDATED: "resourceSubscriptions"
}
_MOST_COMPLETIONS = 100


@probe(
    "utilities.invalid-cursor",
    Level.SHOULD,
    "server/utilities/pagination#error-handling",
    capability="tools",
)
def invalid_cursor(session: Session) -> None:
    """A cursor that the server never gave gets -32602."""
    session.entries("tools/list")  # Skips the check where the list itself is at fault.
    session.request("tools/list", {"cursor": "no such cursor"}).expect_error(INVALID_PARAMS)


@probe(
    "utilities.completion",
    Level.MUST,
    f"{_COMPLETION}#completion-results",
    capability="completions",
)
def completion(session: Session) -> None:
    """`completion/complete` is answered, with at most 100 values."""
    sent = _some_completion(session)
    sent.expect(sent.error.get("code") != METHOD_NOT_FOUND, "the method to be implemented")
    sent.expect(len(suggestions(sent)) <= _MOST_COMPLETIONS, f"at most {_MOST_COMPLETIONS} values")


@probe(
    "utilities.completion-declared",
    Level.MUST,
    f"{_COMPLETION}#capabilities",
    revisions=since("2025-03-26"),
)
def completion_declared(session: Session) -> None:
    """A server that suggests completions declares that capability."""
    if session.dialect.capabilities is None:
        raise NotApplicableError("the server's capabilities could not be read")
    if not session.declares("completions"):
        sent = _some_completion(session)
        sent.expect(not suggestions(sent), "the completions capability to be declared")


@probe(
    "utilities.completion-input", Level.MUST, f"{_COMPLETION}#security", capability="completions"
)
def completion_input(session: Session) -> None:
    """A request for completion whose fields have the wrong types gets an error."""
    sent = session.request("completion/complete", {"ref": 1, "argument": 1})
    sent.expect(not sent.succeeded, "an error")


def _some_completion(session: Session) -> Sent:
    """Complete the first argument of a prompt or, failing that, a variable of a template."""
    with contextlib.suppress(NotApplicableError):
        for _, prompt in session.entries("prompts/list") if session.declares("prompts") else ():
            for argument in as_array(prompt.get("arguments")):
                return complete(session, prompt, as_object(argument).get("name"))
    if session.declares("resources"):
        for _, template in session.entries("resources/templates/list"):
            uri = str(template.get("uriTemplate"))
            if variable := re.search(r"\{\W?(\w+)", uri):
                argument = {"name": variable[1], "value": ""}
                params = {"ref": {"type": "ref/resource", "uri": uri}, "argument": argument}
                return session.connection.work("completion/complete", params)
    raise NotApplicableError("no prompt or template has an argument to complete")


@probe(
    "utilities.set-log-level",
    Level.SHOULD,
    f"{_LOGGING}#error-handling",
    revisions=LEGACY,
    capability="logging",
)
def set_log_level(session: Session) -> None:
    """`logging/setLevel` takes a level, and answers an unknown one with -32602."""
    session.request("logging/setLevel", {"level": "debug"}).expect_result()
    session.request("logging/setLevel", {"level": "loud"}).expect_error(INVALID_PARAMS)


@audit("utilities.logging-declared", Level.MUST, f"{_LOGGING}#capabilities", revisions=REVISIONS)
def logging_declared(transcript: Transcript, server: Server) -> Iterator[ViolationError]:
    """A server that sends log messages declares that capability."""
    for call in transcript.calls(LOG):
        if not has_capability(server.capabilities_in(transcript), "logging"):
            yield call.violation("the logging capability to be declared")


@audit("utilities.unasked-logs", Level.MUST, f"{_LOGGING}#per-request-log-level", revisions=MODERN)
def unasked_logs(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """A modern server sends no log message unless a request asks for them."""
    for call in transcript.calls(LOG):
        if not any(LOG_LEVEL_KEY in request.meta for request in call.pending):
            yield call.violation("no log message, since no open request set a log level")


@audit("utilities.progress", Level.MUST, "basic/patterns/progress", revisions=REVISIONS)
def progress(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """Progress increases, and names the token of a request or task that is still open."""
    running_tasks: dict[str, Sent] = {}
    latest: dict[str, float] = {}
    for received in transcript.received:
        if received.cause and received.cause.created_task:
            task = as_object(received.cause.result["task"])
            running_tasks[str(task.get("taskId"))] = received.cause
        for task_id in ended_tasks(received):
            running_tasks.pop(task_id, None)
        if received.method != PROGRESS:
            continue
        token, done = received.params.get("progressToken"), received.params.get("progress")
        tokens = [
            each.meta.get("progressToken") for each in (*received.pending, *running_tasks.values())
        ]
        if not isinstance(token, str) or token not in tokens:
            yield received.violation("the token of a request that is still open")
        elif is_number(done):
            if token in latest and done <= latest[token]:
                yield received.violation("progress to increase")
            latest[token] = done


@probe("utilities.subscription", Level.MUST, f"{_SUBSCRIPTIONS}#acknowledgment", revisions=MODERN)
def subscription(session: Session) -> None:
    """A subscription begins with an acknowledgment that carries its id."""
    repeatable = []
    with contextlib.suppress(NotApplicableError):
        repeatable = [each.call for each in answered(session) if each.last.completed]
    connection = session.connection
    sent = connection.send(connection.build(LISTEN, {"notifications": {"toolsListChanged": True}}))

    def on_stream() -> list[Received]:
        calls = connection.transcript.calls()
        return [call for call in calls if call.meta.get(SUBSCRIPTION_KEY) == sent.message["id"]]

    expected = f"{ACKNOWLEDGED}, with the request's id in _meta"
    connection.wait_until(lambda: sent.replies or on_stream(), sent, expected)
    if sent.error:
        raise NotApplicableError("the server refuses subscriptions/listen")
    try:
        sent.expect(on_stream(), expected)
        if (first := on_stream()[0]).method != ACKNOWLEDGED:
            raise ViolationError(expected, sent=sent.text, received=first.text)
        # So that utilities.subscribed-only sees what these calls announce to a subscriber.
        for call in repeatable:
            connection.work("tools/call", call.params)
    finally:
        connection.cancel(sent)


@audit(
    "utilities.subscribed-only", Level.MUST, f"{_SUBSCRIPTIONS}#opening-a-stream", revisions=MODERN
)
def subscribed_only(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """A change is announced only on a subscription that asked for it, and with its id."""
    for call in transcript.calls():
        is_on_a_stream = call.method in _FILTERS or SUBSCRIPTION_KEY in call.meta
        if not is_on_a_stream or call.method in (ACKNOWLEDGED, CANCELLED):
            continue
        filters = [
            request.params["notifications"]
            for request in call.pending
            if request.method == LISTEN and request.message["id"] == call.meta.get(SUBSCRIPTION_KEY)
        ]
        if not filters:
            yield call.violation("the id of an open subscription in _meta, or no notification")
        elif not filters[0].get(_FILTERS.get(call.method)):
            yield call.violation("only the notifications that the subscription asked for")
