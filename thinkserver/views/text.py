"""A session for reading in a terminal or piping to another tool."""

from thinkserver.thinking.model.session import Transcript
from thinkserver.views import blocks, captions, terminal
from thinkserver.views.blocks import Block, Code, Listing, Paragraph, Table

_INDENT = "    "
_NARROWEST = 16


def render(transcript: Transcript, *, colour: bool = False, columns: int | None = None) -> str:
    """Lines are wrapped only if `columns` is given, so that grep sees them whole."""

    def heading(text: str, style: int) -> str:
        return terminal.paint(terminal.escape(text), style, colour=colour)

    decision, session = transcript.decision, transcript.session
    about = [f"title: {decision.title}", *captions.facts(decision)]
    about += [f"Rejected {each}" for each in captions.rejections(decision)]
    about += [f"Branch {branch.name}: {fate}" for branch, fate in captions.branches(transcript)]
    lines = [heading(f"{session.name} · {captions.byline(decision)}", terminal.BOLD)]
    lines += map(terminal.escape, about)
    for entry in transcript.entries:
        thought = entry.thought
        place = f"#{entry.position}" + (f" [{thought.branch}]" if thought.branch else "")
        style = terminal.GREEN if thought.branch else terminal.BLUE
        style = terminal.DIM if entry.superseded_by else style
        lines += ["", heading(" · ".join([place, *captions.relations(entry, decision)]), style)]
        for text in (thought.text, *captions.details(thought, session)):
            lines += [_INDENT + row for row in _body(text, columns)]
    return "\n".join(lines) + "\n"


def _body(text: str, columns: int | None) -> list[str]:
    if columns is None:
        return terminal.escaped_lines(text)
    return _fitted(blocks.parse(text), columns - len(_INDENT), gap=[""])


def _fitted(parsed: list[Block], columns: int, gap: list[str]) -> list[str]:
    """Prose is wrapped. Code and tables are not, as that would break their shape."""
    rows: list[str] = []
    for block in parsed:
        rows += gap if rows else []
        match block:
            case Paragraph():
                room = max(columns, _NARROWEST)
                rows += [row for line in block.lines for row in terminal.wrap(line, room)]
            case Code():
                rows += [_INDENT + line for line in block.lines]
            case Table():
                rows += _table(block, columns)
            case Listing():
                rows += block.lines(lambda item, indent: _fitted(item, columns - indent, []), ".")
    return rows


def _table(table: Table, columns: int) -> list[str]:
    widths = [max(map(terminal.width, column)) for column in zip(*table.rows, strict=True)]
    if sum(widths) + len(" │ ") * (len(widths) - 1) > columns:
        return [" │ ".join(row) for row in table.rows]

    def padded(cell: str, width: int, right: bool) -> str:
        padding = " " * (width - terminal.width(cell))
        return padding + cell if right else cell + padding

    header, *body = (
        " │ ".join(map(padded, row, widths, table.right_aligned)).rstrip() for row in table.rows
    )
    return [header, "─┼─".join("─" * width for width in widths), *body]
