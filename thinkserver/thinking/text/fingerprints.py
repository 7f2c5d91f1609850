"""Tell a line of code again without keeping it.

A fingerprint is 32 bits of a line less its white space, so it outlasts a move, a rebase, a change
of indentation and CRLF. A short line, such as `} else {`, is anybody's and has none.
"""

from collections import Counter
from typing import NamedTuple
from zlib import crc32

import msgspec

from thinkserver.thinking.model.session import Fingerprints
from thinkserver.thinking.text.masking import mask

SHORTEST_LINE = 12
_LONGEST_KEPT = 10_000
"""A longer line is minified, or data."""


def of_line(line: str) -> int | None:
    bare = "".join(line.split()).lstrip("\ufeff")
    return crc32(bare.encode(errors="replace")) if len(bare) >= SHORTEST_LINE else None


def of_text(text: str) -> Fingerprints:
    return frozenset(it for line in text.split("\n") if (it := of_line(line)) is not None)


def to_keep(text: str) -> Fingerprints:
    """Those that may be stored. A line with a credential has none, or that could be guessed."""
    text = "\n".join(line for line in text.split("\n") if len(line) <= _LONGEST_KEPT)
    masked = mask(text)
    return of_text(text) if masked == text else of_text(text) & of_text(masked)


def some(lines: Fingerprints, most: int) -> Fingerprints:
    return lines if len(lines) <= most else frozenset(sorted(lines)[: max(0, most)])


def digest(*facts: object) -> str:
    """As long as a token."""
    from hashlib import blake2b  # it loads OpenSSL

    return blake2b(msgspec.json.encode(facts), digest_size=10).hexdigest()


class Change(NamedTuple):
    """What happened to a file, on balance: a line that it had before and has now is in neither."""

    added: Fingerprints = frozenset()
    removed: Fingerprints = frozenset()

    def then(self, later: "Change") -> "Change":
        """A change that is undone stays as it was, so that the file shows it to be gone."""
        added = (self.added - later.removed) | (later.added - self.removed)
        removed = (self.removed - later.added) | (later.removed - self.added)
        return Change(added, removed) if added or removed else self


def between(old: str, new: str) -> Change:
    before, after = to_keep(old), to_keep(new)
    return Change(after - before, before - after)


def of_edit(old: str, new: str, file: str | None) -> tuple[Fingerprints, Change]:
    """The lines that it touched, and what it changed.

    An edit may begin or end within a line. `file`, as the edit left it, has the rest.
    """
    new = new.replace("\r\n", "\n")
    before, found, after = file.partition(new) if file and new else ("", "", "")
    is_placed = bool(found) and new not in after
    if is_placed:
        start, end = before.rpartition("\n")[2], "" if new[-1] == "\n" else after.partition("\n")[0]
        old, new = start + old + end, start + new + end
    # A piece of a line may be a credential, without the name by which it is known for one.
    change = between(old if is_placed or "\n" in old else "", new)
    if file and any(change):
        counts, written = (Counter(map(of_line, it.split("\n"))) for it in (file, new))
        added = frozenset(it for it in change.added if 0 < counts[it] <= written[it])
        change = Change(added, frozenset(it for it in change.removed if not counts[it]))
    return of_text(old), change
