"""A session in HTML: as a page by itself, or as the main part of another."""

import re
import sys
from functools import cache
from importlib.resources import files

import msgspec

from thinkserver.thinking.session import Entry, Transcript
from thinkserver.thinking.wording import clip, counted
from thinkserver.views import captions
from thinkserver.views.graph_svg import Drawing
from thinkserver.views.html_text import escaped, prose

_NOTHING_FETCHED = "default-src 'none'; style-src 'unsafe-inline'"


class Limits(msgspec.Struct, frozen=True):
    steps: int = sys.maxsize
    """The latest are drawn."""
    characters: int = sys.maxsize
    """Of each text."""


_WHOLE = Limits()


def render(transcript: Transcript) -> str:
    """One self-contained page: no script, and nothing fetched."""
    head = (
        f'<meta http-equiv="Content-Security-Policy" content="{_NOTHING_FETCHED}">\n'
        f"<style>\n{asset('page.css')}</style>"
    )
    main = f"<main>\n{heading(transcript)}\n{reasoning(transcript)}\n</main>"
    return document(transcript.session.name, head, main)


@cache
def asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def document(title: str, head: str, body: str) -> str:
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escaped(title)}</title>
{head}
</head>
<body>
{body}
</body>
</html>
"""


def heading(transcript: Transcript) -> str:
    name = escaped(transcript.session.name)
    return f"<header><h1>{name}</h1><p>{captions.byline(transcript)}</p></header>"


def reasoning(transcript: Transcript, limits: Limits = _WHOLE) -> str:
    """The problem and the conclusion, the branches, and the steps beside their graph."""
    drawing, entries = Drawing(transcript), transcript.entries[-limits.steps :]
    cards = {"Problem": transcript.opening, "Conclusion": transcript.conclusion}
    summary = "".join(_card(title, entry, limits) for title, entry in cards.items() if entry)
    left_out = len(transcript.entries) - len(entries)
    note = f'<p class="note">{counted(left_out, "earlier step")} left out</p>' if left_out else ""
    steps = "\n".join(_step(entry, transcript, drawing, limits) for entry in entries)
    return (
        f'<div id="summary">{summary}</div>\n{_branches(transcript, entries[0].position)}\n'
        f'<section id="steps"><h2>Steps</h2>{note}<ol>\n{steps}\n</ol></section>'
    )


def _linked(caption: str) -> str:
    """For captions of our own, in which #N is a thought."""
    return re.sub(r"#(\d+)", r'<a href="#t\1">#\1</a>', caption)


def _card(title: str, entry: Entry, limits: Limits) -> str:
    text = prose(clip(entry.thought.text, limits.characters))
    caption = _linked(f"{title} #{entry.position}")
    return f'<section id="{title.lower()}"><h2>{caption}</h2>{text}</section>'


def _branches(transcript: Transcript, start: int) -> str:
    items = "".join(
        f'<li class="{branch.status}"><span class="chip">{escaped(branch.name)}</span>'
        f" {_linked(captions.fate(branch))}</li>"
        for branch in transcript.branches
        if branch.head >= start
    )
    return f'<section id="branches"><h2>Branches</h2><ul>{items}</ul></section>' if items else ""


def _step(entry: Entry, transcript: Transcript, drawing: Drawing, limits: Limits) -> str:
    thought, at = entry.thought, entry.position
    classes = ["row", drawing.status(thought.branch)]
    classes += ["superseded"] if entry.superseded_by else []
    classes += ["conclusion"] if captions.is_conclusion(entry, transcript) else []
    chip = f' <span class="chip">{escaped(thought.branch)}</span>' if thought.branch else ""
    relations = _linked(" · ".join(captions.relations(entry, transcript)))
    details = "".join(
        f'<p class="detail">{escaped(clip(line, limits.characters))}</p>'
        for line in captions.details(thought)
    )
    return (
        f'<li id="t{at}" class="{" ".join(classes)}">{drawing.row(entry)}<div class="step">'
        f'<p class="caption"><a class="lead" href="#t{at}">#{at}</a>{chip} {relations}</p>'
        f"{prose(clip(thought.text, limits.characters))}{details}</div></li>"
    )
