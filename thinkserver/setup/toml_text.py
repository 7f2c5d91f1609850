"""Codex's TOML, edited a table at a time: a server's entry, or an item of an event's hooks.

A table that changes is written anew, with its comments first. New ones go at the end. Inline forms
are not followed, so the result is for a parser to check.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from thinkserver.hosts.host import Document, listed, table

_HEADER = re.compile(r"(?:\r?\n){1,2}[ \t]*(\[[^\r\n]*)")
_STATEMENT = re.compile(r"(?m)^[ \t]*[^\s#][^\r\n]*")
_COMMENT = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|(#[^\r\n]*)""")

_Place = tuple[str, ...]


@lru_cache(maxsize=2)
def parse(text: str) -> Document:
    """Raises `ValueError`. The parser is slow, and one command asks about a file many times."""
    try:
        document: Document = msgspec.toml.decode(text) if text.strip() else {}
    except msgspec.DecodeError as error:
        raise ValueError(error) from None
    except ImportError:
        raise ValueError("Python 3.10 needs the package tomli to read TOML") from None
    return document


def edited(text: str, old: Document, new: Document, newline: str) -> str:
    come = {
        (outer, name): [it for it in _items(new, outer, name) if it not in _items(old, outer, name)]
        for outer in new | old
        for name in table(new, outer) | table(old, outer)
        if table(old, outer).get(name) != table(new, outer).get(name)
    }
    result = ""
    for place, section in _sections(newline + text.removesuffix(newline)):
        if place not in come or _items(parse(section), *place)[0] in _items(new, *place):
            result += section
            continue
        end = max(it.end() for it in _STATEMENT.finditer(section))  # what follows is the next one's
        if come[place]:
            header, *lines = _lines(place, come[place].pop(0))
            comments = filter(None, _COMMENT.findall(section[:end]))
            result += section[: section.index("[")] + newline.join([header, *comments, *lines])
        result += section[end:]
    for place, items in come.items():
        result += "".join(newline.join(["", "", *_lines(place, item)]) for item in items)
    if not text:
        return result.lstrip() + newline
    return (result + newline if text.endswith(newline) else result).removeprefix(newline)


def _items(document: Document, outer: str, name: str) -> list[Any]:
    """A table, or each one of a list, which is then still in a list."""
    value = table(document, outer).get(name, [])
    return [[item] for item in value] if isinstance(value, list) else [value]


def _sections(text: str) -> Iterator[tuple[_Place, str]]:
    """Each table, from the line breaks before it, with those below it and its first two keys."""
    place: _Place = ()
    start = 0
    for found in _HEADER.finditer(text):
        with suppress(ValueError):  # the line is within a string or a list
            parse(text[start : found.start()])
            keys = _keys(parse(found[1]))
            if len(keys) <= 2 or keys[:2] != place:
                yield place, text[start : found.start()]
                place, start = keys[:2], found.start()
    yield place, text[start:]


def _keys(header: object) -> _Place:
    return next(((key, *_keys(inner)) for key, inner in table(header).items()), ())


def _lines(place: _Place, value: Any) -> Iterator[str]:
    name = ".".join(map(_name, place))
    for item in value if isinstance(value, list) else [value]:
        inner = listed(item.get("hooks"))
        yield f"[[{name}]]" if isinstance(value, list) else f"[{name}]"
        yield from (f"{_name(key)} = {_value(it)}" for key, it in item.items() if it is not inner)
        yield from _lines((*place, "hooks"), inner)


def _name(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_name(key)} = {_value(value[key])}" for key in value) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    # A JSON string is a TOML string, as long as no surrogate pair is escaped.
    return json.dumps(value, ensure_ascii=False, default=str)
