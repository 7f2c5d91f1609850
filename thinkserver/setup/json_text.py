"""JSON as hosts read it, with comments and trailing commas."""

import json
import re
from typing import Any

from thinkserver.hosts.host import Document
from thinkserver.setup.splicing import Splicer, Syntax


def _value(value: Any, step: str) -> str:
    return json.dumps(value, indent=step or None, ensure_ascii=False)


_SYNTAX = Syntax(
    # The last alternative takes a comment that never ends, which the parser then refuses.
    re.compile(r'"[^"]*"|(?P<comment>//[^\n]*|/\*.*?\*/)|/\*.*', re.DOTALL),
    ":",
    lambda key: f"{_value(key, '')}: ",
    _value,
)


def parse(text: str) -> Document:
    """Raises `ValueError`, with the line as the user sees it."""
    mask = re.sub(r",(?=\s*[\]}])", " ", _SYNTAX.mask(text))
    bare = re.sub('"+', lambda string: text[string.start() : string.end()], mask)
    document = json.loads(bare, object_pairs_hook=_without_repeats) if bare.strip() else {}
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    return document


def edited(text: str, old: Document, new: Document, newline: str) -> str:
    mask = _SYNTAX.mask(text)
    if not mask.strip():
        if text and not text.endswith("\n"):
            text += newline
        return edited(text + "{}" + newline, old, new, newline)
    begin, end = mask.index("{"), mask.rindex("}") + 1
    indented = re.search(r'(?m)^[ \t]+(?=")', mask)
    splicer = Splicer(_SYNTAX, newline, indented[0] if indented else "  ")
    return text[:begin] + splicer.edited(text[begin:end], old, new) + text[end:]


def _without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    document: Document = {}
    for key, value in pairs:
        if key in document:
            raise ValueError(f"it has the key {key!r} twice")
        document[key] = value
    return document
