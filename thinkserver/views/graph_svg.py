"""A session's graph in SVG. Each row draws its own slice, so rows may be of any height."""

from collections import defaultdict

from thinkserver.thinking.model.session import Entry, Transcript
from thinkserver.views.graph import Line, lay_out

# In pixels.
_LANE, _REVISION_LANE, _NODE_Y, _BEND = 18, 9, 21, 18
# More lanes than this move closer together, which leaves a phone room for the text.
_ROOMY_LANES = 4


class Drawing:
    """Revisions run left of the main line, and branches to its right."""

    def __init__(self, transcript: Transcript) -> None:
        graph = lay_out(transcript)
        self._lines = graph.lines
        self._statuses = {branch.name: branch.status for branch in transcript.branches}
        revision_lanes = max((line.lane + 1 for line in graph.revisions), default=0)
        branch_lanes = max(line.lane for line in graph.lines.values())
        self._revision_lane = _REVISION_LANE * _ROOMY_LANES // max(revision_lanes, _ROOMY_LANES)
        self._lane = _LANE * _ROOMY_LANES // max(branch_lanes, _ROOMY_LANES)
        self._main_x = 14 + revision_lanes * self._revision_lane
        self._width = self._main_x + branch_lanes * self._lane + 16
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
            f'<svg class="graph" width="{self._width}" aria-hidden="true">{"".join(shapes)}</svg>'
        )

    def _x(self, line: Line) -> int:
        return self._main_x + line.lane * self._lane

    def _line(self, line: Line, at: int, node_x: int) -> str:
        x, start, fork = self._x(line), _NODE_Y if at == line.top else 0, ""
        if at == line.top and line.forks:
            start += _BEND
            fork = f'<path d="M{node_x} {_NODE_Y}Q{x} {_NODE_Y} {x} {start}"/>'
        return f'<g class="{self.status(line.branch)}">{fork}{_vertical(x, start, line, at)}</g>'

    def _revision(self, line: Line, at: int, node_x: int) -> str:
        x = self._main_x - 6 - (line.lane + 1) * self._revision_lane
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
