"""Read recorded reasoning from Python. These results are public, and the journal's own are not."""

import os
from collections.abc import Iterable
from typing import Any, Literal

import msgspec

from thinkserver import app
from thinkserver.api.options import PathLike, options_for
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.session import Decision, Entry
from thinkserver.thinking.model.thought import MAX_NUMBER
from thinkserver.thinking.projects.locating import from_root
from thinkserver.thinking.reading import summary
from thinkserver.thinking.recall.lines import LINE_LENGTH
from thinkserver.thinking.recall.moment import Moment


class SessionSummary(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    title: str
    conclusion: str | None
    state: Literal["concluded", "unfinished", "replaced", "retired"]
    author: str | None
    updated_at: str
    """In ISO 8601."""


class RecordedThought(msgspec.Struct, frozen=True, kw_only=True):
    position: int
    """Counts from 1, in the order of recording. `revises` and `superseded_by` are positions too."""
    text: str
    branch: str | None
    """None on the main line."""
    revises: int | None
    superseded_by: int | None
    author: str | None
    timestamp: str


class SessionTranscript(SessionSummary, frozen=True, kw_only=True):
    thoughts: tuple[RecordedThought, ...]


class RecalledDecision(SessionSummary, frozen=True, kw_only=True):
    line: str
    """As a hook would give it to the model, in at most 400 characters."""


class SearchHit(msgspec.Struct, frozen=True, kw_only=True):
    session: str
    """Its name."""
    position: int
    text: str
    excerpt: str
    """The part of `text` around the words that matched."""
    stands: bool
    """False if the thought was superseded, or lies on a rejected branch."""


class JournalReader:
    """Made by `Server.journal` or `open_journal`. Its calls block, and threads may share it.

    They raise ValueError for an unknown session, and `StoreError` if the store cannot be used.
    """

    def __init__(self, journal: Journal, *, owns_store: bool) -> None:
        self._journal = journal
        self._owns_store = owns_store

    def __enter__(self) -> "JournalReader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def sessions(self, limit: int | None = None) -> list[SessionSummary]:
        """The latest first."""
        found = self._journal.decisions(limit=limit if limit is None else _positive("limit", limit))
        return [SessionSummary(**_summary(decision.id, decision)) for decision in found]

    def transcript(self, name: str) -> SessionTranscript:
        whole = self._journal.transcript(name)
        thoughts = tuple(map(_recorded, whole.entries))
        return SessionTranscript(**_summary(name, whole.decision), thoughts=thoughts)

    def resume(self, name: str | None = None, max_chars: int = 8000) -> str:
        """What `resume_thinking` gives a model, by default for the latest session."""
        budget = _positive("max_chars", max_chars)
        if (wanted := self._journal.latest() if name is None else name) is None:
            return "This project has no recorded thoughts yet."
        return self._journal.resume(wanted, budget)

    def search(self, query: str, session: str | None = None, limit: int = 10) -> list[SearchHit]:
        """The best match first."""
        return [
            SearchHit(
                session=hit.decision.id,
                position=hit.entry.position,
                text=hit.entry.thought.text,
                excerpt=hit.excerpt,
                stands=not (hit.rejected or hit.entry.superseded_by),
            )
            for hit in self._journal.search(query, _positive("limit", limit), session)
        ]

    def recall(
        self, text: str, *, files: Iterable[str | os.PathLike[str]] = ()
    ) -> list[RecalledDecision]:
        """The decisions that bear on a prompt, or on files. In doubt there is none."""
        if isinstance(files, str):
            raise TypeError("files is a list of paths")
        root = self._journal.scope.project.folder
        paths = tuple(filter(None, (from_root(os.fspath(file), root) for file in files)))
        return [
            RecalledDecision(**_summary(it.id, it), line=summary.line(it, LINE_LENGTH))
            for it in self._journal.recall(Moment("prompt", text, files=paths)).decisions
        ]

    def briefing(self) -> str:
        """The latest decisions and unfinished sessions, for the start of a conversation, or ""."""
        return self._journal.recall(Moment("start")).text

    def close(self) -> None:
        """Release the store now, unless it is a server's."""
        if self._owns_store:
            self._journal.close()


def open_journal(
    *,
    storage_dir: PathLike | None = None,
    store: str | None = None,
    project: PathLike | None = None,
) -> JournalReader:
    """Read the store in the folder `storage_dir`, or at the URL `store`. It creates no file."""
    if storage_dir is None and store is None:
        raise TypeError("Give storage_dir or store; the command uses ~/.mcp_sequential_thinking")
    options = options_for(storage_dir, store, project, toolsets=())
    return JournalReader(app.journal_for(options), owns_store=True)


def _summary(name: str, read: Decision) -> dict[str, Any]:
    session = read.session
    return {
        "name": name,
        "title": read.title,
        "conclusion": read.conclusion.thought.text if read.conclusion else None,
        "state": session.state,
        "author": session.about.author,
        "updated_at": session.updated_at,
    }


def _recorded(entry: Entry) -> RecordedThought:
    return RecordedThought(
        position=entry.position,
        text=entry.thought.text,
        branch=entry.thought.branch,
        revises=entry.revises,
        superseded_by=entry.superseded_by,
        author=entry.thought.author,
        timestamp=entry.thought.timestamp,
    )


def _positive(name: str, number: int) -> int:
    if not 1 <= number <= MAX_NUMBER:
        raise ValueError(f"{name} must be from 1 to {MAX_NUMBER}")
    return number
