"""Turn a value as it was sent into the plain form of its type, where that is unambiguous.

Coercion never rejects a value: what it cannot read it passes on for msgspec to refuse.
"""

import re
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import inspect as types

from thinkserver.lenient import json_text

Coercer = Callable[[Any], Any]

ZERO_IS_ABSENT = msgspec.Meta(extra={"zero_is_absent": True})
"""Marks an optional number that models fill with 0 when they mean none."""

NEVER_XML = msgspec.Meta(extra={"never_xml": True})
"""Marks a text that is no piece of XML, so that a stray closing tag at its end can go."""

# These mark a field that is advertised in a plainer form than it accepts.
AS_REQUIRED = msgspec.Meta(extra_json_schema={"x-required": True})
"""Ask for this field always, and forgive its absence."""

AS_FIRST_TYPE = msgspec.Meta(extra_json_schema={"x-first-type": True})
"""Of this union, advertise the first member alone: many hosts reject `anyOf`."""

WITHOUT_CEILING = msgspec.Meta(extra_json_schema={"x-no-ceiling": True})
"""This upper limit is a backstop, not worth its tokens in every conversation."""

UNADVERTISED = msgspec.Meta(extra_json_schema={"x-unadvertised": True})
"""Accept this field and leave it out of the schema: a host's hook sends it, not the model."""

_AROUND_KEYS = " \t\r\n\"'`"
_NUMBER = r"(?a)[+-]?\d{1,30}(\.\d{0,30})?([eE][+-]?\d{1,3})?"
_BOOLEANS = {"true": True, "false": False}


class SpellingConflictError(ValueError):
    """One field arrived under two spellings, with different values."""


def members(info: types.Type) -> list[types.Type]:
    """The types that `info` stands for, without annotations and without None."""
    if isinstance(info, types.Metadata):
        return members(info.type)
    if isinstance(info, types.UnionType):
        return [member for option in info.types for member in members(option)]
    return [] if isinstance(info, types.NoneType) else [info]


def coercer_for(info: types.Type, known: dict[type, Coercer] | None = None) -> Coercer:
    known = {} if known is None else known
    options = members(info)
    if len(options) != 1:
        return _union(options, known)
    match options[0]:
        case types.IntType() | types.FloatType():
            return _number
        case types.BoolType():
            return _boolean
        case types.LiteralType(values=values):
            return _choice(values)
        case types.EnumType(cls=enum):
            return _choice(tuple(member.value for member in enum))
        case types.CollectionType(item_type=item):
            return _collection(item, known)
        case types.DictType(value_type=value):
            return _object({}, coercer_for(value, known))
        case types.StructType() as struct if not struct.array_like:
            return known.get(struct.cls) or StructCoercer(struct, known)
        case types.DataclassType() | types.TypedDictType() as record:
            return known.get(record.cls) or _record(record, known)
    return _unchanged


def _unchanged(value: Any) -> Any:
    return value


def _number(value: Any) -> Any:
    if isinstance(value, str) and (number := re.fullmatch(_NUMBER, value.strip())):
        value = float(number[0]) if number.lastindex else int(number[0])
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return int(value)
    return value


def _boolean(value: Any) -> Any:
    return _BOOLEANS.get(value.strip().lower(), value) if isinstance(value, str) else value


def _choice(choices: tuple[Any, ...]) -> Coercer:
    if not all(isinstance(choice, str) for choice in choices):
        return lambda value: value if value in choices else _number(value)
    folded = {choice.casefold(): choice for choice in choices}

    def coerce(value: Any) -> Any:
        if isinstance(value, str) and value not in choices:
            return folded.get(value.strip().casefold(), value)
        return value

    return coerce


def unquoted(value: Any, opener: str) -> Any:
    """Decode a list or an object that was sent as a JSON string."""
    if isinstance(value, str) and value.lstrip().startswith(opener):
        try:
            return json_text.decode(value.encode(errors="replace"))
        except msgspec.DecodeError:
            return value
    return value


def _collection(item: types.Type, known: dict[type, Coercer]) -> Coercer:
    coerce_item = coercer_for(item, known)
    holds_text = any(isinstance(option, types.StrType) for option in members(item))

    def coerce(value: Any) -> Any:
        value = unquoted(value, "[")
        if isinstance(value, list | tuple):
            return [coerce_item(element) for element in value]
        return [value] if holds_text and isinstance(value, str) else value

    return coerce


def _object(fields: dict[str, Coercer], coerce_other: Coercer) -> Coercer:
    """Unlike a Struct's, its keys and placeholders reach a handler as they were sent."""

    def coerce(value: Any) -> Any:
        if isinstance(value := unquoted(value, "{"), dict):
            return {key: fields.get(key, coerce_other)(held) for key, held in value.items()}
        return value

    return coerce


def _record(info: types.DataclassType | types.TypedDictType, known: dict[type, Coercer]) -> Coercer:
    fields: dict[str, Coercer] = {}
    known[info.cls] = _object(fields, _unchanged)  # first, so that it may contain itself
    fields.update({field.encode_name: coercer_for(field.type, known) for field in info.fields})
    return known[info.cls]


def _union(options: list[types.Type], known: dict[type, Coercer]) -> Coercer:
    holds_text = any(isinstance(option, types.StrType) for option in options)
    structs = [option for option in options if isinstance(option, types.StructType)]
    if len(structs) > 1:
        return _unchanged  # only msgspec can tell tagged Structs apart
    coercers = [coercer_for(option, known) for option in options]

    def coerce(value: Any) -> Any:
        if not (holds_text and isinstance(value, str)):
            for coerce_option in coercers:
                value = coerce_option(value)
        return value

    return coerce


def is_marked(info: types.Type, mark: msgspec.Meta) -> bool:
    if isinstance(info, types.Metadata):
        carried = {*(info.extra or ()), *(info.extra_json_schema or ())}
        wanted = mark.extra or mark.extra_json_schema or ()
        return not carried.isdisjoint(wanted) or is_marked(info.type, mark)
    return isinstance(info, types.UnionType) and any(is_marked(it, mark) for it in info.types)


def _plain_type(info: types.Type) -> type | None:
    """A value of this type needs no coercion."""
    plain = {types.StrType: str, types.IntType: int, types.BoolType: bool}
    return next((plain.get(type(option)) for option in members(info)), None)


def _other_spellings(name: str) -> tuple[str, str]:
    snake = "".join(f"_{char.lower()}" if char.isupper() else char for char in name)
    first, *rest = snake.split("_")
    return snake, first + "".join(word.capitalize() for word in rest)


class _Field(msgspec.Struct):
    name: str
    plain_type: type | None
    coerce: Coercer
    required: bool
    zero_is_absent: bool


class StructCoercer:
    """Gives each key its declared spelling, and drops unknown keys and placeholders."""

    def __init__(self, struct: types.StructType, known: dict[type, Coercer]) -> None:
        known[struct.cls] = self  # first, so that a Struct may contain itself
        self._keeps_unknown = struct.forbid_unknown_fields or struct.tag_field is not None
        declared = {
            field.encode_name: _Field(
                field.encode_name,
                _plain_type(field.type),
                coercer_for(field.type, known),
                field.required,
                is_marked(field.type, ZERO_IS_ABSENT),
            )
            for field in struct.fields
        }
        respelt = {other: declared[name] for name in declared for other in _other_spellings(name)}
        self._fields = respelt | declared
        self._plain_types = {name: field.plain_type for name, field in declared.items()}
        self.spellings = self._fields.keys()

    def is_clean(self, sent: Any) -> bool:
        """Whether there is nothing to forgive. This is all that most calls pay."""
        if type(sent) is not dict:
            return False
        plain_type = self._plain_types.get
        for key, value in sent.items():
            if (kind := type(value)) is not plain_type(key):
                return False
            if kind is str:
                if value in ("", "null") or ("<" in value and "</" in value):
                    return False
            elif kind is int and not value:
                return False
        return True

    def declared_name(self, key: object) -> str | None:
        field = self._fields.get(key.strip(_AROUND_KEYS)) if isinstance(key, str) else None
        return field.name if field else None

    def __call__(self, sent: Any) -> Any:
        if not isinstance(sent, dict) and not isinstance(sent := unquoted(sent, "{"), dict):
            return sent
        clean: dict[str, Any] = {}
        for key, value in sent.items():
            field = self._fields.get(key) or self._fields.get(self.declared_name(key) or "")
            if field is None:
                if self._keeps_unknown:
                    clean[key] = value
                continue
            if not field.required and (value is None or value in ("", "null")):
                continue
            if type(value) is not field.plain_type:
                value = field.coerce(value)
            if field.zero_is_absent and value == 0 and value is not False:
                continue
            if clean.get(field.name) is None:
                clean[field.name] = value
            elif value is not None and value != clean[field.name]:
                raise SpellingConflictError(f"{field.name} was sent in two spellings that disagree")
        return clean
