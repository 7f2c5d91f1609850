"""The headings of a Markdown, reStructuredText or AsciiDoc text, with the lines under each.

Repetitions are bounded wherever a pattern could start again, so that any text takes linear time.
"""

import re
from collections.abc import Iterator

import msgspec

_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(.*?\n)?(?:\1|\.\.\.) *\n", re.DOTALL)
_UNDERLINE = re.compile(r"([=\-~^\"'*#+])\1{2,}")
_MARKDOWN_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s|(?<=##)(?=\w))(.*)")
_MARKDOWN_FENCE = re.compile(r"\s*(```+(?![^`]*`)|~~~+)")
_ASCIIDOC_HEADING = re.compile(r"(={1,6})\s(.*)")
_ASCIIDOC_AUTHOR = re.compile(r"(?m)^(= .*\n)(?:\w[^:\n]*\n){1,2}")
"""The author and the revision, right under the title."""
_ASCIIDOC_FENCE = re.compile(r"(-{4,}|\.{4,}|/{4,})$")
_LINK = re.compile(r"!?\[([^\[\]]{0,300})\](?:\([^()]{0,500}\)|\[[^\[\]]{0,100}\])")
_EMPHASIS = re.compile(r"\*\*|`|(?<!\w)[*_]{1,2}(?=\w)|(?<=[\w:])[*_]{1,2}(?![\w`])")
_LONGEST_HEADING = 300


class Section(msgspec.Struct):
    level: int
    heading: str
    lines: list[str] = []
    """As far as the next heading of any level."""
    prose: list[str] = []
    """Those of the lines that are not in a block of code."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()


def plain(text: str) -> str:
    """On one line, without emphasis or the targets of links."""
    return " ".join(_EMPHASIS.sub("", _LINK.sub(r"\1", text)).split())


def outline(text: str, suffix: str) -> list[Section]:
    """The first section has no heading: it holds the front matter, as prose alone."""
    text = "\n".join(line.rstrip() for line in text.splitlines()).lstrip() + "\n"
    front = _FRONT_MATTER.match(text)
    sections = [Section(0, "", prose=(front[2] or "").splitlines() if front else [])]
    asciidoc = suffix in (".adoc", ".asciidoc")
    text = _ASCIIDOC_AUTHOR.sub(r"\1", text, count=1) if asciidoc else text
    marked = _ASCIIDOC_HEADING if asciidoc else _MARKDOWN_HEADING
    fence = _ASCIIDOC_FENCE if asciidoc else _MARKDOWN_FENCE
    # reStructuredText gives each kind of underline its level when it first appears.
    rest = suffix == ".rst"
    # Beside `## Context`, a row of dashes is a rule even if no empty line comes before it.
    in_markdown = "=" if "\n## " in text else "=-"
    underlines = "" if rest or asciidoc else in_markdown
    above = ""
    for line, is_code in _lines(text[front.end() if front else 0 :], None if rest else fence):
        last = sections[-1]
        if is_code:
            last.lines.append(line)
            line = ""
        elif not rest and (found := marked.match(line)):
            heading = found[2].rstrip("#") if found[2].rstrip("#").endswith(" ") else found[2]
            sections.append(Section(len(found[1]), heading.strip()[:_LONGEST_HEADING]))
            line = ""
        elif _UNDERLINE.fullmatch(line):
            if 0 < len(above) <= _LONGEST_HEADING and (rest or line[0] in underlines):
                underlines += "" if line[0] in underlines else line[0]
                del last.lines[-1], last.prose[-1]
                sections.append(Section(underlines.index(line[0]) + 1, above.strip()))
            line = ""
        else:
            last.lines.append(line)
            last.prose.append(line)
        above = "" if line.startswith(("- ", "* ", "|")) or line.endswith(".") else line
    return sections


def _lines(text: str, fence: re.Pattern[str] | None) -> Iterator[tuple[str, bool]]:
    """Each line without its comments, which hold a template's advice, and whether it is code."""
    open_fence, in_comment = "", False
    for line in text.splitlines():
        if open_fence:
            yield line, True
            open_fence = "" if line.lstrip().startswith(open_fence) else open_fence
        elif not in_comment and fence and (found := fence.match(line)):
            open_fence = found[1]
            yield line, True
        else:
            kept, *commented = (f"<!--{line}" if in_comment else line).split("<!--")
            if "`" in kept and not any("-->" in part for part in commented):
                kept, commented = line, []  # it speaks of the mark, and opens no comment
            in_comment = bool(commented) and "-->" not in commented[-1]
            yield (kept + "".join(it.partition("-->")[2] for it in commented)).rstrip(), False
