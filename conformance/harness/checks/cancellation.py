"""Cancelling work that is running, and the cancellations that a server itself may send.

A cancellation races with the work. So a message counts as late only if it follows the replies to
two later requests, which show that the server has read the cancellation and had time to act on it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ..calls import Attempt, answered
from ..errors import NotApplicableError, ViolationError
from ..protocol import CANCELLED, LEGACY, LISTEN, MODERN, PROGRESS, REVISIONS
from ..registry import Level, audit, probe
from ..session import Server, Session
from ..transcript import Received, Sent, Transcript

_RULES = "basic/patterns/cancellation#behavior-requirements"
_SHORTEST_SECONDS = 0.5
# For the work to start, and again for it to stop.
_GRACE_SECONDS = 0.1


@dataclass(frozen=True)
class _Cancelled:
    request: Sent
    notice: Sent
    late: list[Received]


@probe(
    "cancellation.running",
    Level.MUST,
    "basic/patterns/cancellation#timing-considerations",
    capability="tools",
)
def running(session: Session) -> None:
    """The server goes on answering after a running `--call` is cancelled."""
    _cancel_slowest(session)


@probe(
    "cancellation.silence",
    Level.MUST,
    "basic/transports/stdio#cancellation",
    revisions=MODERN,
    capability="tools",
)
def silence(session: Session) -> None:
    """Once it has read a cancellation, the server sends neither progress nor a reply."""
    _expect_silence(session)


@probe("cancellation.silence-legacy", Level.SHOULD, _RULES, revisions=LEGACY, capability="tools")
def silence_legacy(session: Session) -> None:
    """After a handshake too, a cancelled call stops and gets no reply."""
    _expect_silence(session)


def _expect_silence(session: Session) -> None:
    try:
        cancelled = _cancel_slowest(session)
    except ViolationError:
        raise NotApplicableError("the server did not outlive the cancellation") from None
    for message in cancelled.late:
        expected = "nothing more for the cancelled request"
        raise ViolationError(expected, sent=cancelled.notice.text, received=message.text)
    if cancelled.request.replies:
        raise NotApplicableError("the call ended before the server had read the cancellation")


def _cancel_slowest(session: Session) -> _Cancelled:
    finished = [each for each in answered(session) if each.last.completed]
    slowest = max(finished, key=lambda each: each.seconds, default=None)
    if slowest is None or slowest.seconds < _SHORTEST_SECONDS:
        raise NotApplicableError(f"no --call succeeds after {_SHORTEST_SECONDS} s or more")
    return session.once(CANCELLED, lambda: _cancel(session, slowest))


def _cancel(session: Session, usual: Attempt) -> _Cancelled:
    connection = session.connection
    received = connection.transcript.received
    request = connection.start_work("tools/call", usual.call.params)
    connection.listen(_GRACE_SECONDS, until=lambda: request.replies)
    ended_by_itself = bool(request.replies)
    notice = connection.cancel(request)
    # A server that does one thing at a time finishes the call first.
    connection.await_work(connection.send(session.echo_request()))
    connection.listen(_GRACE_SECONDS)
    connection.exchange(session.echo_request())
    settled = len(received)

    def late() -> list[Received]:
        token = request.meta["progressToken"]
        return [
            message
            for message in received[settled:]
            if message.cause is request
            or (message.method == PROGRESS and message.params.get("progressToken") == token)
        ]

    connection.listen(usual.seconds, until=lambda: request.replies or late())
    # The call succeeds when left alone, so an error is an answer to the cancellation, however soon.
    answers_the_notice = request.error and not ended_by_itself
    return _Cancelled(request, notice, request.replies if answers_the_notice else late())


@audit("cancellation.stray", Level.MUST, _RULES, revisions=REVISIONS)
def stray(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """A modern server cancels only subscriptions, and a legacy one only its own requests."""
    if transcript.revision in MODERN:
        expected = "a cancellation only of a subscription"
        ids = [sent.message["id"] for sent in transcript.sent if sent.method == LISTEN]
    else:
        expected = "a cancellation only of a request that the server has made"
        ids = [call.message["id"] for call in transcript.calls() if "id" in call.message]
    for notice in transcript.calls(CANCELLED):
        if notice.params.get("requestId") not in ids:
            yield notice.violation(expected)
