"""A session as a decision record in Markdown. Users' text keeps its shape and can do nothing.

Nothing is passed through. Each character ends up in one of three places: in a code block whose
fence is longer than any that it holds; in a code span, which holds no backtick; or in plain text,
where all but the tamest punctuation is escaped. Plain text holds no address, so a renderer's
link finder cannot swallow what opens a code span.

GitHub looks for issue numbers and mentions after it has undone every escape, and passes over only
code. So these go in code spans, as addresses do.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from msgspec.structs import replace

from thinkserver.thinking.model.session import Transcript
from thinkserver.views import blocks, captions, terminal
from thinkserver.views.blocks import Block, Code, Listing, Paragraph, Table

_TAME = r"""[,.;:!?'"()/%=+|-]|(?<=[^\W_])_(?=[^\W_])|[&<](?= )"""
_UNTAME = re.compile(rf"(?!{_TAME})[!-/:-@\[-`{{-~]")
# A pipe makes a table only above a rule, which starts with one of these.
_LINE_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=:|]))")
_WORD = re.compile(r"""([^\s`("'][^\s`]*)""")
_CLOSING_PUNCTUATION = ".,;:!?)\"'"
_ADDRESS = re.compile(r"//|(?i:www)(?:\.|$)|[!-~]@")
_REFERENCE = re.compile(
    r"((?:(?<![\w./-])\w[\w./-]*)?#\d\w*|(?i:gh)-\d\w*|@\w(?:[\w/-]*\w)?)", re.ASCII
)
# Sites run the code blocks of some languages, such as mermaid and math.
_HIGHLIGHTED = re.compile(
    "bash|c|cpp|csharp|css|diff|go|html|ini|java|javascript|js|json|jsx|kotlin|php|py|python|ruby"
    "|rust|sh|shell|sql|swift|text|toml|ts|tsx|typescript|xml|yaml"
)


def render(transcript: Transcript) -> str:
    """It is read away from the store, so other decisions go by their titles."""
    decision, session, titles = transcript.decision, transcript.session, transcript.decision.titles
    new, old = decision.replaced_by, tuple(titles.get(it, it) for it in decision.replaces)
    titled = replace(decision, replaced_by=new and titles.get(new, new), replaces=old)
    parts = [f"# {inline(decision.title)}"]
    parts += [f"Session {inline(session.name)} · {inline(captions.byline(titled))}"]
    parts += [_bullets(captions.facts(titled))]
    for title, text, _ in captions.in_brief(decision):
        parts += [f"## {title}", quoted(text)]
    if decision.conclusion and (at := decision.conclusion.position) != session.last:
        parts.append(f"The reasoning went on after this, which was `#{at}`.")
    fates = [f"Branch {branch.name}: {fate}" for branch, fate in captions.branches(transcript)]
    rejected = [f"Option {each}" for each in captions.rejections(decision)]
    for title, items in [("Rejected", rejected), ("Branches", fates)]:
        parts += [f"## {title}", _bullets(items)] if items else []
    parts.append(f"## {captions.steps(session)}")
    for entry in transcript.entries:
        thought = entry.thought
        caption = [f"#{entry.position}", thought.branch, *captions.relations(entry, decision)]
        parts += [f"### {' · '.join(map(inline, filter(None, caption)))}", quoted(thought.text)]
        parts += map(inline, captions.details(thought, session))
    return "\n\n".join(filter(None, parts)) + "\n"


def _bullets(lines: list[str]) -> str:
    """Each begins with a word of ours, so that it opens no block."""
    return "\n".join(f"- {inline(line)}" for line in lines)


def quoted(text: str) -> str:
    """As a block quote, which keeps a thought's blocks apart from the document's own."""
    return "\n".join(f"> {line}" if line else ">" for line in _lines(blocks.parse(text)) or [""])


def inline(text: str) -> str:
    """For a place inside a line."""
    pieces = [
        piece
        for span, is_code in blocks.spans(terminal.escape(text))
        for piece in ([(span, True)] if is_code else _live_parts_as_code(span))
    ]
    # Joined first, since the backticks of two neighbouring spans would read as one pair.
    runs = (("".join(span for span, _ in run), it) for it, run in groupby(pieces, itemgetter(1)))
    return "".join(f"`{span}`" if is_code else _plain(span) for span, is_code in runs)


def _live_parts_as_code(text: str) -> Iterator[tuple[str, bool]]:
    for word in _WORD.split(text) if _ADDRESS.search(text) else [text]:
        if _ADDRESS.search(address := word.rstrip(_CLOSING_PUNCTUATION)):
            yield address, True
            word = word[len(address) :]
        pieces = enumerate(_REFERENCE.split(word))
        yield from ((piece, index % 2 == 1) for index, piece in pieces if piece)


def _plain(text: str) -> str:
    """Some renderers let a tag through in spite of a backslash."""
    return _UNTAME.sub(lambda found: "&lt;" if found[0] == "<" else f"\\{found[0]}", text)


def _lines(parsed: list[Block]) -> list[str]:
    lines: list[str] = []
    previous, delimiter = None, "."
    for block in parsed:
        may_interrupt = isinstance(block, Listing) and block.start in (None, 1)
        if previous and not (may_interrupt and isinstance(previous, Paragraph)):
            lines.append("")
        # With the same delimiter, two lists in a row would merge and be numbered afresh.
        delimiter = ")" if isinstance(previous, Listing) and delimiter == "." else "."
        previous = block
        match block:
            case Paragraph():
                lines += _paragraph(block)
            case Code():
                lines += _fenced(block)
            case Table():
                lines += _table(block)
            case Listing():
                lines += block.lines(lambda item, _: _lines(item), delimiter)
    return lines


def _paragraph(paragraph: Paragraph) -> list[str]:
    """Each line stays a line, with its indent."""
    lines = []
    for line in paragraph.lines:
        words = line.lstrip()
        lines.append("\xa0" * (len(line) - len(words)) + _LINE_START.sub(r"\1\\", inline(words)))
    return [f"{line}  " for line in lines[:-1]] + lines[-1:]


def _fenced(code: Code) -> list[str]:
    longest = max(map(len, re.findall("`+", "\n".join(code.lines))), default=0)
    fence = "`" * max(3, longest + 1)
    language = code.language if _HIGHLIGHTED.fullmatch(code.language) else ""
    return [fence + language, *code.lines, fence]


def _table(table: Table) -> list[str]:
    header, *body = ([_cell(cell) for cell in row] for row in table.rows)
    rule = ["--:" if right else "---" for right in table.right_aligned]
    return [f"| {' | '.join(row)} |" for row in (header, rule, *body)]


def _cell(text: str) -> str:
    """A table takes the backslash off a pipe before anything else is read, in code spans too."""
    return inline(text).replace("|", "\\|")
