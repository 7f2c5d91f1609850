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

from thinkserver.thinking.model.session import Entry, Transcript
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
    conclusion = transcript.decision.conclusion
    parts = [
        *_heading(transcript),
        "\n".join(f"- {inline(fact)}" for fact in captions.facts(transcript)),
        "## Problem",
        quoted(transcript.decision.opening.thought.text),
        "## Conclusion",
        quoted(conclusion.thought.text) if conclusion else "None yet.",
    ]
    if conclusion and conclusion.position != transcript.session.last:
        parts.append(f"The reasoning went on after this, which was `#{conclusion.position}`.")
    if transcript.branches:
        is_over = transcript.session.standing.concluded
        fates = [
            f"- Branch {inline(b.name)}: {inline(captions.fate(b, is_over))}"
            for b in transcript.branches
        ]
        parts += ["## Branches", "\n".join(fates)]
    parts.append("## Steps")
    for entry in transcript.entries:
        parts += _step(entry, transcript)
    return "\n\n".join(filter(None, parts)) + "\n"


def _heading(transcript: Transcript) -> list[str]:
    """The opening sentence need not stand in for a title here, as the problem comes next."""
    name, byline = inline(transcript.session.name), inline(captions.byline(transcript))
    if transcript.session.about.title:
        return [f"# {inline(transcript.decision.title)}", f"Session {name} · {byline}"]
    return [f"# {name}", byline]


def _step(entry: Entry, transcript: Transcript) -> list[str]:
    thought = entry.thought
    branch = [thought.branch] if thought.branch else []
    title = [f"#{entry.position}", *branch, *captions.relations(entry, transcript)]
    return [
        f"### {' · '.join(map(inline, title))}",
        quoted(thought.text),
        *map(inline, captions.details(thought, transcript)),
    ]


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
    return "".join(
        (_code if is_code else _plain)("".join(span for span, _ in run))
        for is_code, run in groupby(pieces, itemgetter(1))
    )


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


def _code(text: str) -> str:
    return f"`{text}`"


def _lines(parsed: list[Block]) -> list[str]:
    lines: list[str] = []
    previous, delimiter = None, "."
    for block in parsed:
        follows_its_lead_in = isinstance(previous, Paragraph) and _may_interrupt(block)
        if previous and not follows_its_lead_in:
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
                lines += _listing(block, delimiter)
    return lines


def _may_interrupt(block: Block) -> bool:
    return isinstance(block, Listing) and block.start in (None, 1)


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


def _listing(listing: Listing, delimiter: str) -> list[str]:
    lines = []
    for index, item in enumerate(listing.items):
        marker = "- " if listing.start is None else f"{listing.start + index}{delimiter} "
        first, *rest = _lines(item)
        lines += [marker + first, *(line and " " * len(marker) + line for line in rest)]
    return lines
