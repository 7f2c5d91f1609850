"""Tell a line of code again without keeping it.

A fingerprint is 32 bits of a line less its white space, so it outlasts a move, a rebase, a change
of indentation and CRLF. A short line, such as `} else {`, is anybody's and has none.
"""

from typing import NamedTuple
from zlib import crc32

from thinkserver.thinking.model.session import Fingerprints

SHORTEST_LINE = 12


def of_line(line: str) -> int | None:
    bare = "".join(line.split())
    return crc32(bare.encode(errors="replace")) if len(bare) >= SHORTEST_LINE else None


def of_text(text: str) -> Fingerprints:
    return frozenset(it for line in text.split("\n") if (it := of_line(line)) is not None)


class Change(NamedTuple):
    """The lines of an edit's two texts. Those that only show its place are in both."""

    old: Fingerprints
    new: Fingerprints


def of_edit(old: str, new: str, file: str | None) -> Change:
    """An edit may begin or end within a line. `file`, as the edit left it, has the rest."""
    new = new.replace("\r\n", "\n")
    if not (file and new and new in file):
        return Change(of_text(old), of_text(new))
    before, _, after = file.partition(new)
    if new in after:  # which place it was cannot be told
        return Change(of_text(old), of_text(new) & of_text(file))
    start, end = before.rpartition("\n")[2], "" if new[-1] == "\n" else after.partition("\n")[0]
    return Change(of_text(start + old + end), of_text(start + new + end))
