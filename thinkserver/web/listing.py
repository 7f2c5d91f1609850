"""The decisions that an address asks for, a page at a time."""

import re
from contextlib import suppress
from pathlib import Path

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.session import LISTED, Decision, Hit, Session
from thinkserver.thinking.model.store import WordIndex
from thinkserver.thinking.projects import git
from thinkserver.thinking.projects.locating import from_root, is_work_tree
from thinkserver.thinking.reading import why
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.search import hits
from thinkserver.web.addresses import SOURCES, Query

PAGE_SIZE = 50

Page = tuple[list[tuple[Decision, list[Hit]]], int | None]
"""Its rows, and where the next one starts."""

_LINES = re.compile(r"(?::([0-9]{1,9})(?:-([0-9]{1,9})|:[0-9]+)?:?)?\Z")


class Listing:
    def __init__(self, journal: Journal, query: Query) -> None:
        self._journal, self._query = journal, query
        self.choices: list[str] = []
        """What the file's filter may mean, if that is not clear."""
        self.lacks_line = False
        with journal.look() as lookup:
            self.sources = [it for it in SOURCES if lookup.sessions(origins=[SOURCES[it]], limit=1)]
            self._keys = self._on_file(lookup, query.file.strip()) if query.file else None
        # Commits would crowd the others out of a list that neither words nor a file narrow.
        is_mixed = "commits" in self.sources and len(self.sources) > 1
        self.hides_commits = is_mixed and not (query.q or query.file)
        usual = LISTED if self.hides_commits else tuple(SOURCES.values())
        self._origins = (SOURCES[query.source],) if query.source else usual

    def page(self) -> Page:
        if self._query.q:
            return self._journal.with_words(None, self._search)
        found = self._journal.decisions(
            keys=self._keys,
            origins=self._origins,
            state=self._query.state,
            before=self._query.before,
            limit=PAGE_SIZE + 1,
            whole=True,
        )
        older = found[PAGE_SIZE - 1].session.recency if found[PAGE_SIZE:] else None
        return [(decision, []) for decision in found[:PAGE_SIZE]], older

    def _search(self, lookup: Lookup, index: WordIndex) -> Page:
        text, start = self._query.q or "", max(self._query.before or 0, 0)
        part = slice(start, start + PAGE_SIZE + 1)
        found = hits.by_session(lookup, index, text, self._fits, part, self._journal.deadline)
        rows = [(lookup.decision(it[0].decision.session, whole=True), it) for it in found]
        return rows[:PAGE_SIZE], start + PAGE_SIZE if rows[PAGE_SIZE:] else None

    def _fits(self, session: Session) -> bool:
        is_of_kind = session.origin in self._origins and self._query.state in (None, session.state)
        return is_of_kind and (self._keys is None or session.key in self._keys)

    def _on_file(self, lookup: Lookup, given: str) -> set[int]:
        """Of `path:40`, those that wrote the line, and if none did, the file's."""
        lines = next(_LINES.finditer(given))
        path, *others = _paths_meant(given[: lines.start()], lookup.scope.project.folder)
        if others:
            self.choices = [it + lines[0] for it in (path, *others)]
            return set()
        with suppress(InvalidInputError):  # the line is blank, or past the end
            span = lines[1] and (int(lines[1]), int(lines[2] or lines[1]))
            if span and (authors := why.reasons(lookup, path, span)):
                return {it.decision.session.key for it in authors}
        self.lacks_line = bool(lines[1])
        return set(why.sessions_naming(lookup, path))


def _paths_meant(given: str, folder: Path | None) -> list[str]:
    """A file or a folder, by its path from the root or else by the end of that."""
    if (path := from_root(given, folder)) is None:
        return [given]
    files = git.files(folder) if folder and is_work_tree(folder) else None
    found = {it[:at] + path for it in files or () if (at := f"/{it}/".find(f"/{path}/")) >= 0}
    return sorted(found) if found and path not in found else [path]
