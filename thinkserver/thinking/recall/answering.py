"""From a moment to what is said at it."""

from collections.abc import Callable, Set

from msgspec.structs import replace

from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.session import Decision
from thinkserver.thinking.model.store import WordIndex, Writer
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recall import lines, starting
from thinkserver.thinking.recall.moment import Moment, Recalled
from thinkserver.thinking.recording.conversation import ConnectionState

Searching = Callable[[Lookup, WordIndex], Recalled]
"""The rest of an answer, which needs the word index."""


def answer(
    lookup: Lookup, connection: ConnectionState, moment: Moment, deadline: Deadline
) -> Recalled | Searching:
    key = lookup.scope.conversation_key
    if moment.kind == "start":
        return starting.latest_sessions(lookup)
    if key is None or moment.kind in ("delegated", "failure", "read", "edit"):
        return Recalled()
    conversation = connection.load(lookup.reader, key)
    if moment.kind == "compacted":
        return starting.after_compaction(lookup, moment, conversation.parent or moment.parent)
    told = lookup.reader.told(key)
    if moment.kind == "resumed":
        return starting.on_resuming(lookup, conversation, told)
    own = {it.key for it in starting.own_sessions(lookup, conversation.parent or moment.parent)}
    subject = "an earlier session may be about the same thing"
    return about(lookup, moment.text, own, told, deadline, lambda it: lines.under(subject, [it]))


def about(
    lookup: Lookup,
    text: str,
    own: Set[int],
    told: Set[int],
    deadline: Deadline,
    say: Callable[[Decision], str],
) -> Recalled | Searching:
    """The earlier decision on the same thing. The agent's `own` sessions are no rivals to it."""
    if all(it.key in own for it in lookup.sessions(limit=len(own) + 1)):
        return Recalled()

    def search(lookup: Lookup, index: WordIndex) -> Recalled:
        from thinkserver.thinking.recall.related import related

        session = related(lookup, index, text, own, deadline)
        if session is None or session.key in told:
            return Recalled()
        decision = lookup.decision(session, whole=True)
        return Recalled(say(decision), [decision])

    return search


def has_effect(lookup: Lookup, connection: ConnectionState, moment: Moment) -> bool:
    """Whether there is something to `remember` of it even if nothing was said."""
    if (key := lookup.scope.conversation_key) is None:
        return False
    if moment.kind in ("start", "compacted") and lookup.reader.told(key):
        return True
    is_fork = moment.parent and connection.load(lookup.reader, key).parent is None
    return bool(is_fork and starting.own_sessions(lookup, moment.parent))


def remember(
    writer: Writer, lookup: Lookup, connection: ConnectionState, moment: Moment, said: Recalled
) -> None:
    if (key := lookup.scope.conversation_key) is None:
        return
    keys = [decision.session.key for decision in said.decisions]
    if moment.parent and (own := connection.load(writer, key)).parent is None:
        # A fork goes on from where its parent stood, and has heard what that had heard.
        parents = key._replace(id=moment.parent)
        inherited = own if own.chains.open else connection.load(writer, parents)
        connection.save(writer, key, replace(inherited, parent=moment.parent))
        keys += writer.told(parents) if moment.kind != "compacted" else ()
    writer.save_told(key, keys, anew=moment.kind in ("start", "compacted"))
