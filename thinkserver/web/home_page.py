"""The home page: a project's decisions, all of them or those that a search found."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import get_args

import msgspec

from thinkserver.thinking.model.session import Decision, Hit, State
from thinkserver.thinking.text import words
from thinkserver.thinking.text.wording import counted, one_line
from thinkserver.views import html
from thinkserver.views.html import escaped, inline, link
from thinkserver.web import pages
from thinkserver.web.addresses import HOME, MOST_HITS, PROJECTS, SESSION, Query
from thinkserver.web.pages import Content

_FILES_SHOWN = 3
_TABLE_RULE = re.compile(r"\|(?: ?:?-+:? ?\|)+ \|")
# A name whose signs belong to it, as C++, C# and .NET, or a run without ASCII punctuation.
_WORD = re.compile(
    r"(\b[A-Za-z](?:\+\+|#(?![A-Za-z]))"
    r"|(?:\.NET|(?<!\w)\.[Nn]et|(?:(?<=\basp)|(?<=\bvb))\.net)(?![A-Za-z])"
    r"|[^\s!-/:-@\[-^`{-~]+)"
)
_FIRST_THOUGHT = """\
Add the server to your host:

```
thinkserver setup
```

Then ask your agent to think a problem through with `sequentialthinking`. Each thought appears \
here as it is recorded."""


class View(msgspec.Struct):
    query: Query
    has_commits: bool
    linked: Mapping[str, Decision] = {}
    """What replaces the listed decisions, by id."""


def listing(decisions: Sequence[Decision], view: View, older: int | None) -> Content:
    """`older` is where the next page starts, if there is one."""
    query, rows = view.query, [_row(decision, view) for decision in decisions]
    paging = link(query.address(before=None), "Newest", "button") if query.before else ""
    paging += link(query.address(before=older), "Older", "button") if older else ""
    filters = _filters(view, {path for decision in decisions for path in decision.files})
    nothing = "No decision fits these filters." if _is_filtered(query) else "No decision is here."
    main = f'<h1>Decisions</h1>{filters}{_list(rows, nothing, query)}<p id="paging">{paging}</p>'
    return Content("Decisions", main)


def results(hits: Sequence[Hit], view: View, *, is_cut: bool) -> Content:
    """Each session stands where its best hit does."""
    query = view.query
    terms = set(words.query(query.q or "").weights)
    by_session: dict[int, list[Hit]] = {}
    for hit in hits:
        by_session.setdefault(hit.decision.session.key, []).append(hit)
    rows = [
        _row(found[0].decision, view, "".join(_hit(hit, query, terms) for hit in found))
        for found in by_session.values()
    ]
    title = f"Results for “{one_line(query.q or '', 80)}”"
    nothing = "No thought has any of these words"
    nothing += " and fits these filters." if _is_filtered(query) else "."
    main = f"<h1>{escaped(title)}</h1>{_filters(view)}{_list(rows, nothing, query)}"
    if is_cut:
        more = f"{query.address(most=min(2 * len(hits), MOST_HITS))}#s{list(by_session)[-1]}"
        way_on = link(more, "Show more", "button") if len(hits) < MOST_HITS else "Add a word."
        main += f'<p id="paging">More thoughts match than these {len(hits):,}. {way_on}</p>'
    return Content(title, main)


def choice_of_files(paths: Sequence[str], view: View) -> Content:
    title = "Several files have that name"
    links = (link(view.query.address(file=path), path, "lead file") for path in sorted(paths))
    rows = [f'<li class="row">{each}</li>' for each in links]
    return Content(title, f"<h1>{title}</h1>{_filters(view)}{_list(rows, '', view.query)}")


def first_steps(query: Query, store: str, *, has_others: bool) -> Content:
    text = f"The store `{store}` has none for `{query.project}`. {_FIRST_THOUGHT}"
    others = link(query.fresh(PROJECTS), "Other projects have some", "button") if has_others else ""
    return pages.message("No thoughts in this project yet", text, others)


def _is_filtered(query: Query) -> bool:
    return bool(query.state or query.file or query.source)


def _filters(view: View, files: Iterable[str] = ()) -> str:
    query = view.query.first_page()

    def tabs(field: str, choices: Mapping[str | None, str]) -> str:
        links = "".join(
            f'<a href="{escaped(query.address(HOME, **{field: value}))}"'
            + (' aria-current="true"' if value == getattr(query, field) else "")
            + f">{text}</a>"
            for value, text in choices.items()
        )
        return f'<nav aria-label="{field.capitalize()}">{links}</nav>'

    parts = tabs("state", {None: "All"} | {it: it.capitalize() for it in get_args(State)})
    if view.has_commits or query.source:
        usual = "Any source" if query.q or query.file else "Sessions"
        parts += tabs("source", {None: usual, "commits": "Commits"})
    by_file = pages.form(query, "file", "Filter by file or folder", sorted(files))
    return f'<div id="filters">{parts}{by_file}</div>'


def _list(rows: list[str], nothing: str, query: Query) -> str:
    if not rows:
        way_out = link(query.fresh(q=query.q), "Clear the filters") if _is_filtered(query) else ""
        return f'<p class="empty note">{nothing} {way_out}</p>'
    return '<ol id="decisions">{}</ol>'.format("".join(rows))


def _row(decision: Decision, view: View, hits: str = "") -> str:
    query, session, state = view.query, decision.session, decision.session.state
    address = escaped(query.fresh(SESSION, id=decision.id))
    title = f'<a class="lead" href="{address}" dir="auto">{inline(decision.title)}</a>'
    badge = "" if state == "concluded" else html.state_chip(decision)
    files = [link(query.fresh(file=path), path, "file") for path in decision.files[:_FILES_SHOWN]]
    if (more := len(decision.files) - _FILES_SHOWN) > 0:
        files.append(counted(more, "more file"))
    return (
        f'<li id="s{session.key}" class="row {state}" data-recency="{session.recency}">'
        f"<h2>{title} {badge}</h2>{pages.replacement(decision, query, view.linked)}"
        f"{pages.outcome(decision)}{html.facts(session, *files)}"
        + (f'<ul class="hits">{hits}</ul>' if hits else "")
        + "</li>"
    )


def _hit(hit: Hit, query: Query, terms: set[str]) -> str:
    entry = hit.entry
    address = f"{query.fresh(SESSION, id=hit.decision.id)}#t{entry.position}"
    notes = [f"#{entry.position}"]
    notes += [f"superseded by #{entry.superseded_by}"] if entry.superseded_by else []
    notes += ["on a rejected branch"] if hit.rejected else []
    return (
        f'<li><a href="{escaped(address)}"><span class="caption">{" · ".join(notes)}</span>'
        f" <bdi>{_marked(_TABLE_RULE.sub('', hit.excerpt), terms)}</bdi></a></li>"
    )


def _marked(excerpt: str, terms: set[str]) -> str:
    """With the words that matched highlighted, in whatever form they stand there."""
    return "".join(
        f"<mark>{escaped(piece)}</mark>"
        if terms.intersection(words.document(piece).split())
        else escaped(piece)
        for piece in _WORD.split(excerpt)
    )
