"""Tell the commits that give reasons from those that do not."""

import re
from typing import NamedTuple

from thinkserver.thinking.projects.commits import Commit
from thinkserver.thinking.text import sentences, words
from thinkserver.thinking.text.reasons import names_a_cause

MOST_FILES = 40
"""A commit that touches more is a sweep, and would be recalled everywhere."""
_LEAST_WORDS = 7
_MOST_REVERTED = _MOST_REJECTED = 20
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
    r"(?i:[a-z]+(?:-[a-z]+)+|Tested|Verified|Evidence|Changelog):\s"
    r"|[A-Z]\w+(?: \w+){0,2}: +(?:[^<>]{0,80}<\S+>|\S+(?:, \S+)*(?: \S+)?(?: \(.*)?)\s*$"
    r"|(?i:Fixes|Closes|Resolves|Refs?|See|Part of):? +\S+(?:, \S+)*(?: \(.*)?\s*$"
    r"|\(cherry picked from|\W*Generated (?:with|by) |This reverts commit \w+\.?\s*$|-{3,}\s*$"
)
_REJECTION = re.compile(r"(?im)^(?:Ruled-out|Rejected): +([^|\n]+)\|(.*(?:\n[ \t]+\S.*)*)")
"""A trailer of the Lore protocol (arXiv 2603.15566), or of CommitLore."""
_SQUASHED = re.compile(r"(?m)^commit [0-9a-f]{7,64}\n(?:\w+: .*\n){1,4}\n {4}")
_COMMENT = re.compile(r"(?s)<!--.*?(?:-->|\Z)")
_BULLET = re.compile(r"\s*(?:[-*+\u2022]|\d+[.)])\s")
_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{7,64})")


class Given(NamedTuple):
    title: str
    text: str
    rejected: list[tuple[str, str]]
    """Each option, and why."""


def reasons(commit: Commit) -> Given | None:
    """Its message, less trailers and bare lists. None, if that gives no reason."""
    is_bots_bump = _BOT.search(commit.author) and _BUMP.search(commit.subject)
    is_update = is_bots_bump or _UPDATER.search(commit.author)
    is_merge = " " in commit.parents
    if is_update or is_merge or commit.subject.startswith(("fixup!", "squash!")):
        return None
    title, body = commit.subject, "\n".join(commit.body[: sentences.READ_CHARACTERS].splitlines())
    if _SQUASHED.search(body):  # git's form becomes GitHub's
        body = _SQUASHED.sub("* ", body).replace("\n    ", "\n")
        title = "" if title.startswith("Squashed commit") else title
    rejected = [(it.strip(), " ".join(why.split())) for it, why in _REJECTION.findall(body)]
    lines = _COMMENT.sub("", _REJECTION.sub("", body)).split("\n")
    kept = "\n".join(it.rstrip() for it in lines if not _TRAILER.match(it.lstrip()))
    paragraphs = [it.strip("\n") for it in kept.split("\n\n") if it.strip()]
    telling = "\n\n".join(it for it in paragraphs if not _is_bare_list(it))
    if sum(words.count(it.text) for it in sentences.sentences(telling)) >= _LEAST_WORDS:
        return Given(title, "\n\n".join(paragraphs), rejected[:_MOST_REJECTED])
    if rejected or reverted(commit):
        return Given(title, telling or commit.subject, rejected[:_MOST_REJECTED])
    return None


def is_sweep(commit: Commit, files: list[str]) -> bool:
    return len(files) > (3 if _REFORMAT.search(commit.subject) else MOST_FILES)


def reverted(commit: Commit) -> list[str]:
    return _REVERTS.findall(commit.body[: sentences.READ_CHARACTERS])[:_MOST_REVERTED]


def _is_bare_list(paragraph: str) -> bool:
    """Such as a squash leaves: the subjects of its commits, perhaps under a heading."""
    lines = paragraph.split("\n")
    items = lines[1:] if lines[0].rstrip().endswith(":") and words.count(lines[0]) < 4 else lines
    is_short = all(words.count(it) <= _LONGEST_SUBJECT_IN_WORDS for it in items)
    return is_short and all(map(_BULLET.match, items)) and not names_a_cause(paragraph)
