"""Each of the project's sessions as a Markdown resource, for a person to attach in a host."""

from urllib.parse import quote

import msgspec

from thinkserver.protocol.catalog import Listed, Resource
from thinkserver.thinking.thinker import Thinker
from thinkserver.thinking.wording import counted
from thinkserver.toolsets.workspace import Workspace

_TEMPLATE = "thinkserver://sessions/{name}"
_PAGE_SIZE = 50
_MOST_COMPLETIONS = 1000


class _Variables(msgspec.Struct):
    name: str


def uri_of(name: str) -> str:
    return _TEMPLATE.format(name=quote(name, safe=""))


def resource(workspace: Workspace) -> Resource:
    store, project = workspace.journal.store, workspace.journal.project

    def page(cursor: str | None, _: object) -> tuple[list[Listed], str | None]:
        from thinkserver.thinking.resume import describe

        if cursor is not None and not (cursor.isdecimal() and len(cursor) < 19):
            raise ValueError(cursor)
        with store.transaction("read"):
            found = store.sessions(project, before=int(cursor or 0) or None, limit=_PAGE_SIZE + 1)
            listed = [
                Listed(
                    uri_of(s.name), s.name, f"{counted(s.count, 'thought')} · {describe(store, s)}"
                )
                for s in found[:_PAGE_SIZE]
            ]
        return listed, str(found[_PAGE_SIZE - 1].recency) if len(found) > _PAGE_SIZE else None

    def names_starting(prefix: str, _: object) -> list[str]:
        return [s.name for s in store.sessions(project, prefix=prefix, limit=_MOST_COMPLETIONS)]

    return Resource(
        _TEMPLATE,
        "Thinking session",
        "A session's reasoning as a decision record",
        workspace.handler(_read, _Variables),
        "text/markdown",
        {"name": names_starting},
        page,
    )


def _read(variables: _Variables, thinker: Thinker) -> str | None:
    from thinkserver.views import markdown

    session = thinker.journal.session(thinker.resolve(variables.name))
    return markdown.render(thinker.journal.store.transcript(session)) if session else None
