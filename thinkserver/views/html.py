"""A session in HTML: as a page by itself, as the main part of another, or in a host's frame.

Users' text keeps its shape and can do nothing.
"""

import re
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from html import escape
from importlib import resources

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import Decision, Entry, Session, Transcript
from thinkserver.thinking.reading import summary
from thinkserver.thinking.text.wording import clip, counted
from thinkserver.version import __version__
from thinkserver.views import blocks, captions, terminal
from thinkserver.views.blocks import Block, Code, Listing, Paragraph, Table
from thinkserver.views.graph import Drawing

# A browser lays out only the groups that are near the screen. page.css guesses their height.
_ROWS_IN_A_GROUP = 50
_NOTHING_FETCHED = "default-src 'none'; style-src 'unsafe-inline'"
# A host keeps every drawing with its conversation, so each stays small.
_FRAMED_STEPS, _FRAMED_CHARACTERS = 100, 2000
_CARD_LENGTH = 1000

Markup = Mapping[str, str]
"""From a name to the HTML that stands for it, where a page has more to offer than the name."""
_NONE: Markup = {}


def render(transcript: Transcript) -> str:
    """One self-contained page: no script, and nothing fetched."""
    policy = f'<meta http-equiv="Content-Security-Policy" content="{_NOTHING_FETCHED}">'
    head = f"{policy}\n<style>\n{asset('views/page.css')}</style>"
    main = f"<main>\n{heading(transcript.decision)}\n{reasoning(transcript)}\n</main>"
    return document(transcript.decision.title, head, main)


def frame() -> str:
    """Empty, until the host hands it a `drawing`."""
    script = f'<script data-version="{__version__}">\n{asset("views/framed.js")}</script>'
    body = f'<main class="framed"><p class="note">Reading the session…</p></main>\n{script}'
    return document("thinkserver", f"<style>\n{asset('views/page.css')}</style>", body)


def drawing(transcript: Transcript) -> str:
    return heading(transcript.decision) + reasoning(transcript, is_framed=True)


@cache
def asset(path: str) -> str:
    return resources.files("thinkserver").joinpath(path).read_text("utf-8")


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


def heading(decision: Decision, sessions: Markup = _NONE, actions: str = "") -> str:
    """`sessions` links those that this one names."""

    def other(name: str) -> str:
        return sessions.get(name) or escaped(decision.titles.get(name, name))

    more = [f"commit {escaped(commit)}"] if (commit := captions.commit(decision.session)) else []
    more += [f"replaces {other(old)}" for old in decision.replaces]
    new, retired = decision.replaced_by, captions.retirement(decision.session)
    ends = {"retired": retired and escaped(retired), "replaced": new and other(new)}
    notices = "".join(
        f'<p class="notice {end}">This decision was {end} by {by}.</p>'
        for end, by in ends.items()
        if by
    )
    line = facts(decision.session, *more, first=state_chips(decision))
    return f'<header><h1 dir="auto">{inline(decision.title)}</h1>{line}{actions}{notices}</header>'


def state_chips(decision: Decision) -> str:
    """The state is the word alone. Whoever shows it names the successor by its title."""
    gone = "" if decision.holds else f' <span class="chip open">{summary.NOT_HERE}</span>'
    return f'<span class="chip {decision.session.state}">{decision.session.state}</span>{gone}'


def time(stored: str) -> str:
    return f'<time datetime="{clock.parse(stored).isoformat()}">{clock.local(stored)[:10]}</time>'


def facts(session: Session, *more: str, first: str = "") -> str:
    """`more` and `first` are HTML."""
    by = session.about.author and f"by {escaped(session.about.author)}"
    kind, name = captions.kind(session), escaped(session.name)
    return small_print(first, time(session.updated_at), by, kind, name, *more)


def small_print(*parts: str | None) -> str:
    """One line, of those parts that hold any HTML."""
    return '<p class="facts">{}</p>'.format(" ".join(f"<span>{it}</span>" for it in parts if it))


def reasoning(
    transcript: Transcript, files: Markup = _NONE, after_summary: str = "", is_framed: bool = False
) -> str:
    """The problem and the conclusion, the files and branches, and the steps beside their graph."""
    most, longest = (_FRAMED_STEPS, _FRAMED_CHARACTERS) if is_framed else (sys.maxsize, sys.maxsize)
    decision, entries = transcript.decision, transcript.entries[-most:]
    cards = "".join(_card(*part) for part in captions.in_brief(decision))
    options = [
        f'<span class="chip {branch.status}">{escaped(branch.name)}</span> {_linked(fate)}'
        for branch, fate in captions.branches(transcript)
        if branch.head >= entries[0].position
    ]
    names = [files.get(it) or f'<span class="file">{escaped(it)}</span>' for it in decision.files]
    context = _section("Rejected", map(inline, captions.rejections(decision)[:most]))
    context += _section("Branches", options) + _section("Files", names)
    left_out = len(transcript.entries) - len(entries)
    note = f'<p class="note">{counted(left_out, "earlier step")} left out</p>' if left_out else ""
    drawing = Drawing(transcript)
    rows = [_step(entry, transcript, drawing, longest) for entry in entries]
    steps = "".join(
        "<ol>{}</ol>".format("\n".join(rows[start : start + _ROWS_IN_A_GROUP]))
        for start in range(0, len(rows), _ROWS_IN_A_GROUP)
    )
    return (
        f'<div id="summary">{cards}</div>{after_summary}\n<div id="context">{context}</div>\n'
        f'<section id="steps"><h2>{captions.steps(decision.session)}</h2>{note}{steps}</section>'
    )


def _linked(caption: str) -> str:
    """For captions of our own, in which #N is a thought."""
    return re.sub(r"#(\d+)", r'<a href="#t\1">#\1</a>', caption)


def _card(title: str, text: str, at: int | None) -> str:
    rest = link(f"#t{at}", "Read all of it") if len(text) > _CARD_LENGTH else ""
    body = prose(clip(text, _CARD_LENGTH)) + rest
    caption = _linked(f"{title} #{at}" if at else title)
    return f'<section id="{title.lower()}"><h2>{caption}</h2>{body}</section>'


def _section(title: str, entries: Iterable[str]) -> str:
    items = "".join(f"<li>{each}</li>" for each in entries)
    return items and f'<section id="{title.lower()}"><h2>{title}</h2><ul>{items}</ul></section>'


def _step(entry: Entry, transcript: Transcript, drawing: Drawing, longest: int) -> str:
    thought, at, decision = entry.thought, entry.position, transcript.decision
    classes = ["row", drawing.status(thought.branch)]
    classes += ["superseded"] if entry.superseded_by else []
    classes += ["conclusion"] if captions.is_conclusion(entry, decision) else []
    chip = f' <span class="chip">{escaped(thought.branch)}</span>' if thought.branch else ""
    relations = _linked(" · ".join(captions.relations(entry, decision)))
    details = "".join(
        f'<p class="detail">{escaped(clip(line, longest))}</p>'
        for line in captions.details(thought, decision.session)
    )
    return (
        f'<li id="t{at}" class="{" ".join(classes)}">{drawing.row(entry)}<div class="step">'
        f'<p class="caption"><a class="lead" href="#t{at}">#{at}</a>{chip} {relations}</p>'
        f"{prose(clip(thought.text, longest))}{details}</div></li>"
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
            code = "\n".join(map(escaped, block.lines))
            return f'<pre dir="ltr"><code>{code}</code></pre>'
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
