"""JSON as hosts read it, with comments and trailing commas.

An edit leaves every other character where it is. What is added takes the layout of its neighbours,
and taking it out again restores the text.
"""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

from thinkserver.hosts.host import Document

_ABSENT: Any = object()
_STRING_OR_COMMENT = re.compile(r'"[^"]*"|(?P<comment>//[^\n]*|/\*.*?\*/)|/\*.*', re.DOTALL)
"""The last alternative takes a comment that never ends, which the parser then refuses."""
_NESTING = {"[": 1, "{": 1, ",": 0, "]": -1, "}": -1}


def parse(text: str) -> Document:
    """Raises `ValueError`, with the line as the user sees it."""
    mask = re.sub(r",(?=\s*[\]}])", " ", _masked(text))
    bare = re.sub('"+', lambda string: text[string.start() : string.end()], mask)
    document = json.loads(bare, object_pairs_hook=_without_repeats) if bare.strip() else {}
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    return document


def edited(text: str, old: Document, new: Document, newline: str) -> str:
    mask = _masked(text)
    if not mask.strip():
        if text and not text.endswith("\n"):
            text += newline
        return edited(text + "{}" + newline, old, new, newline)
    begin, end = mask.index("{"), mask.rindex("}") + 1
    indented = re.search(r'(?m)^[ \t]+(?=")', mask)
    splicer = _Splicer(newline, indented[0] if indented else "  ")
    return text[:begin] + splicer.edited(text[begin:end], old, new) + text[end:]


def _without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    document: Document = {}
    for key, value in pairs:
        if key in document:
            raise ValueError(f"it has the key {key!r} twice")
        document[key] = value
    return document


def _masked(text: str) -> str:
    """Of the same length, with each string all quotes and each comment blank."""

    def masked(found: re.Match[str]) -> str:
        return re.sub(".", " ", found[0]) if found["comment"] else '"' * len(found[0])

    # A pattern that follows escapes needs memory for each one.
    return _STRING_OR_COMMENT.sub(masked, text.replace("\\\\", "__").replace('\\"', "__"))


class _Member(NamedTuple):
    begin: int
    value: int
    end: int
    comma: int | None


def _members(text: str) -> Iterator[_Member]:
    mask, depth, start = _masked(text), 0, 1
    for found in re.finditer(r"[\[\]{},]", mask):
        sign, at = found[0], found.start()
        depth += _NESTING[sign]
        if depth == (1 if sign == "," else 0):  # a member ends here
            part, start = mask[start:at], at + 1
            value = part.partition(":")[2] if text[0] == "{" else part
            if part.strip():
                begin, end = at - len(part.lstrip()), at - len(part) + len(part.rstrip())
                yield _Member(begin, at - len(value.lstrip()), end, at if sign == "," else None)


def _changes(old: Any, new: Any) -> Iterator[tuple[int, Any, Any, Any]]:
    """Between two objects or two lists: each position, key, and value before and after.

    They come in an order in which none moves the position of the next.
    """
    if isinstance(old, dict):
        added = (key for key in new if key not in old)
        yield from ((at, key, _ABSENT, new[key]) for at, key in enumerate(added, len(old)))
        for at, key in reversed(list(enumerate(old))):
            if (value := new.get(key, _ABSENT)) is not old[key] and value != old[key]:
                yield at, key, old[key], value
        return
    runs = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new))).get_opcodes()
    for _, begin, end, new_begin, new_end in reversed(runs):
        aligned = zip_longest(old[begin:end], new[new_begin:new_end], fillvalue=_ABSENT)
        pairs = list(enumerate(aligned))
        for offset, (before, after) in pairs if end - begin < len(pairs) else reversed(pairs):
            if before != after:
                yield begin + offset, begin + offset, before, after


class _Splicer(NamedTuple):
    newline: str
    step: str
    """One level of indentation. With none, what is added takes one line."""

    def edited(self, text: str, old: Any, new: Any, margin: str = "") -> str:
        """`text` spells `old`, and begins on a line that is indented by `margin`."""
        if type(old) is not type(new) or not isinstance(old, dict | list):
            return self._spelled(new, margin)
        for at, key, before, after in _changes(old, new):
            members = list(_members(text))
            if before is _ABSENT:
                name = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(old, dict) else ""
                text = self._with(text, members, at, name, after, margin)
            elif after is _ABSENT:
                text = _without(text, members, at)
            else:
                begin, value, end, _ = members[at]
                inner, its_margin = self._beside(_space_before(text, begin))
                spelled = inner.edited(text[value:end], before, after, its_margin)
                text = text[:value] + spelled + text[end:]
        return text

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

    def _beside(self, space: str) -> tuple["_Splicer", str]:
        """For a member that follows this white space, and with its margin."""
        _, newline, margin = space.rpartition("\n")
        return (self, margin) if newline else (self._replace(step=""), "")

    def _spelled(self, value: Any, margin: str) -> str:
        text = json.dumps(value, indent=self.step or None, ensure_ascii=False)
        return text.replace("\n", self.newline + margin)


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
