"""What still stands: in a session, and among sessions. `recording.standing` stores the result.

**A thought** stands unless it is superseded or lies on a rejected branch. A revision supersedes at
once from the same branch or the main line, and from another branch only while that is adopted. A
rewind supersedes the step that was sent again and all that followed it, their revisions included.

**The conclusion** is the latest standing thought that asked for no next one. The session is
*concluded* if no standing thought follows that, and else *unfinished*.

**A successor** is a session that was linked as replacing another, or as replacing a successor. It
counts once it has a conclusion, and stands unless it is in the trash. One that the store has never
held, as after the import of a single file, is taken to stand. A session is *replaced* while any
successor stands. That is stored, and `reading.evidence` says in which checkouts it counts.

**Retired** is a person's word, and goes before every other state. It revives nothing: the reasons
for which the retired session replaced another are as good as they were.
"""

from collections.abc import Callable, Iterator

from thinkserver.thinking.model.session import About, LinkEnd, Session, Standing, State
from thinkserver.thinking.model.store import Reader, Revision, SessionQuery
from thinkserver.thinking.model.thought import Thought, side_branch


def supersedes(revision: Revision, revised: Thought, standing: Standing) -> bool:
    branch = side_branch(revision.branch)
    is_in_force = branch in (None, revised.side_branch) or revision.branch_status == "adopted"
    return is_in_force and not rewound_by(revision.position, standing)


def rewound_by(position: int, standing: Standing) -> int | None:
    """The position of the step that abandoned this one."""
    return next((again for first, again in standing.rewound if first <= position < again), None)


def with_rewind(standing: Standing, first: int, again: int) -> tuple[tuple[int, int], ...]:
    """Spans that touch become one, so a model that repeats a number does not pile them up."""
    apart = [span for span in standing.rewound if span[1] < first]
    touching = [span[0] for span in standing.rewound if span[1] >= first]
    return (*apart, (min([first, *touching]), again))


def state_of(about: About, standing: Standing) -> State:
    if about.retirement:
        return "retired"
    if standing.successor:
        return "replaced"
    return "concluded" if standing.concluded else "unfinished"


def newest_successor(
    reader: Reader, token: str, counts: Callable[[Session], bool] = bool
) -> str | None:
    """Of those that stand and count, one that no other has replaced, and best one not retired."""
    ranks: dict[str, tuple[bool, int]] = {}
    for end in reached(reader, token, later=True):
        if (session := with_token(reader, end.token)) is None:
            ranks[end.token] = True, 0
        elif session.standing.conclusion and not session.trashed_at and counts(session):
            ranks[end.token] = not session.about.retirement, session.key

    def is_last(each: str) -> bool:
        return not any(end.token in ranks for end in reached(reader, each, later=True))

    return next(filter(is_last, sorted(ranks, key=ranks.__getitem__, reverse=True)), None)


def reached(reader: Reader, token: str, *, later: bool) -> Iterator[LinkEnd]:
    """Nearest first. Forwards, a session with no conclusion yet ends the way."""
    tokens = [token]
    for each in tokens:
        for found in reader.links(each):
            start, end = (found.old, found.new) if later else (found.new, found.old)
            if start.token != each or end.token in tokens:
                continue
            session = with_token(reader, end.token) if later else None
            if session is None or session.standing.conclusion:
                tokens.append(end.token)
                yield end


def with_token(reader: Reader, token: str) -> Session | None:
    """In any repository, and in the trash too."""
    return next(iter(reader.sessions(SessionQuery(tokens=[token], trashed=None))), None)
