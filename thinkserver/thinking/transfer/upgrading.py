"""What a store of an earlier format lacks, worked out by today's rules for either engine."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from thinkserver.thinking.model.project import Checkout
from thinkserver.thinking.model.session import LinkEnd, Session
from thinkserver.thinking.model.store import SessionQuery, Writer
from thinkserver.thinking.projects.repository import register
from thinkserver.thinking.recording import standing

Key = TypeVar("Key")


class Upgrade(msgspec.Struct):
    """It goes through an engine's steps. Today's rules read only today's tables, so they wait."""

    checkouts: Mapping[str, Checkout] = {}
    """What git says today of each project, if it is on this machine."""
    unstated: Sequence[tuple[int, str | None, str | None]] = ()
    """The key of each session with no standing, what it replaces, and what replaced it."""

    def repositories_of(self, writer: Writer, stored: Mapping[Key, Checkout]) -> dict[Key, int]:
        found = {}
        # Those that say most go first, so that the others find them.
        for key, old in sorted(stored.items(), key=lambda each: each[1].clone_id is None):
            is_known = old.is_known and bool(old.clone_id or not old.main)
            found[key] = register(writer, replace(old, key=None, is_known=is_known))
            today = self.checkouts.get(old.project)
            if today and today.is_known and today.clone_id and today.clone_id == old.clone_id:
                register(writer, today)  # in today's spelling
        return found

    def finish(self, writer: Writer) -> None:
        if self.unstated:
            _link_and_restate(writer, self.unstated)
        for session in writer.sessions(SessionQuery(states=["retired"])):
            standing.restate(writer, session.token)  # its retirement revived what it replaced


def _link_and_restate(writer: Writer, named: Sequence[tuple[int, str | None, str | None]]) -> None:
    sessions = {it.key: it for it in writer.sessions(SessionQuery(trashed=None))}
    by_name: dict[str, list[Session]] = {}
    for session in sessions.values():
        standing.restate(writer, session.token)
        by_name.setdefault(session.name, []).append(session)

    def meant(name: str, holder: Session, *, is_earlier: bool = False) -> LinkEnd:
        bare, _, suffix = name.rpartition("~")
        suffixed = [it for it in by_name.get(bare, ()) if it.token.startswith(suffix)]
        others = [it for it in by_name.get(name, suffixed) if it.key != holder.key]
        near = [it for it in others if holder.repository == it.repository]
        # A name may have been cleared and used again since. The link meant the one of its time.
        if is_earlier:
            near = [it for it in near if it.key < holder.key] or near
        near.sort(key=lambda it: (it.project == holder.project, not it.trashed_at, it.key))
        return near[-1].link_end if near else standing.known_by_name(name, holder.link_end)

    named = [each for each in named if each[0] in sessions]
    for key, replaces, _ in named:
        if replaces:
            old = meant(replaces, sessions[key], is_earlier=True)
            standing.link(writer, old, sessions[key].link_end)
    for key, _, replaced_by in named:  # last, since of two that overturned each other it tells
        if replaced_by:
            standing.link(writer, sessions[key].link_end, meant(replaced_by, sessions[key]))
