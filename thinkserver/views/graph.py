"""Lay a session out as a commit graph is: a row for each thought, a lane for each line."""

import heapq
from collections.abc import Iterable

import msgspec

from thinkserver.thinking.model.session import Transcript

MAX_LANES = 12


class Line(msgspec.Struct):
    """A vertical line between two rows, which are positions."""

    top: int
    bottom: int
    branch: str | None = None
    forks: bool = False
    """It starts at another line's thought."""
    lane: int = 0


class Graph(msgspec.Struct):
    lines: dict[str | None, Line]
    """By branch; None is the main line."""
    revisions: list[Line]


def lay_out(transcript: Transcript) -> Graph:
    follows = transcript.predecessors()
    lines: dict[str | None, Line] = {}
    revisions = []
    for entry in transcript.entries:
        at, branch = entry.position, entry.thought.branch
        lines.setdefault(branch, Line(follows.get(at, at), at, branch, at in follows)).bottom = at
        if entry.revises and entry.revises >= transcript.session.first:
            revisions.append(Line(entry.revises, at))
    _assign_lanes((line for line in lines.values() if line.branch), first_lane=1)
    _assign_lanes(revisions, first_lane=0)
    return Graph(lines, revisions)


def _assign_lanes(lines: Iterable[Line], first_lane: int) -> None:
    """Each takes the nearest free lane. Past the limit they share, which keeps the page narrow."""
    free = list(range(first_lane, first_lane + MAX_LANES))
    taken: list[tuple[int, int]] = []
    for line in sorted(lines, key=lambda line: (line.top, line.bottom)):
        while taken and (taken[0][0] < line.top or not free):
            heapq.heappush(free, heapq.heappop(taken)[1])
        line.lane = heapq.heappop(free)
        heapq.heappush(taken, (line.bottom, line.lane))
