"""A session inside a host's conversation: an empty frame, and the drawing that fills it."""

from thinkserver.thinking.model.session import Transcript
from thinkserver.version import __version__
from thinkserver.views import html

# A host keeps every drawing with its conversation, so each stays small.
_LIMITS = html.Limits(steps=100, characters=2000)


def frame() -> str:
    head = f"<style>\n{html.asset('page.css')}</style>"
    script = f'<script data-version="{__version__}">\n{html.asset("framed.js")}</script>'
    body = f'<main class="framed"><p class="note">Reading the session…</p></main>\n{script}'
    return html.document("thinkserver", head, body)


def drawing(transcript: Transcript) -> str:
    return html.heading(transcript) + html.reasoning(transcript, _LIMITS)
