"""Split a byte stream into frames: lines of JSON, or Content-Length headers and a body."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

import msgspec

MAX_FRAME_BYTES = 16 * 1024 * 1024

_LEFT_BRACE = ord("{")
_HEADER = re.compile(rb"([A-Za-z][\w-]*)[ \t]*:(.*)", re.DOTALL)


class Framing(NamedTuple):
    """How a frame came, and so how its reply goes."""

    wrap: Callable[[bytes], bytes]


LINE = Framing(lambda body: body + b"\n")
CONTENT_LENGTH = Framing(lambda body: b"Content-Length: %d\r\n\r\n%b" % (len(body), body))


class Flaw(Enum):
    TOO_LARGE = f"The frame is larger than the limit of {MAX_FRAME_BYTES // 2**20} MiB"
    STRAY_TEXT = "Expected a line of JSON or a Content-Length header"
    BAD_LENGTH = "Content-Length must be a number of bytes"
    TRUNCATED = "The input ended inside a frame"


class Frame(msgspec.Struct, frozen=True):
    framing: Framing
    body: bytes | Flaw


class _Headers(msgspec.Struct):
    """What is known of the header block being read."""

    content_length: bytes | None = None

    def flawed(self, flaw: Flaw) -> Frame:
        # "Warning: x" looks like a header too, and its sender can only read lines.
        if self.content_length is None:
            return Frame(LINE, Flaw.STRAY_TEXT)
        return Frame(CONTENT_LENGTH, flaw)


class FrameReader:
    """Feed it bytes in any pieces; it returns the same frames.

    Time is linear in the input, and no more than one frame's worth of it is held.
    """

    def __init__(self, max_bytes: int = MAX_FRAME_BYTES) -> None:
        self._max_bytes = max_bytes
        self._buffer = bytearray()
        self._scanned = 0  # no newline lies before this offset
        self._headers: _Headers | None = None
        self._body_length: int | None = None
        self._bytes_to_skip = 0
        self._skipping_line = False

    def feed(self, data: bytes) -> list[Frame]:
        """Return the frames that `data` completes. Empty data means the end of input."""
        frames: list[Frame] = []
        self._buffer += data or (b"\n" if self._body_length is None else b"")
        while self._buffer and self._advance(frames):
            pass
        if not data and self._body_length is not None:
            frames.append(Frame(CONTENT_LENGTH, Flaw.TRUNCATED))
        elif not data:
            self._abandon_headers(frames, Flaw.TRUNCATED)
        return frames

    def _advance(self, frames: list[Frame]) -> bool:
        """Consume one line or body. False when that takes more input."""
        buffer = self._buffer
        if self._bytes_to_skip:
            skipped = min(self._bytes_to_skip, len(buffer))
            del buffer[:skipped]
            self._bytes_to_skip -= skipped
        elif self._body_length is not None:
            if len(buffer) < self._body_length:
                return False
            frames.append(Frame(CONTENT_LENGTH, self._take(self._body_length)))
            self._body_length = None
        elif (end := buffer.find(b"\n", self._scanned)) >= 0:
            line = self._take(end + 1)
            if self._skipping_line:
                self._skipping_line = False
            else:
                self._read_line(line, frames)
        else:
            self._await_newline(frames)
            return False
        return True

    def _take(self, count: int) -> bytes:
        taken = bytes(self._buffer[:count])
        del self._buffer[:count]
        self._scanned = 0
        return taken

    def _await_newline(self, frames: list[Frame]) -> None:
        if not self._skipping_line and len(self._buffer) > self._max_bytes + len(b"\r"):
            self._refuse_line(frames)
            self._skipping_line = True
        if self._skipping_line:
            self._buffer.clear()
        self._scanned = len(self._buffer)

    def _refuse_line(self, frames: list[Frame]) -> None:
        self._abandon_headers(frames, Flaw.STRAY_TEXT)
        frames.append(Frame(LINE, Flaw.TOO_LARGE))

    def _read_line(self, line: bytes, frames: list[Frame]) -> None:
        if len(line) > self._max_bytes and len(line[:-1].removesuffix(b"\r")) > self._max_bytes:
            self._refuse_line(frames)
        elif not (line := line.removeprefix(BOM_UTF8).strip()):
            self._end_headers(frames)
        elif line[0] != _LEFT_BRACE and (header := _HEADER.fullmatch(line)):
            self._headers = self._headers or _Headers()
            if header[1].lower() == b"content-length":
                self._headers.content_length = header[2].strip()
        else:
            if self._headers:
                self._abandon_headers(frames, Flaw.STRAY_TEXT)
            frames.append(Frame(LINE, line))

    def _end_headers(self, frames: list[Frame]) -> None:
        declared = self._headers and self._headers.content_length
        if not declared or not declared.isdigit() or len(declared) > 30:
            self._abandon_headers(frames, Flaw.BAD_LENGTH)
            return
        self._headers = None
        length = int(declared)
        if length > self._max_bytes:
            frames.append(Frame(CONTENT_LENGTH, Flaw.TOO_LARGE))
            self._bytes_to_skip = length
        elif length == 0:
            frames.append(Frame(CONTENT_LENGTH, b""))
        else:
            self._body_length = length

    def _abandon_headers(self, frames: list[Frame], flaw: Flaw) -> None:
        if self._headers is not None:
            frames.append(self._headers.flawed(flaw))
            self._headers = None
