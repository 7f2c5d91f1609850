"""Find sessions from where a caller stands: in its project first, then in its repository."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, product
from typing import Any

import msgspec
from msgspec.structs import replace

from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.project import Checkout
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import (
    LISTED,
    RECORDED,
    Address,
    Contents,
    Decision,
    LinkEnd,
    Origin,
    Session,
    State,
    Transcript,
)
from thinkserver.thinking.model.standing import newest_successor, reached, state_of, with_token
from thinkserver.thinking.model.store import Reader, Repository, SessionQuery
from thinkserver.thinking.projects import checkout, mentions
from thinkserver.thinking.projects.repository import repository_of
from thinkserver.thinking.reading import rejections
from thinkserver.thinking.reading.entries import SessionReader, reasons_of, shown, titles_of
from thinkserver.thinking.reading.evidence import Evidence
from thinkserver.thinking.text.wording import one_line, quoted

SessionId = str | Address | Session
"""An id as a caller gave it, or a place or a session that is known already."""

_SUFFIX_LENGTH = 6
_MOST_SUGGESTED = 10
_MOST_PREDECESSORS = 20


class Lookup:
    """A scope's view of one snapshot. `here` is what git said before the snapshot began."""

    def __init__(self, reader: Reader, scope: Scope, here: Checkout) -> None:
        self.reader = reader
        self.scope = scope
        self.here = here

    @cached_property
    def repository(self) -> Repository:
        return repository_of(self.reader, self.here)

    @cached_property
    def work_tree(self) -> mentions.WorkTree:
        return mentions.WorkTree(self.scope.project.folder)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.reader, self.scope.project.folder)

    def holds(self, session: Session) -> bool:
        """Another repository's has its evidence elsewhere."""
        return session.repository not in self.repository or self.evidence.holds(session)

    def as_here(self, session: Session) -> Session:
        """With the state that it has in this checkout.

        A replacement counts where the successor holds, or where neither does.
        """
        if (stored := session.standing.successor) is None:
            return session
        new = newest_successor(self.reader, session.token, self.holds)
        successor = new or (None if self.holds(session) else stored)
        standing = replace(session.standing, successor=successor)
        return replace(session, standing=replace(standing, state=state_of(session.about, standing)))

    def versions(self, session: Session, *, trashed: bool | None = False) -> list[Session]:
        """All of them, beginning with itself."""
        if session.source is None:
            return [session]
        own, sources = (session.repository,), [session.source]
        found = self.reader.sessions(SessionQuery(within=own, sources=sources, trashed=trashed))
        return [session, *(it for it in found if it.key != session.key)]

    def versions_here(self, sessions: Sequence[Session]) -> list[Session]:
        """In the place of each, its version that this checkout has, else the one put last."""
        versions = defaultdict(list)
        sources = {it.source for it in sessions if it.source}
        for it in self.sessions(sources=sources) if sources else ():
            versions[it.source].append(it)

        def version_of(session: Session) -> Session:
            known = [] if session.trashed_at else versions[session.source]
            if len(known) < 2 or session.repository not in self.repository:
                return session
            here = list(filter(self.evidence.has_version, known))
            namesakes = [it for it in here if it.name == session.name]
            return max(namesakes or here or known, key=lambda it: it.key)

        return list(map(version_of, sessions))

    def current(self, sessions: Sequence[Session]) -> list[Session]:
        """Less those for which this checkout has another version."""
        pairs = zip(sessions, self.versions_here(sessions), strict=True)
        return [session for session, here in pairs if session.key == here.key]

    def listed(self, query: SessionQuery, state: State | None = None) -> Iterator[Session]:
        """As this checkout sees them, latest first. They are fetched `query.limit` at a time."""
        query = replace(query, states=state and (state, "replaced"))
        while True:
            page = self.reader.sessions(query)
            here = map(self.as_here, self.current(page))
            yield from (it for it in here if state in (None, it.state))
            if not page or len(page) != query.limit:
                return
            query = replace(query, before=page[-1].recency)

    def sessions(self, **narrowing: Any) -> list[Session]:
        return self.reader.sessions(SessionQuery(within=self.repository, **narrowing))

    def at(self, address: Address) -> Session | None:
        found = self.sessions(project=address.project, name=address.name, limit=1)
        return next(iter(self.versions_here(found)), None)

    def with_token(self, token: str | None) -> Session | None:
        """In any repository, and in the trash too."""
        return with_token(self.reader, token) if token else None

    def find(self, session_id: SessionId | None) -> Session | None:
        """Of several work trees' sessions with one name, this one's, else the latest."""
        if session_id is None:
            return None
        if isinstance(session_id, Session):
            return next(iter(self.reader.sessions(SessionQuery(keys=[session_id.key]))), None)
        if isinstance(session_id, Address):
            return self.at(session_id)
        if session := self.at(self.scope.address(session_id)):
            return session
        if namesakes := self.sessions(name=session_id):
            return self.versions_here(namesakes[:1])[0]
        name, _, suffix = session_id.rpartition("~")
        namesakes = self.sessions(name=name) if len(suffix) == _SUFFIX_LENGTH else []
        return next((each for each in namesakes if each.token.startswith(suffix)), None)

    def existing(self, session_id: SessionId) -> Session:
        if session := self.find(session_id):
            return session
        name = session_id if isinstance(session_id, str) else session_id.name
        recent = self.sessions(origins=LISTED, limit=_MOST_SUGGESTED)
        raise missing(name, list(map(self.id_of, recent)))

    def latest(self) -> Session | None:
        """Steps go first: the user's own in this work tree, or the repository, or anybody's."""
        scope = self.scope
        authors = dict.fromkeys([scope.user] if scope.logged_in else [scope.user, None])
        for origin, author, project in product(RECORDED, authors, (scope.project.name, None)):
            if found := self.sessions(project=project, author=author, origins=[origin], limit=1):
                return found[0]
        return None

    def id_of(self, session: Session) -> str:
        if session.project == self.scope.project.name and not session.trashed_at:
            return session.name
        found = self.find(session.name)
        is_hidden = found is not None and found.key != session.key
        return f"{session.name}~{session.token[:_SUFFIX_LENGTH]}" if is_hidden else session.name

    def successor(self, session: Session) -> Session | None:
        """The newest that stands in its place in this checkout, if the store has it."""
        new = self.with_token(self.as_here(session).standing.successor)
        return new and self.versions_here([new])[0]

    def predecessors(self, session: Session) -> Iterator[Session]:
        """What it replaces, what that replaced, and so on: the nearest live ones."""
        for old in islice(reached(self.reader, session.token, later=False), _MOST_PREDECESSORS):
            if (found := self.with_token(old.token)) and not found.trashed_at:
                yield found

    def decision(self, session: Session, *, whole: bool = False) -> Decision:
        """`whole` adds what it replaces, what it rejected and its files."""
        reading = SessionReader(self.reader, session := self.as_here(session))
        first, conclusion = shown(reading.entry(session.first)), reading.conclusion()
        opening = shown(reading.opening()) if first.superseded_by else first
        conclusion = conclusion and shown(conclusion)
        is_last = conclusion and session.standing.concluded
        last = conclusion if conclusion and is_last else shown(reading.last_standing())
        successor = self._successors_end(session)
        names = self.id_of(session), *titles_of(session, first, conclusion)
        new = successor.name if successor else None
        remarks = self._other_git_branch(session), new, self.holds(session)
        brief = Decision(session, *names, opening, conclusion, last, *remarks, reasons_of(reading))
        if not whole:
            return brief
        olds = map(self._as_known_here, self._replaced_by(session.token))
        replaces = tuple(dict.fromkeys(old.name for old in olds))
        earlier = {self.id_of(old): old for old in self.predecessors(session)} if replaces else {}
        rejected = rejections.in_force(self.reader, session, earlier)
        others = earlier | ({new: it} if new and (it := self.successor(session)) else {})
        titles = {name: self._title(other) for name, other in others.items()}
        files = self.files(session)
        return replace(brief, replaces=replaces, rejected=rejected, files=files, titles=titles)

    def transcript(self, session: Session, original: bool, max_bytes: int | None) -> Transcript:
        reading, entries, size = SessionReader(self.reader, session), [], 0
        for entry in reading.entries():
            entries.append(shown(entry, original=original))
            if max_bytes and (size := size + len(msgspec.json.encode(entry))) > max_bytes:
                raise InvalidInputError(
                    f"The session is larger than the limit of {max_bytes // 2**20} MiB."
                    " Read it with resume_thinking, or with the command `thinkserver show`."
                )
        brief = self.decision(session, whole=True)
        conclusion = brief.conclusion and entries[brief.conclusion.position - session.first]
        opening = entries[brief.opening.position - session.first]
        brief = replace(brief, opening=opening, conclusion=conclusion)
        return Transcript(brief, entries, reading.branches())

    def contents(self, session: Session) -> Contents:
        thoughts = [entry.thought for entry in SessionReader(self.reader, session).entries()]
        code = self.code(session)
        whole = replace(self.links(session), thoughts=thoughts, files=self.files(session))
        origin: Origin = "thoughts" if session.source else session.origin  # a copy is not followed
        return replace(whole, lines=code.lines, removed=code.removed, origin=origin)

    def code(self, session: Session) -> Contents:
        """Of its contents, only the lines."""
        lines, removed = (self.reader.lines(session.key, removed=it) for it in (False, True))
        return Contents([], lines=lines, removed={path: it for path, it in removed.items() if it})

    def links(self, session: Session) -> Contents:
        """Its contents, less its thoughts, files and lines."""
        replaces = tuple(map(self._as_known_here, self._replaced_by(session.token)))
        new = self._successors_end(session)
        return Contents([], session.about, token=session.token, replaces=replaces, replaced_by=new)

    def files(self, session: Session) -> tuple[str, ...]:
        return self.work_tree.files_among(self.reader.mentions(session.key))

    def _title(self, session: Session) -> str:
        reading = SessionReader(self.reader, session)
        first, conclusion = shown(reading.entry(session.first)), reading.conclusion()
        return titles_of(session, first, conclusion and shown(conclusion))[0]

    def _other_git_branch(self, session: Session) -> str | None:
        branch = session.about.git_branch
        if not branch or branch in self._default_git_branches or branch == self._git_branch:
            return None
        return None if self.evidence.is_merged(session, branch) else branch

    @cached_property
    def _default_git_branches(self) -> tuple[str, ...]:
        default = checkout.default_branch(folder) if (folder := self.scope.project.folder) else None
        return (default,) if default else checkout.USUAL_DEFAULT_BRANCHES

    @cached_property
    def _git_branch(self) -> str | None:
        return checkout.head(folder).branch if (folder := self.scope.project.folder) else None

    def _replaced_by(self, token: str) -> list[LinkEnd]:
        return [link.old for link in self.reader.links(token) if link.new.token == token]

    def _successors_end(self, session: Session) -> LinkEnd | None:
        if not (token := session.standing.successor):
            return None
        if new := self.with_token(token):
            return LinkEnd(self.id_of(*self.versions_here([new])), token)
        return next((it.new for it in self.reader.links(token) if it.new.token == token), None)

    def _as_known_here(self, end: LinkEnd) -> LinkEnd:
        session = self.with_token(end.token)
        return LinkEnd(self.id_of(session), end.token) if session else end


def missing(name: str, recent: list[str]) -> InvalidInputError:
    known = ", ".join(quoted(one_line(each, 100)) for each in recent)
    others = f"Recent ones: {known}" if recent else "It has none yet"
    return InvalidInputError(f"This project has no session {quoted(name)}. {others}.")
