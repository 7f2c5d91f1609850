"""Text on a terminal: making it inert, measuring it, wrapping it and colouring it."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

BOLD, DIM, GREEN, YELLOW, BLUE = 1, 2, 32, 33, 34

# Controls, and the marks that break a line or reverse the text around them.
UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def escape(line: str) -> str:
    """Spell out whatever a terminal would act on, newlines included."""
    if line.isprintable():
        return line
    return UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), line)


def escaped_lines(text: str) -> list[str]:
    if text.isprintable():
        return [text]
    return [escape(line.expandtabs(4)) for line in text.replace("\r\n", "\n").split("\n")]


def width(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_columns, text))


def pad(text: str, columns: int) -> str:
    return text + " " * (columns - width(text))


def wrap(line: str, columns: int) -> Iterator[str]:
    """Rows of at most `columns`, broken at a space where one is near."""
    start = 0
    while (end := _end_of_row(line, start, columns)) < len(line):
        space = line.rfind(" ", (start + end) // 2, end + 1)
        yield line[start : space if space > start else end]
        start = space + 1 if space > start else end
    if start < len(line) or not line:
        yield line[start:]


def paint(text: str, style: int, *, colour: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if colour else text


def _end_of_row(line: str, start: int, columns: int) -> int:
    if line.isascii():
        return start + columns
    for index in range(start, len(line)):
        columns -= _columns(line[index])
        if columns < 0:
            return index
    return len(line)


@lru_cache(maxsize=4096)
def _columns(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
