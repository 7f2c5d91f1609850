"""What every page of the viewer has. Each text is escaped as it is put in."""

import re
from collections.abc import Iterable
from pathlib import PurePath

import msgspec

from thinkserver.thinking.model.session import Decision
from thinkserver.thinking.reading import summary
from thinkserver.views import html
from thinkserver.views.html import escaped, inline, link, prose
from thinkserver.web.addresses import PROJECTS, SESSION, Query

BACK = "Back to the decisions"

_OUTCOME_LENGTH = 360
_MARK = re.compile(r"(?:^|(?<= · ))[A-Z][a-z ]+:")
_HEAD = """<link rel="icon" href="/icon.svg">
<link rel="stylesheet" href="/page.css">
<link rel="stylesheet" href="/viewer.css">
<script type="module" src="/viewer.js"></script>"""


class Content(msgspec.Struct, frozen=True):
    title: str
    main: str
    reminder: str = ""
    """Stays under the bar once the heading has scrolled away."""


def page(content: Content, query: Query, version: str = "") -> str:
    project = short_name(query.project or "")
    body = f"""<header id="bar"><div>
<a id="home" href="{escaped(query.fresh())}" aria-label="All decisions">\
<img src="/icon.svg" width="20" height="20" alt=""><span>thinkserver</span></a>
<a id="project" class="button" href="{escaped(query.fresh(PROJECTS))}" title="Switch project">\
{escaped(project)}</a>
{form(query, "q", "Search thoughts")}
</div><aside id="reminder">{content.reminder}</aside></header>
<main data-version="{escaped(version)}">
{content.main}
</main>
<div id="status" role="status"><p id="news"></p><p id="warning"></p></div>"""
    return html.document(f"{content.title} · {project}", _HEAD, body)


def form(query: Query, field: str, label: str, suggestions: Iterable[str] = ()) -> str:
    """Asks for one field of the query, and keeps the other filters."""
    kept = msgspec.structs.replace(query, id=None, before=None).parameters()
    value = kept.pop(field, "")
    hidden = "".join(
        f'<input type="hidden" name="{name}" value="{escaped(held)}">'
        for name, held in kept.items()
    )
    options = "".join(f'<option value="{escaped(each)}"></option>' for each in suggestions)
    choices = options and f'<datalist id="{field}-choices">{options}</datalist>'
    return (
        f'<form action="{Query().address()}" role="search" aria-label="{label}"'
        f' autocomplete="off">{hidden}'
        f'<input type="search" name="{field}" value="{escaped(value)}" placeholder="{label}"'
        f' aria-label="{label}" spellcheck="false" list="{field}-choices">{choices}</form>'
    )


def message(title: str, text: str, *links: str) -> Content:
    ways = f'<p class="actions">{"".join(links)}</p>'
    return Content(title, f'<div class="empty"><h1>{escaped(title)}</h1>{prose(text)}{ways}</div>')


def refusal(title: str, text: str) -> str:
    """A page that reveals and needs nothing of the store."""
    main = message(title, text, link("/", BACK, "button")).main
    return html.document(title, _HEAD, f"<main>{main}</main>")


def locked() -> str:
    advice = (
        "Run `thinkserver ui`, or open the address that it printed. That is needed once after each"
        " start of the viewer. This page then goes on by itself."
    )
    main = message(title := "This browser is not let in yet", advice).main
    return html.document(title, _HEAD, f'<main id="locked">{main}</main>')


def session_links(decision: Decision, query: Query) -> html.Markup:
    return {it: link(query.fresh(SESSION, id=it), title) for it, title in decision.titles.items()}


def outcome(decision: Decision, query: Query) -> str:
    """What replaced it, and its summary as the commands give it."""
    said = _MARK.sub(r"<b>\g<0></b>", inline(summary.outcome(decision, _OUTCOME_LENGTH)))
    new = decision.replaced_by
    name = new and session_links(decision, query).get(new, escaped(new))
    successor = f'<p class="successor">Replaced by {name}</p>' if name else ""
    return f'{successor}<p class="outcome" dir="auto">{said}</p>'


def short_name(project: str) -> str:
    return PurePath(project).name or project
