"""The whole sentences of a text that is partly prose. Code, logs and tables have none."""

import re
from collections.abc import Iterator
from itertools import pairwise

import msgspec

from thinkserver.thinking.text import words
from thinkserver.thinking.text.patterns import deferred

READ_CHARACTERS = 20_000
_LONGEST_LINE = 3000
_WRAPPED = range(48, 101)
"""A line of such a length goes on in the next."""

_NOT_PROSE = deferred(
    r'(?s)<!--.*?(?:-->|\Z)|(```|~~~|""").*?(?:\1|\Z)|<(details|pre)\b.*?(?:</\2>|\Z)'
)
_OUTPUT = deferred(
    r"\s*(?:[$>%|\u276f\u2500-\u259f]|\W{0,3}\d\d:\d\d|\W?\d{4}[-/]\d\d|[-=_*+]{3}|@@|\{|E  "
    r"|\W?(?:ERROR|WARN|INFO|DEBUG|FAIL|FATAL|PASS|TRACE)|[-+]?(?://|/\*)|[-+](?:\t| {5}| +//)"
    r"|[\w.]*(?:[Ee]rror|Exception)(?:\[\w+\])?: |npm (?:ERR|error|warn)"
    r"|(?:fatal|panic|warning): |Traceback |at \S+ ?\(|File \"|(?=[^\s:]*\.\w)[^\s:]+:\d+:"
    r"|[\w.-]+@[\w.-]+[:$ ]\S*[$#~])"
)
_HEADING = deferred(r"#{1,6} +(.*)|(?:\d+\. )?\*\*([^*]*)\*\*:?|={1,6} (.*)|[A-Z]\w+(?: \w+)?:")
_BULLET = deferred(r"(?:[-*+\u2022]|\d{1,2}[.)]) +(?:\[[ xX]\] +)?")
_LABEL = deferred(
    r"\*\*([^*]{1,60}?)(?::\*\*|\*\*(?::| [-\u2013\u2014])) +|(\w+(?: \w+)?): +(?=\S)"
)
_END = deferred(
    r"(?<![. (]e\.g)(?<![. (]i\.e)(?<! vs)(?<! etc)(?<! cf)(?<!\.\.)([.?!][\"')]?) +"
    r"|([\u3002\uff1f\uff01])"
)
_LEAVES_OFF = deferred(r"\b(?:either|should|could|can|to|\w+ly|is|are|as|by|like|with|that):$")
_BREAKS_OFF = deferred(r"(?: (?:and|or|but|the|an?|into|like)|: \W+)$")
"""Where a paste or a quotation follows."""
_CODE_SPAN = deferred(r"`[^`]{1,200}`")
_MARKUP = deferred(r"\*\*|\]\([^()\s]{0,300}\)|\[(?=[^\[\]]{1,200}\]\()|[\u2600-\u27bf\ufe0f] ?")
_CODE_SIGNS = deferred(r"[{};]$|\):$|^\w+ ?:?= |^\S+ \S+ :?= |://\S{60}")


class Sentence(msgspec.Struct, frozen=True):
    text: str
    heading: str
    """The last heading before it, with the lead-in of its list and its own label."""
    section: int
    """Counts the headings before it."""
    follows: bool
    """It is not the first of its paragraph or item."""
    is_listed: bool


def sentences(text: str) -> Iterator[Sentence]:
    heading, lead_in, section = "", "", 0
    blocks = list(_blocks(_NOT_PROSE.sub("\n\n", text[:READ_CHARACTERS])))
    for (block, is_item), (after, precedes_item) in pairwise([*blocks, ("", False)]):
        is_subject = (
            is_item and after and not precedes_item and block[-1] not in ".?!" and not lead_in
        )
        if (found := _HEADING.fullmatch(block)) or (is_subject and len(block) <= _WRAPPED.stop):
            # A squash lists its commits' subjects as items, each above its own text.
            heading, lead_in, section = block.strip("#=*: "), "", section + 1
            if found:
                continue
        lead_in = lead_in if is_item else ""
        label = _LABEL.match(block)
        own = " ".join(filter(None, [heading, lead_in, label and label[0]]))
        is_heading_too = label and words.count(label[0]) <= 2 and block[label.end()].isupper()
        parts = _split(_MARKUP.sub("", block[label.end() :] if label and is_heading_too else block))
        if parts and parts[-1].endswith(":"):
            lead_in = parts.pop()
            is_whole = words.count(lead_in) > 9 and not _LEAVES_OFF.search(lead_in)
            if is_whole and not precedes_item:  # it only points at an example
                parts.append(f"{lead_in[:-1]}.")
        for at, part in enumerate(filter(_is_prose, parts)):
            yield Sentence(part, own, section, at > 0, is_item)


def _blocks(text: str) -> Iterator[tuple[str, bool]]:
    """Each paragraph, heading and item on one line, and whether it is an item."""
    for paragraph in re.split(r"\n\s*\n", text):
        lines: list[str] = []
        is_item = goes_on = False
        for line in paragraph.splitlines():
            bare = line.strip()
            bullet = _BULLET.match(bare)
            if _OUTPUT.match(line) or len(line) > _LONGEST_LINE:
                break  # what follows it at once is more of the same
            if not bare or (line.startswith(("    ", "\t")) and not (bullet or is_item)):
                continue
            if lines and (bullet or bare.startswith(("#", "**")) or not goes_on):
                yield " ".join(lines), is_item
                lines = []
            is_item = is_item if lines else bool(bullet)
            lines.append(bare[bullet.end() :] if bullet else bare)
            is_wrapped = len(line) in _WRAPPED or bare.endswith(",")
            goes_on = is_wrapped and not (bare.endswith(":") or _HEADING.fullmatch(bare))
        if any(lines):
            yield " ".join(lines), is_item


def _split(block: str) -> list[str]:
    hidden = _CODE_SPAN.sub(lambda code: "x" * len(code[0]), block)
    ends = [0, *(end.end() for end in _END.finditer(hidden)), len(block)]
    return [" ".join(it.split()) for it in (block[a:b] for a, b in pairwise(ends)) if it.strip()]


def _is_prose(sentence: str) -> bool:
    bare = _CODE_SPAN.sub("code", sentence)
    letters = len(re.findall(r"[^\x00-@\[-`{-~]| ", bare))
    is_whole = not (_CODE_SIGNS.search(bare) or _BREAKS_OFF.search(bare))
    return is_whole and words.count(bare) >= 2 and letters >= 0.8 * len(bare)
