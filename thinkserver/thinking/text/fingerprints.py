"""Tell a line of code again without keeping it.

A fingerprint is 32 bits of a line less what a formatter changes: white space, quotes, commas,
semicolons and parentheses. A short statement that is wrapped counts as the one line that it could
be. A very short line, such as `} else {`, is anybody's and has none.
"""

import re
from _blake2 import blake2b  # as hashlib has it, which would also load OpenSSL for every hook
from collections.abc import Iterator, Mapping
from operator import itemgetter
from typing import NamedTuple
from zlib import crc32

import msgspec

from thinkserver.thinking.model.session import Fingerprints
from thinkserver.thinking.text.masking import mask

SHORTEST_LINE = 12
_LONGEST_KEPT = 10_000
"""A longer line is minified, or data."""
_LONGEST_STATEMENT, _MOST_WRAPPED = 160, 20
"""In characters and in lines. No formatter would put more on one line."""
_SPACES, _STYLE = b" \t\r\v\f\x1c\x1d\x1e\x1f", b"\"'`,;()\\"
_OTHER_SPACES = "[\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]"
_GOES_ON = (b"=", b"=>", b"&&", b"||", b"+", b"\\")
_CARRIES_ON = (b".", b"?", b":", b"&&", b"||", b"+")
_MAY_WRAP = (b"(", b"[", b"{", b",", *_GOES_ON)


def spans(text: str) -> Iterator[tuple[int, int, int]]:
    """Each fingerprint that the text answers to, with its first and last line, from 0."""
    lines = _bare(text)
    for at, line in enumerate(lines):
        if len(line) >= SHORTEST_LINE:
            yield crc32(line.translate(None, _STYLE)), at, at
            yield crc32(line), at, at  # as release 2.0.0 stored it
    for at, end in _wrapped(lines):
        if len(joined := b"".join(lines[at : end + 1])) >= SHORTEST_LINE:
            yield crc32(joined.translate(None, _STYLE)), at, end


def of_text(text: str) -> Fingerprints:
    """To look for stored ones in."""
    return frozenset(map(itemgetter(0), spans(text)))


def of_lines(text: str, first: int, last: int) -> Fingerprints:
    """Those of these lines, from 0, and of the statements that they are a part of."""
    skipped = max(0, first - _MOST_WRAPPED)
    near = spans("\n".join(text.split("\n")[skipped : last + _MOST_WRAPPED + 1]))
    return frozenset(it for it, at, end in near if at + skipped <= last and end + skipped >= first)


def to_keep(text: str) -> Fingerprints:
    """One for each line or statement. One with a credential has none, or that could be guessed."""
    text = "\n".join(line for line in text.split("\n") if len(line) <= _LONGEST_KEPT)
    masked = mask(text)
    return _one_each(text) if masked == text else _one_each(text) & _one_each(masked)


def _one_each(text: str) -> Fingerprints:
    lines, done = _bare(text), -1
    for at, end in list(_wrapped(lines)):
        if at > done and not lines[at].endswith(b"{"):  # a block stays as many lines
            lines[at : end + 1] = [b"".join(lines[at : end + 1])] + [b""] * (end - at)
            done = end
    return frozenset(crc32(it.translate(None, _STYLE)) for it in lines if len(it) >= SHORTEST_LINE)


def _bare(text: str) -> list[bytes]:
    text = text if text.isascii() else re.sub(_OTHER_SPACES, "", text)
    return text.encode(errors="replace").translate(None, _SPACES).split(b"\n")


def _wrapped(lines: list[bytes]) -> Iterator[tuple[int, int]]:
    """The first and last line of each short statement that has several."""
    for at, (line, following) in enumerate(zip(lines, lines[1:], strict=False)):  # noqa: RUF007
        if not (line.endswith(_MAY_WRAP) or (line and following.startswith(_CARRIES_ON))):
            continue
        depth = length = 0
        for end, part in enumerate(lines[at : at + _MOST_WRAPPED], at):
            depth += len(part.translate(None, b")]}")) - len(part.translate(None, b"([{"))
            if depth < 0 or (length := length + len(part)) > _LONGEST_STATEMENT:
                break
            is_last = end + 1 == len(lines) or not lines[end + 1].startswith(_CARRIES_ON)
            if depth == 0 and is_last and not part.endswith(_GOES_ON):
                if end > at:
                    yield at, end
                break


def digest(*facts: object) -> str:
    """As long as a token."""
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
    return Change(to_keep(new) - of_text(old), to_keep(old) - of_text(new))


def less_moves(changes: Mapping[str, Change]) -> dict[str, Change]:
    """Lines that went from one file to another are still their first author's."""
    removed = frozenset().union(*(change.removed for change in changes.values()))
    return {path: Change(it.added - removed, it.removed) for path, it in changes.items()}


def of_edit(old: str, new: str, file: str | None) -> tuple[Fingerprints, Change]:
    """The lines that it touched, and what it changed.

    An edit may begin or end within a statement. `file`, as the edit left it, has the rest.
    """
    new = new.replace("\r\n", "\n")
    before, found, after = file.partition(new) if file and new else ("", "", "")
    if found and new not in after:
        start = "\n".join(before.rsplit("\n", _MOST_WRAPPED)[-_MOST_WRAPPED:])
        end = "\n".join(after.split("\n", _MOST_WRAPPED)[:_MOST_WRAPPED])
        was, now = start + old + end, start + new + end
        change = between(was, now)
        elsewhere = of_text(f"{before.removesuffix(start)}\n{after.removeprefix(end)}")
        change = Change(change.added - elsewhere, change.removed - elsewhere)
        return of_text(was) - of_text(now), change
    change = between(old, new)
    if len(old.split()) == 1:  # it may be a credential, without the name that tells it for one
        change = Change(change.added)
    if file:
        there = of_text(file)
        change = Change(change.added & there, change.removed - there)
    return of_text(old) - of_text(new), change
