"""TOML, edited a statement at a time. New tables go at the end."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from thinkserver.hosts.host import Document
from thinkserver.setup.splicing import ABSENT, Splicer, Syntax, changes

_Place = tuple[str | int, ...]


def _name(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _value(key)


def _value(value: Any, _step: str = "") -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_name(key)} = {_value(value[key])}" for key in value) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    # A JSON string is a TOML string, as long as no surrogate pair is escaped.
    return json.dumps(value, ensure_ascii=False)


_SYNTAX = Syntax(
    re.compile(r"""("{3}|'{3}).*?\1["']{0,2}|"[^"]*"|'[^']*'|(?P<comment>#[^\r\n]*)""", re.DOTALL),
    "=",
    lambda key: f"{_name(key)} = ",
    _value,
)


class _Statement(NamedTuple):
    place: _Place
    begin: int
    """At the line break before it, or before a blank line that sets it off."""
    end: int
    """At the line break after it."""
    value: slice | None
    """A table's header has none."""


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
    """Not every way to write TOML is followed, so the result is for a parser to check."""
    if not text:
        return (newline * 2).join(newline.join(it) for it in _tables((), new)) + newline
    return _edited(newline + text, (), old, new, newline).removeprefix(newline)


def _edited(text: str, place: _Place, old: Any, new: Any, newline: str) -> str:
    statements = list(_statements(text))
    if new is ABSENT:
        for statement in reversed(statements):
            if statement.place[: len(place)] == place:
                text = text[: statement.begin] + text[statement.end :]
    elif value := next((it.value for it in statements if it.place == place), None):
        spelled = Splicer(_SYNTAX, newline, "").edited(text[value], old, new)
        text = text[: value.start] + spelled + text[value.stop :]
    elif old is not ABSENT:
        for _, key, before, after in changes(old, new):
            text = _edited(text, (*place, key), before, after, newline)
    elif _is_tables(new):
        body = text.removesuffix(newline)
        tables = (newline * 2 + newline.join(lines) for lines in _tables(place, new))
        text = body + "".join(tables) + text[len(body) :]
    else:
        ends = [
            it.end for it in statements if (it.place[:-1] if it.value else it.place) == place[:-1]
        ]
        end = max(ends, default=0)
        text = f"{text[:end]}{newline}{_name(str(place[-1]))} = {_value(new)}{text[end:]}"
    return text


def _statements(text: str) -> Iterator[_Statement]:
    mask, depth, start = _SYNTAX.mask(text), 0, 0
    table: _Place = ()
    lengths = Counter[_Place]()
    for found in re.finditer(r"[\[\]{}]|\r?\n|\Z", mask):
        if sign := found[0].strip():
            depth += 1 if sign in "[{" else -1
        if sign or depth:
            continue
        begin, end, start = start, found.start(), found.start()
        line = mask[begin:end].rstrip()
        source = text[begin : begin + len(line)]
        if not line:
            continue
        blank = re.search(r"\r?\n\Z", text[max(begin - 2, 0) : begin])
        outer = begin - len(blank[0]) if blank else begin
        if line.lstrip().startswith("["):
            table = _table(_keys(source.strip().strip("[]")), lengths, is_item="[[" in line)
            yield _Statement(table, outer, end, None)
        else:
            key, _, value = line.partition("=")
            span = slice(begin + len(line) - len(value.lstrip()), begin + len(line))
            yield _Statement((*table, *_keys(source[: len(key)])), outer, end, span)


def _table(keys: list[str], lengths: Counter[_Place], *, is_item: bool) -> _Place:
    """A list of tables stands for its last item. `lengths` counts the items so far."""
    place: _Place = ()
    for number, key in enumerate(keys, 1):
        place = (*place, key)
        if is_item and number == len(keys):
            lengths[place] += 1
        if lengths[place]:
            place = (*place, lengths[place] - 1)
    return place


def _keys(dotted: str) -> list[str]:
    keys, nested = [], msgspec.toml.decode(f"{dotted} = 0")
    while nested:
        ((key, nested),) = nested.items()
        keys.append(key)
    return keys


def _is_tables(value: Any) -> bool:
    return isinstance(value[0] if isinstance(value, list) and value else value, dict)


def _tables(place: _Place, value: Any) -> Iterator[list[str]]:
    """The lines of each."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _tables((*place, index), item)
        return
    name = ".".join(_name(key) for key in place if isinstance(key, str))
    lines = [f"{_name(key)} = {_value(it)}" for key, it in value.items() if not _is_tables(it)]
    if place and isinstance(place[-1], int):
        yield [f"[[{name}]]", *lines]
    elif lines:
        yield [f"[{name}]", *lines] if place else lines
    for key, inner in value.items():
        if _is_tables(inner):
            yield from _tables((*place, key), inner)
