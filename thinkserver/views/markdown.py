"""A session as a decision record: the problem, the conclusion, the branches, the steps."""

import re

from thinkserver.thinking.session import Entry, Transcript
from thinkserver.views import captions, terminal

_INLINE_MARKUP = re.compile(
    # Plain inline code is kept: it is inert, and much easier to read.
    r"(?P<code>(?<![`\\])`[^`<\\|]+`(?!`))"
    # An underscore inside a word is never emphasis.
    r"|[\\`*\[\]<>|~$]|&(?=[#\w])|(?<![^\W_])_|_(?![^\W_])"
)
_BLOCK_MARKER = re.compile(r"^(\d{1,9}(?=[.)](?: |$))|(?=[-+=#:]))")


def render(transcript: Transcript) -> str:
    conclusion = transcript.conclusion
    blocks = [
        f"# {_inline(transcript.session.name)}",
        captions.byline(transcript),
        "## Problem",
        _quote(transcript.opening.thought.text),
        "## Conclusion",
        _quote(conclusion.thought.text) if conclusion else "None yet.",
    ]
    if conclusion and conclusion.position != transcript.session.last:
        blocks.append(f"The reasoning went on after this, which was #{conclusion.position}.")
    if transcript.branches:
        fates = [f"- Branch {_inline(b.name)}: {captions.fate(b)}" for b in transcript.branches]
        blocks += ["## Branches", "\n".join(fates)]
    blocks.append("## Steps")
    for entry in transcript.entries:
        blocks += _step(entry, transcript)
    return "\n\n".join(blocks) + "\n"


def _step(entry: Entry, transcript: Transcript) -> list[str]:
    thought = entry.thought
    branch = [_inline(thought.branch)] if thought.branch else []
    title = " · ".join([f"#{entry.position}", *branch, *captions.relations(entry, transcript)])
    return [f"### {title}", _quote(thought.text), *map(_inline, captions.details(thought))]


def _inline(text: str) -> str:
    """For a place inside a line, where a last # could close a heading."""
    return re.sub("#(?=#* *$)", r"\\#", _escape_inline(terminal.escape(text)), count=1)


def _escape_inline(line: str) -> str:
    # Not every renderer takes a backslash before "<".
    return _INLINE_MARKUP.sub(
        lambda found: found["code"] or ("&lt;" if found[0] == "<" else f"\\{found[0]}"), line
    )


def _quote(text: str) -> str:
    """Each line stays a line, and none can open a heading, list, fence or table."""
    lines = []
    for line in terminal.escaped_lines(text):
        words = line.lstrip(" ")
        indent = "\xa0" * (len(line) - len(words))
        lines.append("> " + indent + _BLOCK_MARKER.sub(r"\1\\", _escape_inline(words)))
    return "  \n".join(lines)
