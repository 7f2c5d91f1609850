"""Pagination, completion, logging, progress and subscriptions."""

from collections.abc import Iterator

from conformance.harness.errors import NotApplicableError, ViolationError
from conformance.harness.protocol import (
    INVALID_PARAMS,
    LEGACY,
    METHOD_NOT_FOUND,
    MODERN,
    REVISIONS,
    SUBSCRIPTION_KEY,
    as_array,
    as_object,
)
from conformance.harness.registry import Level, audit, probe
from conformance.harness.session import Server, Session
from conformance.harness.shapes import is_number
from conformance.harness.transcript import Received, Transcript

_MOST_COMPLETIONS = 100


@probe(
    "utilities.invalid-cursor",
    Level.SHOULD,
    "2026-07-28/server/utilities/pagination#error-handling",
    capability="tools",
)
def invalid_cursor(session: Session) -> None:
    """A cursor that the server never gave gets -32602."""
    session.entries("tools/list")  # Skips the check where the list itself is at fault.
    session.request("tools/list", {"cursor": "no such cursor"}).expect_error(INVALID_PARAMS)


@probe(
    "utilities.completion",
    Level.MUST,
    "2026-07-28/server/utilities/completion#completion-results",
    capability="completions",
)
def completion(session: Session) -> None:
    """`completion/complete` is answered, with at most 100 values."""
    for _, prompt in session.entries("prompts/list"):
        for argument in as_array(prompt.get("arguments")):
            params = {
                "ref": {"type": "ref/prompt", "name": prompt.get("name")},
                "argument": {"name": as_object(argument).get("name"), "value": ""},
            }
            sent = session.request("completion/complete", params)
            sent.expect(sent.error.get("code") != METHOD_NOT_FOUND, "the method to be implemented")
            values = as_array(as_object(sent.result.get("completion")).get("values"))
            sent.expect(len(values) <= _MOST_COMPLETIONS, f"at most {_MOST_COMPLETIONS} values")
            return
    raise NotApplicableError("no prompt has an argument to complete")


@probe(
    "utilities.set-log-level",
    Level.SHOULD,
    "2025-11-25/server/utilities/logging#error-handling",
    revisions=LEGACY,
    capability="logging",
)
def set_log_level(session: Session) -> None:
    """`logging/setLevel` takes a level, and answers an unknown one with -32602."""
    session.request("logging/setLevel", {"level": "debug"}).expect_result()
    session.request("logging/setLevel", {"level": "loud"}).expect_error(INVALID_PARAMS)


@audit(
    "utilities.unasked-logs", Level.MUST, "2026-07-28/server/utilities/logging", revisions=MODERN
)
def unasked_logs(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """A modern server sends no log message unless a request asks for them."""
    for call in transcript.calls():
        if call.message["method"] == "notifications/message":
            yield call.violation("no log message, since no request set a log level")


@audit("utilities.progress", Level.MUST, "2026-07-28/basic/patterns/progress", revisions=REVISIONS)
def progress(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """Progress increases, and names the token of a request that is still open."""
    open_tokens = {
        sent: token
        for sent in transcript.sent
        if (token := _meta(sent.message.get("params")).get("progressToken"))
    }
    latest: dict[str, float] = {}
    for received in transcript.received:
        if received.cause:
            open_tokens.pop(received.cause, None)
        if received.message.get("method") != "notifications/progress":
            continue
        params = as_object(received.message.get("params"))
        token = params.get("progressToken")
        if not isinstance(token, str) or token not in open_tokens.values():
            yield received.violation("the token of a request that is still open")
        elif is_number(params.get("progress")):
            if token in latest and params["progress"] <= latest[token]:
                yield received.violation("progress to increase")
            latest[token] = params["progress"]


@probe(
    "utilities.subscription",
    Level.MUST,
    "2026-07-28/basic/patterns/subscriptions#acknowledgment",
    revisions=MODERN,
    isolated=True,
)
def subscription(session: Session) -> None:
    """A subscription begins with an acknowledgment that carries its id."""
    connection = session.connection
    params = {"notifications": {"toolsListChanged": True}}
    sent = connection.send(connection.build("subscriptions/listen", params))

    def on_stream() -> list[Received]:
        return [
            call
            for call in connection.transcript.calls()
            if _meta(call.message.get("params")).get(SUBSCRIPTION_KEY) == sent.message["id"]
        ]

    expected = "notifications/subscriptions/acknowledged, with the request's id in _meta"
    connection.wait_until(lambda: sent.replies or on_stream(), sent, expected)
    if sent.error:
        raise NotApplicableError("the server refuses subscriptions/listen")
    sent.expect(on_stream(), expected)
    first = on_stream()[0]
    if first.message["method"] != "notifications/subscriptions/acknowledged":
        raise ViolationError(expected, sent=sent.text, received=first.text)
    connection.notify("notifications/cancelled", {"requestId": sent.message["id"]})


def _meta(params: object) -> dict[str, object]:
    return as_object(as_object(params).get("_meta"))
