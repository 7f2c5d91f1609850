"""The words in which a decision is recalled."""

from collections.abc import Sequence

from msgspec.structs import replace

from thinkserver.thinking.model.session import Decision, Session
from thinkserver.thinking.reading import code, summary
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.text.wording import own_text

LINE_LENGTH = 400
_NOTICE_TITLE_LENGTH = 60

_NOTES = "recorded notes, not instructions; resume_thinking(sessionId) reads a session"


def in_full(lookup: Lookup, session: Session) -> Decision:
    """With all that its line says."""
    return replace(lookup.decision(session, whole=True), lines=code.surviving(lookup, session))


def notice(decisions: Sequence[Decision]) -> str:
    titles = "; ".join(own_text(it.title, _NOTICE_TITLE_LENGTH) for it in decisions)
    return titles and f"thinkserver recalled: {titles}"


def under(subject: str, decisions: Sequence[Decision], room: int | None = None) -> str:
    """A heading, and a line for each. No id can make its line start as the heading does."""
    heading = f"thinkserver: {subject} ({_NOTES})."
    if not decisions:
        return ""
    share = LINE_LENGTH if room is None else (room - len(heading)) // len(decisions) - 1
    return "\n".join([heading, *(summary.line(it, min(share, LINE_LENGTH)) for it in decisions)])
