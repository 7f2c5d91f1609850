"""The one way to a store: a scope's view of it. It owns the transactions, and holds no rule.

Most hooks only learn that a file has no decision, so a method loads the rules that it needs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from msgspec.structs import replace

from thinkserver.thinking import DEFAULT_WINDOW
from thinkserver.thinking.model import errors
from thinkserver.thinking.model.deadline import DEFAULT_DEADLINE, Deadline
from thinkserver.thinking.model.errors import InvalidInputError, StoreError, ThinkingError
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import (
    LISTED,
    Address,
    Contents,
    Decision,
    Entry,
    Hit,
    Origin,
    Session,
    Transcript,
)
from thinkserver.thinking.model.store import (
    Repository,
    SessionQuery,
    Store,
    StoreStatus,
    WordIndex,
    Writer,
)
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects import checkout
from thinkserver.thinking.projects.programs import TimeLimit
from thinkserver.thinking.reading.authors import may_have_any
from thinkserver.thinking.recall.moment import Moment, Recalled
from thinkserver.thinking.recording import edits
from thinkserver.thinking.recording.conversation import ConnectionState

if TYPE_CHECKING:
    from thinkserver.thinking.reading.lookup import Lookup, SessionId
    from thinkserver.thinking.reading.paging import Page, Paging
    from thinkserver.thinking.recall.answer import Answer
    from thinkserver.thinking.recording.steps import Change, Recorded, Step
    from thinkserver.thinking.recording.writing import Edit
    from thinkserver.thinking.sources.following import Follower
    from thinkserver.thinking.transfer.copying import Copied
    from thinkserver.thinking.transfer.loading import Mode

T = TypeVar("T")

_NO_HEAD = checkout.Head()
_KEPT_IN_MEMORY = "recording is off here, or was as this began, so thoughts end with this server"
RECALL_SECONDS = 0.2
"""For indexing what is new, before a recall."""


class News(msgspec.Struct, frozen=True):
    """A change that has been committed."""

    scope: Scope
    name: str
    thoughts: Sequence[Thought]
    """Those that were just thought. None come with an import, or while it is off."""
    came_or_went: bool


class Journal(msgspec.Struct, frozen=True):
    """Cheap to make. Methods raise `ThinkingError`.

    What only one caller needs is a function of `look()` or `edit()`, and no method here.
    Threads may share one, but those that record or clear need a `connection` each.
    """

    _store: Store
    scope: Scope
    window: int = DEFAULT_WINDOW
    """Counts and branch lists cover this many of the newest thoughts."""
    listeners: list[Callable[[News], None]] = []
    deadline: Deadline = DEFAULT_DEADLINE
    connection: ConnectionState = msgspec.field(default_factory=ConnectionState)
    is_off: bool = False
    """It says nothing unasked, and takes new sessions only if its store is in memory."""
    backlog: edits.Backlog | None = None

    def seen_by(
        self,
        scope: Scope,
        deadline: Deadline | None = None,
        connection: ConnectionState | None = None,
    ) -> Journal:
        if self._store.shared and not (scope.logged_in or scope.project.machine):
            from thinkserver.thinking.projects.sharing import project_here, shared_project

            project = project_here(scope.project.name) or scope.project
            scope = replace(scope, project=shared_project(project))
        deadline, connection = deadline or self.deadline, connection or self.connection
        return replace(self, scope=scope, deadline=deadline, connection=connection)

    # The store itself

    @property
    def folder(self) -> Path | None:
        return self._store.folder

    @property
    def shared(self) -> bool:
        return self._store.shared

    @property
    def outage(self) -> str | None:
        """Why thoughts are going elsewhere for now. Whoever acknowledges one must say so."""
        return _KEPT_IN_MEMORY if self.is_off and not self._lasts else self._store.outage

    def status(self) -> StoreStatus:
        return self._store.status()

    def verify(self) -> None:
        self._store.verify(self.deadline)

    def version(self) -> str:
        """Cheap, and different after every change to the store."""
        with self._store.read(self.deadline) as reader:
            return reader.version()

    def projects(self) -> dict[str, int]:
        """How many live sessions each project has, latest first."""
        with self._store.read(self.deadline) as reader:
            return reader.projects()

    def close(self) -> None:
        self._store.close()

    @contextmanager
    def look(self) -> Iterator[Lookup]:
        """One snapshot."""
        from thinkserver.thinking.reading.lookup import Lookup

        self._record_backlog()
        with TimeLimit():
            here = checkout.inspect(self.scope.project)
            with self._store.read(self.deadline) as reader:
                yield Lookup(reader, self.scope, here)

    @contextmanager
    def edit(self) -> Iterator[Edit]:
        """One transaction."""
        from thinkserver.thinking.recording.writing import Edit

        here = checkout.inspect(self.scope.project)
        with self._write() as writer:
            yield Edit(writer, self.scope, here)

    def with_words(self, within: Repository | None, work: Callable[[Lookup, WordIndex], T]) -> T:
        """A snapshot, and the word index of those repositories or else of this one."""
        if within is None:
            with self.look() as lookup:
                within = lookup.repository

        def attempt() -> T:
            with self._store.words(within, self.deadline) as index, self.look() as lookup:
                return work(lookup, index)

        try:
            return attempt()
        except errors.DamagedIndexError:
            return attempt()

    # What the person chose for this repository

    def choice(self) -> str | None:
        """The URL of the shared store that serves it."""
        with self._store.read(self.deadline) as reader:
            if not reader.choices():  # as for most people, who are spared asking git
                return None
        from thinkserver.thinking.projects.repository import choice_of

        with self.look() as lookup:
            return choice_of(lookup.reader, lookup.here)

    # Writing

    def record(self, step: Step) -> Recorded:
        from thinkserver.thinking.recording import steps, writing

        scope, connection, sent = self.scope, self.connection, step.thoughts
        step, files = steps.as_stored(step, scope, is_shared=self._store.shared)
        last = sent[-1]
        folder, wants_head = scope.project.folder, sent[0].number == 1 or last.concludes
        here = (checkout.inspect if wants_head else checkout.last_inspected)(scope.project)
        head = checkout.head(folder) if folder and wants_head else _NO_HEAD
        try:
            with self._write() as writer:
                step.is_set_aside = bool(step.replaces and self._store.outage)
                edit = writing.Edit(writer, scope, here)
                done, after = steps.record(edit, connection, step, files, head, self.window)
                state = connection.save(writer, key := connection.key(scope), after)
        except StoreError as error:
            raise errors.not_recorded(error) from error
        connection.keep(key, state, after)
        connection.last_written = done.address.name
        if step.by_numbers:
            counts = connection.count(last, self.window)
            if not done.history_length:
                done.history_length, done.branches = counts
        if folder and (done.unresolved or (done.is_new and not wants_head)):
            self._complete(done, _NO_HEAD if wants_head else checkout.head(folder))
        for listener in self.listeners:
            listener(News(scope, done.address.name, () if self.is_off else sent, done.is_new))
        return done

    def load(self, name: str, contents: Contents, mode: Mode = "extend") -> Change:
        """All or nothing. The thoughts keep their own ids and times."""
        from thinkserver.thinking.projects import mentions
        from thinkserver.thinking.reading.entries import for_a_team
        from thinkserver.thinking.transfer import loading

        if self._lasts:
            self.refuse_if_off()
        contents = for_a_team(contents) if self._store.shared else contents
        files = mentions.of_thoughts(() if contents.files else contents.thoughts, self.scope)
        with self.edit() as edit:
            change = loading.load(edit, self.scope.address(name), contents, files, mode)
        self._announce(*change)
        return change

    def may_adopt(self, name: str) -> bool:
        from thinkserver.thinking.transfer import loading

        with self.look() as lookup:
            return loading.may_adopt(lookup, self.scope.address(name))

    # Following the repository's own commits and records

    def follower(self) -> Follower:
        from thinkserver.thinking.sources.following import Follower

        if (folder := self.scope.project.folder) is None:
            raise InvalidInputError("This project is only a name, and so has nothing to follow.")
        member = self.scope.project.name if self._store.shared else ""
        return Follower(self.look, self.edit, folder, member)

    def catch_up(self) -> set[Origin]:
        """Returns the origins that are followed. If it fails, they are only a little behind."""
        if self.scope.project.folder and not (self.scope.read_only or self.is_off):
            hurried = self.seen_by(self.scope, replace(self.deadline, lock_wait=0))
            with suppress(ThinkingError):
                return hurried.follower().catch_up(self.deadline.following)
        return set()

    # Finding sessions

    def current(self) -> Address | None:
        """Where a thought goes that names no session and follows no chain. None starts one."""
        with self.look() as lookup:
            return self.connection.current(lookup)

    def session(self, session_id: SessionId | None) -> Session | None:
        with self.look() as lookup:
            return lookup.find(session_id and self.connection.meant(lookup, session_id))

    def latest(self) -> Session | None:
        """The one that this caller last wrote to, else this work tree's, else the repository's."""
        with self.look() as lookup:
            return self.connection.latest(lookup)

    def sessions(self, *, everywhere: bool = False, **narrowing: Any) -> dict[Session, str]:
        """With their ids, latest first. `narrowing` is a `SessionQuery`'s, or a `state`."""
        with self.look() as lookup:
            found = self._sessions(lookup, everywhere, narrowing)
            return {session: lookup.id_of(session) for session in found}

    def decisions(
        self, *, everywhere: bool = False, whole: bool = False, **narrowing: Any
    ) -> list[Decision]:
        """As `sessions`. `whole` is as for `Lookup.decision`."""
        with self.look() as lookup:
            found = self._sessions(lookup, everywhere, narrowing)
            return [lookup.decision(session, whole=whole) for session in found]

    # Reading one session

    def transcript(
        self, session_id: SessionId, *, original: bool = False, max_bytes: int | None = None
    ) -> Transcript:
        """With `original`, nothing is masked."""
        with self.look() as lookup:
            return lookup.transcript(self._existing(lookup, session_id), original, max_bytes)

    def contents(self, session_id: SessionId) -> tuple[Session, Contents] | None:
        """Exactly as it was stored."""
        with self.look() as lookup:
            session = lookup.find(session_id)
            return (session, lookup.contents(session)) if session else None

    def page(self, address: Address | None, wanted: Paging) -> Page:
        from thinkserver.thinking.reading import paging

        with self.look() as lookup:
            session = lookup.find(address)
            return paging.page(lookup.reader, session, wanted) if session else paging.Page()

    def resume(self, session_id: SessionId, budget: int, start: int | None = None) -> str:
        from thinkserver.thinking.reading.resume import resume

        with self.look() as lookup:
            return resume(lookup, self._existing(lookup, session_id), start, budget, alone=False)

    # Reading across sessions

    def search(
        self, query: str, limit: int, only: SessionId | None = None, *, everywhere: bool = False
    ) -> list[Hit]:
        from thinkserver.thinking.search.hits import search

        self.catch_up()
        with self.look() as lookup:
            within = lookup.reader.repositories() if everywhere else lookup.repository
            session = None if only is None else self._existing(lookup, only)
        find = partial(search, within=within, text=query, session=session, limit=limit)
        return self.with_words(within, partial(find, deadline=self.deadline))

    def recall(self, moment: Moment) -> Recalled:
        """It waits for no writer, and in doubt says nothing."""
        if self.is_off:
            return Recalled()
        if moment.kind in ("start", "resumed", "prompt"):
            self.catch_up()
        elif moment.kind == "read":  # most files have no decision, and must not even wait for git
            self._record_backlog()
            with self._store.read(self.deadline) as reader:
                if not may_have_any(reader, self.scope.project.folder, moment.path):
                    return Recalled()
        from thinkserver.thinking.recall import answering

        connection = self.connection
        return self._recalled(moment, lambda it, by: answering.answer(it, connection, moment, by))

    def meets_conversation(self) -> bool:
        """True the first time that it is asked for a conversation, on whichever replica."""
        from thinkserver.thinking.recall import listener

        if self.is_off or (key := self.scope.conversation_key) is None:
            return False
        with self._store.read(self.deadline) as reader:
            attention = listener.stored(reader, key) or listener.Attention()
        if not attention.was_met:
            at_once = replace(self.deadline, lock_wait=0)
            with suppress(StoreError), self._store.write(at_once) as writer:
                listener.save(writer, key, replace(attention, was_met=True))
        return not attention.was_met

    def related(self, recorded: Recorded) -> str | None:
        """The earlier decision that bears on a session which has just opened or concluded."""
        from thinkserver.thinking.recall.on_recording import answer

        if self.is_off:
            return None
        self.catch_up()
        with suppress(StoreError, OSError):
            # A first step leaves its own indexing to the last one.
            own, deadline = recorded.tail.key, self.deadline
            deadline = deadline if recorded.concluded else replace(deadline, spared=own)
            said = self.seen_by(self.scope, deadline)._recalled(
                Moment("prompt"), lambda it, by: answer(it, own, by)
            )
            return said.text or None
        return None

    def recorded_after(
        self, cursor: str | None, *, everywhere: bool = False
    ) -> tuple[list[tuple[Session, Entry]], str, bool]:
        """Some of the thoughts since `cursor` (None is now), the next cursor, and if more wait."""
        from thinkserver.thinking.reading.entries import SessionReader, shown

        with self.look() as lookup:
            places, cursor = lookup.reader.recorded_after(cursor)
            keys = {"keys": {key for key, _ in places}}
            sessions = self._sessions(lookup, everywhere, keys) if places else []
            live = {it.key: SessionReader(lookup.reader, it) for it in sessions}
            found = [(live[key].session, live[key].entry(at)) for key, at in places if key in live]
        return [(session, shown(entry)) for session, entry in found], cursor, bool(places)

    def copy_to(
        self, target: Journal, sessions: list[Session], *, dry_run: bool = False
    ) -> Iterator[Copied]:
        """Each in a transaction of its own."""
        from thinkserver.thinking.transfer.copying import copy

        return copy(self._store, target._store, sessions, target.scope.user, dry_run=dry_run)

    # Removing

    def clear(self, address: Address | None, *, and_all_named: bool = False) -> list[Session]:
        """Move a session to the trash, and return what went."""
        from thinkserver.thinking.recording import removal

        owner = self.connection.owner if and_all_named else None
        with self.look() as lookup:  # with nothing to clear, no store is created
            if not (removal.to_clear(lookup, address, owner) or self.scope.read_only):
                return []
        connection, key = self.connection, self.connection.key(self.scope)
        with self.edit() as edit:
            before, sessions = (
                connection.load(edit.writer, key),
                removal.to_clear(edit, address, owner),
            )
            for session in sessions:
                removal.trash(edit, session)
            after = replace(before, chains=before.chains.without([it.address for it in sessions]))
            state = connection.save(edit.writer, key, after)
        connection.keep(key, state, after)
        for session in sessions:
            self._announce(session, None)
        return sessions

    def erase(self, sessions: Sequence[Session], *, for_good: bool = True) -> list[Session]:
        """Those that are still as they were read, which it returns. Follow it with `scrub`."""
        from thinkserver.thinking.recording import removal

        erased = []
        for portion in removal.in_portions(sessions):
            with self.edit() as edit:
                erased += [it for it in portion if removal.erase_unchanged(edit, it, for_good)]
        return erased

    def scrub(self) -> None:
        self._store.scrub(self.deadline)

    @property
    def _lasts(self) -> bool:
        return self._store.shared or self._store.folder is not None

    def refuse_if_off(self) -> None:
        if self.is_off:
            raise InvalidInputError(
                "thinkserver is off here, so nothing was stored. `thinkserver on` turns it on,"
                " unless THINKSERVER_OFF is set."
            )

    def _write(self) -> AbstractContextManager[Writer]:
        if self.scope.read_only:
            raise InvalidInputError("You may only read in this project, so nothing was changed.")
        return self._store.write(self.deadline)

    def _recalled(self, moment: Moment, ask: Callable[[Lookup, Deadline], Answer]) -> Recalled:
        """Its write is tried once, and a reader may do it."""
        with self.look() as lookup:
            answer, within = ask(lookup, self.deadline), lookup.repository
        if answer.search:
            hurry = replace(self.deadline, lock_wait=RECALL_SECONDS / 4, catch_up=RECALL_SECONDS)
            with suppress(StoreError):
                answer = self.seen_by(self.scope, hurry).with_words(within, answer.search)
        if answer.has_effect and self.scope.conversation:
            from thinkserver.thinking.recall.answering import remember

            if answer.wrote and self.backlog and self.backlog.waiting():  # which must go first
                self.backlog.add(answer.wrote)
                answer = replace(answer, wrote=None)
            try:
                with self._store.write(replace(self.deadline, lock_wait=0)) as writer:
                    remember(writer, self.scope, self.connection, moment, answer)
            except StoreError:
                if answer.wrote and self.backlog:
                    self.backlog.add(answer.wrote)
        return answer.said

    def _record_backlog(self) -> None:
        if self.backlog and (waiting := self.backlog.waiting()):
            briefly = replace(self.deadline, lock_wait=min(self.deadline.lock_wait, RECALL_SECONDS))
            with suppress(StoreError, OSError):
                with self._store.write(briefly) as writer:
                    for edit in waiting.values():
                        edits.record(writer, edit)
                for file in () if self._store.outage else waiting:
                    file.unlink(missing_ok=True)

    def _existing(self, lookup: Lookup, session_id: SessionId) -> Session:
        return lookup.existing(self.connection.meant(lookup, session_id))

    def _sessions(
        self, lookup: Lookup, everywhere: bool, narrowing: dict[str, Any]
    ) -> list[Session]:
        """Unless they are asked for, those of an origin that is not listed are left out."""
        if not narrowing.keys() & {"keys", "name", "origins"}:
            narrowing = narrowing | {"origins": LISTED}
        state = narrowing.pop("state", None)
        query = SessionQuery(within=None if everywhere else lookup.repository, **narrowing)
        return list(islice(lookup.listed(query, state), query.limit))

    def _complete(self, done: Recorded, head: checkout.Head) -> None:
        """git runs between two transactions. If this fails, readers look the names up instead."""
        from thinkserver.thinking.projects.mentions import WorkTree
        from thinkserver.thinking.recording import steps

        tree = WorkTree(self.scope.project.folder)
        if done.unresolved and not tree.can_be_listed:
            done.unresolved = ()
        if done.unresolved or head.commit:
            files = tree.files_among(done.unresolved)
            with suppress(StoreError), self.edit() as edit:
                steps.complete(edit, done, head, files)

    def _announce(self, before: Session | None, after: Session | None) -> None:
        if (session := after or before) and before != after:
            for listener in self.listeners:
                listener(News(self.scope, session.name, (), not (before and after)))
