"""Find sessions from where a caller stands: in its project first, then in its repository."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import msgspec

from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import Address, Decision, Session, Transcript
from thinkserver.thinking.model.store import Reader, Repository, SessionQuery
from thinkserver.thinking.projects import mentions
from thinkserver.thinking.projects.repository import repository_of
from thinkserver.thinking.reading.entries import SessionReader, shown, title_of
from thinkserver.thinking.text.wording import one_line, quoted

SessionId = str | Address
"""An id as a caller gave it, or the place of a session that is known already."""

_SUFFIX_LENGTH = 6
_MOST_SUGGESTED = 10


class Lookup:
    """A scope's view of one snapshot."""

    def __init__(self, reader: Reader, scope: Scope) -> None:
        self.reader = reader
        self.scope = scope

    @cached_property
    def repository(self) -> Repository:
        return repository_of(self.reader, self.scope.project)

    @cached_property
    def work_tree(self) -> mentions.WorkTree:
        return mentions.WorkTree(self.scope.project.folder)

    def sessions(self, **narrowing: Any) -> list[Session]:
        return self.reader.sessions(SessionQuery(within=self.repository, **narrowing))

    def at(self, address: Address | None) -> Session | None:
        if address is None:
            return None
        query = SessionQuery(project=address.project, name=address.name)
        return next(iter(self.reader.sessions(query)), None)

    def find(self, session_id: SessionId) -> Session | None:
        """Of several work trees' sessions with one name, this one's, else the latest."""
        if isinstance(session_id, Address):
            return self.at(session_id)
        here = self.at(Address(self.scope.project.name, self.scope.stored_name(session_id)))
        if session := here or next(iter(self.sessions(name=session_id)), None):
            return session
        name, _, suffix = session_id.rpartition("~")
        namesakes = self.sessions(name=name) if len(suffix) == _SUFFIX_LENGTH else []
        return next((each for each in namesakes if each.token.startswith(suffix)), None)

    def existing(self, session_id: SessionId) -> Session:
        if session := self.find(session_id):
            return session
        name = session_id.name if isinstance(session_id, Address) else session_id
        raise missing(name, list(map(self.id_of, self.sessions(limit=_MOST_SUGGESTED))))

    def latest(self) -> Session | None:
        """The user's own in this work tree, else in the repository, else anybody's."""
        scope = self.scope
        for author in dict.fromkeys([scope.user] if scope.logged_in else [scope.user, None]):
            query = SessionQuery(project=scope.project.name, author=author, limit=1)
            if found := self.reader.sessions(query) or self.sessions(author=author, limit=1):
                return found[0]
        return None

    def id_of(self, session: Session) -> str:
        if session.project == self.scope.project.name:
            return session.name
        found = self.find(session.name)
        is_hidden = found is not None and found.key != session.key
        return qualified(session) if is_hidden else session.name

    def linked(self, session: Session, session_id: str | None) -> Session | None:
        """The session that another's `replaces` or `replaced_by` names."""
        if session_id is None:
            return None
        found = self.at(Address(session.project, session_id)) or self.find(session_id)
        return found if found and found.key != session.key else None

    def replacements(self, session: Session) -> Iterator[Session]:
        """What replaced it, what replaced that, and so on."""
        passed = {session.key}
        while (new := self.linked(session, session.about.replaced_by)) and new.key not in passed:
            passed.add(new.key)
            yield (session := new)

    def decision(self, session: Session, *, with_files: bool = False) -> Decision:
        reading = SessionReader(self.reader, session)
        opening, conclusion = shown(reading.opening()), reading.conclusion()
        conclusion = conclusion and shown(conclusion)
        is_last = conclusion and conclusion.position == session.last
        last = conclusion if conclusion and is_last else shown(reading.last_standing())
        title, files = title_of(session, opening), self.files(session) if with_files else ()
        return Decision(session, self.id_of(session), title, opening, conclusion, last, files)

    def transcript(self, session: Session, original: bool, max_bytes: int | None) -> Transcript:
        reading, entries, size = SessionReader(self.reader, session), [], 0
        for entry in reading.entries():
            entries.append(shown(entry, original=original))
            if max_bytes and (size := size + len(msgspec.json.encode(entry))) > max_bytes:
                raise InvalidInputError(
                    f"The session is larger than the limit of {max_bytes // 2**20} MiB."
                    " Read it with resume_thinking, or with the command `thinkserver show`."
                )
        brief = self.decision(session, with_files=True)
        opening, conclusion = (
            it and entries[it.position - session.first] for it in (brief.opening, brief.conclusion)
        )
        branches = reading.branches()
        return Transcript(
            session, entries, branches, opening or entries[0], conclusion, brief.title, brief.files
        )

    def files(self, session: Session) -> tuple[str, ...]:
        return self.work_tree.files_among(self.reader.mentions(session.key))


def missing(name: str, recent: list[str]) -> InvalidInputError:
    known = ", ".join(quoted(one_line(each, 100)) for each in recent)
    others = f"Recent ones: {known}" if recent else "It has none yet"
    return InvalidInputError(f"This project has no session {quoted(name)}. {others}.")


def qualified(session: Session) -> str:
    """An id that means this session from every work tree."""
    return f"{session.name}~{session.token[:_SUFFIX_LENGTH]}"
