"""Envelopes, ids, error codes, notifications and batches.

MCP forbids a client to write an invalid message, and JSON-RPC shows the replies to one only in a
table and in examples. So to answer one is a SHOULD, but an answer MUST carry the right code.
"""

from collections.abc import Iterator

from ..errors import NotApplicableError, ViolationError
from ..protocol import (
    BATCH_REVISION,
    CAPABILITIES_KEY,
    HEADER_MISMATCH,
    INTERNAL_ERROR,
    INVALID_PARAMS,
    INVALID_REQUEST,
    LEGACY,
    METHOD_NOT_FOUND,
    MISSING_CAPABILITY,
    MODERN,
    PARSE_ERROR,
    RESOURCE_NOT_FOUND,
    UNKNOWN_METHOD,
    UNSUPPORTED_VERSION,
    VERSION_KEY,
    JsonObject,
    as_object,
)
from ..registry import Level, audit, probe
from ..session import Server, Session
from ..shapes import IDENTIFIER, INTEGER, OBJECT, STRING, one_of, record
from ..transcript import Kind, Received, Sent, Transcript

_ERROR_SECTION = "JSON-RPC 2.0, section 5.1"
_VERSION = {"jsonrpc": one_of("2.0")}
_CALL = record(_VERSION | {"method": STRING}, {"id": IDENTIFIER, "params": OBJECT})
_RESPONSE = record(
    _VERSION, {"result": OBJECT, "error": record({"code": INTEGER, "message": STRING})}
)
# A concurrent server may answer a later request first, so silence is given a little longer.
_STRAGGLER_SECONDS = 1.0


@audit("jsonrpc.envelope", Level.MUST, "basic/index#messages")
def envelope(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """Every message has `jsonrpc: "2.0"`, and every response a result or an error, not both."""
    for received in transcript.received:
        message = received.message
        shape = _RESPONSE if received.is_response else _CALL
        yield from map(received.violation, shape(message, "message"))
        if received.is_response and ("result" in message) == ("error" in message):
            yield received.violation("exactly one of result and error")
        if received.method.startswith("notifications/") and "id" in message:
            yield received.violation("no id in a notification")


@audit("jsonrpc.same-id", Level.MUST, "basic/index#responses")
def same_id(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """Every response has its request's id, of the same type."""
    for response in transcript.responses():
        cause = response.cause
        if cause and cause.kind is not Kind.NOTIFICATION and not _has_right_id(response, cause):
            readable = "id" in cause.message
            yield response.violation("the request's id" if readable else "a null id, or none")


def _has_right_id(response: Received, cause: Sent) -> bool:
    reply_id = response.message.get("id")
    if reply_id is None:
        # JSON-RPC writes null where the id could not be read, and MCP leaves the key out.
        unreadable = cause.kind is Kind.INVALID or cause.may_be_unreadable
        return unreadable and "error" in response.message
    return not isinstance(reply_id, bool) and reply_id == cause.message.get("id")


@audit("jsonrpc.one-reply", Level.MUST, "JSON-RPC 2.0, section 5")
def one_reply(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """No request is answered twice, and no response comes unasked."""
    for response in transcript.responses():
        if response.cause is None:
            yield response.violation("no response without a request")
        elif response is not response.cause.replies[0]:
            yield response.violation("one reply, not a second")


@audit("jsonrpc.fresh-ids", Level.MUST, "basic/index#requests", revisions=LEGACY)
def fresh_ids(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """The server gives each of its own requests a new id."""
    used = set()
    for request in transcript.calls():
        if "id" in request.message:
            if (request_id := repr(request.message["id"])) in used:
                yield request.violation("an id that the server has not used before")
            used.add(request_id)


@audit("jsonrpc.notification-unanswered", Level.MUST, "basic/index#notifications")
def notification_unanswered(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """No notification is answered."""
    for sent in transcript.sent:
        if sent.kind is Kind.NOTIFICATION and sent.replies:
            yield sent.violation("no reply")


@probe("jsonrpc.unknown-notification", Level.MUST, "JSON-RPC 2.0, section 5")
def unknown_notification(session: Session) -> None:
    """Requests are still answered after an unknown notification or a late cancellation."""
    session.connection.notify("notifications/conformance/unknown")
    session.confirm_alive()
    finished = session.connection.exchange(session.echo_request())
    session.connection.cancel(finished)
    session.confirm_alive()


@probe("jsonrpc.any-id", Level.MUST, "basic/index#requests")
def any_id(session: Session) -> None:
    """A request is served whatever string or integer is its id."""
    usual = session.connection.exchange(session.echo_request())
    for request_id in (0, -1, 2**53 - 1, "", "7", 'a "quoted" id', "ïd-€-\U0001f9ea"):
        sent = session.connection.exchange(session.echo_request() | {"id": request_id})
        sent.expect(sent.succeeded == usual.succeeded, "the reply that any other id gets")


@probe("jsonrpc.unknown-method", Level.MUST, _ERROR_SECTION)
def unknown_method(session: Session) -> None:
    """An unknown method gets -32601."""
    session.request(UNKNOWN_METHOD).expect_error(METHOD_NOT_FOUND)


@probe("jsonrpc.invalid-params", Level.MUST, _ERROR_SECTION, capability="tools")
def invalid_params(session: Session) -> None:
    """A request that lacks a required parameter is refused, with no code that misstates why."""
    # MCP asks here only for a standard error. tools.malformed-call holds out for -32602.
    sent = session.request("tools/call", {"arguments": {}})
    if sent.result.get("isError") is not True:
        fitting = (INVALID_PARAMS, INVALID_REQUEST, INTERNAL_ERROR)
        sent.expect(sent.error.get("code") in fitting, f"error {INVALID_PARAMS}")


@probe("jsonrpc.parse-error", Level.SHOULD, _ERROR_SECTION, disruptive=True)
def parse_error(session: Session) -> None:
    """A line that is not JSON gets an error."""
    line = b'{"jsonrpc":"2.0","method":oops}'
    _expect_refusal(session, session.connection.send_invalid(line, PARSE_ERROR))


@probe("jsonrpc.invalid-request", Level.SHOULD, _ERROR_SECTION, disruptive=True)
def invalid_request(session: Session) -> None:
    """JSON that is not a valid request gets an error."""
    send = session.connection.send_invalid
    for change, other_codes in (
        ({"method": 42}, ()),
        ({"params": "text"}, (INVALID_PARAMS,)),
        # A server that overlooks the version may still lack the method.
        ({"jsonrpc": "1.0"}, (METHOD_NOT_FOUND,)),
    ):
        spoiled = session.echo_request() | change
        _expect_refusal(session, send(spoiled, INVALID_REQUEST, *other_codes))
    for line in (b"42", b"[]"):
        _expect_refusal(session, send(line, INVALID_REQUEST))


def _expect_refusal(session: Session, sent: Sent) -> None:
    session.confirm_alive()
    session.connection.listen(_STRAGGLER_SECONDS, until=lambda: sent.replies)
    sent.expect(sent.error, f"error {sent.fitting_codes[0]}")


@audit("jsonrpc.error-codes", Level.MUST, _ERROR_SECTION)
def error_codes(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """An error for bad JSON is -32700, and one for an invalid request is -32600."""
    refused = [sent for sent in transcript.sent if sent.fitting_codes and sent.error]
    if not refused:
        raise NotApplicableError("the server answered no invalid message")
    for sent in refused:
        if sent.error.get("code") not in sent.fitting_codes:
            yield sent.violation(f"error {sent.fitting_codes[0]}")


@audit("jsonrpc.reserved-codes", Level.MUST, "basic/index#error-codes", revisions=MODERN)
def reserved_codes(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """No error has a retired code, or one that MCP reserves and has not defined."""
    forbidden = (RESOURCE_NOT_FOUND, *range(-32099, UNSUPPORTED_VERSION))
    for response in transcript.responses():
        if (code := response.error.get("code")) in forbidden:
            yield response.violation(f"a code other than {code}")


@audit("jsonrpc.defined-codes", Level.MUST, "basic/index#error-codes", revisions=MODERN)
def defined_codes(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """-32020, -32021 and -32022 are used only for what they mean."""
    for sent in transcript.sent:
        code = sent.error.get("code")
        if code == HEADER_MISMATCH:
            yield sent.violation(f"a code other than {code}, since stdio has no headers")
        elif code == UNSUPPORTED_VERSION and sent.meta.get(VERSION_KEY) == transcript.revision:
            yield sent.violation(f"a code other than {code}, since the version is supported")
        elif code == MISSING_CAPABILITY:
            named = as_object(as_object(sent.error.get("data")).get("requiredCapabilities"))
            if not _exceeds(named, as_object(sent.meta.get(CAPABILITIES_KEY))):
                yield sent.violation("data.requiredCapabilities to name what the client lacks")


def _exceeds(required: JsonObject, declared: JsonObject) -> bool:
    return any(
        name not in declared or _exceeds(as_object(options), as_object(declared[name]))
        for name, options in required.items()
    )


@probe(
    "jsonrpc.batch",
    Level.MUST,
    "basic/index#batching",
    revisions=(BATCH_REVISION,),
    disruptive=True,
)
def batch(session: Session) -> None:
    """Under 2025-03-26, each request of a batch is served."""
    usual = session.connection.exchange(session.echo_request())
    for member in session.connection.send_batch([session.echo_request(), session.echo_request()]):
        session.connection.await_reply(member)
        served = member.error.get("code") == usual.error.get("code")
        member.expect(served, "the replies that these requests get outside a batch")
