"""The tags in which models write a tool call, where they have leaked into an argument.

A model that closes an argument with the wrong tag leaves its host reading on, so the text arrives
as `Use a file.</thought><parameter name="revisesThought">1`. This module only finds such tags.
"""

import re
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

# These bound the work on a text that consists of tags.
_MAX_ARGUMENTS = 32
_MAX_CLOSERS = 8

# A namespace ends in a colon or, for DeepSeek, in a full-width bar.
_NAMESPACE = r"(?:[\w\uff5c|-]{1,20}[:\uff5c|])?"
_NAME = r"[\w-]{1,64}"
_CLOSER = rf"</{_NAMESPACE}(?P<closed>{_NAME}) ?>"
_PARAMETER = rf"""parameter(?: +name *)?= *\\?["']?(?P<named>{_NAME})[^<>]{{0,40}}"""
_SEAM = rf"{_CLOSER}\s*<{_NAMESPACE}(?:{_PARAMETER}|(?P<element>{_NAME}))>"
_CALL_TAGS = {"parameter", "invoke", "function", "function_calls", "tool_call", "tool_calls"}
_MID_SENTENCE = r"""(?:[^.!?\s] +["'(]?|:\s*)\Z"""

NamesArgument = Callable[[str], object]


class Seam(NamedTuple):
    """Where one argument was closed and the next one opened."""

    start: int
    end: int
    closed: str
    opened: str


def seams(text: str, is_argument: NamesArgument) -> list[Seam]:
    """The last of them. An element such as `<title>` counts only between arguments' own tags."""
    found = (
        Seam(*tags.span(), tags["closed"], tags["named"] or tags["element"])
        for tags in re.finditer(_SEAM, text)
        if tags["named"]
        or (is_argument(tags["element"]) and _is_call_tag(tags["closed"], is_argument))
    )
    return list(deque(found, _MAX_ARGUMENTS))


def without_closers(text: str, is_argument: NamesArgument) -> str:
    """Drop a call's closing tags from the end, unless the text itself opened them."""
    for _ in range(_MAX_CLOSERS):
        before, bracket, rest = text.rpartition("<")
        closer = re.fullmatch(_CLOSER, bracket + rest.rstrip())
        if not (closer and _is_call_tag(closer["closed"], is_argument)):
            break
        if _has_open(before, closer["closed"]):
            break
        text = before
    return text


def only_mentions(before: str, closed: str | None = None) -> bool:
    """Whether a closing tag belongs to the text: in mid-sentence, in code, or opened there."""
    return bool(
        not before.strip()
        or re.search(_MID_SENTENCE, before[-40:])
        or before.rpartition("\n\n")[2].replace("```", "").count("`") % 2
        or before.count("```") % 2
        or (closed and _has_open(before, closed))
    )


def _has_open(text: str, tag: str) -> bool:
    if tag not in text:
        return False
    outside_code = re.sub("`[^`\n]+`", "", text)
    slashes = re.findall(rf"<(/?){_NAMESPACE}{re.escape(tag)}[ =>]", outside_code)
    return bool(slashes) and not slashes[-1]


def _is_call_tag(tag: str, is_argument: NamesArgument) -> bool:
    return tag in _CALL_TAGS or bool(is_argument(tag))
