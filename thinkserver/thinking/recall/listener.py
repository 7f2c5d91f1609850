"""A conversation as recall knows it: what it is about, and what it has heard already."""

from functools import cached_property
from zlib import crc32

import msgspec

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import Session
from thinkserver.thinking.model.store import ConversationKey, Reader, Writer
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recall import starting
from thinkserver.thinking.recording.conversation import ConnectionState

OPEN_SECONDS = 4 * 3600


class Focus(msgspec.Struct, frozen=True):
    """What a prompt leaves for the reads and edits that follow it. Its text is never kept."""

    scores: dict[int, float] = {}
    """Of its best sessions."""
    terms: dict[int, float] = {}
    """What each is worth, by `hashed`."""
    bar: float | None = None
    """What a decision must score to be given when its file is read."""


class Attention(msgspec.Struct, frozen=True):
    """This is stored as JSON, apart from the state that every step writes."""

    focus: Focus = Focus()
    left_after: int | None = None
    """How many steps the conversation had taken when a prompt left its open decision."""
    forgotten: frozenset[int] = frozenset()
    """Its own sessions that a compaction took away, and that were not given back."""
    was_met: bool = False
    """For a host that does not tell of a conversation's start."""


class Listener:
    """Until it has its own, a fork has its parent's attention, and a sub-agent its focus."""

    def __init__(
        self, lookup: Lookup, connection: ConnectionState, key: ConversationKey, parent: str | None
    ) -> None:
        self._lookup = lookup
        self._connection = connection
        self._key = key
        self.conversation = connection.load(lookup.reader, key)
        self.delegator = key.id.rpartition("/")[0] or None
        self.forked_from = None if self.delegator else self.conversation.parent or parent

    @cached_property
    def attention(self) -> Attention:
        if own := self._stored(self._key.id) or self._stored(self.forked_from):
            return own
        return Attention((self._stored(self.delegator) or Attention()).focus)

    @cached_property
    def told(self) -> set[int]:
        return self._lookup.reader.told(self._key)

    @cached_property
    def own(self) -> set[int]:
        """The sessions that it wrote, and still has before it. They are no rivals to others."""
        written = starting.own_sessions(self._lookup, self.forked_from)
        return {session.key for session in written} - self.attention.forgotten

    @cached_property
    def open_decision(self) -> Session | None:
        """That of its latest step, until a prompt says something new or four hours have passed.

        A sub-agent with none of its own works on its parent's.
        """
        chains = self.conversation.chains
        if self.delegator and not chains.open:
            parents = self._key._replace(id=self.delegator)
            return Listener(self._lookup, self._connection, parents, None).open_decision
        if chains.latest is None or self.attention.left_after == chains.steps:
            return None
        found = self._lookup.sessions(tokens=[chains.latest.token])
        return next((it for it in found if it.updated_at > clock.ago(OPEN_SECONDS)), None)

    def _stored(self, conversation: str | None) -> Attention | None:
        key = self._key._replace(id=conversation or "")
        return stored(self._lookup.reader, key) if conversation else None


def stored(reader: Reader, key: ConversationKey) -> Attention | None:
    state = reader.attention(key)
    return msgspec.json.decode(state, type=Attention) if state else None


def save(writer: Writer, key: ConversationKey, attention: Attention) -> None:
    writer.save_attention(key, msgspec.json.encode(attention).decode())


def hashed(term: str) -> int:
    return crc32(term.encode())
