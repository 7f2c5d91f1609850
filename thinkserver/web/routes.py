"""From an address to a reply."""

import re
from http import HTTPStatus
from urllib.parse import quote

import msgspec

from thinkserver.thinking import corrections
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.errors import InvalidInputError, StoreError
from thinkserver.thinking.model.session import Session, Transcript
from thinkserver.thinking.projects import checkout
from thinkserver.thinking.projects.programs import time_limited
from thinkserver.thinking.text.wording import one_line
from thinkserver.views import markdown
from thinkserver.views.html import link
from thinkserver.web import addresses, home_page, pages, session_page
from thinkserver.web.addresses import Query
from thinkserver.web.listing import Listing
from thinkserver.web.projects import Projects


class Reply(msgspec.Struct):
    text: str
    status: HTTPStatus = HTTPStatus.OK
    media_type: str = "text/html"
    headers: dict[str, str] = {}


class _NotFoundError(InvalidInputError):
    pass


@time_limited
def reply(
    projects: Projects,
    path: str,
    parameters: dict[str, str],
    known: str | None,
    form: dict[str, str] | None = None,
) -> Reply:
    """`known` is the version that the browser shows, and `form` what it posted."""
    query, journal = Query(projects.home), projects.journal
    try:
        if (name := parameters.get("project") or projects.home) not in projects.names():
            raise _NotFoundError(
                f"This viewer knows no project “{one_line(name, 200)}”."
                " Run `thinkserver ui` in its folder."
            )
        query, journal = Query(name), projects.journal_of(name)
        for parameter in parameters.items():
            query = query.with_parameter(*parameter)
        if form is not None:
            return _correct(journal, query, form)
        # Read before the page is, so that a change in between is fetched again and not missed.
        folder = journal.scope.project.folder
        version = f'"{quote(journal.version())}-{folder and checkout.head(folder).commit}"'
        if known == version:
            return Reply("", HTTPStatus.NOT_MODIFIED)
        journal.catch_up()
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
    problem = pages.message(title, text, link(query.fresh(), pages.BACK, "button"))
    return Reply(pages.page(problem, query), status)


def _content(projects: Projects, journal: Journal, path: str, query: Query) -> pages.Content:
    if path == addresses.SESSION:
        return session_page.content(journal, _named(journal, query), query)
    if path == addresses.PROJECTS:
        return projects.switcher(query)
    if path != addresses.HOME:
        raise _NotFoundError("The viewer has no such page.")
    if (listing := Listing(journal, query)).sources:
        return home_page.content(listing, query)
    text = f"{projects.first_steps(journal.scope.project)}\n\nStore: `{journal.status().location}`"
    others = link(query.fresh(addresses.PROJECTS), "All projects", "button")
    return pages.message("No decisions in this project yet", text, others)


def _correct(journal: Journal, query: Query, form: dict[str, str]) -> Reply:
    session, text = _named(journal, query), form.get("text", "").replace("\r\n", "\n")
    if form.get("session") != session.token:
        raise InvalidInputError("Another session has taken this one's name. Load the page again.")
    match form.get("do"):
        case "conclude" if text and form.get("seen") != str(session.standing.conclusion or 0):
            content = session_page.content(journal, session, query, draft=text)
            return Reply(pages.page(content, query), HTTPStatus.CONFLICT)
        case "conclude":
            corrections.conclude(journal, session, text)
        case "retire":
            corrections.retire(journal, session)
        case "reinstate":
            corrections.reinstate(journal, session)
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


def _record(transcript: Transcript) -> Reply:
    name = "-".join(re.findall(r"\w+", transcript.decision.title.lower()))[:60].strip("-")
    saved_as = f"attachment; filename*=UTF-8''{quote(name or 'decision')}.md"
    headers = {"Content-Disposition": saved_as}
    return Reply(markdown.render(transcript), media_type="text/markdown", headers=headers)
