"""The shape of a thought's text: its paragraphs, code blocks, lists and tables.

This reads the little Markdown that gives a text its shape, and nothing that could act: no link,
image, heading or HTML. A view writes the structure anew and escapes every string in it, so what is
misread here may look wrong but is never live.
"""

import re
from collections.abc import Callable
from itertools import takewhile

import msgspec

from thinkserver.views import terminal

MAX_LIST_DEPTH = 5

_FENCE = re.compile(r"( *)(`{3,}(?!`)|~{3,}(?!~))([^`]*)")
_ITEM = re.compile(r" *(?:[-*+•]|([0-9]{1,9})[.)]) +(?=\S)")
_RULE_CELL = re.compile(":?-+:?")
_CELL_TOKEN = re.compile(r"(\\\||`[^`]*`|\|)")
_DRAWN_OR_ALIGNED = re.compile(r"^ *(?:\||\+[-=]|[\u2500-\u257f])|[^ .!?] {2,}[^ ]")
_INLINE_CODE = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
_CODE_INDENT = 4


class Paragraph(msgspec.Struct):
    lines: list[str]


class Code(msgspec.Struct):
    lines: list[str]
    language: str = ""


class Table(msgspec.Struct):
    rows: list[list[str]]
    """The header comes first, and all are of one length."""
    right_aligned: list[bool]


class Listing(msgspec.Struct):
    items: "list[list[Block]]"
    start: int | None
    """The first item's number, or None for bullets."""

    def lines(self, write: "Callable[[list[Block], int], list[str]]", delimiter: str) -> list[str]:
        """Each item hangs from its marker. `write` gets the item's blocks and their indent."""
        lines = []
        for index, item in enumerate(self.items):
            marker = "- " if self.start is None else f"{self.start + index}{delimiter} "
            first, *rest = write(item, len(marker)) or [""]
            lines += [marker + first, *(line and " " * len(marker) + line for line in rest)]
        return lines


Block = Paragraph | Code | Table | Listing


def parse(text: str) -> list[Block]:
    """No string in the result holds a control character or a line break."""
    return _Reader(terminal.escaped_lines(text), depth=0).blocks()


def spans(line: str) -> list[tuple[str, bool]]:
    """The pieces of a line, each with whether it is inline code, which holds no backtick."""
    pieces = enumerate(_INLINE_CODE.split(line) if "`" in line else [line])
    return [(piece, index % 2 == 1) for index, piece in pieces if piece]


class _Reader:
    """Each way to read a block takes its lines and returns it, or takes none and returns None."""

    def __init__(self, lines: list[str], depth: int) -> None:
        self._lines, self._depth, self._at = lines, depth, 0

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        paragraph: Paragraph | None = None
        while self._at < len(self._lines):
            if not self._line().strip():
                paragraph = None
                self._at += 1
            elif block := self._shaped(may_be_indented_code=paragraph is None):
                paragraph = None
                blocks.append(block)
            else:
                if paragraph is None:
                    blocks.append(paragraph := Paragraph([]))
                paragraph.lines.append(self._take().rstrip())
        return blocks

    def _shaped(self, *, may_be_indented_code: bool) -> Block | None:
        if block := self._fenced() or self._listing() or self._table() or self._aligned():
            return block
        if may_be_indented_code and _indent(self._line()) >= _CODE_INDENT:
            return Code(self._take_indented(_CODE_INDENT, _CODE_INDENT))
        return None

    def _fenced(self) -> Code | None:
        if not (opening := _FENCE.fullmatch(self._line())):
            return None
        indent, fence, language = opening.groups()
        code = Code([], language.strip())
        self._at += 1
        while self._at < len(self._lines):
            line = self._take()
            if (bare := line.strip()).startswith(fence) and not bare.strip(fence[0]):
                break
            code.lines.append(_dedent(line, len(indent)))
        return code

    def _listing(self) -> Listing | None:
        """A number out of sequence starts a new list, so that every number shows as written."""
        item = _ITEM.match(self._line())
        if not item or self._depth == MAX_LIST_DEPTH:
            return None
        listing = Listing([], _number(item))
        due = listing.start
        while item and _number(item) == due:
            first = self._take()
            lines = [first[item.end() :], *self._take_indented(_indent(first) + 2, item.end())]
            listing.items.append(_Reader(lines, self._depth + 1).blocks())
            due = None if due is None else due + 1
            self._at = self._next_filled()
            item = _ITEM.match(self._line())
        return listing

    def _table(self) -> Table | None:
        if "|" not in self._line() or "|" not in self._line(1):
            return None
        header, rule = _cells(self._line()), _cells(self._line(1))
        if not rule or len(header) != len(rule) or not all(map(_RULE_CELL.fullmatch, rule)):
            return None
        table = Table([header], [cell[0] != ":" == cell[-1] for cell in rule])
        self._at += 2
        while "|" in self._line() and len(row := _cells(self._line())) == len(header):
            table.rows.append(row)
            self._at += 1
        return table

    def _aligned(self) -> Code | None:
        """Columns lined up with spaces or drawn with lines need a font of one width."""
        if not self._line(1) or _indent(self._line()) >= _CODE_INDENT:
            return None
        rest = (self._lines[at] for at in range(self._at, len(self._lines)))
        lines = list(takewhile(_DRAWN_OR_ALIGNED.search, rest))
        if len(lines) < 2:
            return None
        self._at += len(lines)
        return Code(lines)

    def _take_indented(self, at_least: int, dedent: int) -> list[str]:
        start = self._at
        while (at := self._next_filled()) < len(self._lines):
            if _indent(self._lines[at]) < at_least:
                break
            self._at = at + 1
        return [_dedent(line, dedent) for line in self._lines[start : self._at]]

    def _next_filled(self) -> int:
        end = len(self._lines)
        return next((at for at in range(self._at, end) if self._lines[at].strip()), end)

    def _line(self, ahead: int = 0) -> str:
        return self._lines[self._at + ahead] if self._at + ahead < len(self._lines) else ""

    def _take(self) -> str:
        self._at += 1
        return self._lines[self._at - 1]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _dedent(line: str, columns: int) -> str:
    return line[min(columns, _indent(line)) :]


def _number(item: re.Match[str]) -> int | None:
    return int(item[1]) if item[1] else None


def _cells(row: str) -> list[str]:
    cells: list[list[str]] = [[]]
    for token in _CELL_TOKEN.split(row.strip().removeprefix("|")):
        if token == "|":
            cells.append([])
        else:
            cells[-1].append(token.replace("\\|", "|"))
    texts = ["".join(cell).strip() for cell in cells]
    return texts if texts[-1] else texts[:-1]
