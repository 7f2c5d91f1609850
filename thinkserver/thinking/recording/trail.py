"""Where a caller stands: in memory for a connection, and in the store for a conversation."""

import time

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import Address, Session
from thinkserver.thinking.model.store import ConversationKey, SessionQuery
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recording import loops
from thinkserver.thinking.recording.placement import Chains

RECENT_SECONDS = 12 * 3600

_REPLAYED_SESSIONS, _REPLAYED_THOUGHTS = 8, 24
_SESSIONS_TO_CONSIDER = 50


class Trail:
    def __init__(self) -> None:
        self.chains = Chains()
        self.loops = loops.LoopWatch()
        self.began_a_session = False


def replayed(lookup: Lookup, visitor: ConversationKey) -> Trail:
    """A visitor's trail, from its latest thoughts. Another process may have recorded them."""
    sessions = visited(lookup, visitor, _REPLAYED_SESSIONS)
    steps = []
    for session in [*sessions[:1], *filter(_is_recent, sessions[1:])]:
        start = session.last - _REPLAYED_THOUGHTS + 1
        rows = lookup.reader.rows(session.key, start, session.last, loops.COMPARED_CHARACTERS)
        steps += [(row, session) for row in rows]
    trail = Trail()
    trail.began_a_session = bool(sessions)
    for row, session in sorted(steps, key=lambda step: step[0].serial):
        trail.chains.note(session.address, row.thought, addressed=session.owner is None)
        trail.loops.add(row.thought.text)
    return trail


def visited(lookup: Lookup, visitor: ConversationKey, limit: int) -> list[Session]:
    """The repository's sessions that it wrote to, latest first."""
    home = lookup.scope.project.name
    sessions = lookup.reader.sessions(SessionQuery(visitor=visitor, limit=limit))
    return [it for it in sessions if it.project == home or it.project in lookup.repository.projects]


def left_off_at(lookup: Lookup, number: int) -> Address | None:
    """The work tree's one recent, unconcluded session that stopped at this number."""
    scope = lookup.scope
    query = SessionQuery(project=scope.project.name, author=scope.user, limit=_SESSIONS_TO_CONSIDER)
    found = [
        session.address
        for session in lookup.reader.sessions(query)
        if not session.concluded
        and session.about.author == scope.user
        and session.conversation in (None, scope.conversation)
        and _is_recent(session)
        and lookup.reader.rows(session.key, session.last, session.last, 0)[0].thought.number
        == number
    ]
    return found[0] if len(found) == 1 else None


def _is_recent(session: Session) -> bool:
    return clock.parse(session.updated_at).timestamp() > time.time() - RECENT_SECONDS
