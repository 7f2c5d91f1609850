"""A session's page: the stand-alone one, with links to the rest of the store, and corrections."""

from html import escape

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.session import Decision, Session
from thinkserver.thinking.projects.file_history import histories_of
from thinkserver.thinking.reading import summary
from thinkserver.views import html
from thinkserver.views.html import escaped, inline, link
from thinkserver.web import pages
from thinkserver.web.addresses import RECORD, SESSION, Query

_CONFLICT = (
    '<p class="notice open" role="alert">Not saved: the conclusion changed while you wrote.'
    " Read the new one above. To put yours in its place, save again.</p>"
)


def content(journal: Journal, session: Session, query: Query, draft: str = "") -> pages.Content:
    """A `draft` is a conclusion that was not saved, since a newer one had come."""
    transcript = journal.transcript(session)
    decision = transcript.decision
    with journal.look() as lookup:
        lines = lookup.evidence.surviving(session)
    files = {
        it.path: f"{link(query.fresh(file=it.path), it.path, 'file')} {escaped(it.in_words())}"
        for it in histories_of(session, decision.files, journal.scope.project.folder)
    }
    branch = None if session.about.commit else session.about.git_branch
    use = html.small_print(
        None if summary.caveat(decision) else "Holds in this checkout",
        summary.surviving(lines) if lines else None,
        branch and f"On git branch {escaped(branch)}",
        # Not every recall is noted, so there may have been others.
        session.recalled_at and f"Recalled to an agent {html.time(session.recalled_at)}",
    )
    record = escaped(query.address(RECORD))
    actions = (
        f'<p class="actions"><button class="button" data-copy="{record}">Copy as Markdown</button>'
        f'<a class="button" href="{record}" download>Save as Markdown</a></p>'
    )
    memory = f'<div id="memory" tabindex="-1">{use}{_corrections(decision, query, draft)}</div>'
    main = html.heading(decision, pages.session_links(decision, query), actions)
    main += html.reasoning(transcript, files, memory)
    title = f'<a href="#top" dir="auto">{inline(decision.title)}</a>{html.state_chips(decision)}'
    return pages.Content(decision.title, main, f"<p>{title}</p>{pages.outcome(decision, query)}")


def _corrections(decision: Decision, query: Query, draft: str) -> str:
    session = decision.session

    def form(action: str, done: str, fields: str) -> str:
        return (
            f'<form id="{action}" method="post" action="{escaped(query.address(SESSION))}"'
            f' data-done="{done}"><input type="hidden" name="do" value="{action}">'
            f'<input type="hidden" name="session" value="{escaped(session.token)}">{fields}</form>'
        )

    old = decision.conclusion if session.standing.concluded else None
    # It will be stored, so its tabs are not spelt out. A parser drops the first line break.
    text = "\n" + escape(draft or (old.thought.text if old else ""))
    editor = (
        f'<input type="hidden" name="seen" value="{session.standing.conclusion or 0}">'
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
        f'<details id="editor"{draft and " open"}><summary class="button">'
        f"{'Correct the' if old else 'Write a'} conclusion</summary>{draft and _CONFLICT}"
        f"{form('conclude', 'The conclusion is saved.', editor)}</details>"
        + form(action, done, f'<button class="button">{label}</button>')
    )
