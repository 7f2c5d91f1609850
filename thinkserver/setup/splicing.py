"""Change a value in the text of JSON or TOML, and leave every other character where it is.

What is added takes the layout of its neighbours, and taking it out again restores the text.
"""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

ABSENT: Any = object()

_PUNCTUATION = re.compile(r"[\[\]{},]")
_NESTING = {"[": 1, "{": 1, ",": 0, "]": -1, "}": -1}


class Syntax(NamedTuple):
    strings_and_comments: re.Pattern[str]
    """It has the group `comment`, and need not know of escapes."""
    assigns: str
    """What stands between a key and its value."""
    key: Callable[[str], str]
    value: Callable[[Any, str], str]
    """On one line if the second argument, which is one level of indentation, is empty."""

    def mask(self, text: str) -> str:
        """Of the same length, with each string all quotes and each comment blank."""

        def masked(found: re.Match[str]) -> str:
            if found["comment"]:
                return "\n".join(" " * len(line) for line in found[0].split("\n"))
            return '"' * len(found[0])

        # A pattern that follows escapes needs memory for each one.
        unescaped = text.replace("\\\\", "__").replace('\\"', "__")
        return self.strings_and_comments.sub(masked, unescaped)


class _Member(NamedTuple):
    begin: int
    value: int
    end: int
    comma: int | None


def changes(old: Any, new: Any) -> Iterator[tuple[int, Any, Any, Any]]:
    """Between two objects or two lists: each position, key, and value before and after.

    They come in an order in which none moves the position of the next.
    """
    if isinstance(old, dict):
        added = (key for key in new if key not in old)
        yield from ((at, key, ABSENT, new[key]) for at, key in enumerate(added, len(old)))
        for at, key in reversed(list(enumerate(old))):
            if (value := new.get(key, ABSENT)) is not old[key] and value != old[key]:
                yield at, key, old[key], value
        return
    runs = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new))).get_opcodes()
    for _, begin, end, new_begin, new_end in reversed(runs):
        pairs = list(
            enumerate(zip_longest(old[begin:end], new[new_begin:new_end], fillvalue=ABSENT))
        )
        for offset, (before, after) in pairs if end - begin < len(pairs) else reversed(pairs):
            if before != after:
                yield begin + offset, begin + offset, before, after


class Splicer(NamedTuple):
    syntax: Syntax
    newline: str
    step: str
    """One level of indentation. With none, what is added takes one line."""

    def edited(self, text: str, old: Any, new: Any, margin: str = "") -> str:
        """`text` spells `old`, and begins on a line that is indented by `margin`."""
        if type(old) is not type(new) or not isinstance(old, dict | list):
            return self._spelled(new, margin)
        for at, key, before, after in changes(old, new):
            members = list(self._members(text))
            if before is ABSENT:
                name = self.syntax.key(key) if isinstance(old, dict) else ""
                text = self._with(text, members, at, name, after, margin)
            elif after is ABSENT:
                text = _without(text, members, at)
            else:
                begin, value, end, _ = members[at]
                inner, its_margin = self._beside(_space_before(text, begin))
                text = (
                    text[:value]
                    + inner.edited(text[value:end], before, after, its_margin)
                    + text[end:]
                )
        return text

    def _members(self, text: str) -> Iterator[_Member]:
        mask, depth, start = self.syntax.mask(text), 0, 1
        assignment = re.compile(rf"[^{self.syntax.assigns}]*.\s*" if text[0] == "{" else "")
        for found in _PUNCTUATION.finditer(mask):
            sign, at = found[0], found.start()
            depth += _NESTING[sign]
            if depth == (1 if sign == "," else 0):  # a member ends here
                part = mask[start:at]
                begin, end = at - len(part.lstrip()), start + len(part.rstrip())
                if begin < end and (key := assignment.match(mask, begin)):
                    yield _Member(begin, key.end(), end, at if sign == "," else None)
                start = at + 1

    def _with(
        self, text: str, members: list[_Member], at: int, name: str, value: Any, margin: str
    ) -> str:
        if members:
            space = _space_before(text, members[min(at, len(members) - 1)].begin) or " "
        else:
            space = self.newline + margin + self.step if self.step else ""
        inner, its_margin = self._beside(space)
        member = name + inner._spelled(value, its_margin)
        if at < len(members):
            begin = members[at].begin
            return f"{text[:begin]}{member},{space}{text[begin:]}"
        body = text[:-1].rstrip()  # so that a comment stays with what it follows
        closing = text[len(body) :]
        if not members:
            closing = self.newline + margin + text[-1] if self.step else closing
        elif members[-1].comma is None:
            body = f"{body[: members[-1].end]},{body[members[-1].end :]}"
        else:
            member += ","
        if "\n" not in space and "\n" in closing:  # the body may end in a comment
            space = self.newline + margin + self.step
        return body + space + member + closing

    def _beside(self, space: str) -> tuple["Splicer", str]:
        """For a member that follows this white space, and with its margin."""
        _, newline, margin = space.rpartition("\n")
        return (self, margin) if newline else (self._replace(step=""), "")

    def _spelled(self, value: Any, margin: str) -> str:
        return self.syntax.value(value, self.step).replace("\n", self.newline + margin)


def _without(text: str, members: list[_Member], at: int) -> str:
    begin, _, end, comma = members[at]
    rest = text[end if comma is None else comma + 1 :]
    if at < len(members) - 1:
        return text[:begin] + rest.lstrip()
    body = text[:begin].rstrip()
    if comma is None and at and (former := members[at - 1].comma):
        body = body[:former] + body[former + 1 :]
    return body + (rest.lstrip() if len(body) == 1 else rest)


def _space_before(text: str, position: int) -> str:
    """From the last line break in it, if it has one."""
    space = text[len(text[:position].rstrip()) : position]
    last_line = re.search(r"\r?\n[^\n]*\Z", space)
    return last_line[0] if last_line else space
