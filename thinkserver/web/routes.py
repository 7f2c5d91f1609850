"""From an address to a reply. This is the viewer's one way to the Journal."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from http import HTTPStatus
from importlib import resources
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.errors import InvalidInputError, StoreError
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.session import Decision, Session, Transcript
from thinkserver.thinking.projects import file_history
from thinkserver.thinking.projects.locating import from_root, stored_project
from thinkserver.thinking.projects.mentions import WorkTree
from thinkserver.thinking.projects.programs import time_limited
from thinkserver.thinking.text.wording import counted, one_line
from thinkserver.views import markdown
from thinkserver.web import addresses, home_page, pages, session_page
from thinkserver.web.addresses import Query
from thinkserver.web.pages import Content

PAGE_SIZE = 50

_ASSETS = {
    "/page.css": ("views", "text/css"),
    "/viewer.css": ("web", "text/css"),
    "/viewer.js": ("web", "text/javascript"),
    "/icon.svg": ("web", "image/svg+xml"),
}


class Projects:
    """A name is also a folder in which git would run, so only known ones are opened.

    The store knows those that have sessions in it. A new work tree has none, nor has a repository
    with a store of its own, so each project in which `ui` was started is noted in a file.
    """

    def __init__(
        self, journal: Journal, noted_in: Path, chosen_for: Callable[[Project], Journal | None]
    ) -> None:
        """`chosen_for` gives None where `journal`'s store serves the repository."""
        self.journal = journal
        self.home = journal.scope.project.name
        self._noted_in = noted_in
        self._chosen_for = chosen_for

    def note_home(self) -> None:
        if self.home not in self._noted():
            with suppress(OSError), self._noted_in.open("ab") as file:
                file.write(msgspec.json.encode(self.home) + b"\n")

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.journal.projects(), self.home, *self._noted()]))

    def journal_of(self, name: str) -> Journal:
        """`name` is one of `names`."""
        journal = self.journal
        if name != self.home:
            journal = journal.seen_by(replace(journal.scope, project=stored_project(name)))
        return self._chosen_for(journal.scope.project) or journal

    def _noted(self) -> list[str]:
        names = []
        with suppress(OSError):
            for line in self._noted_in.read_bytes().splitlines():
                with suppress(ValueError):
                    names.append(msgspec.json.decode(line, type=str))
        return names


class Reply(msgspec.Struct):
    text: str
    status: HTTPStatus = HTTPStatus.OK
    media_type: str = "text/html"
    headers: dict[str, str] = {}


class _NotFoundError(InvalidInputError):
    pass


def asset(path: str) -> Reply | None:
    if path not in _ASSETS:
        return None
    folder, media_type = _ASSETS[path]
    text = (resources.files("thinkserver") / folder / path[1:]).read_text("utf-8")
    return Reply(text, media_type=media_type)


@time_limited
def reply(
    projects: Projects,
    path: str,
    parameters: dict[str, str],
    known: str | None,
    form: dict[str, str] | None = None,
) -> Reply:
    """`known` is the version of the store that the browser shows, and `form` what it posted."""
    query, problem = Query.read(parameters)
    name, journal = query.project or projects.home, projects.journal
    query = replace(query, project=name)
    try:
        if problem:
            raise problem
        if name != projects.home and name not in projects.names():
            query = Query(projects.home)
            raise _NotFoundError(
                f"This viewer knows no project “{one_line(name, 200)}”."
                " Run `thinkserver ui` in its folder."
            )
        journal = projects.journal_of(name)
        if form is not None:
            return _correct(journal, query, form)
        # Read before the page is, so that a change in between is fetched again and not missed.
        version = f'"{quote(journal.version())}"'
        if known == version:
            return Reply("", HTTPStatus.NOT_MODIFIED)
        if path == addresses.RECORD:
            return _record(journal.transcript(_named(journal, query)))
        content = _content(projects, journal, path, query)
        return Reply(pages.page(content, query, version), headers={"ETag": version})
    except _NotFoundError as error:
        status, title, text = HTTPStatus.NOT_FOUND, "Not found", str(error)
    except InvalidInputError as error:
        status, title, text = HTTPStatus.BAD_REQUEST, "This address cannot be read", str(error)
    except StoreError as error:
        status, title = HTTPStatus.SERVICE_UNAVAILABLE, "The store cannot be read"
        text = f"`{journal.status().location}`: {error}.\n\n{error.remedy}"
    title = title if form is None else "Nothing was changed"
    return Reply(pages.page(pages.problem(title, text, query), query), status)


def _content(projects: Projects, journal: Journal, path: str, query: Query) -> Content:
    if path == addresses.SESSION:
        return _session(journal, query)
    if path == addresses.PROJECTS:
        return _projects(projects, query)
    if path == addresses.HOME:
        return _home(projects, journal, query)
    raise _NotFoundError("The viewer has no such page.")


def _home(projects: Projects, journal: Journal, query: Query) -> Content:
    has_commits = bool(journal.sessions(origins=["commit"], limit=1))
    view = home_page.View(query, has_commits)
    files = _files_meant(journal, query.file.strip()) if query.file else []
    if len(files) > 1:
        return home_page.choice_of_files(files, view)
    file = files[0] if files else None
    if query.q:
        return _results(journal, view, file)
    narrowing: dict[str, Any] = {
        "state": query.state,
        "before": query.before,
        "limit": PAGE_SIZE + 1,
    }
    narrowing |= {"origins": ["commit"]} if query.source else {}
    found = journal.decisions(file=file, whole=True, **narrowing)
    if not (found or has_commits) and query == Query(query.project):
        has_others = bool(projects.journal.projects())
        return home_page.first_steps(query, journal.status().location, has_others=has_others)
    older = found[PAGE_SIZE - 1].session.recency if len(found) > PAGE_SIZE else None
    view.linked = _by_id(journal, (it.replaced_by for it in found))
    return home_page.listing(found[:PAGE_SIZE], view, older)


def _files_meant(journal: Journal, given: str) -> list[str]:
    """A path from the root, or else the end of one."""
    folder = journal.scope.project.folder
    if (path := from_root(given, folder)) is None:
        return [given]
    paths = WorkTree(folder).ending_in(path)
    return paths if paths and path not in paths else [path]


def _results(journal: Journal, view: home_page.View, file: str | None) -> Content:
    query, most = view.query, view.query.most or PAGE_SIZE
    naming = None if file is None else {it.session.key for it in journal.decisions(file=file)}

    def fits(session: Session) -> bool:
        return (
            query.state in (None, session.state)
            and (naming is None or session.key in naming)
            and (session.origin == "commit" or not query.source)
        )

    is_narrowed = query.state or query.file or query.source
    hits = journal.search(query.q or "", most + 1, among=fits if is_narrowed else None)
    view.linked = _by_id(journal, (hit.decision.replaced_by for hit in hits))
    return home_page.results(hits[:most], view, is_cut=len(hits) > most)


def _projects(projects: Projects, query: Query) -> Content:
    """Work trees that show the same list share a row, which counts what that list holds."""
    rows: dict[object, tuple[list[str], str]] = {}
    for name in dict.fromkeys([query.project or projects.home, *projects.names()]):
        try:
            sessions = projects.journal_of(name).sessions()
        except StoreError:
            rows[name] = [name], "its store cannot be read"
            continue
        if sessions or name in (query.project, projects.home):
            same = frozenset(it.token for it in sessions) or name
            rows.setdefault(same, ([], counted(len(sessions), "session")))[0].append(name)
    return pages.projects(rows.values())


def _session(journal: Journal, query: Query) -> Content:
    transcript = journal.transcript(_named(journal, query))
    decision = transcript.decision
    linked = _by_id(journal, (*decision.replaces, decision.replaced_by))
    folder = journal.scope.project.folder
    histories = file_history.histories_of(transcript.session, decision.files, folder)
    with journal.look() as lookup:
        lines = lookup.evidence.surviving(transcript.session)
    return session_page.content(transcript, query, linked, histories, lines)


def _correct(journal: Journal, query: Query, form: dict[str, str]) -> Reply:
    session = _named(journal, query)
    if form.get("session") != session.token:
        raise InvalidInputError("Another session has taken this one's name. Load the page again.")
    match form.get("do"):
        case "conclude":
            journal.conclude(session, form.get("text", "").replace("\r\n", "\n"))
        case "retire":
            journal.retire(session)
        case "reinstate":
            journal.reinstate(session)
        case _:
            raise InvalidInputError("The viewer has no such action.")
    return Reply("", HTTPStatus.SEE_OTHER, headers={"Location": query.address(addresses.SESSION)})


def _named(journal: Journal, query: Query) -> Session:
    if not query.id:
        raise _NotFoundError("The address names no session.")
    if session := journal.session(query.id):
        return session
    name = one_line(query.id, 200)
    if journal.sessions(trashed=True, name=query.id, limit=1):
        raise _NotFoundError(f"“{name}” is in the trash. `thinkserver restore` brings it back.")
    raise _NotFoundError(f"This project has no session “{name}”. It may have been erased.")


def _by_id(journal: Journal, ids: Iterable[str | None]) -> dict[str, Decision]:
    keys = {name: it.key for name in set(ids) if name and (it := journal.session(name))}
    found = {it.session.key: it for it in journal.decisions(keys=set(keys.values()))}
    return {name: found[key] for name, key in keys.items() if key in found}


def _record(transcript: Transcript) -> Reply:
    name = "-".join(re.findall(r"\w+", transcript.decision.title.lower()))[:60].strip("-")
    saved_as = f"attachment; filename*=UTF-8''{quote(name or 'decision')}.md"
    headers = {"Content-Disposition": saved_as}
    return Reply(markdown.render(transcript), media_type="text/markdown", headers=headers)
