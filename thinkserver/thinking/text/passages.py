"""The parts of a prompt that may each be its point, and the names in them."""

import re
from collections.abc import Iterable

from thinkserver.thinking.text.patterns import deferred

_LONGEST_LINE, _LONGEST_NAME = 400, 100
_READ_AT_EACH_END = 10_000
_MOST_LINES = 60
_TOKEN = deferred(r"`[\w.-]+`|#\d{3,}\b|[A-Za-z0-9_]+(?:[-.~][A-Za-z0-9_]+)*")
_IDENTIFIER = deferred(r"[`#]|[^_]_+[^_]|[a-z][A-Z]|[A-Za-z]\d|[A-Z]{5}|[a-z]{2}\.[a-z]{3}")
_FRAME = deferred(r"(?:, line \d+, in |^\s+at (?:async )?(?:[\w$]+\.)*)(\w+)")
_ANY_PROGRAMS = deferred(r"[A-Z][a-z]+(?:Error|Exception)|ERROR|FAILED|FATAL|WARNING|DEBUG")


def is_long(text: str) -> bool:
    return len(text) > _LONGEST_LINE


def lines(text: str) -> list[str]:
    """From both ends inwards, the last first. A long line is taken by its sentences."""
    if len(text) > 2 * _READ_AT_EACH_END:
        text = f"{text[:_READ_AT_EACH_END]}\n{text[-_READ_AT_EACH_END:]}"
    parts = [
        part[-_LONGEST_LINE:]
        for line in text.splitlines()
        for part in (re.split(r"(?<=[.?!]) |[。\uff1f\uff01]", line) if is_long(line) else [line])
        if re.search(r"\w", part)
    ]
    inwards = (part for pair in zip(reversed(parts), parts, strict=True) for part in pair)
    return list(dict.fromkeys(inwards))[:_MOST_LINES]


def functions_in_frames(lines: Iterable[str]) -> list[str]:
    """Of a traceback as Python, JavaScript and Java print it."""
    return [frame[1] for line in lines if (frame := _FRAME.search(line))]


def tokens(text: str) -> list[str]:
    """The words, each whole with its signs."""
    return [it for it in dict.fromkeys(_TOKEN.findall(text)) if len(it) <= _LONGEST_NAME]


def is_identifier(token: str) -> bool:
    """Such as `max_retries`, `getRate`, `ECONNRESET`, `#3403` or anything in backticks."""
    return bool(_IDENTIFIER.search(token)) and not _ANY_PROGRAMS.fullmatch(token)
