"""What is kept between one step and the next.

A connection keeps it in memory. A host's conversation outlasts the process, and an HTTP client may
reach another process with each call, so theirs is kept in the store, and saved with each thought.
"""

import os
from binascii import crc32
from collections import deque
from typing import TYPE_CHECKING

import msgspec

from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import DEFAULT_SESSION, Address, Session
from thinkserver.thinking.model.store import ConversationKey, Reader, Writer
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.recording.placement import Chains

if TYPE_CHECKING:  # a read of a file with no decision needs none
    from thinkserver.thinking.reading.lookup import Lookup, SessionId

_COMPARED_CHARACTERS = 4096
_REMEMBERED = 18

# Going through shards or attempts by number is honest work for a while.
_SAME_TEXT_TIMES, _SAME_BUT_FOR_NUMBERS_TIMES = 3, 6


class RecentTexts(msgspec.Struct, frozen=True, array_like=True):
    """Checksums of the latest thoughts, with and without their digits, to notice a loop."""

    exact: list[int] = []
    rough: list[int] = []
    repeats: bool = False
    """The last of them has come too often."""

    def after(self, text: str) -> "RecentTexts":
        data = text[:_COMPARED_CHARACTERS].encode()
        wording = data.translate(None, b"0123456789")
        exact = [*self.exact[1 - _REMEMBERED :], crc32(data)]
        rough = [*self.rough[1 - _REMEMBERED :], crc32(wording)]
        repeats = exact.count(exact[-1]) >= _SAME_TEXT_TIMES or (
            # A number with a label, such as "Step 7", is not yet a sentence that repeats.
            rough.count(rough[-1]) >= _SAME_BUT_FOR_NUMBERS_TIMES and len(wording.split()) > 1
        )
        return RecentTexts(exact, rough, repeats)


class Conversation(msgspec.Struct, frozen=True, array_like=True):
    """This is stored as JSON, so a new field goes last, with a default."""

    chains: Chains = msgspec.field(default_factory=Chains)
    texts: RecentTexts = msgspec.field(default_factory=RecentTexts)
    began_a_session: bool = False
    parent: str | None = None
    """The conversation that it was forked from."""


_decode, _encode = msgspec.json.Decoder(Conversation).decode, msgspec.json.Encoder().encode


class ConnectionState:
    """What a connection keeps between its calls, which come one at a time."""

    def __init__(
        self, *, connected: bool = True, shared_id: str | None = None, one_default: bool = False
    ) -> None:
        self.connected = connected
        """False for a request that stands alone."""
        self.shared_id = shared_id
        """The connection's id, if other processes serve it too."""
        self.one_default = one_default
        """The current session is always the project's lasting `default`."""
        self.owner = shared_id or os.urandom(8).hex()
        self.last_written: str | None = None
        """The name of a session."""
        self._own = Conversation()
        self._last_saved: dict[ConversationKey, tuple[str, Conversation]] = {}
        self._steps = 0
        self._forks: deque[tuple[int, str]] = deque()
        """The step and the branch of each forking thought that is still in the window."""

    @property
    def is_local(self) -> bool:
        """All its calls come to this process."""
        return self.connected and self.shared_id is None

    def key(self, scope: Scope) -> ConversationKey | None:
        if scope.conversation or self.is_local:
            return scope.conversation_key
        # A conversation's id is stripped, so none starts with a tab.
        return ConversationKey(scope.user or "", f"\t{self.shared_id or scope.project.name}")

    def load(self, reader: Reader, key: ConversationKey | None) -> Conversation:
        if key is None:
            return self._own
        stored, last = reader.conversation(key), self._last_saved.get(key)
        if last and stored in (None, last[0]):  # with none, another file has taken the place
            return last[1]
        return _decode(stored) if stored else Conversation()

    def save(self, writer: Writer, key: ConversationKey | None, new: Conversation) -> str:
        """Pass the result to `keep` after the commit."""
        if key is None:
            return ""
        writer.save_conversation(key, state := _encode(new).decode())
        return state

    def keep(self, key: ConversationKey | None, state: str, new: Conversation) -> None:
        if key is None:
            self._own = new
        else:
            self._last_saved = {key: (state, new)}

    def current(self, lookup: "Lookup") -> Address | None:
        """Where a thought goes that names no session and follows no chain. None starts one."""
        scope = lookup.scope
        if self.one_default or not (self.connected or scope.conversation):
            return scope.address(DEFAULT_SESSION)
        chain = self.load(lookup.reader, self.key(scope)).chains.current
        return chain.address if chain else None

    def latest(self, lookup: "Lookup") -> Session | None:
        """The session that this caller last wrote to, else the latest one around."""
        chain = self.load(lookup.reader, self.key(lookup.scope)).chains.latest
        return lookup.find(chain.address if chain else None) or lookup.latest()

    def meant(self, lookup: "Lookup", session_id: "SessionId") -> "SessionId":
        """What an id means to this caller. The planning tools call the current one `default`."""
        if not isinstance(session_id, str):
            return session_id
        address = lookup.scope.address(session_id)
        chain = self.load(lookup.reader, self.key(lookup.scope)).chains.named(address)
        if chain and chain.asked_as == session_id and lookup.at(chain.address):
            return chain.address
        if session_id == DEFAULT_SESSION and not lookup.at(address):
            return self.current(lookup) or session_id
        return session_id

    def count(self, thought: Thought, window: int) -> tuple[int, list[str]]:
        """The reference server's length and branches, which run over a connection's calls."""
        self._steps += 1
        forks = self._forks
        if forks and forks[0][0] <= self._steps - window:
            forks.popleft()
        if thought.branch and thought.branch_from:
            forks.append((self._steps, thought.branch))
        return min(self._steps, window), list({name: None for _, name in forks}) if forks else []
