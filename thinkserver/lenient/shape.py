"""Read a Struct from forgiving input, or say which field is wrong and what it takes."""

import re
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec
from msgspec import inspect as types

from thinkserver.lenient.coercion import SpellingConflictError, StructCoercer, members, unquoted

if TYPE_CHECKING:
    from thinkserver.lenient.mending import CallMender

StructT = TypeVar("StructT", bound=msgspec.Struct)

_PROBLEM = r"(?s)(?P<reason>.*?)(?: - at `\$(?P<path>[^`]*)`)?"
_MISSING = r"Object missing required field `(?P<name>.*)`"


class ShapeError(ValueError):
    """Names a field and what it takes. It never quotes the value, which may be private."""


class Shape(Generic[StructT]):
    """The forgiving reader of one Struct type.

    `verbatim` is for what no model wrote as a tool call, such as a file's records: nothing is
    unwrapped, and text stays as it is whatever markup it holds.
    """

    def __init__(self, struct: type[StructT], *, verbatim: bool = False) -> None:
        info = types.type_info(struct)
        assert isinstance(info, types.StructType)
        self._struct, self._info, self._verbatim = struct, info, verbatim
        self._coerce = StructCoercer(info, {})

    def read(self, value: Any) -> StructT:
        try:
            if not self._coerce.is_clean(value):
                is_suspect = not self._verbatim and self._may_be_mangled(value)
                value = self._coerce(self._mender.mend(value) if is_suspect else value)
            return msgspec.convert(value, self._struct)
        except SpellingConflictError as error:
            raise ShapeError(str(error)) from None
        except msgspec.ValidationError as error:
            raise ShapeError(self._explain(error)) from None

    def dropped_keys(self, record: Any) -> list[str]:
        """The record's own keys that hold something and name no field."""
        pairs = record.items() if isinstance(record := unquoted(record, "{"), dict) else ()
        name_of = self._coerce.declared_name
        return [key for key, held in pairs if not name_of(key) and held not in (None, "", [], {})]

    def _may_be_mangled(self, value: Any) -> bool:
        if not isinstance(value, dict):
            return True
        spellings = self._coerce.spellings
        for key, held in value.items():
            if key not in spellings or (type(held) is str and "<" in held and "</" in held):
                return True
        return False

    @cached_property
    def _mender(self) -> "CallMender":
        from thinkserver.lenient.mending import CallMender

        return CallMender(self._info, self._coerce)

    def _explain(self, error: msgspec.ValidationError) -> str:
        problem = re.fullmatch(_PROBLEM, str(error))
        assert problem is not None
        reason, path = problem["reason"], problem["path"] or ""
        if missing := re.fullmatch(_MISSING, reason):
            path += f".{missing['name']}"
        field, info = path.lstrip("."), _type_at(self._info, path)
        takes = _describe(info) if info else None
        if missing:
            return f"{field} is required: {takes}" if takes else f"{field} is required"
        # A cause means that the Struct's own __post_init__ spoke, and it knows best.
        if takes and error.__cause__ is None and "unknown field" not in reason:
            return f"{field or 'it'} must be {takes}"
        return f"{field}: {reason}" if field else reason


def _type_at(info: types.Type, path: str) -> types.Type | None:
    for name in re.findall(r"\.([^.\[]+)|\[[^\]]*\]", path):
        children = [_child(option, name) for option in members(info)]
        child = next((child for child in children if child is not None), None)
        if child is None:
            return None
        info = child
    return info


def _child(info: types.Type, name: str) -> types.Type | None:
    if isinstance(info, types.StructType):
        return next((field.type for field in info.fields if field.encode_name == name), None)
    return info.item_type if isinstance(info, types.CollectionType) and not name else None


def _describe(info: types.Type) -> str | None:
    """What a type takes, in words; None where msgspec's own message says more."""
    described = [_describe_one(option) for option in members(info)]
    return " or ".join(filter(None, described)) if all(described) else None


def _describe_one(info: types.Type) -> str | None:
    match info:
        case types.BoolType():
            return "true or false"
        case types.IntType(gt=None, lt=None, multiple_of=None):
            return "an integer" + _bounds(info.ge, info.le)
        case types.FloatType(gt=None, lt=None, multiple_of=None):
            return "a number" + _bounds(info.ge, info.le)
        case types.StrType(pattern=None, min_length=None):
            limit = info.max_length
            return "a string" + ("" if limit is None else f" of at most {limit:,} characters")
        case types.LiteralType():
            return "one of " + ", ".join(f'"{value}"' for value in info.values)
        case types.CollectionType(min_length=None, max_length=None):
            item = _describe(info.item_type)
            return f"a list, each item {item}" if item else "a list"
        case types.StructType() | types.DictType(min_length=None, max_length=None):
            return "an object"
    return None


def _bounds(least: float | None, most: float | None) -> str:
    if least is None:
        return "" if most is None else f" of at most {most}"
    return f" of at least {least}" if most is None else f" from {least} to {most}"
