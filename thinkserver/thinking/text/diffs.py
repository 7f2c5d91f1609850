"""Read a unified diff, as git prints it."""

from collections.abc import Iterable, Iterator
from itertools import count

import msgspec

from thinkserver.thinking.text.patterns import deferred

_HUNK = deferred(r"@@ -(\d{1,9})\S* \+(\d{1,9})")
_PREFIX = deferred(r"^[abciow]/")


class Side(msgspec.Struct):
    """A file before or after, as far as the diff shows it."""

    path: str = ""
    """Empty where there is no such file, or where git quotes its name, which no agent edits."""
    lines: dict[int, str] = {}
    """By their numbers."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines.values())


def files(lines: Iterable[str]) -> Iterator[tuple[Side, Side]]:
    """Each file's two sides, once it has been read to its end."""
    old, new, is_in_hunk = Side(), Side(), False
    old_numbers = new_numbers = count()
    for whole in lines:
        sign, line = whole[:1], whole[1:].rstrip("\r\n")
        if is_in_hunk and sign in ("-", "+", " ", "", "\n"):
            if sign != "+":
                old.lines[next(old_numbers)] = line
            if sign != "-":
                new.lines[next(new_numbers)] = line
        elif hunk := _HUNK.match(whole):
            old_numbers, new_numbers = count(int(hunk[1])), count(int(hunk[2]))
            is_in_hunk = True
        elif whole.startswith(("--- ", "+++ ")):
            name = line[3:].partition("\t")[0]
            (old if sign == "-" else new).path = "" if name[:1] in '/"' else _PREFIX.sub("", name)
        elif whole.startswith("diff "):
            if is_in_hunk:
                yield old, new
            old, new, is_in_hunk = Side(), Side(), False
    if is_in_hunk:
        yield old, new
