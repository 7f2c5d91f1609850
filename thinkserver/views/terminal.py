"""Text on a terminal: making it inert, measuring it, wrapping it and colouring it."""

import re
import unicodedata
from functools import cache

from thinkserver.thinking.text.patterns import deferred
from thinkserver.thinking.text.wording import visible

BOLD, DIM, GREEN, YELLOW, BLUE = 1, 2, 32, 33, 34

# Controls, and the marks that break a line or reverse the text around them.
UNSAFE = deferred("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_PRINTABLE_ASCII = bytes(range(32, 127))


def escape(line: str) -> str:
    """Spell out whatever a terminal would act on, newlines included, and drop what is unseen."""
    if not line.isprintable():
        line = UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), line)
    return line if line.isascii() else visible(line)


def escaped_lines(text: str) -> list[str]:
    if text.isascii() and not text.encode().translate(None, _PRINTABLE_ASCII):
        return [text]
    return [escape(line.expandtabs(4)) for line in text.replace("\r\n", "\n").split("\n")]


def width(text: str) -> int:
    return len(text) if text.isascii() else len(text.translate(_COLUMNS))


def pad(text: str, columns: int) -> str:
    return text + " " * (columns - width(text))


def block(rows: list[str], columns: int) -> str:
    """The rows as lines of one width."""
    return "\n".join([row.ljust(columns) if row.isascii() else pad(row, columns) for row in rows])


def wrap(line: str, columns: int) -> list[str]:
    """Rows of at most `columns`, broken at a space where one is near."""
    if len(line) * 2 <= columns:
        return [line]
    if line.isascii():
        return _ascii_rows(columns).findall(line)
    rows, start = [], 0
    while (end := _end_of_row(line, start, columns)) < len(line):
        space = line.rfind(" ", (start + end) // 2, end + 1)
        rows.append(line[start : space if space > start else end])
        start = space + 1 if space > start else end
    return [*rows, line[start:]] if start < len(line) else rows


def paint(text: str, style: int, *, colour: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if colour else text


@cache
def _ascii_rows(columns: int) -> re.Pattern[str]:
    return re.compile(f"(.{{{columns // 2},{columns}}}(?![^ ])|.{{1,{columns}}}) ?", re.DOTALL)


def _end_of_row(line: str, start: int, columns: int) -> int:
    for index in range(start, len(line)):
        columns -= len(_COLUMNS[ord(line[index])])
        if columns < 0:
            return index
    return len(line)


class _Columns(dict[int, str]):
    """For `str.translate`: from a code point to a dot for each column that it takes."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        dots = ".." if unicodedata.east_asian_width(character) in "WF" else "."
        self[code] = "" if unicodedata.category(character) in ("Mn", "Me", "Cf") else dots
        return self[code]


_COLUMNS = _Columns()
