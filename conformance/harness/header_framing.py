"""Tries `Content-Length` framing, which some servers offer although MCP does not define it."""

import contextlib
import re
import time
from dataclasses import dataclass

from .connection import to_json
from .launcher import Launcher
from .process import OutputStoppedError
from .protocol import UNKNOWN_METHOD
from .transcript import UNSETTLED

# Not ASCII, so that a length counted in characters comes out short.
FRAMED_ID = "größe-€"
_HEADER = re.compile(rb"content-length: *(\d{1,9})\r?\n(?:[^\r\n]+\r?\n)*\r?\n", re.IGNORECASE)
_LINE_REPLY = re.compile(rb"^\{.*\n", re.MULTILINE)
_MOST_BYTES = 64 * 1024


@dataclass(frozen=True)
class FramedExchange:
    sent: bytes
    received: bytes
    # As many bytes as the reply's header announced, or fewer if they never came.
    body: bytes
    announced_length: int


def try_header_framing(launcher: Launcher) -> FramedExchange | None:
    """Send one framed request; None if the reply is not framed.

    The bytes bypass the transcript: once the harness has left the specification, the server's
    output is not held to it.
    """
    # The newline makes a server that reads lines answer at once, instead of waiting for more.
    body = to_json({"jsonrpc": "2.0", "id": FRAMED_ID, "method": UNKNOWN_METHOD}).encode() + b"\n"
    frame = b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
    connection = launcher.launch(UNSETTLED)
    process = connection.process
    process.write(frame)
    deadline = time.monotonic() + launcher.start_timeout
    output = b""
    with contextlib.suppress(OutputStoppedError):
        while not _is_conclusive(output):
            output += process.read(deadline)
    connection.abandon()
    return _parse(frame, output)


def _is_conclusive(output: bytes) -> bool:
    if exchange := _parse(b"", output):
        return len(exchange.body) == exchange.announced_length
    return len(output) > _MOST_BYTES or _LINE_REPLY.search(output) is not None


def _parse(sent: bytes, output: bytes) -> FramedExchange | None:
    header = _HEADER.match(output)
    if header is None:
        return None
    length = int(header[1])
    return FramedExchange(sent, output, output[header.end() :][:length], length)
