"""Sessions for a person in a host: as Markdown to attach, and as a graph to look at."""

from functools import lru_cache
from urllib.parse import quote

import msgspec

from thinkserver.protocol.catalog import Catalog, Handler, Listed, Resource
from thinkserver.protocol.content import JsonObject
from thinkserver.protocol.context import Caller, Context
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.session import Decision
from thinkserver.thinking.reading import summary
from thinkserver.thinking.text.wording import counted
from thinkserver.toolsets.binding import Binder

MAX_SESSION_BYTES = 8 * 1024 * 1024

_TEMPLATE = "thinkserver://sessions/{name}"
_PAGE_SIZE = 50
_MOST_COMPLETIONS = 1000
APPS = "io.modelcontextprotocol/ui"
_GRAPH_URI = "ui://thinkserver/graph"
GRAPH_META: dict[str, JsonObject] = {APPS: {"ui": {"resourceUri": _GRAPH_URI}}}


class _Variables(msgspec.Struct):
    session_id: str = msgspec.field(name="name")


@lru_cache(maxsize=64)
def uri_of(name: str) -> str:
    return _TEMPLATE.format(name=quote(name, safe=""))


def resource(binder: Binder) -> Resource:
    def page(cursor: str | None, context: Context) -> tuple[list[Listed], str | None]:
        if cursor is not None and not (cursor.removeprefix("-").isdecimal() and len(cursor) < 19):
            raise ValueError(cursor)
        with binder.journal(context) as journal:
            found = journal.decisions(before=int(cursor or 0) or None, limit=_PAGE_SIZE + 1)
        following = str(found[_PAGE_SIZE - 1].session.recency) if found[_PAGE_SIZE:] else None
        return list(map(_listed, found[:_PAGE_SIZE])), following

    def names_starting(prefix: str, context: Context) -> list[str]:
        with binder.journal(context) as journal:
            return list(journal.sessions(prefix=prefix, limit=_MOST_COMPLETIONS).values())

    return Resource(
        _TEMPLATE,
        "Thinking session",
        "A session's reasoning as a decision record",
        binder.handler(_read, _Variables),
        "text/markdown",
        {"name": names_starting},
        page,
    )


def _listed(decision: Decision) -> Listed:
    about = f"{counted(decision.session.count, 'thought')} · {summary.brief(decision)}"
    return Listed(uri_of(decision.id), decision.id, about)


def _read(variables: _Variables, journal: Journal, _: Caller) -> str | None:
    from thinkserver.views import markdown

    if (session := journal.session(variables.session_id)) is None:
        return None
    return markdown.render(journal.transcript(session, max_bytes=MAX_SESSION_BYTES))


def install_graph(catalog: Catalog) -> None:
    """An MCP App: a host that can show pages draws the graph of the session that was resumed.

    The page is an empty frame that a host may cache. Each result carries its drawing in `_meta`,
    which reaches the frame and never the model.
    """

    def frame(*_: object) -> str:
        from thinkserver.views import html

        return html.frame()

    graph = Resource(
        _GRAPH_URI,
        "graph",
        "A session's steps, branches and revisions as a graph",
        Handler(frame),
        "text/html;profile=mcp-app",
        meta={"ui": {"prefersBorder": True}},
        extension=APPS,
    )
    catalog.extensions[APPS] = {}
    catalog.add(graph)
