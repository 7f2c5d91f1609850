"""A session's page: the stand-alone one, with links to the rest of the store, and corrections."""

from collections.abc import Mapping, Sequence

from thinkserver.thinking.model.session import Decision, Session, Surviving, Transcript
from thinkserver.thinking.projects.file_history import FileHistory
from thinkserver.thinking.reading import summary
from thinkserver.views import html
from thinkserver.views.html import escaped, inline, link
from thinkserver.web import pages
from thinkserver.web.addresses import RECORD, SESSION, Query
from thinkserver.web.pages import Content


def content(
    transcript: Transcript,
    query: Query,
    linked: Mapping[str, Decision],
    histories: Sequence[FileHistory],
    lines: Surviving | None,
) -> Content:
    """`linked` holds what it replaces and was replaced by, under the ids that it has for them."""
    decision = transcript.decision
    sessions = {name: pages.session_link(other, query) for name, other in linked.items()}
    files = {
        it.path: f"{link(query.fresh(file=it.path), it.path, 'file')} {escaped(it.in_words())}"
        for it in histories
    }
    record = escaped(query.address(RECORD))
    actions = (
        f'<p class="actions"><button class="button" data-copy="{record}">Copy as Markdown</button>'
        f'<a class="button" href="{record}" download>Save as Markdown</a></p>'
    )
    memory = f'<div id="memory">{_use(decision, lines)}{_corrections(decision, query)}</div>'
    main = html.heading(transcript, sessions, actions)
    main += html.reasoning(transcript, files=files, after_summary=memory)
    reminder = (
        f'<p><a href="#top" dir="auto">{inline(decision.title)}</a>{html.state_chip(decision)}</p>'
        f"{pages.replacement(decision, query, linked)}{pages.outcome(decision)}"
    )
    return Content(decision.title, main, reminder)


def _use(decision: Decision, lines: Surviving | None) -> str:
    """Where it came from, what is left of its code, and what agents hear of it."""
    session, branch = decision.session, decision.session.about.git_branch
    return html.small_print(
        _source(session),
        summary.surviving(lines) if lines else None,
        None if decision.holds else summary.NOT_HERE.capitalize(),
        f"On git branch {escaped(branch)}" if branch and not session.about.commit else None,
        f"Last recalled to an agent {html.time(session.recalled_at)}"
        if session.recalled_at
        else "No recall to an agent on record",
    )


def _source(session: Session) -> str | None:
    name = f'<span class="file">{escaped(session.name)}</span>'
    if session.origin == "commit":
        return f"Read from the commit {name}"
    is_record = session.origin == "record"
    return f"Read from the decision record {name}" if is_record else None


def _corrections(decision: Decision, query: Query) -> str:
    session = decision.session

    def form(action: str, done: str, fields: str) -> str:
        return (
            f'<form method="post" action="{escaped(query.address(SESSION))}" data-done="{done}">'
            f'<input type="hidden" name="session" value="{escaped(session.token)}">'
            f'<input type="hidden" name="do" value="{action}">{fields}</form>'
        )

    old = decision.conclusion if session.standing.concluded else None
    text = "\n".join(map(escaped, old.thought.text.splitlines())) if old else ""
    editor = (
        f'<textarea name="text" rows="5" required dir="auto" aria-label="Conclusion">{text}'
        '</textarea><button class="button">Save the conclusion</button>'
        ' <span class="note">It is added as a step in your name. The earlier steps stay.</span>'
    )
    action, label, done = (
        ("reinstate", "Undo retirement", "It is no longer retired.")
        if session.about.retirement
        else ("retire", "Retire", "Retired. Agents are no longer told of it unasked.")
    )
    return (
        f'<details><summary class="button">{"Correct the" if old else "Write a"} conclusion'
        f"</summary>{form('conclude', 'The conclusion is saved.', editor)}</details>"
        + form(action, done, f'<button class="button">{label}</button>')
    )
