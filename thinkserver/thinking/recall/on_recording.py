"""What the result of a step says of earlier decisions."""

from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.session import Decision
from thinkserver.thinking.reading import summary
from thinkserver.thinking.reading.entries import SessionReader
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recall.answering import Searching, about
from thinkserver.thinking.recall.lines import LINE_LENGTH
from thinkserver.thinking.recall.moment import Recalled
from thinkserver.thinking.text.wording import quoted

_READ_CHARACTERS = 900


def answer(lookup: Lookup, key: int, deadline: Deadline) -> Recalled | Searching:
    """For the session with that key, which has just opened or concluded."""
    for session in lookup.sessions(keys=[key]):
        reading = SessionReader(lookup.reader, session)
        conclusion = reading.conclusion() if session.standing.concluded else None
        entries = {it.position: it for it in (reading.entry(session.first), conclusion) if it}
        share = _READ_CHARACTERS if len(entries) > 1 else None
        texts = [session.about.title or "", *(it.thought.text[:share] for it in entries.values())]
        if conclusion:  # it is named even if it was said before, since now it may be overturned
            return about(lookup, "\n".join(texts), {key}, set(), deadline, _with_advice)
        conversation = lookup.scope.conversation_key
        told = lookup.reader.told(conversation) if conversation else set()
        return about(lookup, "\n".join(texts), {key}, told, deadline, _line)
    return Recalled()


def _line(decision: Decision) -> str:
    return summary.line(decision, LINE_LENGTH)


def _with_advice(decision: Decision) -> str:
    if decision.session.state != "concluded":
        return _line(decision)
    return (
        f"{_line(decision)}\nOnly if that no longer holds, send your conclusion again with"
        f" replaces {quoted(decision.id)}."
    )
