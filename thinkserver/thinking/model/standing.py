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

from thinkserver.thinking.model.session import About, Session, Standing, State
from thinkserver.thinking.model.store import Revision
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


def stands(successor: Session) -> bool:
    return bool(successor.standing.conclusion) and not successor.trashed_at


def state_of(about: About, standing: Standing) -> State:
    if about.retirement:
        return "retired"
    if standing.successor:
        return "replaced"
    return "concluded" if standing.concluded else "unfinished"
