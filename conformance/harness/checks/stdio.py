"""Framing, the purity of stdout, and the end of input."""

import json
import time
from collections.abc import Iterator

from ..errors import NotApplicableError, ViolationError
from ..header_framing import FRAMED_ID
from ..protocol import LEGACY, MODERN, as_object
from ..registry import Level, audit, probe, review
from ..session import Server, Session
from ..transcript import UNSETTLED, Transcript

_SECTION = "basic/transports/stdio"
_PADDING_KEY = "com.example/padding"
# Long enough for the server to read the first piece alone.
_PAUSE_SECONDS = 0.05


@audit("stdio.pure-stdout", Level.MUST, _SECTION)
def pure_stdout(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """Nothing reaches stdout but messages, in UTF-8, one a line."""
    yield from transcript.noise


@probe("stdio.split-message", Level.MUST, _SECTION, disruptive=True)
def split_message(session: Session) -> None:
    """A message may arrive in pieces, even cut inside a character."""
    connection = session.connection
    usual = connection.exchange(session.echo_request())
    sent = connection.track(session.echo_request() | {"id": "split-€"})
    line = sent.text.encode() + b"\n"
    cut = line.index("€".encode()) + 1
    connection.process.write(line[:cut])
    time.sleep(_PAUSE_SECONDS)
    connection.process.write(line[cut:])
    connection.await_reply(sent)
    is_intact = sent.succeeded == usual.succeeded and "\ufffd" not in str(sent.reply.get("id"))
    sent.expect(is_intact, "the reply that it gets in one piece")


@probe("stdio.joined-messages", Level.MUST, _SECTION)
def joined_messages(session: Session) -> None:
    """Several messages may arrive in one write."""
    connection = session.connection
    requests = [connection.track(session.echo_request()) for _ in range(5)]
    connection.process.write("".join(f"{sent.text}\n" for sent in requests).encode())
    for sent in requests:
        connection.await_reply(sent)


@probe("stdio.crlf", Level.ADVICE, _SECTION, disruptive=True)
def crlf(session: Session) -> None:
    """A line may end in CRLF, as on Windows."""
    sent = session.connection.track(session.echo_request())
    sent.may_be_unreadable = True
    session.connection.process.write(f"{sent.text}\r\n".encode())
    session.connection.await_reply(sent)
    sent.expect(sent.reply.get("id") is not None, "the request to be read despite its CRLF")


@probe("stdio.large-message", Level.ADVICE, _SECTION, disruptive=True)
def large_message(session: Session) -> None:
    """A message of 1 MiB is read."""
    sent = session.connection.send(session.echo_request({_PADDING_KEY: "x" * 2**20}))
    sent.may_be_unreadable = True
    session.connection.await_reply(sent)
    sent.expect(sent.reply.get("id") is not None, "the request to be read despite its size")


@probe("stdio.stray-lines", Level.ADVICE, _SECTION, disruptive=True)
def stray_lines(session: Session) -> None:
    """The server outlives a blank line, a line of text and bytes that are not UTF-8."""
    for line in (b"", b"hello", b"\xff\xfe"):
        session.connection.send_invalid(line)
        session.confirm_alive()


@review(
    "stdio.content-length",
    Level.ADVICE,
    "basic/transports/index#custom-transports",
    revisions=(UNSETTLED,),
)
def content_length(server: Server, _: str) -> None:
    """Where `Content-Length` framing is offered, the length counts bytes."""
    exchange = server.survey.header_framing
    if exchange is None:
        raise NotApplicableError("the server has no Content-Length framing, nor does MCP")
    try:
        reply = as_object(json.loads(exchange.body))
    except (ValueError, RecursionError):
        reply = {}
    if reply.get("id") != FRAMED_ID or len(exchange.body) < exchange.announced_length:
        raise ViolationError(
            "a reply to the request, of as many bytes as its header says",
            sent=exchange.sent.decode(),
            received=exchange.received.decode(errors="backslashreplace"),
        )


@probe("stdio.answers-before-exit", Level.ADVICE, f"{_SECTION}#shutdown", disruptive=True)
def answers_before_exit(session: Session) -> None:
    """A request just before the end of input is still answered."""
    connection = session.connection
    sent = connection.send(session.echo_request())
    connection.end_input()
    connection.await_reply(sent)


# These come last, so that the process is a new one, with no earlier work to keep it alive.
@probe(
    "stdio.exits-at-eof", Level.SHOULD, f"{_SECTION}#shutdown", revisions=MODERN, disruptive=True
)
def exits_at_eof(session: Session) -> None:
    """The server exits when its input ends."""
    _expect_exit(session)


@probe(
    "stdio.exits-at-eof-legacy",
    Level.ADVICE,
    "basic/lifecycle#shutdown",
    revisions=LEGACY,
    disruptive=True,
)
def exits_at_eof_legacy(session: Session) -> None:
    """The server exits when its input ends after a handshake."""
    _expect_exit(session)


def _expect_exit(session: Session) -> None:
    connection = session.connection
    connection.end_input()
    if connection.process.wait(session.server.launcher.timeout) is None:
        raise ViolationError("an exit", sent="the end of input", received="it is still running")
