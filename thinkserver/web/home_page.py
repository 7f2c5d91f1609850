"""The home page: a project's decisions, all of them or those that a search found."""

import re
from collections.abc import Iterable, Sequence
from typing import get_args

from msgspec.structs import replace

from thinkserver.thinking.model.session import Decision, Hit, State
from thinkserver.thinking.reading import summary
from thinkserver.thinking.text import words
from thinkserver.thinking.text.wording import counted, one_line
from thinkserver.views import captions, html
from thinkserver.views.html_text import escaped, inline, link
from thinkserver.web import pages
from thinkserver.web.addresses import SESSION, Query
from thinkserver.web.pages import Content

_OUTCOME_LENGTH = 360
_FILES_SHOWN = 3
_TABLE_RULE = re.compile(r"\|(?: ?:?-+:? ?\|)+ \|")
_FIRST_THOUGHT = """\
Add the server to your host:

```
thinkserver setup
```

Then ask your agent to think a problem through with `sequentialthinking`. Each thought appears \
here as it is recorded."""
_OTHER_PROJECTS = "\n\nOther projects have some already: choose one from the menu above."


def listing(decisions: Sequence[Decision], query: Query, older: int | None) -> Content:
    """`older` is where the next page starts, if there is one."""
    rows = [_row(decision, query) for decision in decisions]
    pages_around = [("Newest", None)] * bool(query.before) + [("Older", older)] * bool(older)
    paging = "".join(link(query.address(before=at), text, "button") for text, at in pages_around)
    nothing = "No decision fits these filters."
    nothing += " A file goes by its path from the project's root." if query.file else ""
    filters = _filters(query, {path for decision in decisions for path in decision.files})
    main = f'<h1>Decisions</h1>{filters}{_list(rows, nothing)}<p id="paging">{paging}</p>'
    return Content("Decisions", main)


def results(hits: Sequence[Hit], query: Query) -> Content:
    """Each session stands where its best hit does."""
    terms = set(words.query(query.q or "").weights)
    by_session: dict[int, list[Hit]] = {}
    for hit in hits:
        by_session.setdefault(hit.decision.session.key, []).append(hit)
    rows = [
        _row(found[0].decision, query, "".join(_hit(hit, query, terms) for hit in found))
        for found in by_session.values()
    ]
    title = f"Results for “{one_line(query.q or '', 80)}”"
    nothing = "No thought has any of these words"
    nothing += " and fits these filters." if query.state or query.file else "."
    return Content(title, f"<h1>{escaped(title)}</h1>{_filters(query)}{_list(rows, nothing)}")


def first_steps(*, has_other_projects: bool) -> Content:
    advice = _FIRST_THOUGHT + _OTHER_PROJECTS * has_other_projects
    return pages.message("No thoughts in this project yet", advice)


def _filters(query: Query, files: Iterable[str] = ()) -> str:
    first_page = replace(query, before=None)
    tabs = "".join(
        f'<a href="{escaped(first_page.address(state=state))}"'
        + (' aria-current="true"' if state == query.state else "")
        + f">{(state or 'all').capitalize()}</a>"
        for state in (None, *get_args(State))
    )
    by_file = pages.form(first_page, "file", "Filter by file or folder", sorted(files))
    return f'<div id="filters"><nav aria-label="State">{tabs}</nav>{by_file}</div>'


def _list(rows: list[str], nothing: str) -> str:
    if not rows:
        return f'<p class="empty note">{nothing}</p>'
    return '<ol id="decisions">{}</ol>'.format("".join(rows))


def _row(decision: Decision, query: Query, hits: str = "") -> str:
    session, state = decision.session, decision.session.state
    address = escaped(query.fresh(SESSION, id=decision.id))
    title = f'<a class="lead" href="{address}" dir="auto">{inline(decision.title)}</a>'
    badge = "" if state == "concluded" else html.state_chip(decision)
    files = [link(query.fresh(file=path), path, "file") for path in decision.files[:_FILES_SHOWN]]
    if (more := len(decision.files) - _FILES_SHOWN) > 0:
        files.append(counted(more, "more file"))
    return (
        f'<li id="s{session.key}" class="row {state}" data-recency="{session.recency}">'
        f"<h2>{title} {badge}</h2>{_outcome(decision)}{html.facts(session, *files)}"
        + (f'<ul class="hits">{hits}</ul>' if hits else "")
        + "</li>"
    )


def _outcome(decision: Decision) -> str:
    mark = "" if decision.session.standing.concluded else summary.conclusion_mark(decision)
    said = summary.without_own_mark((decision.conclusion or decision.last).thought.text)
    text = captions.gist(said, _OUTCOME_LENGTH)
    return f'<p class="outcome" dir="auto">{mark and f"<b>{mark}</b> "}{inline(text)}</p>'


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
        for piece in re.split(r"([\s!-/:-@\[-^`{-~]+)", excerpt)
    )
