"""One thought in a box, as it is recorded."""

from itertools import islice

from thinkserver.thinking.thought import Thought
from thinkserver.views import terminal

MAX_COLUMNS = 100
MAX_ROWS = 1000

_FRAME_COLUMNS = len("│  │")


def render(thought: Thought, *, colour: bool, note: str = "", columns: int = MAX_COLUMNS) -> str:
    room = columns - _FRAME_COLUMNS
    title, style = _title(thought)
    head = list(terminal.wrap(terminal.escape(title + note), room))
    body = _body(thought.text, room)
    inner = max(map(terminal.width, head + body))
    rule = "─" * (inner + 2)
    top = [terminal.paint(terminal.pad(row, inner), style, colour=colour) for row in head]
    rest = [terminal.pad(row, inner) for row in body]
    between = " │\n│ "
    return f"┌{rule}┐\n│ {between.join(top)} │\n├{rule}┤\n│ {between.join(rest)} │\n└{rule}┘\n"


def _title(thought: Thought) -> tuple[str, int]:
    count = f"{thought.number}/{thought.total}"
    branch = [f"ID: {thought.branch}"] if thought.branch else []
    if thought.is_revision or thought.revised_number:
        target = [f"revising thought {thought.revises}"] if thought.revises else []
        return _with_details(f"🔄 Revision {count}", target + branch), terminal.YELLOW
    if thought.branch or thought.branch_from:
        origin = [f"from thought {thought.branch_from}"] if thought.branch_from else []
        return _with_details(f"🌿 Branch {count}", origin + branch), terminal.GREEN
    return f"💭 Thought {count}", terminal.BLUE


def _with_details(title: str, details: list[str]) -> str:
    return f"{title} ({', '.join(details)})" if details else title


def _body(text: str, room: int) -> list[str]:
    lines = terminal.escaped_lines(text)
    rows: list[str] = []
    for index, line in enumerate(lines):
        rows += islice(terminal.wrap(line, room), MAX_ROWS + 1 - len(rows))
        if len(rows) > MAX_ROWS:
            left = len(lines) - index
            rows[MAX_ROWS:] = [f"… {left} more line{'s' * (left > 1)} left out"]
            break
    return rows
