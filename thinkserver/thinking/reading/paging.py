"""A stretch of a session with credentials masked, for the tools that page through one."""

from itertools import islice

import msgspec

from thinkserver.thinking.model.session import Session
from thinkserver.thinking.model.store import Reader
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.reading.entries import SessionReader, legible

_LONGEST_CREDENTIAL = 4096


class Paging(msgspec.Struct, frozen=True, kw_only=True):
    window: int | None = None
    """Look only at so many of the newest thoughts."""
    branch: str | None = None
    offset: int | None = 0
    """From the oldest. None takes the newest."""
    limit: int | None = None
    chars: int | None = None
    """Only so much of each text is wanted."""
    redacted: bool = False
    """As the guard left them, which is how the planning tools give them."""
    max_bytes: int | None = None
    """Of JSON. The first thought is given whatever its size."""


class Page(msgspec.Struct, frozen=True):
    session: Session | None = None
    thoughts: list[Thought] = []
    """Oldest first."""
    branches: list[str] = []
    """Those in the window."""
    is_cut: bool = False
    """`max_bytes` ended it early."""


def page(reader: Reader, session: Session, paging: Paging) -> Page:
    start = max(session.first, session.last - (paging.window or session.count) + 1)
    branches = reader.branch_names(session.key, start - 1, forked_only=False)
    offset, newest_first = paging.offset or 0, paging.offset is None
    if paging.branch is None:
        start, offset = start + offset, 0
    # Masking needs to see the whole of a credential that the cut would run through.
    chars = paging.chars and paging.chars + _LONGEST_CREDENTIAL
    entries = SessionReader(reader, session).entries(start, newest_first=newest_first, chars=chars)
    on_branch = (it.thought for it in entries if paging.branch in (None, it.thought.branch))
    kept, room, is_cut = list[Thought](), paging.max_bytes, False
    for sent in islice(islice(on_branch, offset, None), paging.limit):
        thought = legible(sent if paging.redacted else sent.unredacted())
        if room is not None and (room := room - len(msgspec.json.encode(thought))) < 0 and kept:
            is_cut = True
            break
        kept.append(thought)
    return Page(session, kept[::-1] if newest_first else kept, branches, is_cut)
