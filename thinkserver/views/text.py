"""A session for reading in a terminal or piping to another tool."""

from thinkserver.thinking.session import Transcript
from thinkserver.views import captions, terminal

_INDENT = "    "


def render(transcript: Transcript, *, colour: bool = False, columns: int | None = None) -> str:
    """Lines are wrapped only if `columns` is given, so that grep sees them whole."""

    def heading(text: str, style: int) -> str:
        return terminal.paint(terminal.escape(text), style, colour=colour)

    lines = [heading(f"{transcript.session.name} · {captions.byline(transcript)}", terminal.BOLD)]
    lines += [
        terminal.escape(f"Branch {branch.name}: {captions.fate(branch)}")
        for branch in transcript.branches
    ]
    for entry in transcript.entries:
        thought = entry.thought
        place = f"#{entry.position}" + (f" [{thought.branch}]" if thought.branch else "")
        style = terminal.GREEN if thought.branch else terminal.BLUE
        style = terminal.DIM if entry.superseded_by else style
        lines += ["", heading(" · ".join([place, *captions.relations(entry, transcript)]), style)]
        for line in terminal.escaped_lines("\n".join([thought.text, *captions.details(thought)])):
            rows = terminal.wrap(line, columns - len(_INDENT)) if columns else [line]
            lines += [_INDENT + row for row in rows]
    return "\n".join(lines) + "\n"
