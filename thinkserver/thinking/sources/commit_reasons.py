"""Tell the commits that give reasons from those that do not."""

import re

from thinkserver.thinking.projects.commits import Commit

MOST_FILES = 40
"""A commit that touches more is a sweep, and would be recalled everywhere."""
_LEAST_WORDS = 7
_LONGEST_BODY = 20_000
_MOST_REVERTED = 20
_LONGEST_SUBJECT_IN_WORDS = 12

_UPDATER = re.compile(
    r"dependabot|renovate|greenkeeper|snyk|pyup|pre-commit-ci|mend\b|scala.steward|weblate|crowdin",
    re.IGNORECASE,
)
_BOT = re.compile(r"\[bot\]|\bbot\b", re.IGNORECASE)
_BUMP = re.compile(r"^(?:\S+: )?(?:bump|update|upgrade|release)\b|^\w+\(deps", re.IGNORECASE)
_REFORMAT = re.compile(
    r"^style[(:]|\b(?:re-?format\w*|re-?indent\w*|white ?space|prettier|black|gofmt|rustfmt"
    r"|clang-format|ruff format|code style)\b",
    re.IGNORECASE,
)
_TRAILER = re.compile(
    r"[A-Za-z]+(?:-[A-Za-z]+)+:\s"
    r"|(?:Fixes|Closes|Resolves|Refs?|See|Cc|Link|Bug|Issue|PR|Tests?)\b"
    r":? +\S+(?:, \S+)*(?: [<(].*)?\s*$"
    r"|\(cherry picked from|\W*Generated (?:with|by) |This reverts commit \w+\.?\s*$|-{3,}\s*$",
    re.IGNORECASE,
)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t]*\n(?!\[\d+\]|https?://)")
"""A footnote stays with what it follows."""
_BULLET = re.compile(r"\s*(?:[-*+\u2022]|\d+[.)])\s")
_GIVES_A_REASON = re.compile(
    r"\b(?:because|since|so that|otherwise|instead|rather than|to avoid|to prevent|due to)\b",
    re.IGNORECASE,
)
_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{7,64})")


def reasons(commit: Commit) -> list[str]:
    """Its paragraphs, less trailers and bare lists. None, if they give no reason."""
    is_update = _UPDATER.search(commit.author) or (
        _BOT.search(commit.author) and _BUMP.search(commit.subject)
    )
    is_merge = " " in commit.parents
    if is_update or is_merge or commit.subject.startswith(("fixup!", "squash!")):
        return []
    blocks = _PARAGRAPH_BREAK.split(commit.body[:_LONGEST_BODY].replace("\r", ""))
    lines = (
        [it for it in block.split("\n") if it.strip() and not _TRAILER.match(it.lstrip())]
        for block in blocks
    )
    paragraphs = ["\n".join(each) for each in lines if each]
    telling = [each for each in paragraphs if not _is_bare_list(each)]
    if sum(map(_words, telling)) >= _LEAST_WORDS:
        return telling
    return [f"{commit.subject}, with no reason given."] if reverted(commit) else []


def is_sweep(commit: Commit, files: list[str]) -> bool:
    return len(files) > (3 if _REFORMAT.search(commit.subject) else MOST_FILES)


def reverted(commit: Commit) -> list[str]:
    return _REVERTS.findall(commit.body[:_LONGEST_BODY])[:_MOST_REVERTED]


def _is_bare_list(paragraph: str) -> bool:
    """Such as a squash leaves: the subjects of its commits, perhaps under a heading."""
    lines = paragraph.split("\n")
    items = lines[1:] if lines[0].rstrip().endswith(":") and _words(lines[0]) < 4 else lines
    is_list = all(_BULLET.match(it) and _words(it) <= _LONGEST_SUBJECT_IN_WORDS for it in items)
    return is_list and not _GIVES_A_REASON.search(paragraph)


def _words(text: str) -> int:
    """Chinese and Japanese have about two characters to a word, and no spaces."""
    unspaced = 0 if text.isascii() else len(re.findall("[\u3041-\u30ff\u3400-\u9fff]", text))
    return sum(len(word) > 1 or word.isalpha() for word in text.split()) + unspaced // 2
