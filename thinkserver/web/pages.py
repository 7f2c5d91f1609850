"""What every page of the viewer has. Each text is escaped as it is put in."""

from collections.abc import Iterable, Mapping
from pathlib import PurePath

import msgspec

from thinkserver.thinking.text.wording import counted
from thinkserver.views import html
from thinkserver.views.html_text import escaped, prose
from thinkserver.web.addresses import Query

_STYLES = """<link rel="icon" href="/icon.svg">
<link rel="stylesheet" href="/page.css">
<link rel="stylesheet" href="/viewer.css">"""


class Content(msgspec.Struct, frozen=True):
    title: str
    main: str


class Projects(msgspec.Struct, frozen=True):
    """What the switcher shows."""

    sessions: Mapping[str, int]
    """How many each has."""
    home: str
    """The one that the viewer was started in."""


def page(content: Content, query: Query, projects: Projects, version: str) -> str:
    current = query.project or projects.home
    names = dict.fromkeys([projects.home, *projects.sessions])
    menu = "".join(_project(name, current, projects) for name in names)
    body = f"""<header id="bar"><div>
<a id="home" href="{escaped(query.fresh())}" aria-label="All decisions">\
<img src="/icon.svg" width="20" height="20" alt=""><span>thinkserver</span></a>
<details id="projects"><summary title="Switch project">{escaped(_short(current))}</summary>\
<ul>{menu}</ul></details>
{form(Query(query.project, q=query.q), "q", "Search thoughts")}
</div></header>
<main data-version="{escaped(version)}">
{content.main}
</main>
<p id="status" role="status"></p>"""
    head = f'{_STYLES}\n<script type="module" src="/viewer.js"></script>'
    return html.document(f"{content.title} · {_short(current)}", head, body)


def form(query: Query, field: str, label: str, suggestions: Iterable[str] = ()) -> str:
    """Asks for one field of the query, and keeps the others."""
    kept = query.parameters()
    value = kept.pop(field, "")
    hidden = "".join(
        f'<input type="hidden" name="{name}" value="{escaped(held)}">'
        for name, held in kept.items()
    )
    options = "".join(f'<option value="{escaped(each)}"></option>' for each in suggestions)
    choices = options and f'<datalist id="{field}-choices">{options}</datalist>'
    return (
        f'<form action="{Query().address()}" role="search" aria-label="{label}">{hidden}'
        f'<input type="search" name="{field}" value="{escaped(value)}" placeholder="{label}"'
        f' aria-label="{label}" spellcheck="false" list="{field}-choices">{choices}</form>'
    )


def message(title: str, text: str) -> Content:
    return Content(title, f'<div class="empty"><h2>{escaped(title)}</h2>{prose(text)}</div>')


def bare(content: Content) -> str:
    """A page that reveals and needs nothing of the store."""
    return html.document(content.title, _STYLES, f"<main>{content.main}</main>")


def locked() -> str:
    advice = (
        "Open the address that `thinkserver ui` printed, with its token. After that, this browser"
        " can open your bookmarks whenever the viewer runs on the same port."
    )
    return bare(message("This viewer needs its secret", advice))


def _project(name: str, current: str, projects: Projects) -> str:
    address = Query(None if name == projects.home else name).address()
    path = f"{name} · " if _short(name) != name else ""
    note = path + counted(projects.sessions.get(name, 0), "session")
    chosen = ' aria-current="true"' if name == current else ""
    return (
        f'<li><a href="{escaped(address)}"{chosen}>{escaped(_short(name))}'
        f'<span class="note">{escaped(note)}</span></a></li>'
    )


def _short(project: str) -> str:
    return PurePath(project).name or project
