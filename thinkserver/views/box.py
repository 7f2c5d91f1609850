"""One thought in a box, as it is recorded.

The box is put together as UTF-8: one emoji in a str would quadruple all of it, for every thought.
"""

from functools import cache

from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.text.wording import counted
from thinkserver.views import terminal

MAX_COLUMNS = 100
MAX_ROWS = 1000

_FRAME_COLUMNS = len("│  │")
_ICON_COLUMNS = 3
_BETWEEN_ROWS = " │\n│ ".encode()
_THOUGHT = "💭 ".encode(), terminal.BLUE
_REVISION = "🔄 ".encode(), terminal.YELLOW
_BRANCH = "🌿 ".encode(), terminal.GREEN


def render(thought: Thought, *, colour: bool, note: str = "", columns: int = MAX_COLUMNS) -> bytes:
    inner = columns - _FRAME_COLUMNS
    (icon, style), title = _title(thought)
    head = terminal.wrap(terminal.escape(title + note), inner - _ICON_COLUMNS)
    body = _body(thought.text, inner)
    if len(head) == len(body) == 1:
        inner = max(terminal.width(head[0]) + _ICON_COLUMNS, terminal.width(body[0]))
    heading = terminal.block(head, inner - _ICON_COLUMNS)
    if colour:
        heading = "\n".join(terminal.paint(row, style, colour=True) for row in heading.split("\n"))
    top, middle, bottom = _rules(inner)
    framed_head = heading.encode().replace(b"\n", _BETWEEN_ROWS + b" " * _ICON_COLUMNS)
    framed_body = terminal.block(body, inner).encode().replace(b"\n", _BETWEEN_ROWS)
    return b"".join((top, icon, framed_head, middle, framed_body, bottom))


@cache
def _rules(inner: int) -> list[bytes]:
    rule = "─" * (inner + 2)
    return [part.encode() for part in (f"┌{rule}┐\n│ ", f" │\n├{rule}┤\n│ ", f" │\n└{rule}┘\n")]


def _title(thought: Thought) -> tuple[tuple[bytes, int], str]:
    count = f"{thought.number}/{thought.total}"
    if thought.is_revision or thought.revised_number:
        return _REVISION, f"Revision {count}{_details('revising', thought.revises, thought.branch)}"
    if thought.branch or thought.branch_from:
        return _BRANCH, f"Branch {count}{_details('from', thought.branch_from, thought.branch)}"
    return _THOUGHT, f"Thought {count}"


def _details(relation: str, number: int | None, branch: str | None) -> str:
    details = [f"{relation} thought {number}" if number else "", f"ID: {branch}" if branch else ""]
    return f" ({', '.join(filter(None, details))})" if any(details) else ""


def _body(text: str, room: int) -> list[str]:
    lines = terminal.escaped_lines(text)
    rows: list[str] = []
    for index, line in enumerate(lines):
        rows += terminal.wrap(line, room)
        if len(rows) > MAX_ROWS:
            rows[MAX_ROWS:] = [f"… {counted(len(lines) - index, 'more line')} left out"]
            break
    return rows
