"""A session's page: the stand-alone one, with links to the rest of the store."""

from collections.abc import Sequence

from thinkserver.thinking.model.session import Decision, Transcript
from thinkserver.thinking.projects.file_history import FileHistory
from thinkserver.views import html
from thinkserver.views.html_text import escaped, link
from thinkserver.web.addresses import RECORD, SESSION, Query
from thinkserver.web.pages import Content


def content(
    transcript: Transcript,
    query: Query,
    linked: dict[str, Decision],
    histories: Sequence[FileHistory],
) -> Content:
    """`linked` holds what it replaces and was replaced by, under the ids that it has for them."""
    sessions = {
        name: link(query.fresh(SESSION, id=other.id), other.title) for name, other in linked.items()
    }
    files = {
        it.path: f"{link(query.fresh(file=it.path), it.path, 'file')} {escaped(it.in_words())}"
        for it in histories
    }
    record = escaped(query.address(RECORD))
    actions = (
        f'<p class="actions"><button class="button" data-copy="{record}">Copy as Markdown</button>'
        f'<a class="button" href="{record}" download>Save as Markdown</a></p>'
    )
    parts = html.heading(transcript, sessions, actions), html.reasoning(transcript, files=files)
    return Content(transcript.decision.title, "\n".join(parts))
