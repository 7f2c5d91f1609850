"""The home page: a project's decisions, all of them or those that a search found."""

import re
from collections.abc import Iterable, Sequence
from typing import get_args

from thinkserver.thinking.model.session import Decision, Hit, State
from thinkserver.thinking.reading import summary
from thinkserver.thinking.text import words
from thinkserver.thinking.text.wording import counted, one_line
from thinkserver.views import html
from thinkserver.views.html import escaped, inline, link
from thinkserver.web import pages
from thinkserver.web.addresses import HOME, SESSION, Query
from thinkserver.web.listing import Listing

_FILES_SHOWN = 3
_TABLE_RULE = re.compile(r"\|(?: ?:?-+:? ?\|)+ \|")
# A name whose signs belong to it, as C++, C# and .NET, or a run without ASCII punctuation.
_WORD = re.compile(
    r"(\b[A-Za-z](?:\+\+|#(?![A-Za-z]))"
    r"|(?:\.NET|(?<!\w)\.[Nn]et|(?:(?<=\basp)|(?<=\bvb))\.net)(?![A-Za-z])"
    r"|[^\s!-/:-@\[-^`{-~]+)"
)


def content(listing: Listing, query: Query) -> pages.Content:
    if listing.choices:
        choices = (link(query.address(file=it), it, "button") for it in listing.choices)
        return pages.message("Several files or folders have that name", "", *choices)
    found, end = listing.page()
    usual = "All but commits" if listing.hides_commits else "Any source"
    filters = _tabs(query, "state", "All", get_args(State))
    filters += _tabs(query, "source", usual, listing.sources) if listing.sources[1:] else ""
    files = sorted({path for decision, _ in found for path in decision.files})
    filters += pages.form(query, "file", "Filter by file or folder", files)
    title = f"Results for “{one_line(query.q, 80)}”" if query.q else "Decisions"
    main = f'<h1>{escaped(title)}</h1><div id="filters">{filters}</div>'
    if listing.lacks_line:
        main += html.small_print("No decision is known for that line, so the whole file counts.")
    rows = "".join(_row(decision, hits, query) for decision, hits in found)
    main += f'<ol id="decisions">{rows}</ol>' if rows else _nothing(query)
    first, further = ("Best", "Next") if query.q else ("Newest", "Older")
    paging = link(query.address(before=None), first, "button") if query.before else ""
    paging += link(query.address(before=end), further, "button") if end else ""
    return pages.Content(title, f'{main}<p id="paging">{paging}</p>')


def _tabs(query: Query, field: str, unfiltered: str, values: Iterable[str]) -> str:
    links = "".join(
        f'<a href="{escaped(query.address(HOME, before=None, **{field: value}))}"'
        + (' aria-current="true"' if value == getattr(query, field) else "")
        + f">{value.capitalize() if value else unfiltered}</a>"
        for value in (None, *values)
    )
    return f'<nav aria-label="{field.capitalize()}">{links}</nav>'


def _nothing(query: Query) -> str:
    text = "No thought has any of these words." if query.q else "No decision is here."
    if query.state or query.file or query.source:
        text = f"No decision fits. {link(query.fresh(q=query.q), 'Clear the filters')}"
    return f'<p class="empty note">{text}</p>'


def _row(decision: Decision, hits: Sequence[Hit], query: Query) -> str:
    session, address = decision.session, query.fresh(SESSION, id=decision.id)
    title = f'<a class="lead" href="{escaped(address)}" dir="auto">{inline(decision.title)}</a>'
    badge = html.state_chips(decision) if summary.caveat(decision) else ""
    files = [link(query.fresh(file=path), path, "file") for path in decision.files[:_FILES_SHOWN]]
    if (more := len(decision.files) - _FILES_SHOWN) > 0:
        files.append(counted(more, "more file"))
    terms = set(words.query(query.q or "").weights)
    items = "".join(_hit(hit, address, terms) for hit in hits)
    return (
        f'<li id="s{session.key}" class="row {session.state}" data-recency="{session.recency}">'
        f"<h2>{title} {badge}</h2>{pages.outcome(decision, query)}{html.facts(session, *files)}"
        f'<ul class="hits">{items}</ul></li>'
    )


def _hit(hit: Hit, address: str, terms: set[str]) -> str:
    """With the words that matched highlighted, in whatever form they stand there."""
    entry, notes = hit.entry, [f"#{hit.entry.position}"]
    notes += [f"superseded by #{entry.superseded_by}"] if entry.superseded_by else []
    notes += ["on a rejected branch"] if hit.rejected else []
    marked = "".join(
        f"<mark>{escaped(piece)}</mark>"
        if terms.intersection(words.document(piece).split())
        else escaped(piece)
        for piece in _WORD.split(_TABLE_RULE.sub("", hit.excerpt))
    )
    return (
        f'<li><a href="{escaped(address)}#t{entry.position}">'
        f'<span class="caption">{" · ".join(notes)}</span> <bdi>{marked}</bdi></a></li>'
    )
