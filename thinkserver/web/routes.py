"""From an address to a reply. This is the viewer's one way to the Journal, and it only reads."""

import re
from http import HTTPStatus
from importlib import resources
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.errors import InvalidInputError, StoreError
from thinkserver.thinking.model.session import Hit, Transcript
from thinkserver.thinking.projects import file_history
from thinkserver.thinking.projects.locating import from_root, stored_project
from thinkserver.views import markdown
from thinkserver.web import addresses, home_page, pages, session_page
from thinkserver.web.addresses import Query
from thinkserver.web.pages import Content

PAGE_SIZE = 50

_HITS_TO_FILTER = 500
_ASSETS = {
    "/page.css": ("views", "text/css"),
    "/viewer.css": ("web", "text/css"),
    "/viewer.js": ("web", "text/javascript"),
    "/icon.svg": ("web", "image/svg+xml"),
}


class Reply(msgspec.Struct):
    text: str
    status: HTTPStatus = HTTPStatus.OK
    media_type: str = "text/html"
    headers: dict[str, str] = {}


def asset(path: str) -> Reply | None:
    if path not in _ASSETS:
        return None
    folder, media_type = _ASSETS[path]
    text = (resources.files("thinkserver") / folder / path[1:]).read_text("utf-8")
    return Reply(text, media_type=media_type)


def reply(journal: Journal, path: str, parameters: dict[str, str], known: str | None) -> Reply:
    """`known` is the version of the store that the browser already shows."""
    try:
        query = Query.read(parameters)
        # Read before the page is, so that a change in between is fetched again and not missed.
        version = f'"{quote(journal.version())}"'
        if known == version:
            return Reply("", HTTPStatus.NOT_MODIFIED)
        return _page(journal, path, query, version)
    except msgspec.ValidationError as error:
        content = pages.message("This address cannot be read", str(error))
        return Reply(pages.bare(content), HTTPStatus.BAD_REQUEST)
    except StoreError as error:
        content = pages.message("The store cannot be read", f"{error}\n\n{error.remedy}")
        return Reply(pages.bare(content), HTTPStatus.SERVICE_UNAVAILABLE)


def _page(journal: Journal, path: str, query: Query, version: str) -> Reply:
    projects = pages.Projects(journal.projects(), journal.scope.project.name)
    status = HTTPStatus.OK
    try:
        journal = _in_project(journal, query.project, projects)
        if path == addresses.RECORD:
            return _record(journal.transcript(query.id or ""))
        if path == addresses.SESSION:
            content = _session(journal, query)
        elif path == addresses.HOME:
            content = _home(journal, query, projects)
        else:
            raise InvalidInputError("The viewer has no such page.")
    except InvalidInputError as error:
        content, status = pages.message("Not found", str(error)), HTTPStatus.NOT_FOUND
    return Reply(pages.page(content, query, projects, version), status, headers={"ETag": version})


def _in_project(journal: Journal, name: str | None, projects: pages.Projects) -> Journal:
    if name is None or name == projects.home:
        return journal
    if name not in projects.sessions:  # a name is also a folder, in which git would run
        raise InvalidInputError("The store has no sessions of that project.")
    return journal.seen_by(replace(journal.scope, project=stored_project(name)))


def _home(journal: Journal, query: Query, projects: pages.Projects) -> Content:
    inside = query.file and from_root(query.file.strip(), journal.scope.project.folder)
    file = query.file if inside is None else inside
    if query.q:
        return home_page.results(_search(journal, query, file), query)
    found = journal.decisions(
        state=query.state, file=file, before=query.before, limit=PAGE_SIZE + 1, whole=True
    )
    if not found and query == Query(query.project):
        return home_page.first_steps(has_other_projects=bool(projects.sessions))
    older = found[PAGE_SIZE - 1].session.recency if len(found) > PAGE_SIZE else None
    return home_page.listing(found[:PAGE_SIZE], query, older)


def _search(journal: Journal, query: Query, file: str | None) -> list[Hit]:
    hits = journal.search(query.q or "", _HITS_TO_FILTER if query.state or file else PAGE_SIZE)
    if file:
        naming = {decision.session.key for decision in journal.decisions(file=file)}
        hits = [hit for hit in hits if hit.decision.session.key in naming]
    return [hit for hit in hits if query.state in (None, hit.decision.session.state)][:PAGE_SIZE]


def _session(journal: Journal, query: Query) -> Content:
    transcript = journal.transcript(query.id or "")
    session = transcript.session
    ids = filter(None, (*transcript.decision.replaces, transcript.decision.replaced_by))
    others = {name: other.key for name in ids if (other := journal.session(name))}
    linked = {name: it for name, key in others.items() for it in journal.decisions(keys=[key])}
    histories = file_history.histories_of(
        session, transcript.decision.files, journal.scope.project.folder
    )
    return session_page.content(transcript, query, linked, histories)


def _record(transcript: Transcript) -> Reply:
    name = quote(re.sub(r"[^\w-]+", "-", transcript.session.name)[:60].strip("-") or "decision")
    saved_as = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}.md"}
    return Reply(markdown.render(transcript), media_type="text/markdown", headers=saved_as)
