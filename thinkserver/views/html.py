"""A session as one self-contained page: no script, and nothing fetched."""

import re
from collections import defaultdict
from importlib.resources import files

from thinkserver.thinking.session import Entry, Transcript
from thinkserver.views import captions
from thinkserver.views.graph import Line, lay_out
from thinkserver.views.html_text import escaped, prose

# In pixels. Each row draws its own slice of the graph, so rows may be of any height.
_LANE, _REVISION_LANE, _NODE_Y, _BEND = 18, 9, 21, 18


def render(transcript: Transcript) -> str:
    drawing = _Drawing(transcript)
    name = escaped(transcript.session.name)
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    conclusion = transcript.conclusion
    steps = "\n".join(_step(entry, transcript, drawing) for entry in transcript.entries)
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{name}</title>
<style>
{style}</style>
</head>
<body>
<header><h1>{name}</h1><p>{captions.byline(transcript)}</p></header>
<div class="summary">
{_card("Problem", transcript.opening)}
{_card("Conclusion", conclusion) if conclusion else ""}
</div>
{_branches(transcript)}
<h2>Steps</h2>
<ol class="steps">
{steps}
</ol>
</body>
</html>
"""


def _linked(caption: str) -> str:
    """For captions of our own, in which #N is a thought."""
    return re.sub(r"#(\d+)", r'<a href="#t\1">#\1</a>', caption)


def _card(title: str, entry: Entry) -> str:
    heading = _linked(f"{title} #{entry.position}")
    return f"<section><h2>{heading}</h2>{prose(entry.thought.text)}</section>"


def _branches(transcript: Transcript) -> str:
    items = "".join(
        f'<li class="{branch.status}"><span class="chip">{escaped(branch.name)}</span>'
        f" {_linked(captions.fate(branch))}</li>"
        for branch in transcript.branches
    )
    return f'<h2>Branches</h2>\n<ul class="branches">{items}</ul>' if items else ""


def _step(entry: Entry, transcript: Transcript, drawing: "_Drawing") -> str:
    thought = entry.thought
    classes = [drawing.status(thought.branch)]
    classes += ["superseded"] if entry.superseded_by else []
    classes += ["conclusion"] if captions.is_conclusion(entry, transcript) else []
    chip = f' <span class="chip">{escaped(thought.branch)}</span>' if thought.branch else ""
    relations = _linked(" · ".join(captions.relations(entry, transcript)))
    details = "".join(
        f'<p class="detail">{escaped(line)}</p>' for line in captions.details(thought)
    )
    return (
        f'<li id="t{entry.position}" class="{" ".join(classes)}">{drawing.row(entry)}'
        f'<div class="step"><p class="caption"><b>#{entry.position}</b>{chip} {relations}</p>'
        f"{prose(thought.text)}{details}</div></li>"
    )


class _Drawing:
    """Revisions run left of the main line, and branches to its right."""

    def __init__(self, transcript: Transcript) -> None:
        graph = lay_out(transcript)
        self._lines = graph.lines
        self._statuses = {branch.name: branch.status for branch in transcript.branches}
        revision_lanes = max((line.lane + 1 for line in graph.revisions), default=0)
        self._main_x = 14 + revision_lanes * _REVISION_LANE
        self._width = self._main_x + max(line.lane for line in graph.lines.values()) * _LANE + 16
        self._lines_at = _by_row(list(graph.lines.values()))
        self._revisions_at = _by_row(graph.revisions)

    def status(self, branch: str | None) -> str:
        return self._statuses[branch] if branch else "main"

    def row(self, entry: Entry) -> str:
        at, node_x = entry.position, self._x(self._lines[entry.thought.branch])
        shapes = [self._revision(line, at, node_x) for line in self._revisions_at[at]]
        shapes += [self._line(line, at, node_x) for line in self._lines_at[at]]
        shapes.append(f'<circle cx="{node_x}" cy="{_NODE_Y}" r="5"/>')
        return (
            f'<div class="graph" style="width:{self._width}px">'
            f'<svg aria-hidden="true">{"".join(shapes)}</svg></div>'
        )

    def _x(self, line: Line) -> int:
        return self._main_x + line.lane * _LANE

    def _line(self, line: Line, at: int, node_x: int) -> str:
        x, start, fork = self._x(line), _NODE_Y if at == line.top else 0, ""
        if at == line.top and line.forks:
            start += _BEND
            fork = f'<path d="M{node_x} {_NODE_Y}Q{x} {_NODE_Y} {x} {start}"/>'
        return f'<g class="{self.status(line.branch)}">{fork}{_vertical(x, start, line, at)}</g>'

    def _revision(self, line: Line, at: int, node_x: int) -> str:
        x = self._main_x - 6 - (line.lane + 1) * _REVISION_LANE
        shapes = _vertical(x, _NODE_Y if at == line.top else 0, line, at)
        if at in (line.top, line.bottom):
            shapes += f'<path d="M{x} {_NODE_Y}H{node_x - 6}"/>'
        if at == line.top:
            shapes += f'<path class="arrow" d="M{node_x - 6} {_NODE_Y}l-6 -4v8z"/>'
        return f'<g class="revision">{shapes}</g>'


def _vertical(x: int, start: int, line: Line, at: int) -> str:
    end = _NODE_Y if at == line.bottom else "100%"
    return f'<line x1="{x}" x2="{x}" y1="{start}" y2="{end}"/>'


def _by_row(lines: list[Line]) -> defaultdict[int, list[Line]]:
    """Of lines that share a lane, one is drawn, unless they start or end in that row."""
    rows: defaultdict[int, list[Line]] = defaultdict(list)
    drawn_to: dict[int, int] = {}
    for line in sorted(lines, key=lambda line: line.top):
        between = range(max(line.top + 1, drawn_to.get(line.lane, 0)), line.bottom)
        for at in {line.top, *between, line.bottom}:
            rows[at].append(line)
        drawn_to[line.lane] = max(line.bottom, drawn_to.get(line.lane, 0))
    return rows
