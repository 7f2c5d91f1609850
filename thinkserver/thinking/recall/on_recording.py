"""What the result of a step says of earlier decisions."""

from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.store import WordIndex
from thinkserver.thinking.reading import summary
from thinkserver.thinking.reading.entries import SessionReader
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recall import choosing, lines
from thinkserver.thinking.recall.answer import Answer, has_others
from thinkserver.thinking.recall.moment import Recalled
from thinkserver.thinking.recall.scoring import score
from thinkserver.thinking.text.function_words import terms_of
from thinkserver.thinking.text.wording import quoted

_READ_CHARACTERS = 900
_MOST_SCORED = 50
"""Only a leader and its few rivals count here."""


def answer(lookup: Lookup, key: int, deadline: Deadline) -> Answer:
    """For the session with that key, which has just opened or concluded."""
    if not (has_others(lookup, {key}) and (found := lookup.sessions(keys=[key]))):
        return Answer()
    (session,), conversation = found, lookup.scope.conversation_key
    reading = SessionReader(lookup.reader, session)
    conclusion = reading.conclusion() if session.standing.concluded else None
    entries = {it.position: it for it in (reading.entry(session.first), conclusion) if it}
    share = _READ_CHARACTERS if len(entries) > 1 else None
    texts = [session.about.title or "", *(it.thought.text[:share] for it in entries.values())]
    # At a conclusion it is named even if it was said before, since now it may be overturned.
    told = lookup.reader.told(conversation) if conversation and not conclusion else set()

    def search(lookup: Lookup, index: WordIndex) -> Answer:
        (scores,) = score(index, [terms_of("\n".join(texts))], {key}, _MOST_SCORED, deadline)
        earlier = choosing.leader(lookup, scores.sessions, {key})
        if earlier is None or earlier.key in told or not choosing.gives_a_reason(lookup, earlier):
            return Answer()
        decision = lookup.decision(earlier, whole=True)
        text = summary.line(decision, lines.LINE_LENGTH)
        if conclusion and earlier.state == "concluded" and decision.holds:
            text += (
                "\nOnly if that no longer holds, send your conclusion again with"
                f" replaces {quoted(decision.id)}."
            )
        return Answer(Recalled(text, [decision]))

    return Answer(search=search)
