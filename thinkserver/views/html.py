"""A session in HTML: as a page by itself, as the main part of another, or in a host's frame.

Users' text keeps its shape and can do nothing.
"""

import re
import sys
from collections.abc import Mapping
from functools import cache
from html import escape
from importlib import resources

import msgspec

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import Decision, Entry, Session, Transcript
from thinkserver.thinking.text.wording import clip, counted
from thinkserver.version import __version__
from thinkserver.views import blocks, captions, terminal
from thinkserver.views.blocks import Block, Code, Listing, Paragraph, Table
from thinkserver.views.graph import Drawing

# A browser lays out only the groups that are near the screen. page.css guesses their height.
_ROWS_IN_A_GROUP = 50
_NOTHING_FETCHED = "default-src 'none'; style-src 'unsafe-inline'"


class Limits(msgspec.Struct, frozen=True):
    steps: int = sys.maxsize
    """The latest are drawn."""
    characters: int = sys.maxsize
    """Of each text."""


Markup = Mapping[str, str]
"""From a name to the HTML that stands for it, where a page has more to offer than the name."""

_WHOLE = Limits()
# A host keeps every drawing with its conversation, so each stays small.
_FRAMED = Limits(steps=100, characters=2000)
_NONE: Markup = {}


def render(transcript: Transcript) -> str:
    """One self-contained page: no script, and nothing fetched."""
    head = (
        f'<meta http-equiv="Content-Security-Policy" content="{_NOTHING_FETCHED}">\n'
        f"<style>\n{asset('page.css')}</style>"
    )
    main = f"<main>\n{heading(transcript)}\n{reasoning(transcript)}\n</main>"
    return document(transcript.decision.title, head, main)


def frame() -> str:
    """Empty, until the host hands it a `drawing`."""
    head = f"<style>\n{asset('page.css')}</style>"
    script = f'<script data-version="{__version__}">\n{asset("framed.js")}</script>'
    body = f'<main class="framed"><p class="note">Reading the session…</p></main>\n{script}'
    return document("thinkserver", head, body)


def drawing(transcript: Transcript) -> str:
    return heading(transcript) + reasoning(transcript, _FRAMED)


@cache
def asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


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


def heading(transcript: Transcript, sessions: Markup = _NONE, actions: str = "") -> str:
    """`sessions` links those that this one names."""
    session, about = transcript.session, transcript.session.about

    def other(name: str) -> str:
        return sessions.get(name) or escaped(name)

    commit = captions.commit(about)
    more = [f"commit {escaped(commit)}"] if commit else []
    more += [f"replaces {other(old)}" for old in transcript.decision.replaces]
    new, retired = transcript.decision.replaced_by, captions.retirement(about)
    notices = [
        retired
        and f'<p class="notice retired">This decision was retired by {escaped(retired)}.</p>',
        new and f'<p class="notice replaced">This decision was replaced by {other(new)}.</p>',
    ]
    title = f'<h1 dir="auto">{inline(transcript.decision.title)}</h1>'
    line = facts(session, *more, first=state_chip(transcript.decision))
    return f"<header>{title}{line}{actions}{''.join(filter(None, notices))}</header>"


def state_chip(decision: Decision) -> str:
    """The word alone. Whoever shows it names the successor by its title."""
    return f'<span class="chip {decision.session.state}">{decision.session.state}</span>'


def time(stored: str) -> str:
    return f'<time datetime="{clock.parse(stored).isoformat()}">{clock.local(stored)[:10]}</time>'


def facts(session: Session, *more: str, first: str = "") -> str:
    """`more` and `first` are HTML."""
    by = session.about.author and f"by {escaped(session.about.author)}"
    size = counted(session.count, "thought")
    return small_print(first, time(session.updated_at), by, size, escaped(session.name), *more)


def small_print(*parts: str | None) -> str:
    """One line, of those parts that hold any HTML."""
    return '<p class="facts">{}</p>'.format(" ".join(f"<span>{it}</span>" for it in parts if it))


def reasoning(
    transcript: Transcript, limits: Limits = _WHOLE, files: Markup = _NONE, after_summary: str = ""
) -> str:
    """The problem and the conclusion, the files and branches, and the steps beside their graph."""
    drawing, entries = Drawing(transcript), transcript.entries[-limits.steps :]
    cards = {"Problem": transcript.decision.opening, "Conclusion": transcript.decision.conclusion}
    if cards["Problem"] == cards["Conclusion"]:  # as in a note, or a commit
        del cards["Problem"]
    summary = "".join(_card(title, entry, limits) for title, entry in cards.items() if entry)
    left_out = len(transcript.entries) - len(entries)
    note = f'<p class="note">{counted(left_out, "earlier step")} left out</p>' if left_out else ""
    rows = [_step(entry, transcript, drawing, limits) for entry in entries]
    steps = "".join(
        "<ol>{}</ol>".format("\n".join(rows[start : start + _ROWS_IN_A_GROUP]))
        for start in range(0, len(rows), _ROWS_IN_A_GROUP)
    )
    context = _branches(transcript, entries[0].position) + _files(transcript, files)
    return (
        f'<div id="summary">{summary}</div>{after_summary}\n<div id="context">{context}</div>\n'
        f'<section id="steps"><h2>Steps</h2>{note}{steps}</section>'
    )


def _linked(caption: str) -> str:
    """For captions of our own, in which #N is a thought."""
    return re.sub(r"#(\d+)", r'<a href="#t\1">#\1</a>', caption)


def _card(title: str, entry: Entry, limits: Limits) -> str:
    text = prose(clip(entry.thought.text, limits.characters))
    caption = _linked(f"{title} #{entry.position}")
    return f'<section id="{title.lower()}"><h2>{caption}</h2>{text}</section>'


def _files(transcript: Transcript, linked: Markup) -> str:
    names = (
        linked.get(path) or f'<span class="file">{escaped(path)}</span>'
        for path in transcript.decision.files
    )
    return _section("Files", "".join(f"<li>{name}</li>" for name in names))


def _section(title: str, items: str) -> str:
    return items and f'<section id="{title.lower()}"><h2>{title}</h2><ul>{items}</ul></section>'


def _branches(transcript: Transcript, start: int) -> str:
    items = "".join(
        f'<li class="{branch.status}"><span class="chip">{escaped(branch.name)}</span>'
        f" {_linked(captions.fate(branch, transcript.session.standing.concluded))}</li>"
        for branch in transcript.branches
        if branch.head >= start
    )
    return _section("Branches", items)


def _step(entry: Entry, transcript: Transcript, drawing: Drawing, limits: Limits) -> str:
    thought, at = entry.thought, entry.position
    classes = ["row", drawing.status(thought.branch)]
    classes += ["superseded"] if entry.superseded_by else []
    classes += ["conclusion"] if captions.is_conclusion(entry, transcript) else []
    chip = f' <span class="chip">{escaped(thought.branch)}</span>' if thought.branch else ""
    relations = _linked(" · ".join(captions.relations(entry, transcript)))
    details = "".join(
        f'<p class="detail">{escaped(clip(line, limits.characters))}</p>'
        for line in captions.details(thought, transcript)
    )
    return (
        f'<li id="t{at}" class="{" ".join(classes)}">{drawing.row(entry)}<div class="step">'
        f'<p class="caption"><a class="lead" href="#t{at}">#{at}</a>{chip} {relations}</p>'
        f"{prose(clip(thought.text, limits.characters))}{details}</div></li>"
    )


def escaped(text: str) -> str:
    """For an element's content or a quoted attribute."""
    return escape(terminal.escape(text))


def inline(text: str) -> str:
    """One line, with its inline code marked."""
    return "".join(
        f"<code>{escaped(span)}</code>" if is_code else escaped(span)
        for span, is_code in blocks.spans(text)
    )


def link(address: str, text: str, kind: str = "") -> str:
    """`address` is one of our own."""
    attributes = f'href="{escaped(address)}"' + (f' class="{kind}"' if kind else "")
    return f"<a {attributes}>{escaped(text)}</a>"


def prose(text: str) -> str:
    return f'<div class="prose" dir="auto">{_blocks(blocks.parse(text))}</div>'


def _blocks(parsed: list[Block]) -> str:
    return "".join(map(_block, parsed))


def _block(block: Block) -> str:
    match block:
        case Paragraph():
            return "<p>{}</p>".format("\n".join(map(inline, block.lines)))
        case Code():
            return '<pre dir="ltr"><code>{}</code></pre>'.format(
                "\n".join(map(escaped, block.lines))
            )
        case Table():
            header, *body = block.rows
            rows = "".join(_row("td", row, block) for row in body)
            return f"<table><thead>{_row('th', header, block)}</thead><tbody>{rows}</tbody></table>"
        case Listing(start=start):
            items = "".join(f"<li>{_blocks(item)}</li>" for item in block.items)
            return f"<ul>{items}</ul>" if start is None else f'<ol start="{start}">{items}</ol>'


def _row(tag: str, cells: list[str], table: Table) -> str:
    openings = (f'<{tag} class="right">' if right else f"<{tag}>" for right in table.right_aligned)
    pairs = zip(openings, cells, strict=True)
    return "<tr>{}</tr>".format("".join(f"{start}{inline(cell)}</{tag}>" for start, cell in pairs))
