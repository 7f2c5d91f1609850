"""Tell a line of code again without keeping it.

A fingerprint is 32 bits of a line less its white space, so it outlasts a move, a rebase, a change
of indentation and CRLF. A short line, such as `} else {`, is anybody's and has none.
"""

from zlib import crc32

from thinkserver.thinking.model.session import Fingerprints

SHORTEST_LINE = 12


def of_line(line: str) -> int | None:
    bare = "".join(line.split())
    return crc32(bare.encode(errors="replace")) if len(bare) >= SHORTEST_LINE else None


def of_text(text: str) -> Fingerprints:
    return frozenset(it for line in text.split("\n") if (it := of_line(line)) is not None)
