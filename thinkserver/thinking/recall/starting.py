"""What a conversation is given as it starts, or as it returns."""

from itertools import islice

from msgspec.structs import replace

from thinkserver.thinking.model.session import AT_START, Session, State
from thinkserver.thinking.model.store import ConversationKey, SessionQuery
from thinkserver.thinking.reading.entries import SessionReader
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recall import lines
from thinkserver.thinking.recall.moment import Moment, Recalled
from thinkserver.thinking.recording.conversation import Conversation

LIST_LENGTH = 1200
_MOST_LISTED, _MOST_LOOKED_AT = 5, 50
_MOST_UNFINISHED = 2
"""Unless there are too few decisions to fill the list."""
_RESUME_LENGTH, _DELEGATED_LENGTH = 8000, 2000
_HOST_LIMIT = 9500
"""Past 10,000, Claude Code (in characters) and Codex (in bytes) give the agent only a preview."""
_MOST_OWN = 100


def latest_sessions(lookup: Lookup) -> Recalled:
    """A line here is too short to count as having said the decision."""
    at_start = SessionQuery(within=lookup.repository, origins=AT_START, limit=10)

    def latest(state: State, most: int, *, delegated: bool = False) -> list[Session]:
        query = replace(at_start, delegated=delegated)
        looked_at = islice(lookup.listed(query, state), _MOST_LOOKED_AT)
        return list(islice(filter(lookup.holds, looked_at), most))

    decided = latest("concluded", _MOST_LISTED)
    unfinished = latest("unfinished", max(_MOST_UNFINISHED, _MOST_LISTED - len(decided)))
    listed = decided[: _MOST_LISTED - len(unfinished)] + unfinished
    listed += latest("concluded", _MOST_LISTED - len(listed), delegated=True)
    decisions = list(map(lookup.decision, listed))
    return Recalled(lines.under("this repository's latest sessions", decisions, LIST_LENGTH))


def own_sessions(lookup: Lookup, parent: str | None = None) -> list[Session]:
    """Latest first, and in whatever project: a conversation's working directory can change."""
    scope, found = lookup.scope, list[Session]()
    for conversation in filter(None, (scope.conversation, parent)):
        key = ConversationKey(scope.user or "", conversation)
        found += lookup.reader.sessions(SessionQuery(written_by=key, limit=_MOST_OWN))
    if scope.logged_in:  # such a user reads only the project that the login is for
        found = [it for it in found if it.repository in lookup.repository]
    return list(dict.fromkeys(found))


def after_compaction(
    lookup: Lookup, moment: Moment, parent: str | None
) -> tuple[Recalled, frozenset[int]]:
    """Also the keys of its own sessions for which there was no room."""
    from thinkserver.thinking.reading.resume import resume

    own = [it for it in own_sessions(lookup, parent) if it.state != "retired"]
    stepped = [it for it in own if it.origin != "conversation"]
    if not stepped:  # the host's own summary has what was said
        return Recalled(), frozenset()
    task = next((session for session in stepped if session.state == "unfinished"), stepped[0])
    others = [it for it in stepped if it is not task]
    listed = [lookup.decision(it, whole=True) for it in others[:_MOST_LISTED]]
    rest = lines.under("its other sessions", listed, LIST_LENGTH)
    heading = "thinkserver: this conversation's reasoning so far, as resume_thinking gives it."
    budget = _RESUME_LENGTH
    while True:
        resumed = resume(lookup, task, None, budget, alone=True)
        text = "\n".join(filter(None, [heading, resumed, rest]))
        if (size := moment.size(text)) <= _HOST_LIMIT or budget == 1:
            return Recalled(text), frozenset(it.key for it in others[_MOST_LISTED:])
        fitting = len(text) * _HOST_LIMIT // size - len(heading) - len(rest) - 2
        budget = max(1, min(budget - 1, fitting))


def on_delegating(lookup: Lookup, problem: Session | None) -> Recalled:
    from thinkserver.thinking.reading.resume import resume

    if problem is None or lookup.as_here(problem).state in ("replaced", "retired"):
        return Recalled()
    heading = "thinkserver: the reasoning so far of the agent that delegated this task."
    text = resume(lookup, problem, None, _DELEGATED_LENGTH, alone=True)
    return Recalled(f"{heading}\n{text}", [lookup.decision(problem)])


def on_resuming(lookup: Lookup, conversation: Conversation, told: set[int]) -> Recalled:
    numbers = {chain.token: chain.number for chain in conversation.chains.open}

    def has_changed(session: Session) -> bool:
        if session.state == "replaced":
            return True
        last = SessionReader(lookup.reader, session).entry(session.last).thought
        return session.state != "retired" and numbers.get(session.token, last.number) != last.number

    changed = filter(has_changed, map(lookup.as_here, own_sessions(lookup)))
    newest = dict.fromkeys(lookup.successor(session) or session for session in changed)
    news = [lookup.decision(it, whole=True) for it in newest if it.key not in told][:_MOST_LISTED]
    subject = "others have continued or replaced this conversation's sessions"
    return Recalled(lines.under(subject, news, LIST_LENGTH), news, lines.notice(news))
