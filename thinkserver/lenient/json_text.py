"""JSON as text: decode what is nearly right, refuse what nests without end, and indent it."""

import codecs
import re
from itertools import accumulate
from typing import Any

import msgspec

MAX_NESTING = 128

# An escaped backslash and a whole pair are matched so that they are stepped over.
_ESCAPES = rb"(?i)(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}"
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'[]{}"')

# With the hook, 1e999 becomes infinity and fails as a field, not as the whole document.
_decoder = msgspec.json.Decoder(float_hook=float)


def repair(data: bytes) -> bytes:
    """Put U+FFFD in place of lone surrogate escapes and of bytes that are not UTF-8."""
    text = data.decode("utf-8-sig", "replace").encode()
    return re.sub(_ESCAPES, lambda escape: escape[1] or b"\\ufffd", text)


def nests_too_deep(data: bytes) -> bool:
    # This counts the opening brackets at the speed of memchr, which bytes.count does not.
    if len(data) - len(data.replace(b"[", b"").replace(b"{", b"")) <= MAX_NESTING:
        return False
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    pieces = unescaped.translate(_DEPTH_STEPS, _NOT_STRUCTURE).split(b'"')
    steps = memoryview(b"".join(pieces[::2])).cast("b")  # odd pieces lie inside strings
    return max(accumulate(steps), default=0) > MAX_NESTING


def decode(data: bytes) -> Any:
    """Decode JSON from anywhere. Raises `msgspec.DecodeError`."""
    if nests_too_deep(data):
        raise msgspec.DecodeError(f"JSON nests deeper than {MAX_NESTING} levels")
    try:
        return _decoder.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _decoder.decode(repair(data))


def indented(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2)


def decode_file(data: bytes) -> Any:
    """Decode a JSON file, and name the line of any error."""
    utf8 = file_as_utf8(data)
    try:
        return decode(utf8)
    except msgspec.DecodeError as error:
        problem = str(error).removeprefix("JSON is malformed: ")
    # An editor shows lines, and a byte's offset changed when the file was decoded.
    if offset := re.search(r"\(byte (\d+)\)", problem):
        line = repair(utf8).count(b"\n", 0, int(offset[1])) + 1
        problem = problem.replace(offset[0], f"(line {line})")
    raise msgspec.DecodeError(problem)


def file_as_utf8(data: bytes) -> bytes:
    """From UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    from json import detect_encoding

    try:
        text = codecs.decode(data, detect_encoding(data))
    except UnicodeDecodeError as error:
        # Guessing a code page would silently store the wrong letters.
        raise msgspec.DecodeError(
            f"byte {error.start} is not valid {error.encoding.upper()}; save the file as UTF-8"
        ) from None
    if not text.strip():
        raise msgspec.DecodeError("it is empty")
    return text.encode()
