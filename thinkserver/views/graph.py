"""A session in SVG, laid out as a commit graph is: a row for each thought, a lane for each line.

Each row draws its own slice, so rows may be of any height.
"""

from collections import defaultdict
from collections.abc import Iterable

import msgspec

from thinkserver.thinking.model.session import Entry, Transcript

MAX_LANES = 12
# In pixels.
_LANE, _REVISION_LANE, _NODE_Y, _BEND = 18, 9, 21, 18
# More lanes than this move closer together, which leaves a phone room for the text.
_ROOMY_LANES = 4


class _Line(msgspec.Struct):
    """A vertical line between two rows, which are positions."""

    top: int
    bottom: int
    branch: str | None = None
    forks: bool = False
    """It starts at another line's thought."""
    lane: int = 0


def _lay_out(transcript: Transcript) -> tuple[dict[str | None, _Line], list[_Line]]:
    """The line of each branch, where None is the main one, and a line for each revision."""
    follows = transcript.predecessors()
    lines: dict[str | None, _Line] = {}
    revisions = []
    for entry in transcript.entries:
        at, branch = entry.position, entry.thought.branch
        lines.setdefault(branch, _Line(follows.get(at, at), at, branch, at in follows)).bottom = at
        if entry.revises and entry.revises >= transcript.session.first:
            revisions.append(_Line(entry.revises, at))
    _assign_lanes((line for line in lines.values() if line.branch), first_lane=1)
    _assign_lanes(revisions, first_lane=0)
    return lines, revisions


def _assign_lanes(lines: Iterable[_Line], first_lane: int) -> None:
    """Each takes the nearest free lane. Past the limit they share, which keeps the page narrow."""
    taken_to = dict.fromkeys(range(first_lane, first_lane + MAX_LANES), 0)
    for line in sorted(lines, key=lambda line: (line.top, line.bottom)):
        line.lane = min(taken_to, key=lambda lane: max(taken_to[lane], line.top - 1))
        taken_to[line.lane] = line.bottom


class Drawing:
    """Revisions run left of the main line, and branches to its right."""

    def __init__(self, transcript: Transcript) -> None:
        self._lines, revisions = _lay_out(transcript)
        self._statuses = {branch.name: branch.status for branch in transcript.branches}
        revision_lanes = max((line.lane + 1 for line in revisions), default=0)
        branch_lanes = max(line.lane for line in self._lines.values())
        self._revision_lane = _REVISION_LANE * _ROOMY_LANES // max(revision_lanes, _ROOMY_LANES)
        self._lane = _LANE * _ROOMY_LANES // max(branch_lanes, _ROOMY_LANES)
        self._main_x = 14 + revision_lanes * self._revision_lane
        self._width = self._main_x + branch_lanes * self._lane + 16
        self._lines_at = _by_row(list(self._lines.values()))
        self._revisions_at = _by_row(revisions)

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

    def _x(self, line: _Line) -> int:
        return self._main_x + line.lane * self._lane

    def _line(self, line: _Line, at: int, node_x: int) -> str:
        x, start, fork = self._x(line), _NODE_Y if at == line.top else 0, ""
        if at == line.top and line.forks:
            start += _BEND
            fork = f'<path d="M{node_x} {_NODE_Y}Q{x} {_NODE_Y} {x} {start}"/>'
        return f'<g class="{self.status(line.branch)}">{fork}{_vertical(x, start, line, at)}</g>'

    def _revision(self, line: _Line, at: int, node_x: int) -> str:
        x = self._main_x - 6 - (line.lane + 1) * self._revision_lane
        shapes = _vertical(x, _NODE_Y if at == line.top else 0, line, at)
        if at in (line.top, line.bottom):
            shapes += f'<path d="M{x} {_NODE_Y}H{node_x - 6}"/>'
        if at == line.top:
            shapes += f'<path class="arrow" d="M{node_x - 6} {_NODE_Y}l-6 -4v8z"/>'
        return f'<g class="revision">{shapes}</g>'


def _vertical(x: int, start: int, line: _Line, at: int) -> str:
    end = _NODE_Y if at == line.bottom else "100%"
    return f'<line x1="{x}" x2="{x}" y1="{start}" y2="{end}"/>'


def _by_row(lines: list[_Line]) -> defaultdict[int, list[_Line]]:
    """Of lines that share a lane, one is drawn, unless they start or end in that row."""
    rows: defaultdict[int, list[_Line]] = defaultdict(list)
    drawn_to: dict[int, int] = {}
    for line in sorted(lines, key=lambda line: line.top):
        between = range(max(line.top + 1, drawn_to.get(line.lane, 0)), line.bottom)
        for at in {line.top, *between, line.bottom}:
            rows[at].append(line)
        drawn_to[line.lane] = max(line.bottom, drawn_to.get(line.lane, 0))
    return rows
