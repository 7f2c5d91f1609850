"""Put a tool call's arguments back where they belong, when a model has misplaced them.

A model that closes an argument with the wrong tag leaves its host reading on, so the text arrives
as `Use a file.</thought><parameter name="revisesThought">1`.

Changing a text that was meant as written is worse than missing an argument. So the end of a text
is taken for swallowed arguments only if each value fits its field, none contradicts an argument
that was sent, and the text does not just mention the tags.
"""

import re
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect as types

from thinkserver.lenient import coercion
from thinkserver.lenient.coercion import NEVER_XML, UNADVERTISED, StructCoercer, is_marked

_MAX_WRAPPERS = 3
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

Arguments = dict[str, Any]
NamesArgument = Callable[[str], object]


class CallMender:
    def __init__(self, struct: types.StructType, coerce: StructCoercer) -> None:
        self._coerce = coerce
        self._name_of = coerce.declared_name
        self._fields = {field.encode_name: field for field in struct.fields}
        self._types = {it.encode_name: it.type for it in msgspec.structs.fields(struct.cls)}

    def mend(self, sent: Any) -> Any:
        if not isinstance(sent := coercion.unquoted(sent, "{"), dict):
            return sent
        arguments = dict(self._unwrapped(sent))
        for key, value in list(arguments.items()):
            if isinstance(value, str) and "</" in value and (name := self._name_of(key)):
                arguments[key], swallowed = self._split(name, value, self._coerce(arguments))
                arguments |= swallowed
        return arguments

    def _unwrapped(self, sent: Arguments) -> Arguments:
        """A hook adds its own argument beside the wrapper, as it knows nothing of one."""
        from_hooks = {key: sent[key] for key in sent if self._is_unadvertised(key)}
        inner = {key: sent[key] for key in sent if key not in from_hooks}
        for _ in range(_MAX_WRAPPERS):
            if len(inner) != 1 or self._any_known(inner):
                break
            (wrapped,) = inner.values()
            if not isinstance(inner := coercion.unquoted(wrapped, "{"), dict):
                break
            if self._any_known(inner):
                return inner | from_hooks
        return sent

    def _split(self, name: str, text: str, sent: Arguments) -> tuple[str, Arguments]:
        """The argument's own text, and the arguments that it swallowed."""
        seams = _seams(text, self._name_of)
        ends = [seam.start for seam in seams[1:]] + [len(text)]
        values = [
            (seam.opened, _without_closers(text[seam.end : end], self._name_of).strip())
            for seam, end in zip(seams, ends, strict=False)
        ]
        for index, seam in enumerate(seams):
            swallowed = self._fitting(values[index:], sent)
            if swallowed is None:
                continue
            own = _without_closers(text[: seam.start], self._name_of)
            # Without a required argument the call would fail, so there is no text to protect.
            needed = any(self._fields[it].required for it in swallowed.keys() - sent.keys())
            believed = self._any_known(dict(values[index:])) or not self._may_be_xml(name)
            if needed or (believed and not _only_mentions(own, seam.closed)):
                return own.rstrip(), swallowed
        own = _without_closers(text, lambda tag: self._name_of(tag) == name)
        if own == text or self._may_be_xml(name) or _only_mentions(own):
            return text, {}
        return own.rstrip(), {}

    def _fitting(self, values: list[tuple[str, str]], sent: Arguments) -> Arguments | None:
        """The values as arguments, or None if one of them cannot be meant as that."""
        swallowed: Arguments = {}
        for key, text in values:
            for name, value in self._coerce({key: text} if self._name_of(key) else {}).items():
                if (sent | swallowed).get(name) not in (None, value):
                    return None
                try:
                    msgspec.convert(value, self._types[name])
                except msgspec.ValidationError:
                    return None
                swallowed[name] = value
        return swallowed

    def _any_known(self, keys: Iterable[str]) -> bool:
        return any(map(self._name_of, keys))

    def _is_unadvertised(self, key: str) -> bool:
        field = self._fields.get(self._name_of(key) or "")
        return field is not None and is_marked(field.type, UNADVERTISED)

    def _may_be_xml(self, name: str) -> bool:
        info = self._fields[name].type
        scalars = types.IntType | types.FloatType | types.BoolType | types.LiteralType
        is_scalar = all(isinstance(option, scalars) for option in coercion.members(info))
        return not (is_scalar or is_marked(info, NEVER_XML))


class _Seam(NamedTuple):
    """Where one argument was closed and the next one opened."""

    start: int
    end: int
    closed: str
    opened: str


def _seams(text: str, is_argument: NamesArgument) -> list[_Seam]:
    """The last of them. An element such as `<title>` counts only between arguments' own tags."""
    found = (
        _Seam(*tags.span(), tags["closed"], tags["named"] or tags["element"])
        for tags in re.finditer(_SEAM, text)
        if tags["named"]
        or (is_argument(tags["element"]) and _is_call_tag(tags["closed"], is_argument))
    )
    return list(deque(found, _MAX_ARGUMENTS))


def _without_closers(text: str, is_argument: NamesArgument) -> str:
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


def _only_mentions(before: str, closed: str | None = None) -> bool:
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
