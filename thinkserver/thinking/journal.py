"""The one way to a store: a scope's view of it. Each method is one transaction or one snapshot."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from thinkserver.thinking import DEFAULT_WINDOW
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.deadline import DEFAULT_DEADLINE, Deadline
from thinkserver.thinking.model.errors import InvalidInputError, StoreError, not_recorded
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import (
    Address,
    Contents,
    Decision,
    Entry,
    Hit,
    Session,
    State,
    Transcript,
)
from thinkserver.thinking.model.store import (
    ConversationKey,
    Place,
    SessionQuery,
    Store,
    StoreStatus,
    Writer,
)
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects import mentions, repository
from thinkserver.thinking.reading import paging
from thinkserver.thinking.reading.entries import SessionReader, masked, masked_contents, shown
from thinkserver.thinking.reading.lookup import Lookup, SessionId
from thinkserver.thinking.recording import removal, trail, writing
from thinkserver.thinking.recording.writing import Change, Recorded, Step
from thinkserver.thinking.text.masking import mask

if TYPE_CHECKING:
    from thinkserver.thinking.reading.why import Reason
    from thinkserver.thinking.transfer.copying import Copied

RELATED_SECONDS = 0.2
SHARED_RELATED_SECONDS = 1
"""Some thirty round trips over a network must fit in."""


class News(msgspec.Struct, frozen=True):
    """A change that has been committed."""

    scope: Scope
    name: str
    thoughts: Sequence[Thought]
    """Those that were just thought. An import brings none."""
    came_or_went: bool


class Journal(msgspec.Struct, frozen=True):
    """Cheap to make, and safe to share between threads. Methods raise `ThinkingError`."""

    _store: Store
    scope: Scope
    window: int = DEFAULT_WINDOW
    """Counts and branch lists cover this many of the newest thoughts."""
    listeners: list[Callable[[News], None]] = []
    deadline: Deadline = DEFAULT_DEADLINE

    def seen_by(self, scope: Scope, deadline: Deadline | None = None) -> "Journal":
        if self._store.shared and not (scope.logged_in or scope.project.machine):
            from thinkserver.thinking.projects.sharing import project_here, shared_project

            project = project_here(scope.project.name) or scope.project
            scope = replace(scope, project=shared_project(project))
        return Journal(self._store, scope, self.window, self.listeners, deadline or self.deadline)

    def address(self, name: str) -> Address:
        return Address(self.scope.project.name, self.scope.stored_name(name))

    # The store itself

    @property
    def folder(self) -> Path | None:
        return self._store.folder

    @property
    def shared(self) -> bool:
        return self._store.shared

    @property
    def outage(self) -> str | None:
        """Why thoughts are going to memory for now. Whoever acknowledges one must say so."""
        return self._store.outage

    def status(self) -> StoreStatus:
        return self._store.status()

    def verify(self) -> None:
        self._store.verify(self.deadline)

    def version(self) -> str:
        """Cheap, and different after every change to the store."""
        with self._look() as lookup:
            return lookup.reader.version()

    def projects(self) -> dict[str, int]:
        """How many live sessions each project has, latest first."""
        with self._look() as lookup:
            return lookup.reader.projects()

    def close(self) -> None:
        self._store.close()

    # Recording

    def record(self, step: Step) -> Recorded:
        scope, thought = self.scope, step.thought
        thought.author = scope.user
        if self._store.shared:
            step = replace(step, thought=masked(thought), title=step.title and mask(step.title))
        folder = scope.project.folder
        named = mentions.named_in(step.thought.text, folder) if folder else {}
        try:
            with self._write() as writer:
                done = writing.record(writer, scope, step, named, self.window)
        except StoreError as error:
            raise not_recorded(error) from error
        thought.timestamp = step.thought.timestamp
        if done.unsettled:
            self._settle(done)
        for listener in self.listeners:
            listener(News(scope, done.address.name, (thought,), done.position == 1))
        return done

    def extend(self, name: str, contents: Contents) -> Change:
        """Append thoughts, which keep their own ids and times, to a session that may be new."""
        for thought in contents.thoughts:  # here, so that the caller's own copies get it
            thought.timestamp = thought.timestamp or clock.now()
        contents = self._fit_to_store(contents)
        try:
            with self._write() as writer:
                change = writing.extend(writer, self.scope, self.address(name), contents)
        except StoreError as error:
            raise not_recorded(error) from error
        self._announce([change], contents.thoughts)
        return change

    def replace(self, name: str, contents: Contents) -> Change:
        """All or nothing. What the session held goes to the trash."""
        contents = self._fit_to_store(contents)
        with self._write() as writer:
            change = removal.replace_session(writer, self.scope, self.address(name), contents)
        self._announce([change])
        return change

    def may_inherit(self, name: str) -> bool:
        address = self.address(name)
        with self._look() as lookup:
            return not (lookup.reader.was_inherited(*address) or lookup.at(address))

    def inherit(self, name: str, contents: Contents) -> None:
        """Take over another program's session, once: not again after it was cleared."""
        address, contents = self.address(name), self._fit_to_store(contents)
        with self._write() as writer:
            if writer.tail(*address) or writer.was_inherited(*address):
                return
            change = writing.extend(writer, self.scope, address, contents)
            writer.mark_inherited(*address)
        self._announce([change])

    def rename(self, session_id: SessionId, title: str) -> None:
        with self._write() as writer:
            found = Lookup(writer, self.scope).existing(session_id)
            writer.tail(found.project, found.name)  # holds off other writers
            session = Lookup(writer, self.scope).existing(session_id)
            title = mask(title) if self._store.shared else title
            writer.describe(session.key, replace(session.about, title=title or None))
        self._announce([Change(session, None)])

    # Finding sessions

    def session(self, session_id: SessionId | None) -> Session | None:
        with self._look() as lookup:
            return None if session_id is None else lookup.find(session_id)

    def latest(self) -> Session | None:
        """This work tree's, else the repository's."""
        with self._look() as lookup:
            return lookup.latest()

    def conversations_latest(self) -> Session | None:
        """In whatever project: a conversation's working directory can change."""
        with self._look() as lookup:
            query = SessionQuery(visitor=self.scope.visitor, limit=1)
            return next(iter(lookup.reader.sessions(query)), None) if query.visitor else None

    def sessions(self, query: SessionQuery) -> list[Session]:
        """Not held to the scope: for the store's owner, and for a query that names a project."""
        with self._look() as lookup:
            return lookup.reader.sessions(query)

    def decisions(
        self,
        *,
        state: State | None = None,
        file: str | None = None,
        prefix: str | None = None,
        before: int | None = None,
        limit: int | None = None,
        trashed: bool = False,
        all_projects: bool = False,
        with_files: bool = False,
    ) -> list[Decision]:
        """The repository's, latest first. `before` is the recency of the page's last session."""
        from thinkserver.thinking.reading.why import sessions_naming

        with self._look() as lookup:
            query = SessionQuery(
                # The trash is each project's own, as `restore` is.
                project=self.scope.project.name if trashed and not all_projects else None,
                within=None if all_projects or trashed else lookup.repository,
                keys=None if file is None else sessions_naming(lookup, file),
                trashed=trashed,
                state=state,
                prefix=prefix,
                before=before,
                limit=limit,
            )
            found = lookup.reader.sessions(query)
            return [lookup.decision(session, with_files=with_files) for session in found]

    def ids(self, prefix: str, limit: int) -> list[str]:
        with self._look() as lookup:
            return list(map(lookup.id_of, lookup.sessions(prefix=prefix, limit=limit)))

    def trail(self, visitor: ConversationKey) -> trail.Trail:
        with self._look() as lookup:
            return trail.replayed(lookup, visitor)

    def left_off_at(self, number: int) -> Address | None:
        with suppress(StoreError), self._look() as lookup:  # the write will meet it too, and say so
            return trail.left_off_at(lookup, number)
        return None

    # Reading one session

    def transcript(
        self, session_id: SessionId, *, original: bool = False, max_bytes: int | None = None
    ) -> Transcript:
        """With `original`, nothing is masked or redacted."""
        with self._look() as lookup:
            return lookup.transcript(lookup.existing(session_id), original, max_bytes)

    def contents(self, session_id: SessionId | None) -> tuple[Session, Contents] | None:
        with self._look() as lookup:
            if session_id is None or (session := lookup.find(session_id)) is None:
                return None
            thoughts = [entry.thought for entry in SessionReader(lookup.reader, session).entries()]
            return session, Contents(thoughts, session.about, lookup.files(session))

    def page(self, address: Address | None, wanted: paging.Paging) -> paging.Page:
        with self._look() as lookup:
            session = lookup.at(address)
            return paging.page(lookup.reader, session, wanted) if session else paging.Page()

    def resume(
        self, session_id: SessionId, budget: int, start: int | None = None, *, alone: bool = False
    ) -> str:
        """`alone` leaves out the line about other sessions."""
        from thinkserver.thinking.reading.resume import resume

        with self._look() as lookup:
            return resume(lookup, lookup.existing(session_id), start, budget, alone=alone)

    # Reading across sessions

    def search(
        self, query: str, limit: int, only: SessionId | None = None, *, all_projects: bool = False
    ) -> list[Hit]:
        from thinkserver.thinking.search.hits import search

        with self._look() as lookup:
            within = repository.all_projects(lookup.reader) if all_projects else lookup.repository
            session = None if only is None else lookup.existing(only)
        with self._store.words(within, self.deadline) as index, self._look() as lookup:
            return search(
                lookup, index, within, query, session=session, limit=limit, deadline=self.deadline
            )

    def related(self, text: str, besides: int | None = None) -> Decision | None:
        """An earlier session about the same thing. In doubt, or if it takes long, there is none.

        `besides` is a session's key. With none, the conversation's own sessions are passed over.
        """
        seconds = SHARED_RELATED_SECONDS if self._store.shared else RELATED_SECONDS
        hurried = self.seen_by(self.scope, self.deadline.within(seconds))
        with suppress(StoreError, OSError):
            with hurried._look() as lookup:
                within, own = lookup.repository, {besides}
                if besides is None and self.scope.visitor:
                    own = {it.key for it in trail.visited(lookup, self.scope.visitor, 100)}
                if all(it.key in own for it in lookup.sessions(limit=len(own) + 1)):
                    return None
            from thinkserver.thinking.search.related import related

            with self._store.words(within, hurried.deadline) as index, hurried._look() as lookup:
                lookup.repository = within
                session = related(lookup, index, text, own, hurried.deadline)
                return lookup.decision(session) if session else None
        return None

    def why(self, path: str) -> list["Reason"]:
        """The decisions that name a file or folder, newest first. `path` starts at the root."""
        from thinkserver.thinking.reading.why import reasons

        with self._look() as lookup:
            return reasons(lookup, path)

    def recorded_after(
        self, cursor: str | None, *, all_projects: bool = False
    ) -> tuple[list[tuple[Session, Entry]], str, bool]:
        """Some of the thoughts since `cursor` (None is now), the next cursor, and if more wait."""
        with self._look() as lookup:
            places, cursor = lookup.reader.recorded_after(cursor)
            within = lookup.repository if places and not all_projects else None
            query = SessionQuery(within=within, keys={key for key, _ in places})
            live = {
                it.key: SessionReader(lookup.reader, it) for it in lookup.reader.sessions(query)
            }
            found = [(live[key].session, live[key].entry(at)) for key, at in places if key in live]
        return [(session, shown(entry)) for session, entry in found], cursor, bool(places)

    def places_after(self, cursor: str | None) -> tuple[list[Place], str]:
        """As `recorded_after`, in every project, and without reading the thoughts."""
        with self._look() as lookup:
            return lookup.reader.recorded_after(cursor)

    def sessions_by_id(self, keys: Collection[int]) -> dict[str, Session]:
        """Those of them that are the repository's."""
        with self._look() as lookup:
            return {lookup.id_of(session): session for session in lookup.sessions(keys=keys)}

    def copy_to(self, target: "Journal", *, all_projects: bool) -> Iterator["Copied"]:
        """The repository's live sessions, oldest first, each in a transaction of its own."""
        from thinkserver.thinking.transfer.copying import copy

        return copy(self._store, target._store, self.scope, target.scope.user, all_projects)

    # Removing

    def clear(self, address: Address) -> list[Session]:
        """Move it to the trash. Returns it, if it was there."""
        return self._clear(lambda lookup: list(filter(None, [lookup.at(address)])))

    def clear_all(self, owner: str, current: Address | None) -> list[Session]:
        """The project's sessions with chosen names, those generated for `owner`, and `current`."""

        def choose(lookup: Lookup) -> list[Session]:
            found = lookup.reader.sessions(SessionQuery(project=self.scope.project.name))
            own = (it for it in found if it.owner in (None, owner) or it.address == current)
            return list(filter(self.scope.may_remove, own))

        return self._clear(choose)

    def restore(self, name: str) -> tuple[Session, str] | None:
        """Bring back the copy that was trashed last. Returns it, and the name that it now has."""
        with self._write() as writer:
            return removal.restore(writer, self.scope, self.scope.stored_name(name))

    def erase(self, sessions: Sequence[Session]) -> list[Session]:
        """Those that are still as they were read, which it returns. Follow it with `scrub`."""
        erased = []
        for portion in removal.in_portions(sessions):
            with self._write() as writer:
                erased += [it for it in portion if removal.erase_unchanged(writer, self.scope, it)]
        return erased

    def scrub(self) -> None:
        self._store.scrub(self.deadline)

    @contextmanager
    def _look(self) -> Iterator[Lookup]:
        with self._store.read(self.deadline) as reader:
            yield Lookup(reader, self.scope)

    def _write(self) -> AbstractContextManager[Writer]:
        if self.scope.read_only:
            raise InvalidInputError("You may only read in this project, so nothing was changed.")
        return self._store.write(self.deadline)

    def _clear(self, choose: Callable[[Lookup], list[Session]]) -> list[Session]:
        with self._look() as lookup:  # with nothing to clear, no store is created
            if not (choose(lookup) or self.scope.read_only):
                return []
        with self._write() as writer:
            sessions = choose(Lookup(writer, self.scope))
            for session in sessions:
                removal.trash(writer, self.scope, session)
        self._announce([Change(session, None) for session in sessions])
        return sessions

    def _fit_to_store(self, contents: Contents) -> Contents:
        return masked_contents(contents) if self._store.shared else contents

    def _settle(self, done: Recorded) -> None:
        """git runs between two transactions. If this fails, readers look the names up instead."""
        tree = mentions.WorkTree(self.scope.project.folder)
        if tree.can_be_listed:
            with suppress(StoreError), self._write() as writer:
                writing.settle(writer, done, tree)

    def _announce(self, changes: Sequence[Change], thoughts: Sequence[Thought] = ()) -> None:
        for before, after in changes:
            if (session := after or before) and before != after:
                for listener in self.listeners:
                    listener(News(self.scope, session.name, thoughts, not (before and after)))
