"""Split a byte stream into frames: lines of JSON, or Content-Length headers and a body."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from enum import Enum

import msgspec

MAX_FRAME_BYTES = 16 * 1024 * 1024

_END_BYTES = 1024
_LEFT_BRACE = ord("{")
_HEADER = re.compile(rb"([A-Za-z][\w-]*)[ \t]*:(.*)", re.DOTALL)


class Framing(msgspec.Struct, frozen=True):
    """How a frame came, and so how its reply goes."""

    wrap: Callable[[bytes], bytes]


LINE = Framing(lambda body: body + b"\n")
CONTENT_LENGTH = Framing(lambda body: b"Content-Length: %d\r\n\r\n%b" % (len(body), body))


class Flaw(Enum):
    TOO_LARGE = f"The frame is larger than the limit of {MAX_FRAME_BYTES // 2**20} MiB"
    STRAY_TEXT = "Expected a line of JSON or a Content-Length header"
    BAD_LENGTH = "Content-Length must be a number of bytes"
    TRUNCATED = "The input ended inside a frame"


class Oversized(msgspec.Struct, frozen=True):
    """The two ends of a body that is over the limit. A request's id is in one of them."""

    head: bytes
    tail: bytes

    @classmethod
    def of(cls, body: bytes, end_bytes: int = _END_BYTES) -> "Oversized":
        return cls(body[:end_bytes], body[-end_bytes:])


class Frame(msgspec.Struct, frozen=True):
    framing: Framing
    body: bytes | Oversized | Flaw


class FrameReader:
    """Feed it bytes in any pieces; it returns the same frames.

    Time is linear in the input, and no more than one frame's worth of it is held.
    """

    def __init__(self, max_bytes: int = MAX_FRAME_BYTES) -> None:
        self._max_bytes = max_bytes
        self._end_bytes = min(_END_BYTES, max_bytes // 2)
        self._buffer = bytearray()
        self._scanned = 0  # no newline lies before this offset
        self._in_headers = False
        self._declared_length: bytes | None = None
        self._body_length: int | None = None
        self._is_oversized = False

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
        if self._body_length is not None:
            if len(buffer) < self._body_length:
                self._body_length -= self._drop_excess()
                return False
            body = self._take(self._body_length)
            frames.append(Frame(CONTENT_LENGTH, self._ends(body) if self._is_oversized else body))
            self._body_length = None
        elif (end := buffer.find(b"\n", self._scanned)) >= 0:
            self._read_line(self._take(end + 1), frames)
        else:
            self._drop_excess()
            self._scanned = len(buffer)
            return False
        return True

    def _take(self, count: int) -> bytes:
        taken = bytes(self._buffer[:count])
        del self._buffer[:count]
        self._scanned = 0
        return taken

    def _drop_excess(self) -> int:
        """Keep only the ends of an unfinished frame that is over the limit. Returns what went."""
        held = len(self._buffer)
        if held > self._max_bytes + len(b"\r"):
            self._is_oversized = True
            del self._buffer[self._end_bytes : -self._end_bytes]
        return held - len(self._buffer)

    def _ends(self, body: bytes) -> Oversized:
        self._is_oversized = False
        return Oversized.of(body, self._end_bytes)

    def _read_line(self, line: bytes, frames: list[Frame]) -> None:
        if self._is_oversized or (
            len(line) > self._max_bytes and len(line[:-1].removesuffix(b"\r")) > self._max_bytes
        ):
            self._abandon_headers(frames, Flaw.STRAY_TEXT)
            frames.append(Frame(LINE, self._ends(line)))
        elif not (line := line.removeprefix(BOM_UTF8).strip()):
            self._end_headers(frames)
        elif line[0] != _LEFT_BRACE and (header := _HEADER.fullmatch(line)):
            self._in_headers = True
            if header[1].lower() == b"content-length":
                self._declared_length = header[2].strip()
        else:
            if self._in_headers:
                self._abandon_headers(frames, Flaw.STRAY_TEXT)
            frames.append(Frame(LINE, line))

    def _end_headers(self, frames: list[Frame]) -> None:
        declared = self._declared_length
        if not declared or not declared.isdigit() or len(declared) > 30:
            self._abandon_headers(frames, Flaw.BAD_LENGTH)
            return
        self._in_headers, self._declared_length = False, None
        if length := int(declared):
            self._body_length, self._is_oversized = length, length > self._max_bytes
        else:
            frames.append(Frame(CONTENT_LENGTH, b""))

    def _abandon_headers(self, frames: list[Frame], flaw: Flaw) -> None:
        if self._declared_length is not None:
            frames.append(Frame(CONTENT_LENGTH, flaw))
        elif self._in_headers:
            # "Warning: x" looks like a header too, and its sender can only read lines.
            frames.append(Frame(LINE, Flaw.STRAY_TEXT))
        self._in_headers, self._declared_length = False, None
